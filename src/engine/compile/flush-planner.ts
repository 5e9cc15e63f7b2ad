import type { ActionTask } from '../../config/task.ts';
import { memoize } from '../../memoize.ts';
import type { Handler } from './step.ts';

/** Follows one host's tasks in written order, so that a flush gets steps only for the handlers that could be due. */
export class FlushPlanner {
  readonly #notified = new Map<ActionTask, Map<string, Handler>>();
  /** Those whose last step comes after all tasks that notify them, and is certain to be reached. */
  readonly #served = new Set<string>();

  notify(handlers: readonly Handler[]): void {
    for (const handler of handlers) {
      memoize(this.#notified, handler.frame.task, () => new Map()).set(handler.key, handler);
      this.#served.delete(handler.key);
    }
  }

  /** Every handler that has been notified so far. */
  get notified(): Handler[] {
    return [...this.#notified.values()].flatMap((uses) => [...uses.values()]);
  }

  /** The handler in each use of its role in which it has been notified. */
  notifiedUses({ frame }: Handler): Handler[] {
    return [...(this.#notified.get(frame.task)?.values() ?? [])];
  }

  /** Whether the handler needs a step at this flush. A flush that is not `certain` may be skipped in the run. */
  offer({ key, frame }: Handler, certain: boolean): boolean {
    if (this.#served.has(key)) return false;
    // The hosts' steps for a `run_once` handler are matched by their number, so none may be left out.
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
