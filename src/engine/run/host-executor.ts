import { UNKNOWN, UnknownValue, type Layer } from '../../config/scope.ts';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { TaskFailure } from '../../modules/module.ts';
import type { Chain } from '../compile/chain.ts';
import type { Due, Handler, Step, TaskVertex } from '../compile/step.ts';
import { Evaluator, type EvaluatedTask } from '../evaluate/evaluator.ts';
import type { EvaluationContext, Invocation } from '../evaluate/invocation.ts';
import type { Assignment } from '../evaluate/variables.ts';
import type { Listener, Mode, Status } from '../events.ts';
import type { Fleet } from '../hosts/fleet.ts';
import type { Session } from '../hosts/session.ts';
import { withoutSecrets } from '../secrets/errors.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { DrainCheck } from './drain-check.ts';
import { HandlerInputs } from './handlers/handler-inputs.ts';
import { runHandler, unmatchedNotice, type Repeats } from './handlers/handler-run.ts';
import { PendingHandlers, type DueHandler } from './handlers/pending-handlers.ts';
import { Replay } from './handlers/replay.ts';
import type { Activity } from './progress/notices.ts';
import type { Timeline } from './progress/timeline.ts';
import { ReadAhead } from './read-ahead.ts';
import { runsInPlan, type ModuleCall } from './task/convergence.ts';
import { runIteration } from './task/iteration.ts';
import { outcomeOf, overallStatus, SKIPPED, stopsHost, withoutUnknown, type Outcome } from './task/outcome.ts';
import { RedactionPolicy } from './task/redaction-policy.ts';
import { factsAfter, iterationOf, registeredBy, type IterationResult } from './task/results.ts';
import { trackSecretFiles } from './task/secret-files.ts';
import { nameOf, secondsSince, taskEvent } from './task/task-event.ts';

/** What the hosts of one graph share while it runs. */
export interface Execution extends EvaluationContext {
  fleet: Fleet;
  redactor: Redactor;
  timeline: Timeline;
  emit: Listener;
  /** Observing is the same in a plan and an apply: it may wait and ask, and must not change anything. */
  mode: Mode | 'observe';
  running: Map<Step, Activity>;
  /** What the steps said that the round will do and that cannot be undone. */
  irreversible: Set<string>;
  runGraph(vertices: readonly TaskVertex[]): Promise<void>;
}

interface RunningStep {
  step: Step;
  name: string;
  since: number;
  /** For a handler that an earlier run notified, it has that run's results. */
  evaluator: Evaluator;
  /** The last value of each fact that the step has set. */
  facts: Map<string, Assignment>;
  repeats?: Repeats | undefined;
}

const PERHAPS = outcomeOf(new UnknownValue('runs if an earlier task changes something'));
/** The result that a handler gets of a change during which the run died. */
const CHANGING: Outcome = { status: 'changed', changes: [], result: {} };

/** Runs one host's steps, and keeps track of its pending handlers. */
export class HostExecutor {
  readonly #evaluator: Evaluator;
  readonly #inputs: HandlerInputs;
  readonly #pending: PendingHandlers;
  readonly #replay: Replay;
  readonly #readAhead: ReadAhead;

  constructor(
    private readonly context: Execution,
    private readonly chain: Chain,
    private readonly session: Session,
  ) {
    const evaluator = (this.#evaluator = new Evaluator(context, chain.host, chain.decided));
    this.#inputs = new HandlerInputs(context, chain);
    this.#pending = new PendingHandlers(session.pending, chain.steps, this.#inputs, context.mode === 'apply');
    const atStart = session.pending.records.size > 0 ? evaluator.fork() : evaluator;
    this.#replay = new Replay(atStart, this.#inputs, context.redactor);
    this.#readAhead = new ReadAhead(evaluator, context.fleet, session, chain.steps);
    this.#reportUnmatchedHandlers();
  }

  async wouldChange(steps: readonly Step[]): Promise<Due> {
    if (this.session.isDrained) return true;
    if (steps.some(({ notifies }) => notifies.some((handler) => this.#pending.isDue(handler)))) return true;
    const due = await new DrainCheck(this.#evaluator, this.context.fleet).of(steps);
    return this.context.mode === 'plan' ? due : due !== false;
  }

  async adopt(step: Step, { status, sharedResults = [] }: Step): Promise<Status> {
    const failed = status === 'failed' || status === 'unreachable';
    this.#evaluator.assign(sharedResults);
    this.#inputs.noteEnd(step, sharedResults, failed);
    if (failed) return status;
    if (step.handler) this.#pending.claim(step, step.handler);
    // If the host cannot be told that its handler has run, the next run only repeats the handler.
    await this.#pending.settle(step, []).catch(() => undefined);
    return 'skipped';
  }

  async perform(step: Step): Promise<Status> {
    const { host, frame, handler } = step;
    const { fleet, timeline, running, emit } = this.context;
    const applies = step.onlyIf?.() ?? true;
    const claim = applies && handler && this.#pending.claim(step, handler, applies);
    if (!(handler ? claim : applies)) return 'skipped';

    step.wasDue = true;
    const since = performance.now();
    const placement = timeline.begin(host);
    const name = nameOf(frame.task, this.#evaluator.scope(frame));
    running.set(step, { task: name, since });
    const current: RunningStep = { step, name, since, evaluator: this.#evaluator, facts: new Map() };
    let iterations: IterationResult[];
    if (applies === 'perhaps') iterations = [iterationOf(this.context, step, PERHAPS)];
    else iterations = await (handler && claim ? this.#runHandler(current, handler, claim) : this.#runLoop(current));
    if (step.include) this.#compileInclude(step, step.include, iterations);
    const outcomes = iterations.map(({ outcome }) => outcome);
    const assignments = [...current.facts.values(), ...registeredBy(frame.task, iterations)];
    this.#inputs.noteEnd(step, assignments, outcomes.some(stopsHost));
    await this.#pending
      .settle(step, outcomes)
      .catch((error: unknown) => iterations.push(iterationOf(this.context, step, outcomeOf(error))));
    running.delete(step);

    const { reports, touchesNoHost } = frame.task.module;
    const unprobed = outcomes.some(({ status, invocation }) => status === 'unknown' && !invocation);
    if (unprobed && !reports && !touchesNoHost)
      fleet.markUncertain(this.session, frame.settings.has('delegate_to') ? 'all hosts' : 'host');
    this.#evaluator.assign(assignments);
    if (frame.runOnce) step.sharedResults = assignments;
    const event = { ...taskEvent(step, name, iterations, since), ...placement };
    timeline.end(host, placement, event.status);
    const ignored = event.status === 'failed' && !iterations.some(({ outcome }) => stopsHost(outcome));
    const rescued = event.status === 'failed' && !ignored && step.rescue !== undefined;
    emit({ ...event, ...((ignored || rescued) && { ignored: true }), ...(rescued && { rescued }) });
    return ignored ? 'ok' : event.status;
  }

  async runIncluded(step: Step): Promise<boolean> {
    const subgraph = step.include?.compiled;
    this.#reportUnmatchedHandlers();
    if (!subgraph) return true;
    await this.context.runGraph(subgraph.vertices);
    // A `serial` around the include asks whether the host changed.
    if (subgraph.steps.some(({ status }) => status === 'changed')) step.status = 'changed';
    return subgraph.end.state === 'done';
  }

  /** A mistake in the included tasks is added to `iterations`, and so fails the step. */
  #compileInclude(step: Step, include: NonNullable<Step['include']>, iterations: IterationResult[]): void {
    const status = overallStatus(iterations.map(({ outcome }) => outcome));
    if (status === 'unknown') {
      this.#evaluator.assign(include.sets.map((name) => ['register', name, UNKNOWN]));
      this.context.fleet.markUncertain(this.session, 'all hosts');
    }
    if (status !== 'ok') return;
    try {
      include.compiled = include.compile(this.#evaluator.fork());
    } catch (error) {
      iterations.push(iterationOf(this.context, step, outcomeOf(error)));
      return;
    }
    this.chain.insert(include.compiled, step);
    this.#inputs.update();
    this.#pending.update();
  }

  /** An include that is yet to be compiled may still bring the handler. */
  #reportUnmatchedHandlers(): void {
    const { host, hasAllRoles, steps } = this.chain;
    const { unmatched } = this.#pending;
    const isOpen = ({ include, status }: Step): boolean => !!include && !include.compiled && status !== 'skipped';
    for (const record of hasAllRoles && unmatched.length > 0 && !steps.some(isOpen) ? unmatched : []) {
      if (!record.isReported) this.context.emit({ type: 'notice', host: host.name, message: unmatchedNotice(record) });
      record.isReported = true;
    }
  }

  #runHandler(current: RunningStep, handler: Handler, claim: DueHandler): Promise<IterationResult[]> {
    const { step, name } = current;
    return runHandler(claim, {
      name,
      readsResults: this.#inputs.existFor(handler),
      run: (records, repeats) => {
        const evaluator = records.length > 0 ? this.#replay.evaluatorFor(step, handler, records) : this.#evaluator;
        return this.#runLoop({ ...current, evaluator, repeats });
      },
      unknown: () => iterationOf(this.context, step, PERHAPS),
      notice: (message) => this.context.emit({ type: 'notice', host: step.host.name, message }),
    });
  }

  async #runLoop(current: RunningStep): Promise<IterationResult[]> {
    const { step, evaluator, facts } = current;
    const { task } = step.frame;
    const iterations = evaluator.iterations(step.frame, 'now');
    const results: IterationResult[] = [];
    for (const [index, evaluate] of iterations.entries()) {
      const evaluation = evaluate();
      const outcome = await this.#outcomeOf(current, evaluation, () => this.#readAhead.from(step, iterations, index));
      const set = factsAfter(task, outcome);
      evaluator.assign(set);
      for (const fact of set) facts.set(fact[1], fact);
      const ended = iterationOf(this.context, step, outcome, evaluation.item, evaluation.scope);
      if (ended.item && !stopsHost(ended.outcome)) this.#inputs.noteItem(step, ended.result);
      results.push(ended);
      if (outcome.status === 'unreachable') break;
    }
    return results;
  }

  async #outcomeOf(current: RunningStep, evaluation: EvaluatedTask, readAhead: () => void): Promise<Outcome> {
    const { fleet, mode } = this.context;
    const { invocation, error, scope, item } = evaluation;
    const forMode = mode === 'plan' ? (outcome: Outcome): Outcome => outcome : withoutUnknown;
    if (error) return forMode(outcomeOf(error));
    if (!invocation || current.repeats?.(invocation)) return SKIPPED;
    try {
      const call = this.#callOf(current, invocation, await fleet.open(invocation.target), item);
      readAhead();
      const outcome = await trackSecretFiles(call, (tracked) => runIteration(current.step.frame.task, scope, tracked));
      return { ...forMode(outcome), invocation };
    } catch (failure) {
      return { ...forMode(outcomeOf(withoutSecrets(failure, scope))), invocation };
    }
  }

  #callOf(
    { step, name, since }: RunningStep,
    invocation: Invocation,
    target: Session,
    item: Layer | undefined,
  ): ModuleCall {
    const { session } = this;
    const { fleet, redactor, emit, mode, running, irreversible } = this.context;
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
        running.set(step, { task: name, since, change: { summary: redaction.line(change.summary), on: target.name } });
        if (mode === 'observe' && !runsInPlan(change, invocation)) {
          const hint = change.command && 'mark a command that only reads with check_mode: false';
          throw new InputError({ message: `observing must change nothing, but this would ${change.summary}`, hint });
        }
        if (this.#inputs.readersOf(step).length > 0)
          this.#inputs.noteItem(step, iterationOf(this.context, step, { ...CHANGING, invocation }, item).result);
        if (mode === 'apply' && step.undrained?.() === false) await session.markDrained();
        await this.#pending.beforeChange(step);
      },
      conceal: (secret) => redactor.add(secret),
      announce: (action) => irreversible.add(redaction.mask(action)),
      notice: (text) => emit({ type: 'notice', host: session.name, message: redaction.line(text) }),
      progress: (text) => {
        const message = redaction.line(text);
        emit({ type: 'progress', host: session.name, task: name, message, seconds: secondsSince(since) });
      },
    };
  }
}
