import type { Handler } from './step.ts';

/** Follows one host's tasks in written order, and tells where a handler could be due, so that it gets no other turns. */
export class HandlerTurns {
  readonly #notified = new Set<string>();
  /** Those whose last turn comes after all that notify them, and is certain to have been taken. */
  readonly #served = new Set<string>();

  notify(handlers: readonly Handler[]): void {
    for (const { key } of handlers) {
      this.#notified.add(key);
      this.#served.delete(key);
    }
  }

  isNotified({ key }: Handler): boolean {
    return this.#notified.has(key);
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
