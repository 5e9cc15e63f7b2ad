import type { Host } from '../../config/inventory.ts';
import { UnknownValue, type Layer } from '../../config/scope.ts';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { TaskFailure } from '../../modules/module.ts';
import { memoize } from '../../memoize.ts';
import { Chain } from '../compile/chain.ts';
import { runsInPlan, type Call } from './task/convergence.ts';
import { PendingHandlers, type DueHandler } from './handlers/pending-handlers.ts';
import { withoutSecrets } from '../secrets/errors.ts';
import { RedactionPolicy } from './task/redaction-policy.ts';
import { eligibleAmong } from './eligibility.ts';
import type { Listener, Mode, Status } from '../events.ts';
import type { Fleet } from '../hosts/fleet.ts';
import type { Frame } from '../evaluate/frame.ts';
import { allHold, type Guards } from '../evaluate/guards.ts';
import { HandlerInputs } from './handlers/handler-inputs.ts';
import { runHandler, unmatchedNotice, type Repeats } from './handlers/handler-run.ts';
import { invoke, itemsOf, type Invocation, type EvaluationContext } from '../evaluate/invocation.ts';
import type { Activity } from './progress/notices.ts';
import { outcomeOf, SKIPPED, stopsHost, withoutUnknown, type Outcome } from './task/outcome.ts';
import { Preview } from './drain-check.ts';
import { ReadAhead } from './read-ahead.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { Replay } from './handlers/replay.ts';
import { factsSetBy, registeredBy, iterationOf, type Assignment, type Iteration } from './task/results.ts';
import { trackSecretFiles } from './task/secret-files.ts';
import type { Session } from '../hosts/session.ts';
import type { Due, Handler, Runtime, Step } from '../compile/step.ts';
import { nameOf, secondsSince, taskEvent } from './task/task-event.ts';
import type { Timeline } from './progress/timeline.ts';
import { runIteration } from './task/iteration.ts';
import { unlessUnknown } from '../evaluate/unknown.ts';
import type { Variables } from '../evaluate/variables.ts';

export interface Execution extends EvaluationContext {
  fleet: Fleet;
  guards: Guards;
  redactor: Redactor;
  timeline: Timeline;
  emit: Listener;
  /** Observing is the same in a plan and an apply: it may wait and ask, and must not change anything. */
  mode: Mode | 'observe';
}

/** What the executor keeps for each host. */
interface HostState {
  session: Session;
  pending: PendingHandlers;
  inputs: HandlerInputs;
  replay: Replay;
  readAhead: ReadAhead;
}

/** A step under way. */
interface RunningStep extends HostState {
  step: Step;
  name: string;
  since: number;
  /** Those that it reads, which for an earlier run's handler are not the host's present ones. */
  variables: Variables;
  /** The last value of each fact that it has set. */
  facts: Map<string, Assignment>;
  repeats?: Repeats | undefined;
}

const PERHAPS = outcomeOf(new UnknownValue('runs if an earlier task changes something'));
/** What a handler is to see of a change whose end the run did not live to record. */
const CHANGING: Outcome = { status: 'changed', changes: [], result: {} };
const MAX_NAMED = 3;

/** Runs the steps of one graph. */
export class Executor implements Runtime {
  /** Set once the graph is compiled. */
  chains: ReadonlyMap<Host, Chain> = new Map();
  wantsRound = false;
  /** What the steps said that the round will do and that cannot be undone. */
  readonly irreversible = new Set<string>();
  readonly running = new Map<Step, Activity>();
  readonly #states = new Map<Host, HostState>();
  readonly #sharedResults = new Map<Step, Assignment[]>();

  constructor(private readonly context: Execution) {}

  requestRound(): void {
    this.wantsRound = true;
  }

  mayApply(host: Host, frame: Frame): boolean {
    const { variables, guards } = this.context;
    const scope = variables.scope(host, frame);
    return unlessUnknown(() => guards.admit(host, frame, scope, true) && allHold(frame.task.when, scope)) !== false;
  }

  async wouldChange(host: Host, steps: readonly Step[]): Promise<Due> {
    const { pending, session } = await this.#stateOf(host);
    if (session.drained.exists) return true;
    if (steps.some(({ notifies }) => notifies.some((handler) => pending.isDue(handler)))) return true;
    const due = await new Preview(this.context).of(steps);
    return this.context.mode === 'plan' ? due : due !== false;
  }

  async endDrain(host: Host): Promise<void> {
    await this.context.fleet.opened(host)?.drained.remove(this.context.mode === 'apply');
  }

  catchUp(host: Host): void {
    this.context.fleet.catchUp(host);
  }

  isConnected(host: Host): boolean {
    return this.context.fleet.opened(host)?.isConnected ?? false;
  }

  mustAwait(lost: readonly Host[], skipped: Step): boolean {
    const { variables, emit } = this.context;
    const names = eligibleAmong(variables, lost, skipped).map(({ name }) => name);
    if (names.length === 0) return false;
    const hosts = names.length > MAX_NAMED ? [...names.slice(0, MAX_NAMED), `${names.length - MAX_NAMED} more`] : names;
    const cause = `it could run only on ${hosts.join(', ')}, which did not get that far`;
    emit({ type: 'notice', message: `"${nameOf(skipped.frame.task)}" blocks the other hosts: ${cause}` });
    return true;
  }

  async adopt(step: Step, ran: Step): Promise<Status> {
    if (step.onlyIf?.() === false) return 'skipped';
    this.catchUp(step.host);
    const assignments = this.#sharedResults.get(ran) ?? [];
    const { pending, inputs } = await this.#stateOf(step.host);
    const failed = ran.status === 'failed' || ran.status === 'unreachable';
    this.#assign(step.host, assignments);
    inputs.noteEnd(step, assignments, failed);
    if (failed) return ran.status ?? 'failed';
    if (step.handler) pending.claim(step, step.handler);
    // A host that cannot be told that its handler has run is only owed it again.
    await pending.settle(step, []).catch(() => undefined);
    return 'skipped';
  }

  async perform(step: Step): Promise<Status> {
    const { host, frame, handler } = step;
    const { variables } = this.context;
    const state = await this.#stateOf(host);
    const applies = step.onlyIf?.() ?? true;
    const claim = applies && handler && state.pending.claim(step, handler, applies);
    if (!(handler ? claim : applies)) return 'skipped';

    step.wasDue = true;
    const since = performance.now();
    const placement = this.context.timeline.begin(host);
    const name = nameOf(frame.task, variables.scope(host, frame));
    this.running.set(step, { task: name, since });
    const current: RunningStep = { ...state, step, name, since, variables, facts: new Map() };
    let iterations: Iteration[];
    if (applies === 'perhaps') iterations = [iterationOf(this.context, step, PERHAPS)];
    else iterations = await (handler && claim ? this.#runHandler(current, handler, claim) : this.#runItems(current));
    const outcomes = iterations.map(({ outcome }) => outcome);
    const assignments = [...current.facts.values(), ...registeredBy(frame.task, iterations)];
    state.inputs.noteEnd(step, assignments, outcomes.some(stopsHost));
    await state.pending
      .settle(step, outcomes)
      .catch((error: unknown) => iterations.push(iterationOf(this.context, step, outcomeOf(error))));
    this.running.delete(step);

    const { reports, touchesNoHost } = frame.task.module;
    const unprobed = outcomes.some(({ status, invocation }) => status === 'unknown' && !invocation);
    if (unprobed && !reports && !touchesNoHost)
      this.context.fleet.markUncertain(state.session, frame.settings.has('delegate_to') ? 'all hosts' : 'host');
    this.#assign(host, assignments);
    if (frame.runOnce) this.#sharedResults.set(step, assignments);
    const event = { ...taskEvent(step, name, iterations, since), ...placement };
    this.context.timeline.end(host, placement, event.status);
    const ignored = event.status === 'failed' && !iterations.some(({ outcome }) => stopsHost(outcome));
    const rescued = event.status === 'failed' && !ignored && step.rescue !== undefined;
    this.context.emit({ ...event, ...((ignored || rescued) && { ignored: true }), ...(rescued && { rescued }) });
    return ignored ? 'ok' : event.status;
  }

  #runHandler(current: RunningStep, handler: Handler, claim: DueHandler): Promise<Iteration[]> {
    const { step, name, inputs, replay } = current;
    return runHandler(claim, {
      name,
      readsResults: inputs.existFor(handler),
      run: (records, repeats) => {
        const variables = records.length > 0 ? replay.variablesFor(step, handler, records) : current.variables;
        return this.#runItems({ ...current, variables, repeats });
      },
      unknown: () => iterationOf(this.context, step, PERHAPS),
      notice: (message) => this.context.emit({ type: 'notice', host: step.host.name, message }),
    });
  }

  async #runItems(current: RunningStep): Promise<Iteration[]> {
    const { step, readAhead, variables, inputs } = current;
    const { host, frame } = step;
    const scope = variables.scope(host, frame);
    let items: (Layer | undefined)[];
    try {
      if (!this.context.guards.admit(host, frame, scope)) return [iterationOf(this.context, step, SKIPPED)];
      items = itemsOf(frame.task, scope);
    } catch (error) {
      return [iterationOf(this.context, step, outcomeOf(withoutSecrets(error, scope)))];
    }
    const iterations: Iteration[] = [];
    for (const [index, item] of items.entries()) {
      const iteration = await this.#runItem(current, item, () => readAhead.from(step, items, index));
      if (item && !stopsHost(iteration.outcome)) inputs.noteItem(step, iteration.result);
      iterations.push(iteration);
      if (iteration.outcome.status === 'unreachable') break;
    }
    return iterations;
  }

  async #runItem(current: RunningStep, item: Layer | undefined, readAhead: () => void): Promise<Iteration> {
    const { fleet, mode } = this.context;
    const { step, variables, facts } = current;
    const { host, frame } = step;
    const scope = variables.scope(host, frame).with(item);
    let invocation: Invocation | undefined;
    let outcome: Outcome;
    try {
      if (!allHold(frame.task.when, scope)) return iterationOf(this.context, step, SKIPPED, item);
      invocation = invoke({ ...this.context, variables }, host, frame, scope);
      if (current.repeats?.(invocation)) return iterationOf(this.context, step, SKIPPED, item);
      const target = await fleet.open(invocation.target);
      readAhead();
      const call = this.#callOf(current, invocation, target, item);
      outcome = await trackSecretFiles(call, (tracked) => runIteration(frame.task, scope, tracked));
    } catch (error) {
      outcome = outcomeOf(withoutSecrets(error, scope));
    }
    outcome = { ...(mode === 'plan' ? outcome : withoutUnknown(outcome)), invocation };
    for (const fact of factsSetBy(frame.task, outcome)) {
      variables.set(host, ...fact);
      facts.set(fact[1], fact);
    }
    return iterationOf(this.context, step, outcome, item, scope);
  }

  #callOf(current: RunningStep, invocation: Invocation, target: Session, item: Layer | undefined): Call {
    const { step, session, pending, inputs, name, since } = current;
    const { fleet, redactor, emit, mode } = this.context;
    const { module } = step.frame.task;
    const redaction = new RedactionPolicy(module, invocation, redactor);
    return {
      module,
      invocation,
      fleet,
      own: session,
      target,
      dry: mode === 'plan' || invocation.settings.check_mode === true,
      isHandler: step.handler !== undefined,
      since,
      showOutput: redaction.open,
      beforeChange: async (change) => {
        if (step.undrained?.() && !step.handler) {
          const hint = 'the host has changed since its block was found to have nothing to do; apply again';
          throw new TaskFailure(`refusing to ${change.summary} without a drain`, { hint });
        }
        this.running.set(step, {
          task: name,
          since,
          change: { summary: redaction.line(change.summary), on: target.name },
        });
        if (mode !== 'observe' || runsInPlan(change, invocation)) {
          if (inputs.readersOf(step).length > 0)
            inputs.noteItem(step, iterationOf(this.context, step, { ...CHANGING, invocation }, item).result);
          if (mode === 'apply' && step.undrained?.() === false) await session.drained.write();
          return pending.advance(step);
        }
        const hint = change.command && 'mark a command that only reads with check_mode: false';
        throw new InputError({ message: `observing must change nothing, but this would ${change.summary}`, hint });
      },
      conceal: (secret) => redactor.add(secret),
      announce: (action) => this.irreversible.add(redaction.mask(action)),
      notice: (text) => emit({ type: 'notice', host: step.host.name, message: redaction.line(text) }),
      progress: (text) => {
        const message = redaction.line(text);
        emit({ type: 'progress', host: step.host.name, task: name, message, seconds: secondsSince(since) });
      },
    };
  }

  async #stateOf(host: Host): Promise<HostState> {
    const { fleet, variables, mode, emit } = this.context;
    const session = await fleet.open(host);
    return memoize(this.#states, host, () => {
      const chain = this.chains.get(host) ?? new Chain(host);
      const inputs = new HandlerInputs(this.context, chain);
      const pending = new PendingHandlers(session.pending, chain.steps, inputs, mode === 'apply');
      for (const record of chain.hasAllRoles ? pending.unmatched : []) {
        if (!record.isReported) emit({ type: 'notice', host: host.name, message: unmatchedNotice(record) });
        record.isReported = true;
      }
      const atStart = session.pending.records.size > 0 ? variables.fork(host) : variables;
      const replay = new Replay({ ...this.context, variables: atStart }, inputs);
      return { session, pending, inputs, replay, readAhead: new ReadAhead(this.context, session, chain.steps) };
    });
  }

  #assign(host: Host, assignments: readonly Assignment[]): void {
    for (const assignment of assignments) this.context.variables.set(host, ...assignment);
  }
}
