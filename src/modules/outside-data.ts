import { InputError } from '../diagnostics/diagnostic.ts';
import { Type, type Static, type TSchema } from '../schema/types.ts';
import { validateValue } from '../schema/validate.ts';
import { jsonIn } from '../unless-thrown.ts';
import { TaskFailure } from './module.ts';

// For what another program, or another release of kprov, has written. A schema names only the fields that kprov reads.
// One that a run with no changes uses belongs in scripts/build/own-schemas.js.

/** To be read first, since a later format may have other fields. */
export const Versioned = Type.Object({ format: Type.Optional(Type.Number()) });

/** A null field counts as left out. The error names `source`, and quotes no value. */
export function checked<Schema extends TSchema>(value: unknown, schema: Schema, source: string): Static<Schema> {
  try {
    return validateValue(value, schema, '');
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const [first = ''] = error.message.split('\n');
    throw new TaskFailure(`${source} is not valid: ${first.replace(/^the file/, 'it')}`);
  }
}

export function checkedJson<Schema extends TSchema>(
  text: Buffer | string,
  schema: Schema,
  source: string,
): Static<Schema> {
  const value = jsonIn(text);
  if (value === undefined) throw new TaskFailure(`${source} is not JSON`);
  return checked(value, schema, source);
}
