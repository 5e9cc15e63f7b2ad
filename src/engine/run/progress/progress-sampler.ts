import type { Host } from '../../../config/inventory.ts';
import type { Chain } from '../../compile/chain.ts';
import type { TaskVertex, Step } from '../../compile/step.ts';
import type { ProgressSnapshot, HostProgress } from '../../events.ts';
import { secondsSince } from '../task/task-event.ts';
import type { Activity } from './notices.ts';

const INTERVAL_MS = 125;
/** With thousands of hosts the intervals grow, so that sampling takes no more of the run's time than this. */
const MOST_SHARE = 0.05;

/** Reports every host's progress. It samples at intervals, so that the tasks themselves pay nothing for it. */
export class ProgressSampler {
  #timer: NodeJS.Timeout;
  #sample: (() => ProgressSnapshot) | undefined;

  constructor(report: (snapshot: ProgressSnapshot) => void) {
    const tick = (): void => {
      const began = performance.now();
      if (this.#sample) report(this.#sample());
      this.#timer = setTimeout(tick, Math.max(INTERVAL_MS, (performance.now() - began) / MOST_SHARE)).unref();
    };
    this.#timer = setTimeout(tick, INTERVAL_MS).unref();
  }

  watchLogins(hosts: readonly Host[], isOpen: (host: Host) => boolean): void {
    const progressOf = (host: Host): HostProgress =>
      isOpen(host)
        ? { host: host.name, state: 'ended', done: 1, total: 1 }
        : { host: host.name, state: 'working', done: 0, total: 1 };
    this.#sample = () => ({ phase: 'connect', round: 1, hosts: hosts.map(progressOf) });
  }

  watchGraph(
    phase: ProgressSnapshot['phase'],
    round: number,
    chains: ReadonlyMap<Host, Chain>,
    running: ReadonlyMap<Step, Activity>,
  ): void {
    const cursors = [...chains.values()].map((chain) => new Cursor(chain));
    this.#sample = () => {
      const busy = new Map([...running].reverse().map(([{ host }, activity]) => [host, activity]));
      const blockers = new Map<TaskVertex, TaskVertex>();
      return { phase, round, hosts: cursors.map((cursor) => cursor.progressOf(busy, blockers)) };
    };
  }

  stop(): void {
    clearTimeout(this.#timer);
  }
}

/** Follows the first vertex of a chain that has not ended. */
class Cursor {
  #position = 0;
  #done = 0;

  constructor(private readonly chain: Chain) {}

  progressOf(busy: ReadonlyMap<Host, Activity>, blockers: Map<TaskVertex, TaskVertex>): HostProgress {
    const { host, vertices, steps } = this.chain;
    let next = vertices[this.#position];
    for (; next && !isOpen(next); next = vertices[++this.#position]) if (next.label.step) this.#done++;
    const progress = { host: host.name, done: this.#done, total: steps.length };
    const activity = busy.get(host);
    if (activity) return { ...progress, state: 'working', task: activity.task, seconds: secondsSince(activity.since) };
    if (!next) return { ...progress, state: 'ended' };
    const other = blockerOf(next, blockers).label.host;
    return { ...progress, state: 'waiting', waitsFor: other === host ? undefined : other.name };
  }
}

function isOpen({ state }: TaskVertex): boolean {
  return state === 'waiting' || state === 'running';
}

/** Follows what `node` waits for to a vertex that itself waits for none. `known` keeps many waits for one linear. */
function blockerOf(vertex: TaskVertex, known: Map<TaskVertex, TaskVertex>): TaskVertex {
  const path: TaskVertex[] = [];
  let last = vertex;
  for (let next: TaskVertex | undefined = vertex; next; next = last.needs.find(isOpen) ?? last.awaits.find(isOpen)) {
    last = known.get(next) ?? next;
    path.push(next);
    if (known.has(next) || last.state === 'running') break;
  }
  for (const passed of path) known.set(passed, last);
  return last;
}
