export type MapValue = Readonly<Record<string, unknown>>;
export type Type = 'string' | 'number' | 'boolean' | 'list' | 'map' | 'null';

/**
 * A value that does not suit its use; the evaluator adds the place.
 * Messages never show the value, which may be secret.
 */
export class ValueError extends Error {
  constructor(
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}

export function isList(value: unknown): value is readonly unknown[] {
  return Array.isArray(value);
}

export function isMap(value: unknown): value is MapValue {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Searching a shorter list costs less than indexing it. */
const LONG_LIST = 32;

/** A list is indexed only once it is searched again, as that of all hosts is for each of them. */
const indexes = new WeakMap<readonly unknown[], Set<unknown> | undefined>();

export function includesText(list: readonly unknown[], text: string): boolean {
  if (list.length < LONG_LIST) return list.includes(text);
  const index = indexes.get(list) ?? (indexes.has(list) ? new Set(list) : undefined);
  indexes.set(list, index);
  return index ? index.has(text) : list.includes(text);
}

export function typeOf(value: unknown): Type {
  const type = typeof value;
  if (type === 'string' || type === 'number' || type === 'boolean') return type;
  if (isList(value)) return 'list';
  return isMap(value) ? 'map' : 'null';
}

/** The value's type, for use in a message. */
export function describe(value: unknown): string {
  const type = typeOf(value);
  return type === 'null' ? type : `a ${type}`;
}

/** Undefined for null, lists and maps, which have no single spelling. */
export function asText(value: unknown): string | undefined {
  if (typeof value === 'string') return value;
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : undefined;
}

/** Numerals count, because command output and numbers such as 0.50 arrive as strings. */
export function asNumber(value: unknown): number | undefined {
  if (typeof value === 'number') return value;
  return typeof value === 'string' && /^[-+]?\d+(\.\d+)?$/.test(value.trim()) ? Number(value) : undefined;
}

export function asBoolean(value: unknown): boolean | undefined {
  if (typeof value === 'boolean') return value;
  const word = asText(value)?.trim() ?? '';
  if (/^(true|yes|on|1)$/i.test(word)) return true;
  return /^(false|no|off|0)$/i.test(word) ? false : undefined;
}

/** False are null, whatever is empty, and whatever spells false. */
export function isTrue(value: unknown): boolean {
  if (isList(value)) return value.length > 0;
  if (isMap(value)) return Object.keys(value).length > 0;
  return asBoolean(value) ?? Boolean(value);
}
