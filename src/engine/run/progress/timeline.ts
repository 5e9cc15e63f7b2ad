import type { Host } from '../../../config/inventory.ts';
import type { Placement, Status } from '../../events.ts';

/** A task that starts this soon after its host's last one has waited for nothing else. */
const STRAIGHT_ON_MS = 50;

/**
 * Places a run's tasks in time. What a task last waited for is the task whose end let it start. Edges alone would
 * not tell that, since tasks also wait for a slot of `serial`, `throttle` or `--concurrency`.
 */
export class Timeline {
  readonly #started: number;
  readonly #ends = new Map<Host, { at: number; id: number | undefined }>();
  #latest: number | undefined;
  #count = 0;

  constructor(private readonly clock = () => performance.now()) {
    this.#started = clock();
  }

  begin(host: Host): Placement {
    const now = this.clock();
    const own = this.#ends.get(host);
    const after = own && now - own.at < STRAIGHT_ON_MS ? own.id : this.#latest;
    return { id: ++this.#count, began: Math.round(now - this.#started) / 1000, after };
  }

  /** Nothing counts as having waited for a task that was skipped. */
  end(host: Host, { id, after }: Placement, status: Status): void {
    if (status !== 'skipped') this.#latest = id;
    this.#ends.set(host, { at: this.clock(), id: status === 'skipped' ? after : id });
  }
}
