import { memoize } from '../../memoize.ts';
import type { ActionTask } from '../../config/task.ts';
import type { Handler } from './step.ts';

/** Follows one host's tasks in written order, and tells where a handler could be due, so that it gets no other turns. */
export class FlushPlanner {
  readonly #notified = new Map<ActionTask, Map<string, Handler>>();
  /** Those whose last turn comes after all that notify them, and is certain to have been taken. */
  readonly #served = new Set<string>();

  notify(handlers: readonly Handler[]): void {
    for (const handler of handlers) {
      memoize(this.#notified, handler.frame.task, () => new Map()).set(handler.key, handler);
      this.#served.delete(handler.key);
    }
  }

  /** The handler in each use of its role in which it has been notified. */
  notifiedUses({ frame }: Handler): Handler[] {
    return [...(this.#notified.get(frame.task)?.values() ?? [])];
  }

  /** Whether the handler needs a turn here. A turn that is not `certain` may be passed over in the run. */
  offer({ key, frame }: Handler, certain: boolean): boolean {
    if (this.#served.has(key)) return false;
    // The hosts' turns at a `run_once` handler are matched by their number.
    if (certain && !frame.runOnce) this.#served.add(key);
    return true;
  }

  /** For tasks that may run without those before them, or that those after them may run without. */
  apart(build: () => void): void {
    this.#served.clear();
    build();
    this.#served.clear();
  }
}
