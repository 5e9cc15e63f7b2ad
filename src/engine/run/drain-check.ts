import { Resolved, UNKNOWN, UnknownValue } from '../../config/scope.ts';
import type { Result } from '../../modules/module.ts';
import type { Due, Step } from '../compile/step.ts';
import type { Evaluator } from '../evaluate/evaluator.ts';
import { abortedInvocation, factsSetBy, type Invocation } from '../evaluate/invocation.ts';
import type { Fleet } from '../hosts/fleet.ts';
import { registered, SKIPPED } from './task/outcome.ts';
import { Prober, ProbeWithheld } from './task/prober.ts';

/** What a probe shows. The result is undefined where it cannot be predicted. */
type Probed = 'changes' | Result | undefined;

/** Tells by their probes alone whether the steps of a block with `drain` would change anything on the host. */
export class DrainCheck {
  #asksServers = false;
  #needsServers = false;
  /** A step so far would fail, and block those after it. */
  #isBlocked = false;

  constructor(
    private readonly evaluator: Evaluator,
    private readonly fleet: Fleet,
  ) {}

  /** Servers are asked only if the host itself shows no change, since a change could alter their answers. */
  async of(steps: readonly Step[]): Promise<Due> {
    const due = await this.#pass(steps);
    if (due === true || !this.#needsServers) return due;
    this.#asksServers = true;
    return this.#pass(steps);
  }

  async #pass(steps: readonly Step[]): Promise<Due> {
    const evaluator = this.evaluator.fork();
    this.#isBlocked = false;
    let due: Due = false;
    for (const step of steps.filter(({ handler, onlyIf }) => !handler && onlyIf?.() !== false)) {
      const { register, retry } = step.frame.task;
      let probed: Probed;
      try {
        probed = await this.#step(step, evaluator);
      } catch (error) {
        // A step that only fails needs no drain, but what a rescue or a retry then does cannot be predicted.
        if (error instanceof ProbeWithheld) this.#needsServers = true;
        else if (error instanceof UnknownValue) due = 'perhaps';
        else if (step.rescue ?? retry) return true;
        else this.#isBlocked ||= this.#stopsHost(step);
      }
      if (probed === 'changes') return true;
      if (register !== undefined) evaluator.assign([['register', register, probed ? new Resolved(probed) : UNKNOWN]]);
    }
    return due;
  }

  #stopsHost({ host, frame }: Step): boolean {
    return !frame.task.failedWhen && !abortedInvocation(this.evaluator.context, host, frame).settings.ignore_errors;
  }

  async #step(step: Step, evaluator: Evaluator): Promise<Probed> {
    const { task } = step.frame;
    let result: Result | undefined = registered(SKIPPED);
    for (const evaluate of evaluator.iterations(step.frame, 'early')) {
      const { invocation, error } = evaluate();
      if (error) throw error;
      if (!invocation) continue;
      if (step.include) throw new UnknownValue();
      evaluator.assign(factsSetBy(task, invocation));
      const probed = await this.#probe(step, invocation);
      if (probed === 'changes') return probed;
      result = (task.loop ?? task.retry ?? task.failedWhen) ? undefined : probed;
    }
    return result;
  }

  async #probe({ host, frame, rescue }: Step, invocation: Invocation): Promise<Probed> {
    const { fleet } = this;
    const { module, changedWhen, register } = frame.task;
    if (invocation.settings.check_mode === true) return undefined;
    const [own, target] = await Promise.all([fleet.open(host), fleet.open(invocation.target)]);
    // A plan cannot use a server's answer after a change that it has only planned.
    const matters = !module.reports || ((register ?? rescue) !== undefined && !own.planned.isUncertain('network'));
    const asks = this.#asksServers && matters && !this.#isBlocked;
    const prober = new Prober({ module, invocation, fleet, own, target, since: 0 }, asks ? 'ask early' : 'withhold');
    const probed = await prober.probe(0);
    if (probed.error instanceof ProbeWithheld && changedWhen) return 'changes';
    if (!probed.verdict) throw probed.error;
    const { changes = [], waiting, result = {} } = probed.verdict;
    if (changes.length > 0 || waiting || changedWhen || result['changed'] === true) return 'changes';
    if (!(await prober.isUncertain(probed))) return registered({ status: 'ok', result });
    if (module.reports) return undefined;
    throw new UnknownValue();
  }
}
