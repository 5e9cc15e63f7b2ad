// Loads and validates projects in this process, as `kprov validate` does.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { loadProject } from '../../../src/config/project.ts';
import { InputError, positionOf } from '../../../src/diagnostics/diagnostic.ts';
import { Frames } from '../../../src/engine/evaluate/frame.ts';
import { validate } from '../../../src/engine/validate/validate.ts';
import { Variables } from '../../../src/engine/evaluate/variables.ts';
import { builtInModules } from '../../../src/built-in-modules.ts';
import { formatDiagnostics } from '../../../src/report/diagnostics.ts';
import { Project, ROOT } from '../../support/project.js';

export const TASKS = 'roles/app/tasks/main.yml';
export const ONE_HOST = 'roles: [app]\nhosts: { h1: 10.0.0.1 }\n';
export const CLUSTER = 'roles: [kubernetes]\ngroups:\n  masters: { hosts: { cp1: 10.0.0.1 } }\n';

/** `files` go over a valid project with the host h1 and the role app. Text alone is the inventory. */
export function projectOf(files) {
  const given = typeof files === 'string' ? { 'inventory.yml': files } : files;
  return new Project(undefined, { 'inventory.yml': ONE_HOST, [TASKS]: '- debug: { msg: hello }\n', ...given });
}

async function validated({ folder }, { overrides = [], ...selection } = {}) {
  const inventory = join(folder, 'inventory.yml');
  const project = await loadProject({ inventory, overrides, builtInModules, builtInRoles: join(ROOT, 'roles') });
  validate(project, selection);
  return project;
}

export function load(files, options) {
  return validated(projectOf(files), options);
}

/** Reads variables as the host's first role sees them. */
export function reader(project, name = 'h1') {
  const variables = new Variables(project, new Frames(), () => undefined);
  const host = project.inventory.hosts.get(name);
  return (...path) => variables.scope(host, variables.listedRoles(host)[0]).get(path);
}

async function refusal(files, options, show) {
  const project = projectOf(files);
  try {
    await validated(project, options);
    return '';
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return show(error.diagnostics).replaceAll(`${project.folder}/`, '');
  }
}

/** What the terminal shows. */
export function report(files, options) {
  return refusal(files, options, (diagnostics) => formatDiagnostics(diagnostics, (_, text) => text));
}

function brief({ at, message, hint, related = [] }) {
  const others = related.map((other) => ` [${positionOf(other.at)} ${other.message}]`).join('');
  return `${at ? `${positionOf(at)} ` : ''}${message}${others}${hint ? ` (${hint})` : ''}`;
}

/** `expected` is every mistake, each as `FILE:LINE:COLUMN MESSAGE [RELATED] (HINT)`. */
export async function assertMistakes(files, expected, options) {
  const found = await refusal(files, options, (diagnostics) => diagnostics.map(brief).join('\n'));
  assert.equal(found, expected.join('\n'));
}

/** One test for each `title: [files, ...mistakes]`. */
export function itReports(cases) {
  for (const [title, [files, ...expected]] of Object.entries(cases)) it(title, () => assertMistakes(files, expected));
}
