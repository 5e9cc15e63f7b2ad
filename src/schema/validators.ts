import type { Ajv, Options, ValidateFunction } from 'ajv';
import { withinMatchLimit } from '../diagnostics/match-limit.ts';
import { memoize } from '../memoize.ts';
import { messageOf } from '../message-of.ts';
import loadAjv from './load-ajv.cts';
import { PRECOMPILED } from './precompiled.ts';
import type { JsonSchema } from './types.ts';

// Checking the schemas themselves and optimising their code would cost more at start-up than they could save.
const LEAN = { strict: false, meta: false, validateSchema: false, validateFormats: false, code: { optimize: false } };

export const AJV_OPTIONS: Options = { ...LEAN, allErrors: true, useDefaults: true, verbose: true };

/** How ajv makes the `pattern` of a user's schema. It tells patterns apart by their `toString`. */
function limitedRegExp(pattern: string, flags: string): { test: (text: string) => boolean; toString: () => string } {
  const regex = new RegExp(pattern, flags);
  return {
    test: (text) => withinMatchLimit([pattern], text.length, () => regex.test(text)),
    toString: () => String(regex),
  };
}

const USER_OPTIONS = { ...AJV_OPTIONS, code: { ...LEAN.code, regExp: Object.assign(limitedRegExp, { code: '' }) } };

const validators = new WeakMap<object, ValidateFunction>();
let ajv: Ajv | undefined;

/** Compiling takes milliseconds for each schema, so only those of users' roles and modules are left for the run. */
export function validatorOf(schema: object): ValidateFunction {
  return memoize(validators, schema, () => {
    const precompiled = PRECOMPILED.get(JSON.stringify(schema));
    return precompiled ? precompiled() : (ajv ??= new (loadAjv().Ajv)(USER_OPTIONS)).compile(schema);
  });
}

/** Why a role's schema cannot be used, if it cannot. Unlike `validateValue`, this refuses unknown keywords. */
export function flawIn(schema: JsonSchema): string | undefined {
  if (PRECOMPILED.has(JSON.stringify(schema))) return undefined;
  const keywords = ['expected', 'same_on_all_hosts'];
  try {
    new (loadAjv().Ajv)({ ...LEAN, strictSchema: true, keywords }).compile(schema);
    return undefined;
  } catch (error) {
    return messageOf(error).replace('strict mode: ', '');
  }
}
