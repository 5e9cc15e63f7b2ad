import { bare } from '../../../config/merging.ts';
import { Resolved, Scope, UNKNOWN, UnknownValue, Virtual, type Layer } from '../../../config/scope.ts';
import type { ActionTask } from '../../../config/task.ts';
import { mapValues } from '../../../schema/types.ts';
import { RedactionPolicy } from './redaction-policy.ts';
import type { ChangeReport, TaskMessage } from '../../events.ts';
import { abortedInvocation, type EvaluationContext } from '../../evaluate/invocation.ts';
import { overallStatus, registered, type Outcome } from './outcome.ts';
import type { Redactor } from '../../secrets/redactor.ts';
import type { Step } from '../../compile/step.ts';
import { labelOf } from './task-event.ts';
import type { Variables } from '../../evaluate/variables.ts';
import { gapsForResult } from '../../evaluate/empty-values.ts';

/** What is kept of one item of a step until the step ends. A loop may be long, so it holds no parameters. */
export interface Iteration {
  outcome: Outcome;
  changes: ChangeReport[];
  redaction: Pick<RedactionPolicy, 'finding'>;
  item: Layer | undefined;
  /** What the output calls the item. */
  label: string | undefined;
  /** Its part of what the task registers, if it does. */
  result: Resolved | undefined;
}

/** The variables that a step sets, as arguments for `Variables.set`. */
export type Assignment = Parameters<Variables['set']> extends [unknown, ...infer Rest] ? Rest : never;

export function factsSetBy({ module, params }: ActionTask, { status, invocation }: Outcome): Assignment[] {
  if (!module.setsVariables) return [];
  if (status === 'unknown') return Object.keys(params).map((name) => ['set_fact', name, UNKNOWN]);
  if (status !== 'ok' && status !== 'changed') return [];
  const hidden = invocation?.settings.no_log === true;
  return Object.entries(invocation?.params ?? {}).map(([name, { value, secret, gaps }]) => [
    'set_fact',
    name,
    new Resolved(value, secret || hidden, gaps),
  ]);
}

export function iterationOf(
  context: EvaluationContext & { redactor: Redactor },
  { host, frame }: Step,
  found: Outcome,
  item?: Layer,
  scope?: Scope,
): Iteration {
  const { task } = frame;
  const unrendered = found.status === 'failed' && !found.invocation;
  const outcome = unrendered ? { ...found, invocation: abortedInvocation(context, host, frame) } : found;
  const redaction = new RedactionPolicy(task.module, outcome.invocation, context.redactor, outcome);
  const label = item && scope && outcome.message !== undefined ? labelOf(task, item, scope) : undefined;
  const { settings, target } = outcome.invocation ?? {};
  const invocation = settings && target && { settings, target, wanted: undefined, params: {}, secrets: undefined };
  return {
    outcome: { ...outcome, changes: [], invocation },
    changes: redaction.changes(outcome),
    redaction: telling(redaction.finding(outcome)),
    item,
    label: label ? redaction.line(label) : undefined,
    result: task.register === undefined ? undefined : resultOf(outcome, item, redaction),
  };
}

function telling(finding: TaskMessage): Iteration['redaction'] {
  return { finding: () => finding };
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

export function registeredBy({ register, loop }: ActionTask, iterations: readonly Iteration[]): Assignment[] {
  if (register === undefined) return [];
  const outcomes = iterations.map(({ outcome }) => outcome);
  const status = overallStatus(outcomes);
  if (status === 'unknown') return [['register', register, UNKNOWN]];
  if (outcomes.some(({ result }) => !result))
    return [['register', register, onlyKnowing(registered({ status, result: {} }))]];
  const changed = outcomes.some((outcome) => registered(outcome)['changed']);
  const results = iterations.flatMap(({ item, result }) => (item ? [result?.value] : []));
  // Without a loop there are several turns only if a handler also ran for earlier runs.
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
