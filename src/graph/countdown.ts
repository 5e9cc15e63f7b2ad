import type { Vertex } from './vertex.ts';

const END = -1;

/** Counts down each vertex's dependencies as they end. The edges are kept as numbers, a few bytes each. */
export class Countdown<Label> {
  readonly #open: Int32Array;
  /** The edges out of each vertex, as a linked list. */
  readonly #firstEdge: Int32Array;
  readonly #nextEdge: Int32Array;
  readonly #target: Int32Array;

  constructor(private readonly vertices: readonly Vertex<Label>[]) {
    this.#open = new Int32Array(vertices.length);
    let edge = 0;
    vertices.forEach((vertex, position) => {
      vertex.position = position;
      edge += this.#open[position] = vertex.dependencyCount;
    });
    this.#firstEdge = new Int32Array(vertices.length).fill(END);
    [this.#nextEdge, this.#target] = [new Int32Array(edge), new Int32Array(edge)];
    const link = (from: Vertex<Label>, to: Vertex<Label>): void => {
      this.#target[--edge] = to.position;
      this.#nextEdge[edge] = this.#firstEdge[from.position] ?? END;
      this.#firstEdge[from.position] = edge;
    };
    // Backwards, so that each list is in the order of `vertices`.
    for (const vertex of vertices.toReversed()) vertex.forEachDependency(link);
  }

  /** Whether all of its dependencies have ended. */
  isFree({ position }: Vertex<Label>): boolean {
    return this.#open[position] === 0;
  }

  /** Counts `vertex` as ended for each vertex that waits for it, and then shows that one to `visit`. */
  end(vertex: Vertex<Label>, visit: (next: Vertex<Label>) => void): void {
    for (let edge = this.#firstEdge[vertex.position] ?? END; edge !== END; edge = this.#nextEdge[edge] ?? END) {
      const next = this.vertices[this.#target[edge] ?? END];
      if (!next) continue;
      this.#open[next.position] = (this.#open[next.position] ?? 0) - 1;
      visit(next);
    }
  }
}
