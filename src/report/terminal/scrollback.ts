import type { Event, ProgressSnapshot } from '../../engine/events.ts';
import { memoize } from '../../memoize.ts';
import { describe, fold, foldKeyOf, describeGeneric, isFailure, type OutcomeEvent } from '../folding.ts';
import { inline } from '../text.ts';
import type { Layout } from './layout.ts';

/** A task says what it is doing once it has taken this long, and again after each further interval. */
const PROGRESS_SECONDS = { first: 3, interval: 10 };
/** A task's outcomes wait until no further one has come for a while, but not for ever. */
const HOLD_MS = { quiet: 800, most: 15_000 };

/** What a run writes to a pipe as it goes: everything at once, but a failure only for the first host that has it. */
export class PlainScrollback {
  readonly #lastProgress = new Map<string, number>();
  readonly #firstFailedHost = new Map<string, string>();

  constructor(private readonly layout: Layout) {}

  outcome(outcome: OutcomeEvent): string[] {
    const { host } = outcome;
    const description = describe(outcome);
    if (isFailure(outcome)) {
      const keys = [description, describeGeneric(outcome, this.layout.hostNames)].map(foldKeyOf);
      if (keys.some((key) => memoize(this.#firstFailedHost, key, () => host) !== host)) return [];
    }
    return this.layout.entry(description, [host]);
  }

  progress({ host, task, message, seconds }: Extract<Event, { type: 'progress' }>): string[] {
    const last = this.#lastProgress.get(`${host} ${task}`);
    if (seconds < (last === undefined ? PROGRESS_SECONDS.first : last + PROGRESS_SECONDS.interval)) return [];
    this.#lastProgress.set(`${host} ${task}`, seconds);
    return [this.layout.heading('...', 'dim', [host], inline(`${task} (${Math.round(seconds)} s): ${message}`))];
  }

  ended(host: string, task: string): void {
    this.#lastProgress.delete(`${host} ${task}`);
  }
}

/** What a run prints above the live view. A task's outcomes wait for those of other hosts, to be folded with them. */
export class FoldedScrollback {
  readonly #held: { task: string; outcomes: Map<string, OutcomeEvent>; first: number; last: number }[] = [];

  constructor(private readonly layout: Layout) {}

  add(outcome: OutcomeEvent, now: number): void {
    const { task } = describe(outcome);
    // It must not overtake what its host did before.
    const ownLast = this.#held.findLastIndex(({ outcomes }) => outcomes.has(outcome.host));
    let held = this.#held.find((one, index) => index > ownLast && one.task === task);
    if (!held) this.#held.push((held = { task, outcomes: new Map(), first: now, last: now }));
    held.outcomes.set(outcome.host, outcome);
    held.last = now;
  }

  /** The tasks, from the oldest on, that no host is at work on any more. */
  settled({ hosts }: ProgressSnapshot, now: number): string[] {
    const underWay = new Set(hosts.map(({ task }) => task));
    const open = this.#held.findIndex(
      ({ task, first, last }) => now - first < HOLD_MS.most && (underWay.has(task) || now - last < HOLD_MS.quiet),
    );
    return this.release(open < 0 ? Infinity : open);
  }

  release(count = Infinity): string[] {
    const folds = this.#held
      .splice(0, count)
      .flatMap(({ outcomes }) => fold([...outcomes.values()], this.layout.hostNames));
    return folds.flatMap((one) => this.layout.entry(one, one.hosts));
  }
}
