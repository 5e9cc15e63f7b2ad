import { Type, type TObject, type TProperties, type Static, type TSchema, type TSchemaOptions } from 'typebox';

export { Type, type Static, type TObject, type TSchema } from 'typebox';

/** The parts of JSON Schema that kprov reads itself. `expected` words the error for a value that does not fit. */
export interface JsonSchema {
  type?: string | string[];
  properties?: Record<string, JsonSchema>;
  additionalProperties?: JsonSchema | boolean;
  patternProperties?: Record<string, JsonSchema>;
  items?: JsonSchema;
  anyOf?: JsonSchema[];
  enum?: unknown[];
  const?: unknown;
  required?: string[];
  default?: unknown;
  description?: string;
  expected?: string;
  /** For a map: what to write in place of a key that it lacks. `*` stands for any that resembles none of its own. */
  instead?: Record<string, string>;
}

/** A map with these keys and no others. A key with a default may be left out, yet is always there once validated. */
export function fields<Properties extends TProperties>(
  properties: Properties,
  options: TSchemaOptions = {},
): TObject<Properties> {
  const schema = Type.Object(properties, { additionalProperties: false, ...options });
  const needed = Object.entries(properties).filter(([, field]) => !Type.IsOptional(field) && !('default' in field));
  return Object.assign(schema, { required: needed.map(([key]) => key) });
}

/** A map with any keys. */
export function mapOf<Value extends TSchema>(
  value: Value,
  options: TSchemaOptions = {},
): Type.TUnsafe<Record<string, Static<Value>>> {
  return Type.Unsafe({ type: 'object', additionalProperties: value, ...options });
}

export function isMap(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

export function mapValues<From, To>(
  map: Readonly<Record<string, From>>,
  change: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value, key)]));
}

/** A map with a value for each of the names. */
export function recordOf<Name extends string, Value>(
  names: readonly Name[],
  make: (name: Name) => Value,
): Record<Name, Value>;
export function recordOf(names: readonly string[], make: (name: string) => unknown): Record<string, unknown> {
  return Object.fromEntries(names.map((name) => [name, make(name)]));
}

/** As variables merge: deeply, with `overlay` winning and its nulls deleting. */
export function mergeMaps(base: Record<string, unknown>, overlay: Record<string, unknown>): Record<string, unknown> {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(overlay)) {
    const old = merged.get(key);
    if (value === null) merged.delete(key);
    else merged.set(key, isMap(old) && isMap(value) ? mergeMaps(old, value) : value);
  }
  return Object.fromEntries(merged);
}

/** An object's schema lacks the list if it would be empty. */
export function requiredKeys({ required = [] }: JsonSchema): readonly string[] {
  return required;
}

/** Every string in a value, at any depth. */
export function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return Array.isArray(value) || isMap(value) ? Object.values(value).flatMap(textsIn) : [];
}

/** Undefined if the path leads out of the maps. */
export function valueAt(value: unknown, path: readonly string[]): unknown {
  return path.reduce((map, key) => (isMap(map) && Object.hasOwn(map, key) ? map[key] : undefined), value);
}
