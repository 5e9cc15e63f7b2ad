import { memoize } from '../../memoize.ts';
import type { Change, HostReader, PathPart, Prediction } from '../../modules/module.ts';
import type { AnyReader } from './reads.ts';
import { alteredBy, AlteredPaths, isWholeHost, partsOf, resolve } from './real-paths.ts';

/**
 * Which answers a plan cannot trust, besides those about the paths that its changes name. Each level includes
 * the one before: reads over the network, all reads of this host, and its tasks' reads of other hosts.
 */
const UNCERTAINTIES = ['none', 'network', 'host', 'all hosts'] as const;
export type Uncertainty = (typeof UNCERTAINTIES)[number];

/** `order` counts the changes planned on the host, from 1. */
export interface Predicted {
  prediction: Prediction;
  order: number;
}

/** The changes that a plan has found for one host, and which later reads they make uncertain. */
export class PlannedChanges {
  #uncertainty: Uncertainty = 'none';
  #count = 0;
  readonly #altered = new AlteredPaths();
  readonly #predicted = new Map<unknown, Map<string, Predicted>>();

  isUncertain(extent: Uncertainty): boolean {
    return UNCERTAINTIES.indexOf(this.#uncertainty) >= UNCERTAINTIES.indexOf(extent);
  }

  widen(uncertainty: Uncertainty): void {
    if (!this.isUncertain(uncertainty)) this.#uncertainty = uncertainty;
  }

  /** `host` gives the host's own answers, never predicted ones. */
  async add(change: Change, user: string, host: HostReader): Promise<void> {
    const parts = this.isUncertain('host') ? undefined : alteredBy(change);
    const paths = await Promise.all((parts ?? []).map((part) => resolve(host, part)));
    // Below a link that is yet to be made, the host cannot tell where a path leads.
    if (!parts || paths.some((path) => this.#altered.covering(path) > 0)) this.widen('host');
    const order = ++this.#count;
    for (const path of paths) this.#altered.add(path, order);
    for (const prediction of change.predicts ?? []) {
      const byKey = memoize(this.#predicted, prediction.reader, () => new Map<string, Predicted>());
      byKey.set(JSON.stringify([user, prediction.key]), { prediction, order });
    }
  }

  hasPredictions(reader: AnyReader): boolean {
    return this.#predicted.has(reader);
  }

  predicted(reader: AnyReader, key: unknown, user: string): Predicted | undefined {
    return this.#predicted.get(reader)?.get(JSON.stringify([user, key]));
  }

  /** A key that is a path also gets what was predicted for the file that its links lead to. */
  async predictedThroughLinks(
    reader: AnyReader,
    key: unknown,
    user: string,
    host: HostReader,
  ): Promise<Predicted | undefined> {
    const exact = this.predicted(reader, key, user);
    const part = partsOf(reader.paths?.(key) ?? []).find(({ path }) => path === key);
    if (exact || !part || this.isUncertain('host')) return exact;
    const path = await resolve(host, part);
    return this.#altered.onTheWayTo(path) > 0 ? undefined : this.predicted(reader, path.entry.path, user);
  }

  /** Whether an answer about `part` may be untrue. `order` is that of the change that predicted it, or 0. */
  async affects(
    part: PathPart,
    { order, found }: { order: number; found: boolean },
    host: HostReader,
  ): Promise<boolean> {
    if (this.isUncertain('host')) return true;
    if (order === this.#count) return false;
    if (isWholeHost(part)) return true;
    const path = await resolve(host, part);
    // A file that is written gets the folders above it.
    return this.#altered.affecting(path) > order || (!found && this.#altered.below(path) > order);
  }
}
