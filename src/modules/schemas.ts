// Short forms for the schemas of parameters and results.
import { mapValues, recordOf, Type, type TSchema } from '../schema/types.ts';

/** Optional text. */
export function text(description: string): Type.TOptional<Type.TString> {
  return Type.Optional(Type.String({ description }));
}

/** For text that goes into a file of lines, where a newline would start an entry of its own. */
export function oneLine(options: Type.TStringOptions = {}): Type.TString {
  return Type.String({ pattern: '^[^\\r\\n]*$', expected: 'text on one line', ...options });
}

export function hostPath(description: string): Type.TString {
  return Type.String({ description, minLength: 1, expected: 'a path that is not empty' });
}

export function flag(byDefault: boolean, description: string): Type.TBoolean {
  return Type.Boolean({ default: byDefault, description });
}

export function optionalFlag(description: string): Type.TOptional<Type.TBoolean> {
  return Type.Optional(Type.Boolean({ description }));
}

export function integer(byDefault: number, minimum: number, description: string): Type.TInteger {
  return Type.Integer({ default: byDefault, minimum, description });
}

/** A list that is empty by default. */
export function list(description: string, item = Type.String()): Type.TArray<Type.TString> {
  return Type.Array(item, { default: [], description });
}

export function presence(description: string): Type.TEnum<['present', 'absent']> {
  return Type.Enum(['present', 'absent'], { default: 'present', description });
}

/** Several fields with one schema. */
export function alike<const Name extends string, Schema extends TSchema>(
  names: readonly Name[],
  schema: Schema,
): Record<Name, Schema> {
  return recordOf(names, () => schema);
}

/** The fields of a result that repeat these parameters. */
export function echoed<Fields extends Record<string, TSchema>, const Name extends keyof Fields>(
  params: { properties: Fields },
  names: readonly Name[],
): Pick<Fields, Name>;
export function echoed({ properties }: { properties: Record<string, TSchema> }, names: readonly string[]): object {
  return recordOf(names, (name) => Type.With(properties[name] ?? {}, { description: 'As given.' }));
}

/** Makes each of the fields optional. */
export function optional<Fields extends Record<string, TSchema>>(
  fields: Fields,
): { [Name in keyof Fields]: Type.TOptional<Fields[Name]> };
export function optional(fields: Record<string, TSchema>): object {
  return mapValues(fields, (schema) => Type.Optional(schema));
}
