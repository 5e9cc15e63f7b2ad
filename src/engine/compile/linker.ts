import type { Host } from '../../config/inventory.ts';
import { matchHosts } from '../../config/patterns.ts';
import { InputError, type Location } from '../../diagnostics/diagnostic.ts';
import { didYouMean } from '../../diagnostics/suggest.ts';
import { findCycle } from '../../graph/cycle.ts';
import type { Dependencies } from '../../graph/vertex.ts';
import { memoize } from '../../memoize.ts';
import type { Chain, OpenNeed, OpenRead } from './chain.ts';
import type { HostCompilation } from './compilation.ts';
import type { PeerRead } from './peer-reads.ts';
import type { VertexLabel, TaskVertex } from './step.ts';

/** Adds the edges that reach out of the written order. An edge from a group is one barrier, shared by all who wait. */
export class Linker {
  /** By the hosts that are waited for, and then by what on them. */
  readonly #barriers = new Map<string, Map<string, TaskVertex | undefined>>();
  readonly #awaitedHosts = new Map<TaskVertex, Host[]>();

  constructor(
    private readonly context: Pick<HostCompilation, 'project' | 'shared' | 'runtime' | 'problems'>,
    private readonly chains: ReadonlyMap<Host, Chain>,
    /** Every host is in the graph, so an id that none has is a mistake. */
    private readonly whole: boolean,
  ) {}

  /** Returns all vertices. */
  link(): TaskVertex[] {
    const { problems, shared } = this.context;
    const chains = [...new Set(this.chains.values())];
    for (const chain of chains) for (const need of chain.needs) problems.attempt(() => this.#need(chain, need));
    for (const reader of chains.flatMap(({ readers }) => readers)) {
      for (const read of reader.reads) problems.attempt(() => this.#read(reader, read));
    }
    const vertices = new Array<TaskVertex>().concat(...chains.map((chain) => chain.vertices), shared.vertices);
    const cycle = findCycle(vertices);
    if (cycle) problems.attempt(() => this.#refuse(cycle));
    return vertices;
  }

  #need(chain: Chain, { need: { at, peers }, id, pattern, gate, earlier, slot, optional }: OpenNeed): void {
    if (!peers) {
      const vertex = earlier ?? chain.ids.get(id);
      if (!vertex) return this.#missing(id, at, [chain]);
      gate.need(vertex);
      // Waiting for another branch while holding a slot could starve the hosts that the branch waits for.
      if (slot && !slot.vertices.has(vertex)) slot.entrance.await(vertex);
      return;
    }
    if (slot) throw waitsInsideSerial(at);
    const barrier = this.#barrier(pattern, `${peers.require} ${id}`, () => {
      const hosts = matchHosts(this.context.project.inventory, pattern, at);
      const chains = this.#chainsOf(hosts);
      const vertices = chains.flatMap(({ ids }) => ids.get(id) ?? []);
      if (vertices.length === 0 && chains.length > 0 && !optional) this.#missing(id, at, chains);
      // A host that was not reached may have the task in a file that its facts would have chosen.
      const unresolved = new Set(this.whole ? [] : [...this.context.shared.unresolved.values()].flat());
      const lacking = chains.filter(({ host, ids }) => unresolved.has(host) && !ids.has(id));
      for (const other of lacking) vertices.push(...other.vertices.slice(0, 1));
      if (vertices.length === 0) return undefined;
      const dependencies =
        peers.require === 'settled' ? { awaits: vertices } : { needs: vertices, anyOne: peers.require === 'any' };
      return this.#newBarrier({ host: chain.host, at }, hosts, dependencies);
    });
    if (barrier) this.#waitFor(barrier, gate);
  }

  /** Makes the gate wait for the tasks that set what its step reads from other hosts. */
  #read({ step, gate, insideSerial }: OpenRead, { host, variable }: PeerRead): void {
    const { key, task } = step.frame;
    if (host === step.host.name) return;
    const barrier = this.#barrier(host, JSON.stringify([key, variable]), () => {
      const hosts =
        host === '*' ? [...this.chains.keys()] : [this.context.project.inventory.hosts.get(host) ?? []].flat();
      const vertices = this.#chainsOf(hosts).flatMap((chain) => chain.producersBefore(key, variable));
      // Which of many hosts is read shows only in the run, so the failure of one must not block the step.
      const dependencies = host === '*' ? { awaits: vertices } : { needs: vertices };
      return vertices.length > 0 ? this.#newBarrier({ host: step.host, at: task.at }, hosts, dependencies) : undefined;
    });
    if (!barrier) return;
    if (insideSerial) throw waitsInsideSerial(task.at);
    this.#waitFor(barrier, gate);
  }

  #chainsOf(hosts: readonly Host[]): Chain[] {
    return [...new Set(hosts.flatMap((host) => this.chains.get(host) ?? []))];
  }

  #barrier(hosts: string, what: string, make: () => TaskVertex | undefined): TaskVertex | undefined {
    const byWhat = memoize(this.#barriers, hosts, () => new Map<string, TaskVertex | undefined>());
    return memoize(byWhat, what, make);
  }

  #newBarrier(label: VertexLabel, hosts: Host[], dependencies: Dependencies<VertexLabel>): TaskVertex {
    const barrier = this.context.shared.barrier(label, dependencies);
    this.#awaitedHosts.set(barrier, hosts);
    return barrier;
  }

  #waitFor(barrier: TaskVertex, gate: TaskVertex): void {
    gate.need(barrier);
    gate.work = this.#catchUp;
  }

  readonly #catchUp = ({ host }: VertexLabel): boolean => {
    this.context.runtime.catchUp(host);
    return true;
  };

  #missing(id: string, at: Location, chains: Chain[]): void {
    // The task may be in an include that was left out, and then there is nothing to wait for.
    if (!this.whole) return;
    const hint = didYouMean(id, new Set(chains.flatMap(({ ids }) => [...ids.keys()])));
    if (hint === undefined && chains.some(({ incomplete }) => incomplete)) return;
    throw new InputError({ message: `no task has the id "${id}"`, at, hint, missing: id });
  }

  /** Where hosts share a chain, the one that is named is one that the cycle really waits for. */
  #refuse(cycle: TaskVertex[]): never {
    const awaited = cycle.flatMap((vertex) => this.#awaitedHosts.get(vertex) ?? []);
    const named = new Map(awaited.toReversed().map((host) => [this.chains.get(host)?.host, host]));
    const places = cycle.map(({ label: { host, at } }) => ({ name: (named.get(host) ?? host).name, at }));
    const hops = [...new Map(places.map((hop) => [`${hop.name} ${hop.at.file.path} ${hop.at.offset}`, hop])).values()];
    throw new InputError({
      message: `tasks wait for each other in a cycle, starting on ${hops[0]?.name ?? ''}`,
      at: hops[0]?.at,
      related: [...hops.slice(1), ...hops.slice(0, 1)].map(({ name, at }) => ({
        message: `which waits for this, on ${name}`,
        at,
      })),
    });
  }
}

function waitsInsideSerial(at: Location): InputError {
  const hint = 'they may be waiting for its slot; wait, or copy the value with set_fact, before the serial block';
  return new InputError({ message: 'a task inside serial cannot wait for other hosts', at, hint });
}
