import type { Host } from '../../config/inventory.ts';
import type { Need } from '../../config/task.ts';
import type { Location } from '../../diagnostics/diagnostic.ts';
import { Vertex, type Dependencies, type Work } from '../../graph/vertex.ts';
import type { Frame } from '../evaluate/frame.ts';
import type { PeerRead } from './peer-reads.ts';
import type { Handler, VertexLabel, TaskVertex, Rescue, Setter, Step, Subgraph } from './step.ts';

/** A host's place in the outermost `serial` block around a task. */
export interface Slot {
  entrance: TaskVertex;
  /** The vertices that run while the host holds it. */
  vertices: Set<TaskVertex>;
}

/** The tasks that a role puts around one block with `drain`. */
export interface DrainWrapper {
  /** Keeps their ids apart from those around other blocks. */
  key: string;
  /** One for the whole graph, so that a failure in one rolling update stops all others. */
  rollingUpdates: { stopped: boolean };
  placeBlock(at: Location): void;
}

/** What the blocks around a task mean for it. */
export interface Enclosure extends Pick<Step, 'onlyIf' | 'undrained'> {
  rescue?: Rescue;
  slot?: Slot;
  wrapper?: DrainWrapper | undefined;
  /** The task is in a file that an include's name only might stand for. */
  isGuess?: boolean;
}

/** A `needs` entry, to be linked once every host's vertices exist. */
export interface OpenNeed {
  need: Need;
  /** The id, kept apart from the same one around other blocks with `drain`. */
  id: string;
  /** The pattern that its `hosts` came to on this host. */
  pattern: string;
  gate: TaskVertex;
  /** What the id meant on this host where the entry is written, if it is defined by then. */
  earlier: TaskVertex | undefined;
  slot: Slot | undefined;
  /** The id need not exist. A drain, for one, may wait for hosts that do not have its block. */
  optional: boolean;
}

/** A step that reads other hosts' variables, to be linked in the same way. */
export interface OpenRead {
  step: Step;
  reads: readonly PeerRead[];
  gate: TaskVertex;
  insideSerial: boolean;
}

/** Ids on the task's own host, or none at all, take it out of the written order. */
export function leavesWrittenOrder(needs: readonly Need[]): boolean {
  return needs.length === 0 || needs.some(({ peers }) => !peers);
}

/** Unlike `splice`, it takes any number of items. */
function insertAll<T>(list: T[], index: number, items: readonly T[]): void {
  for (const item of items.concat(list.splice(index))) list.push(item);
}

/** One host's part of the graph, built in written order. */
export class Chain {
  readonly vertices: TaskVertex[] = [];
  readonly steps: Step[] = [];
  readonly setters: Setter[] = [];
  readonly ids = new Map<string, TaskVertex>();
  needs: OpenNeed[] = [];
  readonly readers: OpenRead[] = [];
  /** The conditions of includes and roles, decided by the compiler or else by the run. */
  readonly decided = new Map<Frame, boolean>();
  /** An include could not be resolved, so the chain may lack ids. */
  incomplete = false;
  /** It holds the host's roles, rather than their observations or the files of a command. */
  hasAllRoles = false;
  /** Each variable that a step sets, with the vertex after which it is there. */
  readonly #products: { variable: string; step: Step; vertex: TaskVertex }[] = [];
  /** Everything written so far has succeeded once these have. */
  #tails: TaskVertex[] = [];
  /** What even a task with `needs` of its own waits for: the gate of the block that it is in. */
  #floor: TaskVertex[] = [];

  readonly #occurrences: Map<string, number>;

  /** With `outer`, it holds the tasks of an include in that chain. */
  constructor(
    readonly host: Host,
    public enclosure: Enclosure = {},
    outer?: Chain,
  ) {
    this.#occurrences = outer ? outer.#occurrences : new Map<string, number>();
  }

  /** Tells apart the uses of one task on one host, so that each is matched with the same use on other hosts. */
  uniqueKey(key: string): string {
    const earlier = this.#occurrences.get(key) ?? 0;
    this.#occurrences.set(key, earlier + 1);
    return earlier === 0 ? key : `${key}#${earlier}`;
  }

  addStep(frame: Step['frame'], notifies: readonly Handler[], handler?: Handler): Step {
    const { host, steps } = this;
    const { onlyIf, undrained, rescue } = this.enclosure;
    const step = { host, frame, index: steps.length, notifies, handler, onlyIf, undrained, rescue };
    steps.push(step);
    return step;
  }

  /** Takes in what the step of an include has compiled, as if it had been written right after that step. */
  insert(inner: Subgraph, include: Step): void {
    insertAll(this.steps, include.index + 1, inner.steps);
    insertAll(this.vertices, this.vertices.findIndex(({ label }) => label.step === include) + 1, inner.vertices);
    for (const [index, step] of this.steps.entries()) step.index = index;
    for (const setter of inner.setters) this.setters.push({ ...setter, after: setter.after ?? include });
  }

  /** A vertex that nothing waits for yet. */
  branch(at: Location, dependencies: Dependencies<VertexLabel>, work?: Work<VertexLabel>, step?: Step): TaskVertex {
    const vertex = new Vertex<VertexLabel>({ host: this.host, at, step }, dependencies);
    vertex.work = work;
    this.vertices.push(vertex);
    this.enclosure.slot?.vertices.add(vertex);
    return vertex;
  }

  /** A vertex after everything written so far. */
  append(at: Location, work?: Work<VertexLabel>, step?: Step): TaskVertex {
    const vertex = this.branch(at, { needs: this.#tails }, work, step);
    this.#tails = [vertex];
    return vertex;
  }

  /** One vertex that stands for everything written so far. */
  join(at: Location): TaskVertex {
    const [only, second] = this.#tails;
    return only && !second ? only : this.append(at);
  }

  continueAfter(...vertices: TaskVertex[]): void {
    this.#tails = vertices;
  }

  within<T>(inner: Enclosure, build: () => T): T {
    const outer = this.enclosure;
    this.enclosure = { ...outer, ...inner };
    try {
      return build();
    } finally {
      this.enclosure = outer;
    }
  }

  /** Builds what must not start before `gate`, and returns the vertex that stands for its end. */
  behind(gate: TaskVertex, build: () => void): TaskVertex {
    const floor = this.#floor;
    [this.#floor, this.#tails] = [[gate], [gate]];
    build();
    this.#floor = floor;
    return this.join(gate.label.at);
  }

  /** Builds a task that has `needs`. */
  needing(needs: readonly Need[], patternOf: (need: Need) => string, at: Location, build: () => void): void {
    const written = this.#tails;
    const apart = leavesWrittenOrder(needs);
    const gate = this.branch(at, { needs: apart ? this.#floor : written });
    const { slot, wrapper, isGuess = false } = this.enclosure;
    for (const need of needs) {
      const id = this.#scoped(need.id);
      const [pattern, earlier] = [patternOf(need), this.ids.get(id)];
      this.needs.push({ need, id, pattern, gate, earlier, slot, optional: wrapper !== undefined || isGuess });
    }
    this.#tails = [...(apart ? written : []), this.behind(gate, build)];
  }

  /** Makes what follows wait for the `needs` of tasks in another chain. */
  waitingFor(needs: readonly OpenNeed[], at: Location): void {
    for (const open of needs) {
      const earlier = this.ids.get(open.id);
      if (open.optional && !open.need.peers && !earlier) continue;
      this.needs.push({ ...open, gate: this.append(at), earlier, slot: this.enclosure.slot });
    }
  }

  /** Places the gate of a step that is about to be appended. */
  reading(step: Step, reads: readonly PeerRead[]): void {
    if (reads.length === 0) return;
    this.readers.push({ step, reads, gate: this.append(step.frame.task.at), insideSerial: !!this.enclosure.slot });
  }

  /** The step that was just appended sets the variable. */
  produced(variable: string, step: Step): void {
    this.#products.push({ variable, step, vertex: this.join(step.frame.task.at) });
  }

  /** The vertices after which a variable, or with `*` any, is set. If this host has the reader too, only those before it. */
  producersBefore(readerKey: string, variable: string): TaskVertex[] {
    const products = this.#products.filter((product) => variable === '*' || product.variable === variable);
    if (products.length === 0) return [];
    const limit = this.steps.find(({ frame }) => frame.key === readerKey)?.index ?? Infinity;
    return products.filter(({ step }) => step.index < limit).map(({ vertex }) => vertex);
  }

  /** Gives an id to everything written so far. */
  name(id: string, at: Location): void {
    this.ids.set(this.#scoped(id), this.join(at));
  }

  #scoped(id: string): string {
    const { wrapper } = this.enclosure;
    return wrapper ? `${id} (${wrapper.key})` : id;
  }
}
