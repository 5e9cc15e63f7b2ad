import type { Project } from '../../config/project.ts';
import type { Scope } from '../../config/scope.ts';
import type { ActionTask } from '../../config/task.ts';
import { isMap } from '../../schema/types.ts';
import { Condition } from '../../template/condition.ts';
import { Template } from '../../template/template.ts';
import type { Frame } from './frame.ts';
import { findFile, itemsOf } from './invocation.ts';
import { unlessUnknown } from './unknown.ts';

export type Expression = Template | Condition;

/** Adds them to `found`. */
export function expressionsIn(value: unknown, found: Expression[] = []): Expression[] {
  if (value instanceof Template || value instanceof Condition) found.push(value);
  else if (Array.isArray(value) || isMap(value)) for (const part of Object.values(value)) expressionsIn(part, found);
  return found;
}

/** The template files that the task renders, as far as that is known before it runs. */
export function templatePaths(project: Project, frame: Frame<ActionTask>, scope: Scope): string[] {
  const { module, params } = frame.task;
  const written = module.templateParam === undefined ? undefined : params[module.templateParam];
  if (written === undefined) return [];
  const paths = unlessUnknown(() => {
    const turns = written instanceof Template ? itemsOf(frame.task, scope) : [undefined];
    const names = new Set(turns.map((item) => String(scope.with(item).expand(written))));
    return [...names].map((name) => findFile(project, frame, name, 'templates'));
  });
  return paths ?? [];
}
