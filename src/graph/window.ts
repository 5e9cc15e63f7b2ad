/** `30%` of 10 is 3. The result is never below 1. */
export function maxUnavailableOf(limit: string, total: number): number {
  return Math.max(1, limit.endsWith('%') ? Math.floor((total * parseInt(limit)) / 100) : Number(limit));
}

/** A sliding window: one enters as another leaves, and the first failure closes it for good. */
export class Window {
  readonly #limits: number[];
  readonly #queue: ((admitted: boolean) => void)[] = [];
  #answered = 0;
  /** Those let in, and those that have left, under the present limit. */
  #entered = 0;
  #left = 0;
  #closed = false;

  /** Every limit but the last admits only that many, and lasts until they have left. */
  constructor(limits: readonly number[]) {
    this.#limits = [...limits];
  }

  /** Resolves to false if the window closes first. */
  enter(): Promise<boolean> {
    return new Promise((resolve) => {
      this.#queue.push(resolve);
      this.#admit();
    });
  }

  /** One that was `idle` has not tested the change, so it does not count towards a limit. */
  leave(outcome: 'succeeded' | 'idle' | 'failed'): void {
    this.#closed ||= outcome === 'failed';
    if (outcome === 'idle') {
      this.#entered--;
    } else if (++this.#left === this.#limits[0] && this.#limits.length > 1) {
      this.#limits.shift();
      this.#entered = this.#left = 0;
    }
    this.#admit();
  }

  #admit(): void {
    const room = (this.#limits[0] ?? 1) + (this.#limits.length > 1 ? 0 : this.#left);
    while (this.#answered < this.#queue.length && (this.#closed || this.#entered < room)) {
      this.#entered++;
      this.#queue[this.#answered++]?.(!this.#closed);
    }
  }
}
