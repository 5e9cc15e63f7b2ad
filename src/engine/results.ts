import { Finished, Scope, UNKNOWN, UnknownValue, Virtual, type Layer } from '../config/scope.ts';
import type { ActionTask } from '../config/task.ts';
import { mapValues } from '../schema/types.ts';
import type { Disclosure } from './disclosure.ts';
import type { ChangeReport } from './events.ts';
import { overallStatus, registered, type Outcome } from './outcome.ts';
import type { Variables } from './variables.ts';
import { gapsForResult } from './widening.ts';

export interface Turn {
  outcome: Outcome;
  changes: ChangeReport[];
  disclosure: Disclosure;
  item: Layer | undefined;
  /** What the output calls the item. */
  label: string | undefined;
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

export function registeredBy({ register, loop }: ActionTask, turns: readonly Turn[]): Assignment[] {
  if (register === undefined) return [];
  const outcomes = turns.map(({ outcome }) => outcome);
  const status = overallStatus(outcomes);
  if (status === 'unknown') return [['register', register, UNKNOWN]];
  if (outcomes.some(({ result }) => !result))
    return [['register', register, onlyKnowing(registered({ status, result: {} }))]];
  const parts = turns.flatMap(({ item }) => Object.values(item?.values ?? {}));
  const secret =
    turns.some(({ disclosure }) => disclosure.resultIsSecret) ||
    parts.some((part) => part instanceof Finished && part.secret);
  const results = turns.map(({ outcome, item }) => ({
    ...registered(outcome),
    ...mapValues(item?.values ?? {}, (value) => (value instanceof Finished ? value.value : value)),
  }));
  const changed = outcomes.some((outcome) => registered(outcome)['changed']);
  const value = loop
    ? registered({ status, result: { changed, results: results.filter((_, i) => turns[i]?.item) } })
    : results[0];
  const inputs = [...parts, ...outcomes.flatMap(({ invocation }) => Object.values(invocation?.params ?? {}))];
  const gaps = gapsForResult(inputs.filter((input) => input instanceof Finished));
  return [['register', register, new Finished(value, secret, gaps)]];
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
