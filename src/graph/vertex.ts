import type PQueue from 'p-queue';

/** `blocked` never ran, because something that it needed did not succeed. */
export type State = 'waiting' | 'running' | 'done' | 'failed' | 'blocked';

export interface Dependencies<Label> {
  /** Must all succeed. */
  needs?: readonly Vertex<Label>[];
  /** Must all end, however they do. */
  awaits?: readonly Vertex<Label>[];
  /** One of `needs` is enough, and the rest are not waited for. */
  anyOne?: boolean;
  /** It also waits until nothing else is running or can start. */
  whenIdle?: boolean;
}

/** Resolves to whether it succeeded. A rejection is a bug, and ends the whole run. */
export type Work<Label> = (label: Label) => boolean | Promise<boolean>;

/** A graph may have a million vertices, and most have one edge or none, for which they keep no list. */
type Edges<Label> = Vertex<Label>[] | Vertex<Label> | undefined;

const NONE: readonly never[] = [];

function pack<Label>(list: readonly Vertex<Label>[] = NONE): Edges<Label> {
  return list.length > 1 ? [...list] : list[0];
}

function unpack<Label>(edges: Edges<Label>): readonly Vertex<Label>[] {
  return Array.isArray(edges) ? edges : edges ? [edges] : NONE;
}

function sizeOf<Label>(edges: Edges<Label>): number {
  return Array.isArray(edges) ? edges.length : edges ? 1 : 0;
}

function visitAll<Label>(
  edges: Edges<Label>,
  to: Vertex<Label>,
  visit: (from: Vertex<Label>, to: Vertex<Label>) => void,
): void {
  if (Array.isArray(edges)) for (const from of edges) visit(from, to);
  else if (edges) visit(edges, to);
}

function adding<Label>(edges: Edges<Label>, other: Vertex<Label>): Edges<Label> {
  if (!Array.isArray(edges)) return edges ? [edges, other] : other;
  edges.push(other);
  return edges;
}

export class Vertex<Label> {
  state: State = 'waiting';
  /** Its index in the graph, which `Countdown` sets. */
  position = -1;
  readonly anyOne: boolean;
  readonly whenIdle: boolean;
  /** Without work, a vertex only joins its dependencies. */
  work: Work<Label> | undefined;
  /** The work takes a slot in each, in order. It asks only once its dependencies have ended, so waiting holds none. */
  queues: readonly PQueue[] | undefined;
  #needs: Edges<Label>;
  #awaits: Edges<Label>;

  constructor(
    readonly label: Label,
    { needs, awaits, anyOne = false, whenIdle = false }: Dependencies<Label>,
  ) {
    this.#needs = pack(needs);
    this.#awaits = pack(awaits);
    this.anyOne = anyOne;
    this.whenIdle = whenIdle;
  }

  get needs(): readonly Vertex<Label>[] {
    return unpack(this.#needs);
  }

  get awaits(): readonly Vertex<Label>[] {
    return unpack(this.#awaits);
  }

  /** Of `needs` and `awaits` together. */
  get dependencyCount(): number {
    return sizeOf(this.#needs) + sizeOf(this.#awaits);
  }

  /** Like `dependencyCount`, it makes no list. */
  forEachDependency(visit: (dependency: Vertex<Label>, vertex: Vertex<Label>) => void): void {
    visitAll(this.#needs, this, visit);
    visitAll(this.#awaits, this, visit);
  }

  need(other: Vertex<Label>): void {
    this.#needs = adding(this.#needs, other);
  }

  await(other: Vertex<Label>): void {
    this.#awaits = adding(this.#awaits, other);
  }
}
