import PQueue from 'p-queue';
import type { Host } from '../../config/inventory.ts';
import { Vertex, type Dependencies } from '../../graph/vertex.ts';
import { maxUnavailableOf, Window } from '../../graph/window.ts';
import { memoize } from '../../memoize.ts';
import type { VertexLabel, TaskVertex, Step } from './step.ts';

/** The hosts' attempts at one `run_once` task. Each waits for the one before it, and only one runs. */
export interface Once {
  /** Succeeds as soon as an attempt has run the task. */
  decided: TaskVertex;
  steps: Step[];
  ran?: Step;
  /** Whether nobody ran it because the hosts that it is for were lost. */
  isMissed?: boolean;
}

/** Where the hosts that have one block with `drain` wait for each other. */
export interface RollingUpdate {
  start: TaskVertex;
  end: TaskVertex;
}

/** What the hosts' chains have in common, by the key of the task that asks for it. */
export class CrossHost {
  /** Vertices that belong to no one chain. */
  readonly vertices: TaskVertex[] = [];
  readonly rollingUpdates = { stopped: false };
  /** What each value of `hosts` in `needs` comes to. Every host may name one list of all hosts. */
  readonly patterns = new Map<unknown, string>();
  /** By the key of an include, the hosts whose chains lack it because their facts are not known. */
  readonly unresolved = new Map<string, Host[]>();
  readonly #slots: PQueue[];
  readonly #throttles = new Map<string, PQueue[]>();
  readonly #onces = new Map<string, Once>();
  readonly #rollingUpdates = new Map<string, RollingUpdate>();
  readonly #windows = new Map<string, Window>();
  readonly #hostCounts = new Map<string, number>();

  constructor(concurrency = Infinity) {
    this.#slots = Number.isFinite(concurrency) ? [new PQueue({ concurrency })] : [];
  }

  queues(key: string, throttle: number): PQueue[] {
    if (throttle === 0) return this.#slots;
    return memoize(this.#throttles, key, () => [new PQueue({ concurrency: throttle }), ...this.#slots]);
  }

  once(key: string, label: VertexLabel): Once {
    return memoize(this.#onces, key, () => ({ decided: this.barrier(label, { anyOne: true }), steps: [] }));
  }

  /** It starts when nothing else runs, since any task may rely on a host that it takes down. */
  rollingUpdate(key: string, label: VertexLabel): RollingUpdate {
    return memoize(this.#rollingUpdates, key, () => ({
      start: this.barrier(label, { whenIdle: true }),
      end: this.barrier(label, {}),
    }));
  }

  /** Returns a way to get the count once all hosts are compiled. */
  countHost(key: string): () => number {
    const count = (): number => this.#hostCounts.get(key) ?? 0;
    this.#hostCounts.set(key, count() + 1);
    return count;
  }

  /** The window is made on first use, when the number of `hosts` that a percentage refers to is known. */
  window(key: string, limits: readonly string[], hosts = this.countHost(key)): () => Window {
    return () => memoize(this.#windows, key, () => new Window(limits.map((limit) => maxUnavailableOf(limit, hosts()))));
  }

  barrier(label: VertexLabel, dependencies: Dependencies<VertexLabel>): TaskVertex {
    const vertex = new Vertex(label, dependencies);
    this.vertices.push(vertex);
    return vertex;
  }
}
