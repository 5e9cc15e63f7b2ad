import { memoize } from '../../memoize.ts';
import type { Step } from '../compile/step.ts';
import type { EvaluatedTask, Evaluator } from '../evaluate/evaluator.ts';
import type { Fleet } from '../hosts/fleet.ts';
import {
  identityOf,
  reachesOut,
  readerFor,
  unanswered,
  unpredictedReader,
  type ReadRequest,
} from '../hosts/host-access.ts';
import { partsOf, resolve } from '../hosts/real-paths.ts';
import type { Session } from '../hosts/session.ts';

const GROWTH = 4;

/**
 * Runs the probes of a host's coming steps early, so that their reads travel together and the answers are cached
 * when each step runs. At first it reads to the end. A change discards the answers, after which it reads a little
 * ahead and then ever further, so the work stays linear however many steps change something.
 * A step may yet be skipped or blocked, so its probe stops where it would reach beyond the hosts that are open.
 */
export class ReadAhead {
  /** For each step, the iterations that were probed. */
  readonly #covered = new Map<Step, Set<number>>();
  #coveredSince = 0;
  #reach = Infinity;
  /** Once a plan has planned a change, it must also know where each path that is read leads. */
  #resolvesPaths = false;

  constructor(
    private readonly evaluator: Evaluator,
    private readonly fleet: Fleet,
    private readonly session: Session,
    private readonly steps: readonly Step[],
  ) {}

  /** Call it in the tick in which the probe of `iterations[current]` starts. */
  from(step: Step, iterations: readonly (() => EvaluatedTask)[], current: number): void {
    if (!isReadAhead(step)) return;
    const { changedAt, planned } = this.session;
    if (changedAt > this.#coveredSince) {
      this.#covered.clear();
      this.#coveredSince = changedAt;
      this.#reach = 1;
    }
    if (!this.#resolvesPaths && planned.isUncertain('network') && !planned.isUncertain('host')) {
      this.#resolvesPaths = true;
      this.#covered.clear();
      this.#reach = Infinity;
    }
    if (this.#covered.get(step)?.has(current)) return;
    let budget = this.#reach;
    this.#reach = Number.isFinite(budget) ? budget * GROWTH : GROWTH ** 2;
    memoize(this.#covered, step, () => new Set<number>()).add(current);
    for (let index = step.index, next; budget > 0 && (next = this.steps[index]); index++) {
      if (next !== step && (next.handler || next.onlyIf || next.status || !isReadAhead(next))) continue;
      const coming = next === step ? iterations : this.evaluator.iterations(next.frame, 'speculative');
      const covered = memoize(this.#covered, next, () => new Set<number>());
      for (let i = next === step ? current : 0, evaluate; budget > 0 && (evaluate = coming[i]); i++, budget--) {
        if (!covered.has(i) && this.#probe(next, evaluate())) covered.add(i);
      }
    }
  }

  /** False if the step cannot be rendered yet. Errors are ignored: the step meets them again when it runs. */
  #probe({ frame: { task } }: Step, { invocation }: EvaluatedTask): boolean {
    const { fleet } = this;
    const target = invocation && fleet.opened(invocation.target);
    if (!target) return false;
    const reader = readerFor(fleet, target, identityOf(invocation.settings, target), {
      notBefore: () => this.session.changedAt,
      intercept: (request) => {
        if (reachesOut(task.module, request)) return unanswered();
        if (this.#resolvesPaths) this.#resolve(request);
        return undefined;
      },
      open: async (name) => fleet.openedByName(name) ?? unanswered(),
    });
    Promise.resolve()
      .then(() => task.module.probe(invocation.wanted, reader))
      .catch(() => undefined);
    return true;
  }

  #resolve({ session, identity, paths = [] }: ReadRequest): void {
    const host = unpredictedReader(this.fleet, session, identity);
    for (const part of partsOf(paths)) resolve(host, part).catch(() => undefined);
  }
}

function isReadAhead({ frame }: Step): boolean {
  return !frame.task.module.touchesNoHost && !frame.task.module.reachesOut;
}
