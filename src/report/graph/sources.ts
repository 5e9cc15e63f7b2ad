import type { Host } from '../../config/inventory.ts';
import type { Chain, OpenNeed } from '../../engine/compile/chain.ts';
import type { TaskVertex, Step } from '../../engine/compile/step.ts';
import { memoize } from '../../memoize.ts';

/** A step that another waits for. */
export interface Source {
  step: Step;
  /** On which hosts, unless it is the same one. */
  wait?: string | undefined;
}

/**
 * What each shown step waits for, without the vertices that only join others. `modelOf` gives the chain that stands
 * for each host, and only those chains' steps are named.
 */
export function sourcesIn(
  chains: ReadonlyMap<Host, Chain>,
  modelOf: ReadonlyMap<Host, Chain>,
  isShown: (step: Step) => boolean,
): Map<Step, Source[]> {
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

  function sourcesOf(start: TaskVertex): Source[] {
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

  const all = new Map<Step, Source[]>();
  for (const vertex of models.flatMap(({ vertices }) => vertices)) {
    const { step } = vertex.label;
    if (step && isShown(step)) all.set(step, sourcesOf(vertex));
  }
  return withoutShortcuts(all);
}

function waitOf({ need: { peers }, pattern }: OpenNeed): string {
  const hosts = pattern || (peers?.hosts.text?.replace(/{{ *| *}}/g, '') ?? 'other hosts');
  const named = hosts === '*' || hosts === 'all' ? 'all hosts' : hosts;
  return { all: named, any: `any of ${named}`, settled: `${named}, failed or not` }[peers?.require ?? 'all'];
}

/** Drops each wait that follows from the step's others. */
function withoutShortcuts(all: ReadonlyMap<Step, Source[]>): Map<Step, Source[]> {
  /** The waits of the step, and of all that it waits for in its own lane. */
  function waitsBehind(step: Step): Source[] {
    const behind = new Set([step]);
    for (const one of behind) {
      for (const source of all.get(one) ?? []) if (source.step.host === step.host) behind.add(source.step);
    }
    return [...behind].flatMap((one) => all.get(one) ?? []);
  }
  function needed(step: Step, sources: Source[]): Source[] {
    const behind = new Map(sources.map((source) => [source, waitsBehind(source.step)]));
    const follows = (source: Source, other: Source): boolean =>
      behind.get(other)?.some((earlier) => {
        if (earlier.step !== source.step) return false;
        const isOwn = other.step.host === step.host;
        return source.wait === undefined
          ? isOwn
          : other.wait === source.wait || (isOwn && earlier.wait === source.wait);
      }) ?? false;
    // In a lane, hosts may wait for each other both ways, and then only the earlier step gives way.
    const givesWay = (source: Source, other: Source): boolean =>
      follows(source, other) && (source.step.index < other.step.index || !follows(other, source));
    return sources.filter((source) => !sources.some((other) => other !== source && givesWay(source, other)));
  }
  return new Map([...all].map(([step, sources]) => [step, sources.length > 1 ? needed(step, sources) : sources]));
}
