import type { Host } from '../config/inventory.ts';
import { UnknownValue, type Layer, type Scope } from '../config/scope.ts';
import { InputError } from '../diagnostics/diagnostic.ts';
import { TaskFailure } from '../modules/module.ts';
import { remembered } from '../remembered.ts';
import type { Chain } from './chain.ts';
import { runsInPlan, type Call } from './convergence.ts';
import { Debts } from './debts.ts';
import { Disclosure, withoutSecrets } from './disclosure.ts';
import type { Listener, Mode, Status } from './events.ts';
import type { Fleet } from './fleet.ts';
import type { Frame } from './frame.ts';
import { allHold, type Guards } from './guards.ts';
import { abortedInvocation, invoke, itemsOf, type Invocation, type Setup } from './invocation.ts';
import type { Activity } from './notices.ts';
import { outcomeOf, SKIPPED, stopsHost, withoutUnknown, type Outcome } from './outcome.ts';
import { Preview } from './preview.ts';
import { ReadAhead } from './read-ahead.ts';
import type { Redactor } from './redactor.ts';
import { factsSetBy, registeredBy, type Assignment, type Turn } from './results.ts';
import { trackSecretFiles } from './secret-files.ts';
import type { Session } from './session.ts';
import type { Due, Performer, Step } from './step.ts';
import { labelOf, nameOf, secondsSince, taskEvent } from './task-event.ts';
import type { Timeline } from './timeline.ts';
import { runTurn } from './turn.ts';
import { unlessUnknown } from './unknown.ts';

export interface Execution extends Setup {
  fleet: Fleet;
  guards: Guards;
  redactor: Redactor;
  timeline: Timeline;
  emit: Listener;
  /** Observing is the same in a plan and an apply: it may wait and ask, and must not change anything. */
  mode: Mode | 'observe';
}

/** What the executor keeps for each host. */
interface Station {
  session: Session;
  debts: Debts;
  readAhead: ReadAhead;
}

/** A step under way. */
interface Performance extends Station {
  step: Step;
  name: string;
  since: number;
}

/** Runs the steps of one graph. */
export class Executor implements Performer {
  /** Set once the graph is compiled. */
  chains: ReadonlyMap<Host, Chain> = new Map();
  wantsRound = false;
  /** What the steps said that the round will do and that cannot be undone. */
  readonly irreversible = new Set<string>();
  readonly running = new Map<Step, Activity>();
  readonly #stations = new Map<Host, Station>();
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
    const { debts } = await this.#stationOf(host);
    if (steps.some(({ notifies }) => notifies.some((handler) => debts.isDue(handler)))) return true;
    const due = await new Preview(this.context).of(steps);
    return this.context.mode === 'plan' ? due : due !== false;
  }

  catchUp(host: Host): void {
    this.context.fleet.catchUp(host);
  }

  isConnected(host: Host): boolean {
    return this.context.fleet.opened(host)?.isConnected ?? false;
  }

  async adopt(step: Step, ran: Step): Promise<Status> {
    if (step.onlyIf?.() === false) return 'skipped';
    this.catchUp(step.host);
    this.#assign(step.host, this.#sharedResults.get(ran) ?? []);
    if (ran.status === 'failed' || ran.status === 'unreachable') return ran.status;
    const { debts } = await this.#stationOf(step.host);
    // A host that cannot be told that its handler has run is only owed it again.
    if (step.handler && debts.claim(step.handler)) await debts.settle(step, []).catch(() => undefined);
    return 'skipped';
  }

  async perform(step: Step): Promise<Status> {
    const { host, frame, handler } = step;
    const station = await this.#stationOf(host);
    const applies = step.onlyIf?.() ?? true;
    const due = applies && handler ? station.debts.claim(handler) : applies;
    if (!due) return 'skipped';

    const since = performance.now();
    const placement = this.context.timeline.begin(host);
    const name = nameOf(frame.task, this.context.variables.scope(host, frame));
    this.running.set(step, { task: name, since });
    const turns =
      due === 'perhaps'
        ? [this.#turn(step, outcomeOf(new UnknownValue('runs if an earlier task changes something')))]
        : await this.#runItems({ ...station, step, name, since });
    const outcomes = turns.map(({ outcome }) => outcome);
    await station.debts
      .settle(step, outcomes)
      .catch((error: unknown) => turns.push(this.#turn(step, outcomeOf(error))));
    this.running.delete(step);

    const { reports, touchesNoHost } = frame.task.module;
    const unprobed = outcomes.some(({ status, invocation }) => status === 'unknown' && !invocation);
    if (unprobed && !reports && !touchesNoHost)
      this.context.fleet.leaveUnmade(station.session, frame.settings.has('delegate_to') ? 'all hosts' : 'host');
    const assignments = registeredBy(frame.task, turns);
    this.#assign(host, assignments);
    if (frame.runOnce)
      this.#sharedResults.set(step, [
        ...outcomes.flatMap((outcome) => factsSetBy(frame.task, outcome)),
        ...assignments,
      ]);
    const event = { ...taskEvent(step, name, turns, since), ...placement };
    this.context.timeline.end(host, placement, event.status);
    const ignored = event.status === 'failed' && !turns.some(({ outcome }) => stopsHost(outcome));
    const rescued = event.status === 'failed' && !ignored && step.rescue !== undefined;
    this.context.emit({ ...event, ...((ignored || rescued) && { ignored: true }), ...(rescued && { rescued }) });
    return ignored ? 'ok' : event.status;
  }

  async #runItems(current: Performance): Promise<Turn[]> {
    const { step, readAhead } = current;
    const { host, frame } = step;
    const scope = this.context.variables.scope(host, frame);
    let items: (Layer | undefined)[];
    try {
      if (!this.context.guards.admit(host, frame, scope)) return [this.#turn(step, SKIPPED)];
      items = itemsOf(frame.task, scope);
    } catch (error) {
      return [this.#turn(step, outcomeOf(withoutSecrets(error, scope)))];
    }
    const turns: Turn[] = [];
    for (const [index, item] of items.entries()) {
      const turn = await this.#runItem(current, item, () => readAhead.from(step, items, index));
      this.#assign(host, factsSetBy(frame.task, turn.outcome));
      turns.push(turn);
      if (turn.outcome.status === 'unreachable') break;
    }
    return turns;
  }

  async #runItem(current: Performance, item: Layer | undefined, readAhead: () => void): Promise<Turn> {
    const { variables, fleet, mode } = this.context;
    const { step } = current;
    const { host, frame } = step;
    const scope = variables.scope(host, frame).with(item);
    let invocation: Invocation | undefined;
    let outcome: Outcome;
    try {
      if (!allHold(frame.task.when, scope)) return this.#turn(step, SKIPPED, item);
      invocation = invoke(this.context, host, frame, scope);
      const target = await fleet.open(invocation.target);
      readAhead();
      const call = this.#callOf(current, invocation, target);
      outcome = await trackSecretFiles(call, (tracked) => runTurn(frame.task, scope, tracked));
    } catch (error) {
      outcome = outcomeOf(withoutSecrets(error, scope));
    }
    return this.#turn(step, { ...(mode === 'plan' ? outcome : withoutUnknown(outcome)), invocation }, item, scope);
  }

  #callOf({ step, session, debts, name, since }: Performance, invocation: Invocation, target: Session): Call {
    const { fleet, redactor, emit, mode } = this.context;
    const { module } = step.frame.task;
    const disclosure = new Disclosure(module, invocation, redactor);
    return {
      module,
      invocation,
      fleet,
      own: session,
      target,
      dry: mode === 'plan' || invocation.settings.check_mode === true,
      owed: step.handler !== undefined,
      since,
      showOutput: disclosure.open,
      beforeChange: (change) => {
        if (step.undrained?.() && !step.handler) {
          const hint = 'the host has changed since its block was found to have nothing to do; apply again';
          throw new TaskFailure(`refusing to ${change.summary} without a drain`, { hint });
        }
        this.running.set(step, {
          task: name,
          since,
          change: { summary: disclosure.line(change.summary), on: target.name },
        });
        if (mode !== 'observe' || runsInPlan(change, invocation)) return debts.advance(step);
        const hint = change.command && 'mark a command that only reads with check_mode: false';
        throw new InputError({ message: `observing must change nothing, but this would ${change.summary}`, hint });
      },
      conceal: (secret) => redactor.add(secret),
      announce: (action) => this.irreversible.add(disclosure.mask(action)),
      notice: (text) => emit({ type: 'notice', host: step.host.name, message: disclosure.line(text) }),
      progress: (text) => {
        const message = disclosure.line(text);
        emit({ type: 'progress', host: step.host.name, task: name, message, seconds: secondsSince(since) });
      },
    };
  }

  #turn({ host, frame }: Step, found: Outcome, item?: Layer, scope?: Scope): Turn {
    const { task } = frame;
    const unrendered = found.status === 'failed' && !found.invocation;
    const outcome = unrendered ? { ...found, invocation: abortedInvocation(this.context, host, frame) } : found;
    const disclosure = new Disclosure(task.module, outcome.invocation, this.context.redactor, outcome);
    const label = item && scope && outcome.message !== undefined ? labelOf(task, item, scope) : undefined;
    return {
      // A change holds a file's whole text, twice, which a loop must not keep for each of its turns.
      outcome: { ...outcome, changes: [] },
      changes: disclosure.changes(outcome),
      disclosure,
      item,
      label: label ? disclosure.line(label) : undefined,
    };
  }

  async #stationOf(host: Host): Promise<Station> {
    const session = await this.context.fleet.open(host);
    return remembered(this.#stations, host, () => ({
      session,
      debts: new Debts(session, this.context.mode === 'apply'),
      readAhead: new ReadAhead(this.context, session, this.chains.get(host)?.steps ?? []),
    }));
  }

  #assign(host: Host, assignments: readonly Assignment[]): void {
    for (const assignment of assignments) this.context.variables.set(host, ...assignment);
  }
}
