import type { Host } from '../../config/inventory.ts';
import { memoize } from '../../memoize.ts';
import type { Chain } from './chain.ts';
import type { HostClasses } from './host-classes.ts';
import type { Variables } from '../evaluate/variables.ts';

/**
 * All that compiling one host did to it, and asked of what sets it apart from its kind, in order. Each entry does the
 * same with another host, and returns whether the answer is the same.
 */
export type CompileLog = ((other: Host) => boolean)[];

/** Keeps the time linear where no two hosts come out alike. */
const KEPT_PER_CLASS = 8;

/** Lets hosts share one chain in a graph that is never run: a host that gives another's answers would get its chain. */
export class CompileCache {
  readonly #known = new Map<string, { log: CompileLog; chain: Chain }[]>();

  constructor(
    private readonly classes: HostClasses,
    private readonly variables: Variables,
  ) {}

  /** `compile` is called if no earlier host's chain fits, and must fill the trail in. */
  chainOf(host: Host, compile: (log: CompileLog) => Chain): Chain {
    const { classes, variables } = this;
    const known = memoize(this.#known, `${classes.of(host)} ${variables.namesAssignedOn(host).join()}`, () => []);
    const fitting = known.find(({ log }) => variables.undoUnless(host, () => log.every((agrees) => agrees(host))));
    if (fitting) return fitting.chain;
    const log: CompileLog = [];
    const chain = compile(log);
    known.unshift({ log, chain });
    known.splice(KEPT_PER_CLASS);
    return chain;
  }
}
