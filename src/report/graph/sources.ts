import type { Host } from '../../config/inventory.ts';
import type { Chain, OpenNeed } from '../../engine/compile/chain.ts';
import type { TaskVertex, Step } from '../../engine/compile/step.ts';
import { memoize } from '../../memoize.ts';

/** A step that another waits for. */
export interface Predecessor {
  step: Step;
  /** On which hosts, unless it is the same one. */
  wait?: string | undefined;
}

/**
 * What each shown step waits for, without the vertices that only join others. `modelOf` gives the chain that stands
 * for each host, and only those chains' steps are named.
 */
export function predecessorsIn(
  chains: ReadonlyMap<Host, Chain>,
  modelOf: ReadonlyMap<Host, Chain>,
  isShown: (step: Step) => boolean,
): Map<Step, Predecessor[]> {
  const models = [...new Set(modelOf.values())];
  const owned = new Set([...new Set(chains.values())].flatMap(({ vertices }) => vertices));
  const gates = new Map<TaskVertex, OpenNeed[]>();
  for (const open of models.flatMap(({ needs }) => needs)) memoize(gates, open.gate, () => []).push(open);

  /** A vertex's dependencies, with the wait that the way to each has crossed. The way crosses at most one. */
  function before(vertex: TaskVertex, wait: string | undefined): [TaskVertex, string | undefined][] {
    // A task that runs once awaits the other hosts' attempts at it, which its name says.
    const all = vertex.label.step?.frame.runOnce ? vertex.needs : [...vertex.needs, ...vertex.awaits];
    const near = all.filter((one) => owned.has(one)).map((one): [TaskVertex, string | undefined] => [one, wait]);
    if (wait !== undefined) return near;
    const written = gates.get(vertex)?.filter(({ need }) => need.peers) ?? [];
    // Where only the run can tell which hosts are meant, any that has the task may be.
    const open = written.filter(({ pattern }) => !pattern);
    const far = [
      ...all.filter((one) => !owned.has(one)),
      ...open.flatMap(({ need }) => models.flatMap(({ ids }) => ids.get(need.id) ?? [])),
    ];
    const text = written.map(waitOf).join('; ') || 'other hosts';
    return [...near, ...far.map((one): [TaskVertex, string] => [one, text])];
  }

  function predecessorsOf(start: TaskVertex): Predecessor[] {
    const found = new Map<Step, string | undefined>();
    const visited = new Map<string | undefined, Set<TaskVertex>>();
    const queue = before(start, undefined);
    for (const [vertex, wait] of queue) {
      const seen = memoize(visited, wait, () => new Set<TaskVertex>());
      if (seen.has(vertex)) continue;
      seen.add(vertex);
      const { step, host } = vertex.label;
      const model = step && modelOf.get(host)?.steps[step.index];
      if (!step || !isShown(step)) for (const next of before(vertex, wait)) queue.push(next);
      else if (model) found.set(model, found.get(model) ?? wait);
    }
    return [...found].map(([step, wait]) => ({ step, wait }));
  }

  const all = new Map<Step, Predecessor[]>();
  for (const vertex of models.flatMap(({ vertices }) => vertices)) {
    const { step } = vertex.label;
    if (step && isShown(step)) all.set(step, predecessorsOf(vertex));
  }
  return withoutShortcuts(all);
}

function waitOf({ need: { peers }, pattern }: OpenNeed): string {
  const hosts = pattern || (peers?.hosts.text?.replace(/{{ *| *}}/g, '') ?? 'other hosts');
  const named = hosts === '*' || hosts === 'all' ? 'all hosts' : hosts;
  return { all: named, any: `any of ${named}`, settled: `${named}, failed or not` }[peers?.require ?? 'all'];
}

/** Drops each wait that follows from the step's others. */
function withoutShortcuts(all: ReadonlyMap<Step, Predecessor[]>): Map<Step, Predecessor[]> {
  /** The waits of the step, and of all that it waits for in its own lane. */
  function waitsBehind(step: Step): Predecessor[] {
    const behind = new Set([step]);
    for (const one of behind) {
      for (const predecessor of all.get(one) ?? [])
        if (predecessor.step.host === step.host) behind.add(predecessor.step);
    }
    return [...behind].flatMap((one) => all.get(one) ?? []);
  }
  function needed(step: Step, predecessors: Predecessor[]): Predecessor[] {
    const behind = new Map(predecessors.map((predecessor) => [predecessor, waitsBehind(predecessor.step)]));
    const follows = (predecessor: Predecessor, other: Predecessor): boolean =>
      behind.get(other)?.some((earlier) => {
        if (earlier.step !== predecessor.step) return false;
        const isOwn = other.step.host === step.host;
        return predecessor.wait === undefined
          ? isOwn
          : other.wait === predecessor.wait || (isOwn && earlier.wait === predecessor.wait);
      }) ?? false;
    // In a lane, hosts may wait for each other both ways, and then only the earlier step gives way.
    const givesWay = (predecessor: Predecessor, other: Predecessor): boolean =>
      follows(predecessor, other) && (predecessor.step.index < other.step.index || !follows(other, predecessor));
    return predecessors.filter(
      (predecessor) => !predecessors.some((other) => other !== predecessor && givesWay(predecessor, other)),
    );
  }
  return new Map(
    [...all].map(([step, predecessors]) => [step, predecessors.length > 1 ? needed(step, predecessors) : predecessors]),
  );
}
