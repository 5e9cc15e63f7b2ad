import type { Project } from '../../config/project.ts';
import type { Scope } from '../../config/scope.ts';
import type { ActionTask } from '../../config/task.ts';
import { isMap } from '../../schema/types.ts';
import { Condition } from '../../template/condition.ts';
import type { Path } from '../../template/lookup.ts';
import { Template } from '../../template/template.ts';
import type { Frame } from './frame.ts';
import { findFile } from './invocation.ts';
import { itemsOf } from './loops.ts';
import { unlessUnknown } from './unknown.ts';

export type Evaluable = Template | Condition;

/** Adds them to `found`. */
export function expressionsIn(value: unknown, found: Evaluable[] = []): Evaluable[] {
  if (value instanceof Template || value instanceof Condition) found.push(value);
  else if (Array.isArray(value) || isMap(value)) for (const part of Object.values(value)) expressionsIn(part, found);
  return found;
}

/** Each `when` around the task, and then its own. */
export function conditionsOf(frame: Frame): Condition[] {
  return [...frame.guards, frame].flatMap(({ task }) => task.when);
}

/** All that running the task may evaluate. `files` are the template files that it renders. */
export function expressionsOf(frame: Frame<ActionTask>, files: readonly Template[]): Evaluable[] {
  const { loop, retry, params, until, changedWhen, failedWhen } = frame.task;
  const sources = [loop?.items, retry, ...frame.settings.values(), ...frame.environments].map((one) => one?.value);
  return expressionsIn([conditionsOf(frame), sources, params, files, until, changedWhen, failedWhen]);
}

/** The template files that the task renders, as far as that is known before it runs. */
export function templatePaths(project: Project, frame: Frame<ActionTask>, scope: Scope): string[] {
  const { module, params } = frame.task;
  const written = module.templateParam === undefined ? undefined : params[module.templateParam];
  if (written === undefined) return [];
  const paths = unlessUnknown(() => {
    const items = written instanceof Template ? itemsOf(frame.task, scope) : [undefined];
    const names = new Set(items.map((item) => String(scope.with(item).expand(written))));
    return [...names].map((name) => findFile(project, frame, name, 'templates'));
  });
  return paths ?? [];
}

/** `host` is set for a read through `hostvars`. Either part is `*` where only the run can tell. */
export interface VariableRead {
  host: string | undefined;
  variable: string;
}

/** What the task could read, directly or through the variables that it uses. */
export function variablesReadBy(project: Project, frame: Frame<ActionTask>, scope: Scope): VariableRead[] {
  const open = (path: string): Template | [] => unlessUnknown(() => project.library.template(path)) ?? [];
  const reads = new Map<string, VariableRead>();

  function follow([variable = '', ...rest]: Path, host: string | undefined): void {
    if (variable === 'hostvars') return follow(rest.length > 1 ? rest.slice(1) : ['*'], String(rest[0] ?? '*'));
    const key = JSON.stringify([host, variable]);
    if (reads.has(key)) return;
    reads.set(key, { host, variable: String(variable) });
    for (const { values } of scope.layers) if (Object.hasOwn(values, variable)) visit(values[variable], host);
  }

  function visit(value: unknown, host: string | undefined): void {
    for (const { references } of expressionsIn(value)) for (const path of references) follow(path, host);
  }

  visit(expressionsOf(frame, templatePaths(project, frame, scope).flatMap(open)), undefined);
  return [...reads.values()];
}
