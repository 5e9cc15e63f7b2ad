import { dirname, resolve } from 'node:path';
import { InputError, wholeOf, type Problems } from '../diagnostics/diagnostic.ts';
import { fields, mapOf, Type, type JsonSchema } from '../schema/types.ts';
import { flawIn } from '../schema/validators.ts';
import { readSource } from '../local/files.ts';
import { messageOf } from '../message-of.ts';
import { parseRoleEntry } from './parse-tasks.ts';
import type { Sourced } from './sourced.ts';
import { RoleEntries } from './task-schema.ts';
import type { RoleTask } from './task.ts';

export const DECLARE_VARIABLES = 'give each variable a JSON Schema under "variables:" in meta/main.yml';

export const RoleMeta = fields(
  {
    dependencies: Type.Optional(RoleEntries),
    allow_duplicates: Type.Optional(
      Type.Boolean({ description: 'Run again when listed again with the same variables.' }),
    ),
    copy_of: Type.Optional(
      Type.Enum(['kubernetes', 'os_patch'], {
        description: 'The shipped role that this one is a renamed copy of, and whose private modules it may call.',
      }),
    ),
    galaxy_info: Type.Optional(Type.Unknown({ description: 'Describes the role. kprov does not read it.' })),
    observe: Type.Optional(
      Type.String({
        description: 'A task file that only reads. It runs on all hosts of the role before any role runs.',
      }),
    ),
    drain: Type.Optional(
      Type.String({
        description:
          'A task file that wraps the blocks that have `drain: true`, which go at its `meta: drained_block`.',
      }),
    ),
    commands: Type.Optional(
      mapOf(
        fields({
          observe: Type.String({ description: 'The task file that only reads.' }),
          tasks: Type.String({ description: 'The task file that does the work.' }),
          after_earlier_roles: Type.Optional(
            Type.String({
              description: 'A task file to run after `tasks` and the roles that are listed before this one.',
            }),
          ),
        }),
        {
          description:
            'The task files for `kprov backup`, `restore` and `reset`, which run in place of the usual ones.',
        },
      ),
    ),
    variables: Type.Optional(
      Type.Union([mapOf(Type.Object({})), Type.String()], {
        description: 'A JSON Schema for each variable, or a JSON Schema file whose properties are the variables.',
      }),
    ),
  },
  { instead: { argument_specs: DECLARE_VARIABLES, collections: "kprov's modules need no collection; remove this" } },
);

export type VariableSchema = JsonSchema & { same_on_all_hosts?: boolean };

export interface Meta {
  dependencies: RoleTask[];
  allowDuplicates: boolean;
  copyOf: string | undefined;
  observe: Sourced | undefined;
  drain: Sourced | undefined;
  commands: Sourced | undefined;
  schemas: Record<string, VariableSchema>;
}

export function parseMeta(source: Sourced | undefined, problems: Problems): Meta {
  const meta = source?.value ? problems.attempt(() => source.as(RoleMeta, 'meta'), source.at) : undefined;
  const given = (key: keyof typeof RoleMeta.properties): Sourced | undefined =>
    meta?.[key] === undefined ? undefined : source?.get(key);
  const [dependencies, variables] = [given('dependencies')?.items() ?? [], given('variables')];
  return {
    dependencies: dependencies.flatMap((entry) => problems.attempt(() => parseRoleEntry(entry, problems)) ?? []),
    allowDuplicates: meta?.allow_duplicates ?? false,
    copyOf: meta?.copy_of,
    observe: given('observe'),
    drain: given('drain'),
    commands: given('commands'),
    schemas: (variables && problems.attempt(() => schemasIn(variables))) ?? {},
  };
}

function schemasIn(variables: Sourced): Record<string, VariableSchema> {
  const written =
    variables.text === undefined ? { properties: variables.value } : schemaFile(variables.text, variables);
  // eslint-disable-next-line @typescript-eslint/no-unsafe-type-assertion -- flawIn checks it next
  const schema = written as JsonSchema;
  const flaw = flawIn(schema);
  if (flaw === undefined) return schema.properties ?? {};
  const hint = 'these are JSON Schemas, as in "port: { type: integer, minimum: 1 }"';
  throw variables.keyError(`a variable's schema is not valid: ${flaw}`, hint);
}

function schemaFile(name: string, { at }: Sourced): unknown {
  const file = readSource(resolve(dirname(at.file.path), name), at);
  try {
    return JSON.parse(file.text);
  } catch (error) {
    throw new InputError({ message: `the file is not JSON: ${messageOf(error)}`, at: wholeOf(file) });
  }
}
