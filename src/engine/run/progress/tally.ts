import type { Event, Mode, Summary } from '../../events.ts';
import { secondsSince } from '../task/task-event.ts';

/** Counts a run's events: `unreachable` by host, and the rest by task. */
export class Tally {
  readonly #started = performance.now();
  readonly #counts = { ok: 0, changed: 0, skipped: 0, failed: 0, unknown: 0, blocked: 0, ignored: 0 };
  readonly #unreachable = new Set<string>();

  get failures(): number {
    return this.#counts.failed;
  }

  isUnreachable(host: string): boolean {
    return this.#unreachable.has(host);
  }

  count(event: Event): void {
    if (event.type !== 'task' && event.type !== 'host') return;
    if (event.status === 'unreachable') this.#unreachable.add(event.host);
    else this.#counts[event.type === 'task' && event.ignored ? 'ignored' : event.status]++;
  }

  summary(mode: Mode, interrupted: boolean): Summary {
    const { ok, changed, skipped, failed, ...more } = this.#counts;
    const [unreachable, seconds] = [this.#unreachable.size, secondsSince(this.#started)];
    return { type: 'summary', ok, changed, skipped, failed, unreachable, ...more, mode, interrupted, seconds };
  }
}
