import type { Layer, Scope } from '../../../config/scope.ts';
import type { ActionTask } from '../../../config/task.ts';
import { positionOf } from '../../../diagnostics/diagnostic.ts';
import { Template } from '../../../template/template.ts';
import type { Step } from '../../compile/step.ts';
import { unlessUnknown } from '../../evaluate/unknown.ts';
import type { TaskEvent } from '../../events.ts';
import { overallStatus } from './outcome.ts';
import type { IterationResult } from './results.ts';

export function secondsSince(moment: number): number {
  return Math.round(performance.now() - moment) / 1000;
}

/** A name is shown as it is written unless it can be rendered, and without a secret. */
export function nameOf({ name, topics, moduleName }: ActionTask, scope?: Scope): string {
  if (!(name instanceof Template)) return name ?? topics[0] ?? moduleName;
  const rendered = scope && unlessUnknown(() => scope.watch(() => name.renderText(scope)));
  return rendered && !rendered.secret ? String(rendered.value) : name.text;
}

/** What the output calls an item of the task's loop; nothing if that would tell a secret. */
export function labelOf({ loop }: ActionTask, item: Layer, scope: Scope): string | undefined {
  const label = loop && unlessUnknown(() => scope.resolve(loop.label ?? item.values[loop.itemName]));
  if (!label || label.secret) return undefined;
  return typeof label.value === 'string' ? label.value : JSON.stringify(label.value);
}

export function blockedEvent(step: Step): TaskEvent {
  return { ...taskEvent(step, nameOf(step.frame.task), [], performance.now()), status: 'blocked' };
}

export function taskEvent(
  { host, frame }: Step,
  name: string,
  iterations: readonly IterationResult[],
  since: number,
): TaskEvent {
  const status = overallStatus(iterations.map(({ outcome }) => outcome));
  const failed = status === 'failed' || status === 'unreachable';
  const withMessage = iterations.filter(
    ({ outcome }) => outcome.message !== undefined && (!failed || outcome.status === status),
  );
  return {
    type: 'task',
    host: host.name,
    role: frame.roles[0]?.name ?? '',
    task: name,
    status,
    changes: iterations.flatMap(({ changes }) => changes),
    ...withMessage[0]?.shown,
    message: withMessage.map(({ shown }) => shown.message).join('\n') || undefined,
    source: failed ? positionOf(withMessage[0]?.outcome.at ?? frame.task.at) : undefined,
    seconds: secondsSince(since),
  };
}
