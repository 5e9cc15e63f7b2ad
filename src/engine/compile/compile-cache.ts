import type { Host } from '../../config/inventory.ts';
import { memoize } from '../../memoize.ts';
import { Evaluator, type EvaluationLog } from '../evaluate/evaluator.ts';
import type { EvaluationContext } from '../evaluate/invocation.ts';
import type { Chain } from './chain.ts';
import type { HostClasses } from './host-classes.ts';

/** Keeps the time linear where no two hosts come out alike. */
const KEPT_PER_CLASS = 8;

/** Lets hosts that give the compiler the same answers share one chain. Such a graph is for validation, and cannot run. */
export class CompileCache {
  readonly #known = new Map<string, { log: EvaluationLog; chain: Chain }[]>();

  constructor(
    private readonly context: EvaluationContext,
    private readonly classes: HostClasses,
  ) {}

  /** `compile` is called if no earlier host's chain fits. */
  chainOf(host: Host, compile: (log: EvaluationLog) => Chain): Chain {
    const { variables } = this.context;
    const known = memoize(this.#known, `${this.classes.of(host)} ${variables.namesAssignedOn(host).join()}`, () => []);
    const fitting = known.find(({ log }) => {
      const evaluator = new Evaluator(this.context, host);
      return variables.undoUnless(host, () => log.every((agrees) => agrees(evaluator)));
    });
    if (fitting) return fitting.chain;
    const log: EvaluationLog = [];
    const chain = compile(log);
    known.unshift({ log, chain });
    known.splice(KEPT_PER_CLASS);
    return chain;
  }
}
