// The reference pages in docs/, made from the definitions of modules, keywords and variables.
import { stringify } from 'yaml';
import * as tasks from '../src/config/task-schema.ts';
import { CAUSES } from '../src/kubernetes/health/checks.ts';
import { KubernetesVariables } from '../src/kubernetes/index.ts';
import { publicModules } from '../src/built-in-modules.ts';
import { groupsOf } from '../src/groups-of.ts';
import { describe } from '../src/schema/validate.ts';
import { KUBERNETES_DEFAULTS } from './role-defaults.js';

const NOTICE = '<!-- Made by "npm run generate". -->';

const code = (text) => `\`${text}\``;
const inline = (value) => code(stringify(value, { collectionStyle: 'flow', lineWidth: 0 }).trim());

function table(heads, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [heads, heads.map(() => '---'), ...rows].map(line).join('\n');
}

function page(title, ...blocks) {
  return `${[NOTICE, `# ${title}`, ...blocks].filter(Boolean).join('\n\n')}\n`;
}

/** The fields of a result at any depth. Those that differ only by name share a row. */
function resultRows({ properties = {}, additionalProperties }, prefix = '') {
  const fields = [...Object.entries(properties), ...(additionalProperties ? [['*', additionalProperties]] : [])];
  const alike = groupsOf(fields, ([name, schema]) => (schema.properties ? name : JSON.stringify(schema)));
  return [...alike.values()].flatMap((group) => {
    const [[name, schema]] = group;
    if (schema.properties) return resultRows(schema, `${prefix}${name}.`);
    return [[group.map(([name]) => code(prefix + name)).join(', '), describe(schema), schema.description ?? '']];
  });
}

function moduleSection({ name, otherNames = [], summary, params, result = {}, aliases = {} }) {
  const rows = Object.entries(params.properties).map(([param, schema]) => [
    [param, ...Object.keys(aliases).filter((alias) => aliases[alias] === param)].map(code).join(', '),
    describe(schema),
    params.required.includes(param) ? 'required' : 'default' in schema ? inline(schema.default) : '',
    schema.description ?? '',
  ]);
  const also = otherNames.length > 0 ? ` Also named ${otherNames.map(code).join(', ')}.` : '';
  const results = resultRows(result);
  return [
    `## ${name}`,
    summary + also,
    rows.length > 0 && table(['Parameter', 'Takes', 'Default', 'Meaning'], rows),
    results.length > 0 && table(['Result', 'Is', 'Meaning'], results),
  ];
}

function keywordRows() {
  const kinds = {
    task: tasks.ActionKeywords,
    block: tasks.BlockKeywords,
    include: tasks.IncludeKeywords,
    'role entry': tasks.RoleEntry,
  };
  const all = Object.assign({}, ...Object.values(kinds).map(({ properties }) => properties));
  return Object.keys(all)
    .sort()
    .map((keyword) => [
      code(keyword),
      Object.keys(kinds)
        .filter((kind) => keyword in kinds[kind].properties)
        .join(', '),
      [
        all[keyword].description,
        Object.keys(all[keyword].properties ?? {})
          .map(code)
          .join(', '),
      ]
        .join(' ')
        .trim(),
    ]);
}

function variableRows() {
  return Object.entries(KubernetesVariables.properties).map(([name, { description, same_on_all_hosts }]) => [
    code(name),
    KUBERNETES_DEFAULTS[name] === null ? '' : inline(KUBERNETES_DEFAULTS[name]),
    same_on_all_hosts ? 'cluster' : 'host',
    description,
  ]);
}

export function referenceFiles() {
  const modules = publicModules.toSorted((a, b) => a.name.localeCompare(b.name));
  return {
    'docs/modules.md': page(
      'Modules',
      modules.map(({ name }) => `[${name}](#${name})`).join(', '),
      'Every [result](roles.md#tasks) also has `changed`, `failed` and `skipped`. That of a task which failed or was skipped may lack the other fields.',
      ...modules.flatMap(moduleSection),
    ),
    'docs/keywords.md': page(
      'Keywords',
      '[Roles](roles.md) explains how they work together.',
      table(['Keyword', 'On', 'Meaning'], keywordRows()),
    ),
    'docs/checks.md': page(
      'Checks',
      'kprov names each fault by one of these ids. [When something is wrong](troubleshooting.md) says when the checks run, and how to skip one.',
      ...Object.entries(CAUSES).flatMap(([heading, causes]) => [
        `## ${heading}`,
        table(
          ['Id', 'Symptom', 'Fix'],
          causes.map(({ id, symptom, fix }) => [code(id), symptom, fix]),
        ),
      ]),
    ),
    'docs/kubernetes-variables.md': page(
      'Variables of the kubernetes role',
      'A variable whose scope is the cluster must have the same value on every host. [Changing a live cluster](live-cluster.md) says which can change on a live cluster.',
      table(['Variable', 'Default', 'Scope', 'Meaning'], variableRows()),
    ),
  };
}
