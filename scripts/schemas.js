// The JSON Schemas in schemas/, made from the definitions that kprov itself validates with.
import { readdirSync } from 'node:fs';
import { InventoryFile, Ssh } from '../src/config/inventory-schema.ts';
import { RoleMeta } from '../src/config/role-meta.ts';
import * as tasks from '../src/config/task-schema.ts';
import { KubernetesVariables } from '../src/kubernetes/index.ts';
import { publicModules } from '../src/built-in-modules.ts';
import { mapValues } from '../src/schema/types.ts';
import { hoverText, lenient } from './editor-schema.js';
import { defaultsOf, readYaml, ROLES } from './role-defaults.js';

const DIALECT = { $schema: 'http://json-schema.org/draft-07/schema#' };

/** The variables of the roles that ship with kprov. Any other name may be the user's own. */
function variables() {
  const declared = readdirSync(ROLES).flatMap((role) => {
    const schemas = role === 'kubernetes' ? KubernetesVariables.properties : readYaml(role, 'meta/main.yml').variables;
    const defaults = defaultsOf(role);
    return Object.entries(schemas).map(([name, schema]) => [name, variable(schema, defaults[name])]);
  });
  return { type: 'object', properties: Object.fromEntries(declared) };
}

/** A map merges with its default, so none of its keys is required. */
function variable({ description, required, ...schema }, fallback) {
  const text = fallback == null ? description : `${description} Default: \`${JSON.stringify(fallback)}\`.`;
  return { ...schema, description: text };
}

/** What recurs at many places is written once. Each of `parts` is a schema, and perhaps the one to write for it. */
function withDefinitions(make, parts) {
  const references = new Map(
    Object.entries(parts).map(([name, [schema]]) => [JSON.stringify(schema), { $ref: `#/definitions/${name}` }]),
  );
  const convert = (schema) => lenient(schema, (part) => references.get(JSON.stringify(part)));
  const definitions = mapValues(parts, ([schema, { description, ...written } = schema]) => convert(written));
  return { ...make(convert), definitions };
}

function orText(schema, description) {
  return { description, anyOf: [schema, { type: 'string' }] };
}

function moduleSchema({ params, aliases = {}, summary, freeForm }) {
  const others = mapValues(aliases, (name) => params.properties[name]);
  const required = params.required.filter((name) => !Object.values(aliases).includes(name));
  const schema = { ...params, description: summary, required, properties: { ...params.properties, ...others } };
  return lenient(freeForm ? orText(schema, summary) : schema);
}

function taskList(convert) {
  const calls = publicModules.flatMap((module) =>
    [module.name, ...(module.otherNames ?? [])].map((name) => [name, { title: name, ...moduleSchema(module) }]),
  );
  const nested = (name) => [name, { ...hoverText(tasks.BlockKeywords.properties[name]), allOf: [{ $ref: '#' }] }];
  const file = convert(orText(tasks.IncludeTasks, tasks.IncludeTasks.description));
  const keywords = { ...tasks.ActionKeywords.properties, ...tasks.IncludeKeywords.properties };
  const verbs = {
    ...Object.fromEntries([...['block', 'rescue', 'always'].map(nested), ...calls]),
    include_tasks: file,
    import_tasks: file,
    include_role: convert(tasks.IncludeRole),
    import_role: convert(tasks.IncludeRole),
    meta: tasks.MetaAction,
  };
  const properties = { ...mapValues(keywords, convert), ...verbs };
  // An unknown key may be the user's own module, but not in a task that already says what it does.
  const task = {
    type: 'object',
    properties,
    if: { anyOf: Object.keys(verbs).map((verb) => ({ required: [verb] })) },
    then: { properties: mapValues(properties, () => true), additionalProperties: false },
  };
  return { type: 'array', items: task };
}

export function schemaFiles() {
  const vars = { variables: [tasks.Variables, variables()] };
  const roles = { ...vars, roles: [tasks.RoleEntries] };
  const forEditors = {
    inventory: {
      title: 'kprov inventory',
      ...withDefinitions((convert) => convert(InventoryFile), { ...roles, ssh: [Ssh] }),
    },
    variables: { title: 'kprov variables', ...lenient(variables()) },
    tasks: { title: 'kprov tasks and handlers', ...withDefinitions(taskList, vars) },
    meta: { title: 'kprov role meta', ...withDefinitions((convert) => convert(RoleMeta), roles) },
  };
  // The role's meta/main.yml names this one, so it is strict.
  const kubernetes = { title: "The kubernetes role's variables", ...KubernetesVariables, required: [] };
  const fileOf = (name, schema, indent) => [
    `schemas/${name}.json`,
    `${JSON.stringify({ ...DIALECT, ...schema }, null, indent)}\n`,
  ];
  return Object.fromEntries([
    ...Object.entries(forEditors).map(([name, schema]) => fileOf(name, schema, 0)),
    fileOf('kubernetes', kubernetes, 2),
  ]);
}
