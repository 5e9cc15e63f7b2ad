// What a schema says of the parts of a value.
import type { JsonSchema } from './types.ts';

export const ANYTHING: JsonSchema = {};

/** The alternatives of a union, or else the schema itself. */
export function branchesOf(schema: JsonSchema): JsonSchema[] {
  return schema.anyOf?.flatMap(branchesOf) ?? [schema];
}

/** All values of a schema that is no union, if it lists them. */
export function choicesOf(schema: JsonSchema): unknown[] | undefined {
  if (schema.type === 'null') return [null];
  return 'const' in schema ? [schema.const] : schema.enum;
}

/** The schemas of what a value may hold under the key, where `*` stands for any key. None means that it holds nothing. */
export function partsAt(schema: JsonSchema, key: string | number): JsonSchema[] {
  return branchesOf(schema).flatMap((branch) => {
    const { type = 'object', properties = {}, items = ANYTHING } = branch;
    if (type === 'array') return /^(\d+|\*)$/.test(String(key)) ? items : [];
    if (choicesOf(branch) || (typeof type === 'string' && type !== 'object')) return [];
    if (key === '*') return [...Object.values(properties), ...unnamedFields(branch)];
    return Object.hasOwn(properties, key) ? (properties[key] ?? []) : unnamedFields(branch);
  });
}

function unnamedFields({ patternProperties, additionalProperties = true }: JsonSchema): JsonSchema[] {
  if (patternProperties) return Object.values(patternProperties);
  if (typeof additionalProperties === 'object') return [additionalProperties];
  return additionalProperties ? [ANYTHING] : [];
}
