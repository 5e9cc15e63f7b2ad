import type { Host } from '../config/inventory.ts';
import { memoize } from '../memoize.ts';
import type { Chain } from './chain.ts';
import type { Kinds } from './kinds.ts';
import type { Variables } from './variables.ts';

/**
 * All that compiling one host did to it, and asked of what sets it apart from its kind, in order. Each entry does the
 * same with another host, and returns whether the answer is the same.
 */
export type Trail = ((other: Host) => boolean)[];

/** Keeps the time linear where no two hosts come out alike. */
const KEPT_PER_KIND = 8;

/** Lets hosts share one chain in a graph that is never run: a host that gives another's answers would get its chain. */
export class Precedents {
  readonly #known = new Map<string, { trail: Trail; chain: Chain }[]>();

  constructor(
    private readonly kinds: Kinds,
    private readonly variables: Variables,
  ) {}

  /** `compile` is called if no earlier host's chain fits, and must fill the trail in. */
  chainOf(host: Host, compile: (trail: Trail) => Chain): Chain {
    const { kinds, variables } = this;
    const known = memoize(this.#known, `${kinds.of(host)} ${variables.namesLearntBy(host).join()}`, () => []);
    const fitting = known.find(({ trail }) => variables.undoUnless(host, () => trail.every((agrees) => agrees(host))));
    if (fitting) return fitting.chain;
    const trail: Trail = [];
    const chain = compile(trail);
    known.unshift({ trail, chain });
    known.splice(KEPT_PER_KIND);
    return chain;
  }
}
