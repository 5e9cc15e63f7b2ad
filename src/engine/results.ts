import { bare } from '../config/merging.ts';
import { Finished, Scope, UNKNOWN, UnknownValue, Virtual, type Layer } from '../config/scope.ts';
import type { ActionTask } from '../config/task.ts';
import { mapValues } from '../schema/types.ts';
import { Disclosure } from './disclosure.ts';
import type { ChangeReport, Finding } from './events.ts';
import { abortedInvocation, type Setup } from './invocation.ts';
import { overallStatus, registered, type Outcome } from './outcome.ts';
import type { Redactor } from './redactor.ts';
import type { Step } from './step.ts';
import { labelOf } from './task-event.ts';
import type { Variables } from './variables.ts';
import { gapsForResult } from './widening.ts';

/** What is kept of one item of a step until the step ends. A loop may be long, so it holds no parameters. */
export interface Turn {
  outcome: Outcome;
  changes: ChangeReport[];
  disclosure: Pick<Disclosure, 'finding'>;
  item: Layer | undefined;
  /** What the output calls the item. */
  label: string | undefined;
  /** Its part of what the task registers, if it does. */
  result: Finished | undefined;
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
    new Finished(value, secret || hidden, gaps),
  ]);
}

export function turnOf(
  context: Setup & { redactor: Redactor },
  { host, frame }: Step,
  found: Outcome,
  item?: Layer,
  scope?: Scope,
): Turn {
  const { task } = frame;
  const unrendered = found.status === 'failed' && !found.invocation;
  const outcome = unrendered ? { ...found, invocation: abortedInvocation(context, host, frame) } : found;
  const disclosure = new Disclosure(task.module, outcome.invocation, context.redactor, outcome);
  const label = item && scope && outcome.message !== undefined ? labelOf(task, item, scope) : undefined;
  const { settings, target } = outcome.invocation ?? {};
  const invocation = settings && target && { settings, target, wanted: undefined, params: {}, secrets: undefined };
  return {
    outcome: { ...outcome, changes: [], invocation },
    changes: disclosure.changes(outcome),
    disclosure: telling(disclosure.finding(outcome)),
    item,
    label: label ? disclosure.line(label) : undefined,
    result: task.register === undefined ? undefined : resultOf(outcome, item, disclosure),
  };
}

function telling(finding: Finding): Turn['disclosure'] {
  return { finding: () => finding };
}

function resultOf(outcome: Outcome, item: Layer | undefined, disclosure: Disclosure): Finished {
  const parts = Object.values(item?.values ?? {}).filter((part) => part instanceof Finished);
  const value = { ...registered(outcome), ...mapValues(item?.values ?? {}, bare) };
  const gaps = gapsForResult([...parts, ...Object.values(outcome.invocation?.params ?? {})]);
  return new Finished(value, disclosure.resultIsSecret || parts.some(({ secret }) => secret), gaps);
}

/** A value that is made of `parts`, and so is secret if any is. */
export function madeOf(value: unknown, parts: readonly Finished[]): Finished {
  const gaps = new Map(parts.flatMap((part) => [...(part.gaps ?? [])]));
  const isSecret = parts.some(({ secret }) => secret);
  return new Finished(value, isSecret, gaps.size > 0 ? gaps : undefined);
}

export function registeredBy({ register, loop }: ActionTask, turns: readonly Turn[]): Assignment[] {
  if (register === undefined) return [];
  const outcomes = turns.map(({ outcome }) => outcome);
  const status = overallStatus(outcomes);
  if (status === 'unknown') return [['register', register, UNKNOWN]];
  if (outcomes.some(({ result }) => !result))
    return [['register', register, onlyKnowing(registered({ status, result: {} }))]];
  const changed = outcomes.some((outcome) => registered(outcome)['changed']);
  const results = turns.flatMap(({ item, result }) => (item ? [result?.value] : []));
  // Without a loop there are several turns only if a handler also ran for earlier runs.
  const value = loop
    ? registered({ status, result: { changed, results } })
    : turns.findLast(({ outcome }) => outcome.status === status)?.result?.value;
  const parts = turns.flatMap(({ result }) => result ?? []);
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
