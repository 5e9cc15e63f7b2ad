import { mapOf, recordOf, Type, type Static, type TObject, type TSchema } from '../../schema/types.ts';

export function described<Schema extends TSchema>(schema: Schema, description: string): Schema {
  return { ...schema, description };
}

/** A variable of the role. Null, the usual default, leaves the choice to kprov. */
export function perHost<Schema extends TSchema>(schema: Schema, description: string, fallback: unknown = null): Schema {
  return { ...schema, description, default: fallback };
}

export function clusterWide<Schema extends TSchema>(schema: Schema, description: string, fallback?: unknown): Schema {
  return { ...perHost(schema, description, fallback), same_on_all_hosts: true };
}

export function orNull<Schema extends TSchema>(schema: Schema): Type.TUnion<[Schema, Type.TNull]> {
  return Type.Union([schema, Type.Null()], 'expected' in schema ? { expected: schema.expected } : {});
}

/** A part of a result that only modules read, so `validate` need not know what is in it. */
export function opaque<Value>(): Type.TUnsafe<Value> {
  return Type.Unsafe<Value>({});
}

export const Names = Type.Array(Type.String());

export const text = (pattern: string, expected: string): Type.TString => Type.String({ pattern, expected });

const OCTET = '(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)';
export const IPV4 = `(${OCTET}\\.){3}${OCTET}`;
export const Cidr = text(`^${IPV4}/([89]|[12]\\d)$`, 'an IPv4 range such as 10.244.0.0/16');
export const Url = text('^https?://\\S+$', 'an http or https URL');
export const FreeForm = mapOf(Type.Unknown());
export const Scalar = Type.Union([Type.String(), Type.Number(), Type.Boolean()]);

/** The values of a group of variables, by name. */
export type Values<Schemas extends Type.TProperties> = Static<TObject<Schemas>>;

export const optionalText = (description: string): Type.TOptional<Type.TString> =>
  Type.Optional(Type.String({ description }));

export function pick<Schemas extends Type.TProperties, Name extends keyof Schemas>(
  schemas: Schemas,
  ...names: Name[]
): Pick<Schemas, Name>;
export function pick(schemas: Type.TProperties, ...names: string[]): object {
  return recordOf(names, (name) => schemas[name]);
}
