import type { Layer } from '../../config/scope.ts';
import type { Fleet } from '../hosts/fleet.ts';
import { allHold, type Guards } from '../evaluate/guards.ts';
import {
  identityOf,
  reachesOut,
  readerFor,
  unanswered,
  unpredictedReader,
  type ReadRequest,
} from '../hosts/host-access.ts';
import { invoke, itemsOf, type Invocation, type EvaluationContext } from '../evaluate/invocation.ts';
import { partsOf, resolve } from '../hosts/real-paths.ts';
import type { Session } from '../hosts/session.ts';
import type { Step } from '../compile/step.ts';
import { unlessUnknown } from '../evaluate/unknown.ts';

const GROWTH = 4;

/**
 * Runs the probes of a host's coming steps early, so that their questions travel together and the answers are
 * there when each step's turn comes. At first it reads to the end. A change discards the answers, after which
 * it reads a little ahead and then ever further, so the work stays linear however many steps change something.
 * A step may yet be skipped or blocked, so its probe stops where it would reach beyond the hosts that are open.
 */
export class ReadAhead {
  /** For each step, the turns of its loop that were probed. */
  readonly #covered = new Map<Step, Set<number>>();
  #coveredSince = 0;
  #reach = Infinity;
  /** Once a plan has left a change unmade, it must also know where each path that is read leads. */
  #resolvesPaths = false;

  constructor(
    private readonly context: EvaluationContext & { fleet: Fleet; guards: Guards },
    private readonly session: Session,
    private readonly steps: readonly Step[],
  ) {}

  /** Call it in the tick in which the step's own probe starts. `items` are the turns of its loop. */
  from(step: Step, items: readonly (Layer | undefined)[], turn: number): void {
    if (!isReadAhead(step)) return;
    if (this.session.changedAt > this.#coveredSince) {
      this.#covered.clear();
      this.#coveredSince = this.session.changedAt;
      this.#reach = 1;
    }
    const { planned } = this.session;
    if (!this.#resolvesPaths && planned.isUncertain('network') && !planned.isUncertain('host')) {
      this.#resolvesPaths = true;
      this.#covered.clear();
      this.#reach = Infinity;
    }
    if (this.#covered.get(step)?.has(turn)) return;
    let budget = this.#reach;
    this.#reach = Number.isFinite(budget) ? budget * GROWTH : GROWTH ** 2;
    for (let index = step.index, next; budget > 0 && (next = this.steps[index]); index++) {
      if (next !== step && (next.handler || next.onlyIf || next.status)) continue;
      if (!isReadAhead(next)) continue;
      const turns = next === step ? items : this.#turnsOf(next);
      const covered = this.#covered.get(next) ?? new Set();
      this.#covered.set(next, covered);
      for (let i = next === step ? turn : 0; i < turns.length && budget > 0; i++, budget--) {
        const isCurrent = next === step && i === turn;
        if (isCurrent || covered.has(i) || this.#probe(next, turns[i])) covered.add(i);
      }
    }
  }

  #turnsOf({ host, frame }: Step): (Layer | undefined)[] {
    return unlessUnknown(() => itemsOf(frame.task, this.context.variables.scope(host, frame))) ?? [];
  }

  /** False if the step cannot be rendered yet. */
  #probe({ host, frame }: Step, item: Layer | undefined): boolean {
    const { variables, guards, fleet } = this.context;
    const scope = variables.scope(host, frame).with(item);
    if (unlessUnknown(() => guards.admit(host, frame, scope, true) && allHold(frame.task.when, scope)) === false)
      return false;
    // Whatever goes wrong here goes wrong again in the step's own turn, and is reported then.
    let invocation: Invocation;
    try {
      invocation = invoke(this.context, host, frame, scope);
    } catch {
      return false;
    }
    const target = fleet.opened(invocation.target);
    if (!target) return false;
    const reader = readerFor(fleet, target, identityOf(invocation.settings, target), {
      notBefore: () => this.session.changedAt,
      intercept: (request) => {
        if (reachesOut(frame.task.module, request)) return unanswered();
        if (this.#resolvesPaths) this.#resolve(request);
        return undefined;
      },
      open: async (name) => fleet.openedByName(name) ?? unanswered(),
    });
    Promise.resolve()
      .then(() => frame.task.module.probe(invocation.wanted, reader))
      .catch(() => undefined);
    return true;
  }

  #resolve({ session, identity, paths = [] }: ReadRequest): void {
    const host = unpredictedReader(this.context.fleet, session, identity);
    for (const part of partsOf(paths)) resolve(host, part).catch(() => undefined);
  }
}

function isReadAhead({ frame }: Step): boolean {
  return !frame.task.module.touchesNoHost && !frame.task.module.reachesOut;
}
