import { Resolved, UNKNOWN, UnknownValue, type Layer, type Scope } from '../../config/scope.ts';
import type { Result } from '../../modules/module.ts';
import type { Execution } from './executor.ts';
import { allHold } from '../evaluate/guards.ts';
import { abortedInvocation, invoke, itemsOf } from '../evaluate/invocation.ts';
import { registered, SKIPPED } from './task/outcome.ts';
import { Prober, Withheld } from './task/prober.ts';
import type { Due, Step } from '../compile/step.ts';

/** Tells by their probes alone whether a row of one host's steps would change anything. */
export class Preview {
  /** What the steps so far would have set. */
  #assigned: Record<string, unknown> = {};
  #asksServers = false;
  #needsServers = false;
  /** A step so far would fail, and block those after it. */
  #isBlocked = false;

  constructor(private readonly context: Execution) {}

  /** Servers are asked only if the host alone shows no change, so that nothing is left to happen before their turn. */
  async of(steps: readonly Step[]): Promise<Due> {
    const due = await this.#pass(steps);
    if (due === true || !this.#needsServers) return due;
    this.#asksServers = true;
    return this.#pass(steps);
  }

  async #pass(steps: readonly Step[]): Promise<Due> {
    this.#assigned = {};
    this.#isBlocked = false;
    let due: Due = false;
    for (const step of steps.filter(({ handler, onlyIf }) => !handler && onlyIf?.() !== false)) {
      const { register, retry } = step.frame.task;
      try {
        if (await this.#changes(step)) return true;
      } catch (error) {
        // A step that only fails can do so undrained, but what follows from the failure cannot be foreseen.
        if (error instanceof Withheld) this.#needsServers = true;
        else if (error instanceof UnknownValue) due = 'perhaps';
        else if (step.rescue ?? retry) return true;
        else this.#isBlocked ||= this.#stopsHost(step);
        if (register !== undefined) this.#assigned[register] = UNKNOWN;
      }
    }
    return due;
  }

  #stopsHost({ host, frame }: Step): boolean {
    return !frame.task.failedWhen && !abortedInvocation(this.context, host, frame).settings.ignore_errors;
  }

  async #changes(step: Step): Promise<boolean> {
    const { host, frame } = step;
    const { when, register, loop, retry, failedWhen } = frame.task;
    const assigned: Layer = { origin: 'register', values: this.#assigned, replaces: true };
    const scope = this.context.variables.scope(host, frame).with(assigned);
    let result: Result | undefined = registered(SKIPPED);
    const items = this.context.guards.admit(host, frame, scope, true) ? itemsOf(frame.task, scope) : [];
    for (const turn of items.map((item) => scope.with(item))) {
      if (!allHold(when, turn)) continue;
      const found = await this.#probe(step, turn);
      if (found.changes) return true;
      result = (loop ?? retry ?? failedWhen) ? undefined : found.result;
    }
    if (register !== undefined) this.#assigned[register] = result ? new Resolved(result) : UNKNOWN;
    return false;
  }

  async #probe({ host, frame, rescue }: Step, scope: Scope): Promise<{ changes: boolean; result: Result | undefined }> {
    const { fleet } = this.context;
    const { module, changedWhen, register } = frame.task;
    const invocation = invoke(this.context, host, frame, scope);
    if (module.setsVariables) Object.assign(this.#assigned, invocation.params);
    if (invocation.settings.check_mode === true) return { changes: false, result: undefined };
    const [own, target] = await Promise.all([fleet.open(host), fleet.open(invocation.target)]);
    // A plan cannot use a server's answer after a change that it has left unmade.
    const matters = !module.reports || ((register ?? rescue) !== undefined && !own.planned.isUncertain('network'));
    const asks = this.#asksServers && matters && !this.#isBlocked;
    const prober = new Prober({ module, invocation, fleet, own, target, since: 0 }, asks ? 'ask early' : 'withhold');
    const look = await prober.look(0);
    if (look.error instanceof Withheld && changedWhen) return { changes: true, result: undefined };
    if (!look.verdict) throw look.error;
    const { changes = [], waiting, result = {} } = look.verdict;
    if (changes.length > 0 || waiting || changedWhen || result['changed'] === true) return { changes: true, result };
    if (!(await prober.isUncertain(look))) return { changes: false, result: registered({ status: 'ok', result }) };
    if (module.reports) return { changes: false, result: undefined };
    throw new UnknownValue();
  }
}
