import { bare } from '../../../config/merging.ts';
import { Resolved, Scope, UNKNOWN, UnknownValue, Virtual, type Layer } from '../../../config/scope.ts';
import type { ActionTask } from '../../../config/task.ts';
import { mapValues } from '../../../schema/types.ts';
import type { Step } from '../../compile/step.ts';
import { gapsForResult } from '../../evaluate/empty-values.ts';
import { abortedInvocation, factsSetBy, type EvaluationContext } from '../../evaluate/invocation.ts';
import type { Assignment } from '../../evaluate/variables.ts';
import type { ChangeReport, TaskMessage } from '../../events.ts';
import type { Redactor } from '../../secrets/redactor.ts';
import { overallStatus, registered, type Outcome } from './outcome.ts';
import { RedactionPolicy } from './redaction-policy.ts';
import { labelOf } from './task-event.ts';

/** What is kept of one item of a step until the step ends. A loop may be long, so it holds no parameters. */
export interface IterationResult {
  outcome: Outcome;
  changes: ChangeReport[];
  /** What the output shows, led by the item's label. */
  shown: TaskMessage;
  item: Layer | undefined;
  /** Its part of what the task registers, if it does. */
  result: Resolved | undefined;
}

export function factsAfter(task: ActionTask, { status, invocation }: Outcome): Assignment[] {
  if (!task.module.setsVariables) return [];
  if (status === 'unknown') return Object.keys(task.params).map((name) => ['set_fact', name, UNKNOWN]);
  return invocation && (status === 'ok' || status === 'changed') ? factsSetBy(task, invocation) : [];
}

export function iterationOf(
  context: EvaluationContext & { redactor: Redactor },
  { host, frame }: Step,
  found: Outcome,
  item?: Layer,
  scope?: Scope,
): IterationResult {
  const { task } = frame;
  const unrendered = found.status === 'failed' && !found.invocation;
  const outcome = unrendered ? { ...found, invocation: abortedInvocation(context, host, frame) } : found;
  const redaction = new RedactionPolicy(task.module, outcome.invocation, context.redactor, outcome);
  const label = item && scope && outcome.message !== undefined ? labelOf(task, item, scope) : undefined;
  const shown = redaction.shownMessage(outcome);
  const { settings, target } = outcome.invocation ?? {};
  const invocation = settings && target && { settings, target, wanted: undefined, params: {}, secrets: undefined };
  return {
    outcome: { ...outcome, changes: [], invocation },
    changes: redaction.changes(outcome),
    shown: label ? { ...shown, message: `${redaction.line(label)}: ${shown.message ?? ''}` } : shown,
    item,
    result: task.register === undefined ? undefined : resultOf(outcome, item, redaction),
  };
}

function resultOf(outcome: Outcome, item: Layer | undefined, redaction: RedactionPolicy): Resolved {
  const parts = Object.values(item?.values ?? {}).filter((part) => part instanceof Resolved);
  const value = { ...registered(outcome), ...mapValues(item?.values ?? {}, bare) };
  const gaps = gapsForResult([...parts, ...Object.values(outcome.invocation?.params ?? {})]);
  return new Resolved(value, redaction.resultIsSecret || parts.some(({ secret }) => secret), gaps);
}

/** A value that is made of `parts`, and so is secret if any is. */
export function madeOf(value: unknown, parts: readonly Resolved[]): Resolved {
  const gaps = new Map(parts.flatMap((part) => [...(part.gaps ?? [])]));
  const isSecret = parts.some(({ secret }) => secret);
  return new Resolved(value, isSecret, gaps.size > 0 ? gaps : undefined);
}

export function registeredBy({ register, loop }: ActionTask, iterations: readonly IterationResult[]): Assignment[] {
  if (register === undefined) return [];
  const outcomes = iterations.map(({ outcome }) => outcome);
  const status = overallStatus(outcomes);
  if (status === 'unknown') return [['register', register, UNKNOWN]];
  if (outcomes.some(({ result }) => !result))
    return [['register', register, onlyKnowing(registered({ status, result: {} }))]];
  const changed = outcomes.some((outcome) => registered(outcome)['changed']);
  const results = iterations.flatMap(({ item, result }) => (item ? [result?.value] : []));
  // Without a loop there are several iterations only if a handler also ran for earlier runs.
  const value = loop
    ? registered({ status, result: { changed, results } })
    : iterations.findLast(({ outcome }) => outcome.status === status)?.result?.value;
  const parts = iterations.flatMap(({ result }) => result ?? []);
  return [['register', register, madeOf(value, parts)]];
}

/** A planned change's result: that it would change is known, and nothing else is. */
function onlyKnowing(values: Record<string, unknown>): Virtual {
  const known = new Scope([{ origin: 'plan', values }]);
  return new Virtual(() => ({
    keys: () => Object.keys(values),
    get: (path) => {
      if (!Object.hasOwn(values, path[0] ?? '')) throw new UnknownValue();
      return known.get(path);
    },
  }));
}
