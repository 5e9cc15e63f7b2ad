import type { ErrorObject } from 'ajv';
import { InputError, type Diagnostic, type Location } from '../diagnostics/diagnostic.ts';
import { didYouMean } from '../diagnostics/suggest.ts';
import { coerce, isDeferred, type Spelling } from './coerce.ts';
import { valueAt, type JsonSchema, type Static, type TSchema } from './types.ts';
import { validatorOf } from './validators.ts';

/** Where a value and its parts were written. */
export interface Origin extends Spelling {
  at: Location;
  keyAt?: Location | undefined;
  get(key: string | number): Origin | undefined;
}

type Mismatch = Omit<ErrorObject, 'parentSchema'> & { parentSchema?: JsonSchema & { $async?: boolean } };

const KIND_MISMATCHES = ['type', 'enum', 'const', 'anyOf'];
const KIND_NAMES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  integer: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  null: 'empty',
};

/**
 * Returns `value` coerced to `schema` with defaults filled in, or throws every way in which it does not fit.
 * Deferred parts pass unchecked. `subject` names the value in messages; with no `origin`, the variable of that name is blamed.
 */
export function validateValue<Schema extends TSchema>(
  value: unknown,
  schema: Schema,
  subject: string,
  origin?: Origin,
): Static<Schema> {
  const coerced = coerce(value, schema, origin);
  const validate = validatorOf(schema);
  const errors = validate(coerced) ? [] : mostSpecific(validate.errors ?? []);
  const blamed = errors.filter((error) => error.keyword !== 'propertyNames' && !insideDeferred(coerced, pathOf(error)));
  // eslint-disable-next-line @typescript-eslint/no-unsafe-type-assertion -- it has just been validated
  if (blamed.length === 0) return coerced as Static<Schema>;
  throw new InputError(
    withoutDuplicates(blamed).map((error) => ({
      ...explain(error, subject, origin),
      about: { variables: [[subject, ...pathOf(error)]] },
    })),
  );
}

/** ajv reports every branch of a union. Keep what went wrong inside the branch that fitted, or else the union itself. */
function mostSpecific(errors: Mismatch[]): Mismatch[] {
  const explained = new Set<string>();
  const lastMismatch = new Map<string, Mismatch>();
  for (const error of errors) {
    const path = error.instancePath;
    if (KIND_MISMATCHES.includes(error.keyword)) lastMismatch.set(path, error);
    else explained.add(path);
    for (const slash of path.matchAll(/\//g)) explained.add(path.slice(0, slash.index));
  }
  return errors.filter(
    (error) =>
      !KIND_MISMATCHES.includes(error.keyword) ||
      (!explained.has(error.instancePath) && lastMismatch.get(error.instancePath) === error),
  );
}

/** A misspelt key is one mistake, although it is both unknown and missing. */
function withoutDuplicates(errors: Mismatch[]): Mismatch[] {
  const hints = new Set(
    errors
      .filter(({ keyword }) => keyword === 'additionalProperties')
      .map((error) => error.instancePath + keyHint(error)),
  );
  return errors.filter(({ keyword, instancePath, params }) => {
    const missing = String(params['missingProperty']);
    return keyword !== 'required' || !hints.has(instancePath + (didYouMean(missing, [missing]) ?? ''));
  });
}

function pathOf({ instancePath }: Mismatch): string[] {
  const segments = instancePath.split('/').slice(1);
  return segments.map((segment) => segment.replaceAll('~1', '/').replaceAll('~0', '~'));
}

function insideDeferred(value: unknown, [key, ...rest]: string[]): boolean {
  if (isDeferred(value)) return true;
  return key !== undefined && insideDeferred(Array.isArray(value) ? value[Number(key)] : valueAt(value, [key]), rest);
}

function keyHint({ params, parentSchema }: Mismatch): string {
  const { properties = {}, instead = {} } = parentSchema ?? {};
  const [key, known] = [String(params['additionalProperty']), Object.keys(properties)];
  const listing = known.length > 0 ? `the keys are ${known.join(', ')}` : 'it takes no keys';
  return (Object.hasOwn(instead, key) ? instead[key] : didYouMean(key, known)) ?? instead['*'] ?? listing;
}

function explain(error: Mismatch, subject: string, origin: Origin | undefined): Diagnostic {
  const path = pathOf(error);
  const place = path.reduce((parent, key) => parent?.get(key) ?? parent, origin);
  const name = [subject, ...path].filter(Boolean).join('.') || 'the file';
  const schema = error.parentSchema ?? {};
  if (error.keyword === 'additionalProperties') {
    const key = String(error.params['additionalProperty']);
    return { message: `${name} has no key "${key}"`, at: place?.get(key)?.keyAt ?? place?.at, hint: keyHint(error) };
  }
  if (error.keyword === 'required') {
    return { message: `${name} needs "${String(error.params['missingProperty'])}"`, at: place?.keyAt ?? place?.at };
  }
  if (error.propertyName !== undefined) {
    const message = `${name} cannot have the key "${error.propertyName}"`;
    return { message, at: place?.get(error.propertyName)?.keyAt ?? place?.at };
  }
  const expected = schema.expected ?? (KIND_MISMATCHES.includes(error.keyword) ? describe(schema) : undefined);
  const choices = [schema, ...(schema.anyOf ?? [])].flatMap((branch) => branch.enum?.map(String) ?? []);
  return {
    message: `${name} ${expected === undefined ? (error.message ?? 'is not valid') : `must be ${expected}`}`,
    at: place?.at,
    hint: typeof error.data === 'string' ? didYouMean(error.data, choices) : undefined,
  };
}

export function describe(schema: JsonSchema): string {
  const kinds = schema.anyOf?.map(describe) ?? schema.enum?.map(String) ?? [schema.type ?? []].flat().map(kindName);
  return (
    schema.expected ?? (kinds.length > 1 ? `${kinds.slice(0, -1).join(', ')} or ` : '') + (kinds.at(-1) ?? 'anything')
  );
}

function kindName(type: string): string {
  return KIND_NAMES[type] ?? type;
}
