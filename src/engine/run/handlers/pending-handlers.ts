import { memoize } from '../../../memoize.ts';
import type { Due, Handler, Step } from '../../compile/step.ts';
import type { RecordEntry, PendingRecord, PendingStore } from '../../hosts/pending-store.ts';
import { stopsHost, type Outcome } from '../task/outcome.ts';
import type { HandlerInputs } from './handler-inputs.ts';

/** `perhaps` arises only in a plan. A handler that was `tried` is running or has failed, and is left to the next run. */
type HandlerState = 'clear' | 'perhaps' | 'due' | 'tried';

/** One handler on one host. */
interface PendingHandler {
  handler: Handler;
  /** Its step at each flush. */
  flushes: Step[];
  /** What this round's notifications have come to. */
  state: HandlerState;
  /** The last step, in written order, that has begun to notify it. */
  notifier?: Step;
  /** This round's record, with how much of the inputs' log, and which flush, it holds. */
  own?: { record: PendingRecord; logged: number; turn?: number } | undefined;
  /** Earlier runs' records. */
  earlier: Set<PendingRecord>;
  /** Those among them for which it is running or has failed. */
  tried: Set<PendingRecord>;
}

/** Why a handler runs at a flush. */
export interface DueHandler {
  /** For this round's notifications. */
  own: Due;
  /** For those of earlier runs, the oldest first. */
  earlier: PendingRecord[];
}

/** The pending handlers of one host. Steps of parallel branches may notify and run the same one. */
export class PendingHandlers {
  /** Earlier runs' records whose handler the host does not have in this round. */
  unmatched: PendingRecord[];
  readonly #pending = new Map<string, PendingHandler>();
  /** The steps that have begun a change, whose handlers count as pending until the step ends without having changed anything. */
  readonly #changing = new Set<Step>();
  readonly #claims = new Map<Step, DueHandler>();
  #recording = Promise.resolve();

  constructor(
    private readonly store: PendingStore,
    private readonly steps: readonly Step[],
    private readonly inputs: HandlerInputs,
    /** Whether pending handlers are written to the host, where the next run finds them. */
    private readonly durable: boolean,
  ) {
    this.unmatched = [...store.records];
    this.update();
  }

  /** Call it when the host has got more steps. */
  update(): void {
    for (const entry of this.#pending.values()) entry.flushes = [];
    for (const step of this.steps) if (step.handler) this.#entryOf(step.handler).flushes.push(step);
    for (const record of this.unmatched) for (const { earlier } of this.#entriesFor(record)) earlier.add(record);
    this.unmatched = this.unmatched.filter((record) => this.#entriesFor(record).length === 0);
  }

  /**
   * Undefined if the handler is not to run at this flush. Otherwise it is not due again until it is notified anew, unless
   * a plan cannot tell whether the flush happens.
   */
  claim(step: Step, handler: Handler, isTaken: Due = true): DueHandler | undefined {
    const entry = this.#entryOf(handler);
    const { state, earlier, tried, flushes } = entry;
    const own = state === 'perhaps' ? state : state === 'due';
    // A handler that reads results waits for the flush at which it would have run, since they are not there before.
    const isReady = ({ entries }: PendingRecord): boolean =>
      step === flushes.at(-1) ||
      !this.inputs.existFor(handler) ||
      flushes.indexOf(step) >= (entries.findLast(({ turn }) => turn !== undefined)?.turn ?? Infinity);
    const claim: DueHandler = {
      own,
      earlier: [...earlier].filter((record) => (own || !tried.has(record)) && isReady(record)),
    };
    if (!own && claim.earlier.length === 0) return undefined;
    if (isTaken === 'perhaps' && this.isDue(handler)) return claim;
    if (own) entry.state = 'tried';
    for (const record of claim.earlier) tried.add(record);
    this.#claims.set(step, claim);
    return claim;
  }

  isDue(handler: Handler): boolean {
    const { state, earlier, tried } = this.#entryOf(handler);
    return state === 'due' || earlier.size > tried.size;
  }

  /** Called before a change, so that a run which dies right after it loses no restart. */
  beforeChange(step: Step): Promise<void> {
    this.#changing.add(step);
    for (const handler of step.notifies) this.#noteNotifier(handler, step);
    return this.#record([...step.notifies, ...this.inputs.readersOf(step)]);
  }

  settle(step: Step, outcomes: readonly Outcome[]): Promise<void> {
    const { handler, notifies } = step;
    const began = this.#changing.delete(step);
    const failed = outcomes.some(stopsHost);
    const changed = outcomes.some((outcome) => hasChanged(outcome) || (began && mayHaveChanged(outcome)));
    const unknown = outcomes.some(({ status }) => status === 'unknown');
    for (const other of notifies.filter(({ key }) => key !== handler?.key)) {
      const entry = this.#entryOf(other);
      if (changed) this.#noteNotifier(other, step).state = 'due';
      // The command may have done its work before it failed, and then find nothing to do in the next run.
      else if (began && failed && !step.rescue && entry.state === 'clear') entry.state = 'tried';
      else if (unknown && entry.state === 'clear') entry.state = 'perhaps';
    }
    const claim = this.#claims.get(step);
    const done = handler && claim && !failed ? this.#clear(this.#entryOf(handler), claim) : [];
    return this.#record([...(handler ? [handler] : []), ...notifies, ...this.inputs.readersOf(step)], done);
  }

  #entryOf(handler: Handler): PendingHandler {
    return memoize(this.#pending, handler.key, () => ({
      handler,
      flushes: [],
      state: 'clear',
      earlier: new Set(),
      tried: new Set(),
    }));
  }

  #usesOf(handlerDigest: string): PendingHandler[] {
    return [...this.#pending.values()].filter(({ handler }) => handler.digest === handlerDigest);
  }

  /** If the role's parameters have changed since, the record goes to the role's instances that did not exist then. */
  #entriesFor({ handlerDigest, use, entries }: PendingRecord): PendingHandler[] {
    const uses = this.#usesOf(handlerDigest);
    const same = uses.filter(({ handler }) => handler.use === use);
    return same.length > 0 ? same : uses.filter(({ handler }) => !entries[0]?.otherUses?.includes(handler.use));
  }

  #noteNotifier(handler: Handler, step: Step): PendingHandler {
    const entry = this.#entryOf(handler);
    if (step.index >= (entry.notifier?.index ?? 0)) entry.notifier = step;
    return entry;
  }

  /** Returns the earlier records that no handler waits to run for. */
  #clear(entry: PendingHandler, { own, earlier }: DueHandler): PendingRecord[] {
    if (own && entry.state === 'tried') entry.state = 'clear';
    for (const record of earlier) {
      entry.earlier.delete(record);
      entry.tried.delete(record);
    }
    return earlier.filter((record) => !this.#usesOf(record.handlerDigest).some((use) => use.earlier.has(record)));
  }

  #isPending({ state, handler }: PendingHandler): boolean {
    const mayNotify = ({ notifies }: Step): boolean => notifies.some(({ key }) => key === handler.key);
    return state !== 'clear' || [...this.#changing].some(mayNotify);
  }

  /** One write at a time, so that the host ends up with the latest state. */
  async #record(handlers: readonly Handler[], done: readonly PendingRecord[] = []): Promise<void> {
    if (!this.durable || handlers.length === 0) return;
    const write = (): Promise<void> => this.#write(new Set(handlers.map((handler) => this.#entryOf(handler))), done);
    await (this.#recording = this.#recording.then(write, write));
  }

  async #write(pending: ReadonlySet<PendingHandler>, done: readonly PendingRecord[]): Promise<void> {
    const [appended, removed] = [new Map<PendingRecord, RecordEntry[]>(), [...done]];
    const written = new Map<PendingHandler, PendingHandler['own']>();
    for (const entry of pending) {
      const { handler, flushes, notifier } = entry;
      if (!this.#isPending(entry)) {
        if (entry.own) removed.push(entry.own.record);
        written.set(entry, undefined);
        continue;
      }
      const own = (entry.own ??= { record: this.store.newRecord(handler.name, handler.use), logged: 0 });
      const turn = flushes.filter(({ index }) => index <= (notifier?.index ?? 0)).length;
      const entries = [
        ...(own.turn === undefined ? [this.#heading(handler)] : []),
        ...(own.turn === turn ? [] : [{ turn }]),
        ...this.inputs.entriesFor(handler, own.logged),
      ];
      if (entries.length > 0) appended.set(own.record, entries);
      written.set(entry, { record: own.record, logged: this.inputs.logged, turn });
    }
    await this.store.write(appended, removed);
    for (const [entry, own] of written) entry.own = own;
  }

  #heading(handler: Handler): RecordEntry {
    const otherUses = this.#usesOf(handler.digest).flatMap(({ handler: { use } }) => (use === handler.use ? [] : use));
    return { handler: handler.name, otherUses, factTasks: this.inputs.factTasksFor(handler) };
  }
}

function hasChanged({ status, invocation }: Outcome): boolean {
  return status === 'changed' && invocation?.settings.check_mode !== true;
}

/** A failure may leave a change half made. A command's own exit status notifies nothing in this run, as in Ansible. */
function mayHaveChanged(outcome: Outcome): boolean {
  return stopsHost(outcome) && outcome.result?.['rc'] === undefined;
}
