import { isMap, type JsonSchema } from './types.ts';

export const BOOLEAN_WORDS: ReadonlyMap<string, boolean> = new Map([
  ...['true', 'yes', 'on'].map((word) => [word, true] as const),
  ...['false', 'no', 'off'].map((word) => [word, false] as const),
]);

/** Where a value was written, as far as coercion cares: `line: yes` must give the text "yes". */
export interface Spelling {
  text?: string | undefined;
  get(key: string | number): Spelling | undefined;
}

/**
 * Returns a copy of `value` in the types that `schema` asks for, where that loses nothing: scalars convert, a lone
 * value becomes a list of one, and a null field is left out. What cannot convert is kept for the validator to report.
 */
export function coerce(value: unknown, schema: JsonSchema | boolean | undefined, spelling?: Spelling): unknown {
  if (typeof schema !== 'object' || isDeferred(value)) return value;
  if (schema.anyOf) {
    const exact = schema.anyOf.find((branch) => fits(value, branch));
    const branch = exact ?? schema.anyOf.find((other) => fits(coerce(value, other, spelling), other));
    return coerce(value, branch, spelling);
  }
  if (value === null || value === undefined) return value;
  if (schema.type === 'array') {
    if (!Array.isArray(value)) return [coerce(value, schema.items, spelling)];
    return value.map((item, index) => coerce(item, schema.items, spelling?.get(index)));
  }
  if (isMap(value)) return coerceMap(value, schema, spelling);
  if (typeof value !== 'string' && typeof value !== 'number' && typeof value !== 'boolean') return value;
  if (fits(value, schema)) return value;
  const written = spelling?.text ?? '';
  const text = BOOLEAN_WORDS.get(written.toLowerCase()) === value ? written : String(value);
  if (schema.type === 'boolean') return BOOLEAN_WORDS.get(text.toLowerCase()) ?? value;
  if (schema.type === 'number' || schema.type === 'integer')
    return /^-?\d+(\.\d+)?$/.test(text) && Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER ? Number(text) : value;
  return schema.type === 'string' || schema.enum ? text : value;
}

function coerceMap(map: Record<string, unknown>, schema: JsonSchema, spelling?: Spelling): Record<string, unknown> {
  const { properties = {}, additionalProperties } = schema;
  const entries: [string, unknown][] = [];
  for (const [key, value] of Object.entries(map)) {
    const field = Object.hasOwn(properties, key) ? properties[key] : undefined;
    if (field && value === null && !fits(null, field)) continue;
    entries.push([key, coerce(value, field ?? additionalProperties, spelling?.get(key))]);
  }
  return Object.fromEntries(entries);
}

/** A template, secret, condition or `UNKNOWN`, whose value is known only later. */
export function isDeferred(value: unknown): boolean {
  if (typeof value === 'symbol') return true;
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !isMap(value);
}

/** Whether the value is of the schema's kind, whatever is inside it. */
function fits(value: unknown, schema: JsonSchema): boolean {
  if (schema.anyOf) return schema.anyOf.some((branch) => fits(value, branch));
  if (schema.enum) return schema.enum.includes(value);
  const kind = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  const { type = kind } = schema;
  const isKind = (name: string): boolean => name === kind || (name === 'integer' && kind === 'number');
  return typeof type === 'string' ? isKind(type) : type.some(isKind);
}
