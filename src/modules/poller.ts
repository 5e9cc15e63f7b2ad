import { setTimeout as sleep } from 'node:timers/promises';
import { memoize } from '../memoize.ts';
import { Unreachable } from '../remote/link.ts';
import {
  TaskFailure,
  type HostReader,
  type HostWriter,
  type Diagnoser,
  type WaitDiagnosis,
  type CandidateCause,
} from './module.ts';

/** When to diagnose a wait. Most end before the first diagnosis, and so cost nothing. */
const DIAGNOSIS_MS = { first: 4000, early: 2000, late: 5000, lateFrom: 60_000 };
/** The last is repeated. Each divides the next. */
const PAUSES_MS = [100, 100, 200, 200, 400];
/** Failures in quick succession count as one, since nothing had time to change between them. */
const APART_MS = 5000;

const ticks = new Map<number, Promise<unknown>>();

/** Pauses end at multiples of the period, so that all hosts' requests to a master are sent together. */
function nextTick(periodMs: number, now: number): Promise<unknown> {
  const at = (Math.round(now / periodMs) + 1) * periodMs;
  return memoize(ticks, at, () => sleep(at - now).then(() => ticks.delete(at)));
}

/** Paces one wait, and decides from its diagnoses when it can no longer succeed. */
export class Poller {
  /** The cause that ends the wait early, once there is one. */
  certain: TaskFailure | undefined;
  /** The likeliest cause at the last diagnosis. */
  likeliest: TaskFailure | undefined;
  readonly #began: number;
  #movedAt: number;
  #dueAt: number;
  #pauses = 0;
  readonly #marks = new Set<string>();
  readonly #occurrences = new Map<string, number[]>();
  #presentSince = new Map<string, number>();

  constructor(private readonly clock = () => performance.now()) {
    this.#began = this.#movedAt = clock();
    this.#dueAt = this.#began + DIAGNOSIS_MS.first;
  }

  get isDue(): boolean {
    return this.clock() >= this.#dueAt;
  }

  /** Between two polls. The first pauses are shorter. */
  async pause(): Promise<void> {
    await nextTick(PAUSES_MS[Math.min(this.#pauses++, PAUSES_MS.length - 1)] ?? 0, this.clock());
  }

  /** Evidence that cannot be read is no reason to fail: the wait itself reports a host that is lost. */
  async diagnose(inquiry: Diagnoser, host: HostReader): Promise<void> {
    try {
      this.note(await inquiry(host, this.clock() - this.#began));
    } catch (error) {
      if (!(error instanceof TaskFailure || error instanceof Unreachable)) throw error;
    }
    this.#dueAt =
      this.clock() + (this.clock() - this.#began < DIAGNOSIS_MS.lateFrom ? DIAGNOSIS_MS.early : DIAGNOSIS_MS.late);
  }

  mark(mark: string): void {
    if (!this.#marks.has(mark)) this.#movedAt = this.clock();
    this.#marks.add(mark);
  }

  note({ suspects, marks }: WaitDiagnosis): void {
    const now = this.clock();
    for (const mark of marks) this.mark(mark);
    for (const { key, at } of suspects) {
      if (at === undefined) continue;
      const times = memoize(this.#occurrences, key, () => []);
      if (times.every((earlier) => Math.abs(at - earlier) >= APART_MS)) times.push(at);
    }
    this.#presentSince = new Map(suspects.map(({ key }) => [key, this.#presentSince.get(key) ?? now]));
    const isCertain = ({ key, certainAfter }: CandidateCause): boolean =>
      certainAfter !== undefined &&
      (this.#occurrences.get(key)?.length ?? 0) >= (certainAfter.times ?? 0) &&
      now - (this.#presentSince.get(key) ?? now) >= (certainAfter.seconds ?? 0) * 1000;
    this.certain = suspects.find(isCertain)?.failure;
    this.likeliest = suspects[0]?.failure;
  }

  hasLasted(seconds: number): boolean {
    return this.clock() - this.#began > seconds * 1000;
  }

  hasStalled(seconds: number): boolean {
    return this.clock() - this.#movedAt > seconds * 1000;
  }

  /** Transient errors are part of any healthy start, so one is mentioned only when nothing has moved for a while. */
  describe(subject: string): string {
    const cause = this.likeliest && this.hasStalled(15) ? ` (so far, ${this.likeliest.message})` : '';
    return `waiting for ${subject}${cause}`;
  }

  /** The failure at a deadline, led by the likeliest cause. */
  givingUp(subject: string, seconds: number, detail?: string): TaskFailure {
    const gaveUp = `gave up after ${seconds} s of waiting for ${subject}`;
    return this.likeliest ? withNote(this.likeliest, `kprov ${gaveUp}`) : new TaskFailure(gaveUp, { detail });
  }
}

export function withNote({ message, about }: TaskFailure, note: string): TaskFailure {
  return new TaskFailure(message, { ...about, detail: [about.detail, note].filter(Boolean).join('\n') });
}

export interface Watch {
  /** In words that follow "waiting for". */
  subject: string;
  inquiry: Diagnoser;
  /** Seconds without progress. */
  timeout: number;
}

export interface Watched<Outcome> {
  outcome: Outcome;
  /** Why the job was told to end, if it was. */
  stoppedFor: TaskFailure | undefined;
  /** For a last diagnosis of a job that failed by itself. */
  poller: Poller;
}

/**
 * Runs a job and diagnoses it like any wait. Once it can no longer succeed, `signal` tells the job to end.
 * It returns only once the job has.
 */
export async function watched<Outcome>(
  host: HostWriter,
  { subject, inquiry, timeout }: Watch,
  job: (signal: AbortSignal) => Promise<Outcome>,
): Promise<Watched<Outcome>> {
  const [poller, stop, ended] = [new Poller(), new AbortController(), new AbortController()];
  let stoppedFor: TaskFailure | undefined;
  const pause = (): Promise<boolean> => sleep(250, true, { signal: ended.signal }).catch(() => false);
  const watch = async (): Promise<void> => {
    while (!stoppedFor && (await pause())) {
      if (!poller.isDue) continue;
      await poller.diagnose(inquiry, host);
      if (ended.signal.aborted) return;
      stoppedFor = poller.certain ?? (poller.hasStalled(timeout) ? poller.givingUp(subject, timeout) : undefined);
    }
    if (stoppedFor) stop.abort();
  };
  const running = job(stop.signal).finally(() => ended.abort());
  // A diagnosis that is under way when the job ends is not waited for.
  const outcome = await Promise.race([running, watch().then(() => running)]);
  return { outcome, stoppedFor, poller };
}
