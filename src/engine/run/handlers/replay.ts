import { Resolved, UNKNOWN, UnknownValue } from '../../../config/scope.ts';
import type { Loop } from '../../../config/task.ts';
import { memoize } from '../../../memoize.ts';
import type { Result } from '../../../modules/module.ts';
import { isMap } from '../../../schema/types.ts';
import type { Handler, Setter, Step } from '../../compile/step.ts';
import type { Evaluator } from '../../evaluate/evaluator.ts';
import { factsSetBy } from '../../evaluate/invocation.ts';
import type { Assignment } from '../../evaluate/variables.ts';
import type { RecordEntry, PendingRecord, StoredValue } from '../../hosts/pending-store.ts';
import type { Redactor } from '../../secrets/redactor.ts';
import { madeOf } from '../task/results.ts';
import { idFor, isRecorded, type HandlerInputs } from './handler-inputs.ts';

/**
 * Works out the variables that a handler would have had in the run that notified it. Results are that run's as far as
 * it got, and after that a later run's. Facts are derived from those anew, and so follow the present inventory.
 */
export class Replay {
  readonly #byTask = new Map<PendingRecord, Map<string | undefined, RecordEntry[]>>();

  constructor(
    /** Its variables are as they were before the round. */
    private readonly atStart: Evaluator,
    private readonly inputs: HandlerInputs,
    private readonly redactor: Redactor,
  ) {}

  /** `records` are the notification's own, and then those of later runs. */
  evaluatorFor({ index }: Step, handler: Handler, records: readonly PendingRecord[]): Evaluator {
    const evaluator = this.atStart.fork(new Map());
    const chosen = new Set(records[0]?.entries[0]?.factTasks);
    const setters = [...this.inputs.settersOf(handler)].filter(({ after }) => (after?.index ?? -1) < index);
    for (const setter of setters) {
      const restore = (later: readonly Assignment[], record: PendingRecord): readonly Assignment[] =>
        isRecorded(setter) ? this.#restore(setter, handler, record, later) : later;
      if (!setter.isDerived) evaluator.assign(records.reduceRight(restore, this.inputs.assignedBy(setter)));
      else if (setter.step ? setter.step.status : chosen.has(idFor(setter, handler))) setFactsAgain(setter, evaluator);
    }
    return evaluator;
  }

  /** What the task set in the record's run, given what it set in the runs after that. */
  #restore(
    setter: Setter,
    handler: Handler,
    record: PendingRecord,
    later: readonly Assignment[],
  ): readonly Assignment[] {
    const { register, loop } = setter.frame.task;
    const entries = this.#entriesOf(record).get(idFor(setter, handler)) ?? [];
    const ended = entries.at(-1)?.variables;
    if (ended) {
      return Object.entries(ended)
        .filter(([name]) => setter.names.includes(name))
        .map(([name, stored]) => [name === register ? 'register' : 'set_fact', name, this.#fromStored(stored)]);
    }
    const current = later.find(([how]) => how === 'register')?.[2] ?? new Resolved({});
    // In a plan it may be unknown, and stays so.
    if (register === undefined || !(current instanceof Resolved)) return later;
    const result = isMap(current.value) ? current.value : {};
    // The first format does not tell which task notified the handler, so each that could have counts as changed.
    const mayHaveNotified = record.use === undefined && setter.notifies.some(({ key }) => key === handler.key);
    const changes = mayHaveNotified
      ? partsOf(result, loop).flatMap((part) => (part['skipped'] ? [] : new Resolved({ ...part, changed: true })))
      : entries.flatMap(({ change }) => (change ? this.#fromStored(change) : []));
    if (changes.length === 0) return later;
    const value = withChanges(result, changes.map((change) => change.value).filter(isMap), loop);
    return [...later, ['register', register, madeOf(value, [current, ...changes])]];
  }

  #entriesOf(record: PendingRecord): Map<string | undefined, RecordEntry[]> {
    return memoize(this.#byTask, record, () => {
      const byTask = new Map<string | undefined, RecordEntry[]>();
      for (const entry of record.entries) memoize(byTask, entry.task, () => []).push(entry);
      return byTask;
    });
  }

  #fromStored({ value, secret, gaps, masked }: StoredValue): Resolved {
    if (masked) this.redactor.addVerbatim(masked);
    return new Resolved(value, secret, gaps && new Map(gaps));
  }
}

/** After a mistake the facts stay unset, which the handler reports if it needs them. */
function setFactsAgain({ frame, names }: Setter, evaluator: Evaluator): void {
  for (const evaluate of evaluator.iterations(frame, 'now')) {
    const { invocation, error } = evaluate();
    if (invocation) evaluator.assign(factsSetBy(frame.task, invocation));
    if (error instanceof UnknownValue) evaluator.assign(names.map((name) => ['set_fact', name, UNKNOWN]));
    if (error) return;
  }
}

/** The results of a task's items. */
function partsOf(result: Result, loop: Loop | undefined): Result[] {
  return loop ? [result['results']].flat().filter(isMap) : [result];
}

/** Lays the results of changed items over a task's result. Of several for one item, the last counts. */
function withChanges(result: Result, changes: readonly Result[], loop: Loop | undefined): Result {
  if (!loop) return { ...result, ...changes.at(-1) };
  const itemOf = (part: Result): string => JSON.stringify(part[loop.itemName]);
  const byItem = new Map(changes.map((change) => [itemOf(change), change]));
  const parts = partsOf(result, loop);
  const present = new Set(parts.map(itemOf));
  const results: Result[] = [
    ...[...byItem].flatMap(([item, change]) => (present.has(item) ? [] : [change])),
    ...parts.map((part) => ({ ...part, ...byItem.get(itemOf(part)) })),
  ];
  return { failed: false, ...result, skipped: false, changed: results.some((part) => part['changed']), results };
}
