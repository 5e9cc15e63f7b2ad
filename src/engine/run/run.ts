import { setMaxListeners } from 'node:events';
import type { Host } from '../../config/inventory.ts';
import type { Project } from '../../config/project.ts';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { runGraph } from '../../graph/scheduler.ts';
import type { Facts } from '../../modules/facts.ts';
import { TaskFailure } from '../../modules/module.ts';
import type { Prompter } from '../../remote/link.ts';
import { compile } from '../compile/compile.ts';
import { selectAbsent, selectHosts, TagFilter, type Selection } from '../compile/selection.ts';
import { isMissed, type TaskVertex } from '../compile/step.ts';
import { Frames } from '../evaluate/frame.ts';
import { Variables } from '../evaluate/variables.ts';
import type { Event, Listener, Mode, ProgressSnapshot, Summary } from '../events.ts';
import { Fleet, revealTargets } from '../hosts/fleet.ts';
import { Locked } from '../hosts/session.ts';
import { Redactor } from '../secrets/redactor.ts';
import { validate } from '../validate/validate.ts';
import { Executor } from './executor.ts';
import type { Execution } from './host-executor.ts';
import { interruptionNotice, lockWaitReporter } from './progress/notices.ts';
import { ProgressSampler } from './progress/progress-sampler.ts';
import { Tally } from './progress/tally.ts';
import { Timeline } from './progress/timeline.ts';
import { outcomeOf } from './task/outcome.ts';
import { blockedEvent } from './task/task-event.ts';

export interface EngineOptions extends Selection {
  mode: Mode;
  /** How many tasks may run at once, over all hosts. */
  concurrency?: number | undefined;
  prompter?: Prompter | undefined;
  /** Aborting starts nothing new. Commands that are running finish on their hosts. */
  signal?: AbortSignal | undefined;
  /** Asked before `apply` does what cannot be undone, with the hosts locked. Without it the answer is no. */
  agrees?: ((action: string) => Promise<boolean>) | undefined;
  /** The first round runs the roles' files for this command. One that only reads takes no lock, and needs no one host. */
  command?: { name: string; onlyReads?: boolean } | undefined;
  onEvent: Listener;
  /** Called several times a second. */
  onSnapshot?: ((snapshot: ProgressSnapshot) => void) | undefined;
}

const MAX_ROUNDS = 20;

/**
 * Plans or applies a project. Throws `InputError` for a mistake in it, and `TaskFailure` if it lacks consent.
 * Whatever else goes wrong is an event.
 */
export async function run(project: Project, options: EngineOptions): Promise<Summary> {
  validate(project, options);
  const current = new EngineRun(project, options);
  try {
    await current.perform();
    return current.summarize();
  } finally {
    current.close();
  }
}

class EngineRun {
  readonly #frames = new Frames();
  readonly #redactor = new Redactor();
  readonly #tally = new Tally();
  readonly #timeline = new Timeline();
  readonly #sampler: ProgressSampler | undefined;
  readonly #fleet: Fleet;
  /** The hosts outside the limit whose facts are read. They are not locked. */
  readonly #factSources: Fleet;
  readonly #variables: Variables;
  readonly #selected: Set<Host>;
  readonly #observed: Host[];
  readonly #interruption: Promise<undefined>;
  readonly #agreed = new Set<string>();
  #round = 1;
  #over = false;

  constructor(
    private readonly project: Project,
    private readonly options: EngineOptions,
  ) {
    const { inventory } = project;
    const { onSnapshot } = options;
    this.#sampler = onSnapshot && new ProgressSampler((snapshot) => onSnapshot(this.#redactor.maskSnapshot(snapshot)));
    // Each include that is running listens too.
    if (options.signal) setMaxListeners(0, options.signal);
    this.#interruption = new Promise((resolve) => options.signal?.addEventListener('abort', () => resolve(undefined)));
    this.#fleet = new Fleet(inventory, {
      lock: options.mode === 'apply' && !options.command?.onlyReads,
      prompter: options.prompter,
      onWait: lockWaitReporter((event) => this.#emit(event)),
    });
    this.#factSources = new Fleet(inventory, { lock: false, prompter: options.prompter });
    const factsOf = (host: Host): Facts | undefined =>
      (this.#fleet.opened(host) ?? this.#factSources.opened(host))?.facts;
    this.#variables = new Variables(project, this.#frames, factsOf);
    this.#selected = new Set([...selectHosts(inventory, options.limit), ...selectAbsent(inventory, options.limit)]);
    const observes = (host: Host): boolean => this.#variables.listedRoles(host).some(({ roles }) => roles[0]?.observe);
    // What a role observes is one whole, such as a cluster, which is read and locked whatever the limit is.
    this.#observed = [...this.#selected].some(observes) ? [...inventory.hosts.values()].filter(observes) : [];
    if (options.command && this.#observed.length === 0)
      throw new InputError({
        message: `no host has a role that knows how to ${options.command.name}`,
        hint: 'add "roles: [kubernetes]"',
      });
  }

  async perform(): Promise<void> {
    this.#redactor.add(await this.#unlessInterrupted(() => this.project.secrets.fetch()));
    if (this.options.signal?.aborted) return;
    const present = [...this.#selected].filter(({ absent }) => !absent);
    const hosts = [...new Set([...(this.options.command ? [] : present), ...this.#observed])];
    this.#redactor.add(revealTargets([...new Set([...present, ...hosts])]));
    if (!(await this.#unlessInterrupted(() => this.#connect(hosts)))) return;
    for (; ; this.#round++) {
      const failures = this.#tally.failures;
      const command = this.#round === 1 ? this.options.command?.name : undefined;
      const { irreversible } = await this.#runPart('observations', this.#observed, command);
      if (this.#tally.failures > failures || this.options.signal?.aborted) return;
      for (const action of irreversible) await this.#unlessInterrupted(() => this.#getConsent(action));
      const reached = hosts.filter((host) => this.#fleet.opened(host));
      const { wantsRound } = await this.#runPart('roles', command === undefined ? present : reached, command);
      if (!wantsRound || this.#tally.failures > failures || this.options.signal?.aborted) return;
      if (this.options.mode === 'plan') {
        this.#emit({ type: 'notice', message: 'a role asks for a further round, which this plan cannot show' });
        return;
      }
      if (
        command !== undefined &&
        !(await this.#unlessInterrupted(() => this.#connect(present.filter((host) => !hosts.includes(host)))))
      )
        return;
      if (this.#round === MAX_ROUNDS)
        throw new InputError({ message: `roles still ask for another round after ${MAX_ROUNDS}` });
      // A host that did not change may still report on those that did, as a master does on the nodes.
      this.#fleet.forgetReads();
    }
  }

  summarize(): Summary {
    this.#sampler?.stop();
    const summary = this.#tally.summary(this.options.mode, this.options.signal?.aborted ?? false);
    this.#emit(summary);
    return summary;
  }

  close(): void {
    this.#over = true;
    this.#sampler?.stop();
    this.#fleet.close();
    this.#factSources.close();
  }

  /** False as soon as another writer is met, which may be waiting for this run's locks. No host may be touched then. */
  async #connect(hosts: readonly Host[]): Promise<boolean> {
    const writers = new Set<string>();
    this.#sampler?.watchLogins(hosts, (host) => this.#fleet.opened(host) !== undefined);
    const opening = hosts.map(async (host) => {
      try {
        const { writer } = await this.#fleet.open(host);
        if (writer !== undefined) writers.add(writer);
      } catch (error) {
        this.#reportNotOpened(host, error);
        if (error instanceof Locked) throw error;
      }
    });
    const free = await Promise.all(opening).then(
      () => true,
      () => false,
    );
    for (const writer of writers)
      this.#emit({ type: 'notice', message: `${writer} is changing these hosts right now` });
    return free;
  }

  async #getConsent(action: string): Promise<void> {
    if (this.#agreed.has(action)) return;
    if (this.options.mode === 'plan')
      this.#emit({ type: 'notice', message: `apply will ask before it goes on to ${action}` });
    else if (await this.options.agrees?.(action)) this.#agreed.add(action);
    else
      throw new TaskFailure(`not confirmed: ${action}`, {
        hint: 'this cannot be undone: read the plan, then pass --yes',
      });
  }

  async #gatherFacts(hosts: readonly Host[]): Promise<void> {
    const missing = hosts.filter((host) => !host.absent && !this.#selected.has(host) && !this.#fleet.opened(host));
    const open = (host: Host): Promise<unknown> =>
      this.#factSources.open(host).catch((error: unknown) => this.#reportNotOpened(host, error));
    await Promise.all(missing.map(open));
  }

  /** A host that the run is not to change fails it only by being locked. */
  #reportNotOpened(host: Host, error: unknown): void {
    const { status, message = '', hint, detail } = outcomeOf(error);
    const matters = this.#selected.has(host) && !host.absent && !this.options.command?.onlyReads;
    if (!matters && !(error instanceof Locked))
      return this.#emit({ type: 'notice', host: host.name, message: `not read: ${message}` });
    const shownMessage = { message, hint, detail };
    this.#emit({
      type: 'host',
      host: host.name,
      status: status === 'unreachable' ? status : 'failed',
      ...shownMessage,
    });
  }

  async #runPart(
    part: 'observations' | 'roles',
    hosts: Host[],
    command: string | undefined,
  ): Promise<{ wantsRound: boolean; irreversible: Set<string> }> {
    const { project, options } = this;
    const onBlocked = ({ label: { step } }: TaskVertex): void => {
      if (step && part === 'roles' && isMissed(step)) this.#emit(blockedEvent(step));
    };
    const context: Execution = {
      project,
      selected: this.#selected,
      variables: this.#variables,
      fleet: this.#fleet,
      redactor: this.#redactor,
      timeline: this.#timeline,
      emit: (event) => this.#emit(event),
      mode: part === 'observations' ? 'observe' : options.mode,
      running: new Map(),
      irreversible: new Set(),
      runGraph: (graph) => runGraph(graph, { signal: options.signal, onBlocked }),
    };
    const executor = new Executor(context);
    const { vertices, chains, factSources } = compile({
      project,
      selected: this.#selected,
      part,
      command,
      hosts,
      variables: this.#variables.forecast(),
      frames: this.#frames,
      runtime: executor,
      wantsTags: part === 'roles' ? new TagFilter(options).wants : () => true,
      isReady: (host) => this.#fleet.opened(host) !== undefined && !this.#tally.isUnreachable(host.name),
      concurrency: options.concurrency,
    });
    project.problems.throwIfAny();
    this.#redactor.add(await this.#unlessInterrupted(() => project.secrets.fetch()));
    executor.chains = chains;
    this.#sampler?.watchGraph(part === 'roles' ? 'converge' : 'observe', this.#round, chains, context.running);
    await this.#unlessInterrupted(() => this.#gatherFacts(factSources));
    await context.runGraph(vertices);
    for (const [{ host }, activity] of context.running) this.#emit(interruptionNotice(host, activity));
    return { wantsRound: executor.wantsRound, irreversible: context.irreversible };
  }

  /** Undefined if the run is interrupted first. */
  async #unlessInterrupted<T>(work: () => Promise<T>): Promise<T | undefined> {
    return this.options.signal?.aborted ? undefined : Promise.race([work(), this.#interruption]);
  }

  #emit(event: Event): void {
    if (this.#over) return;
    this.#tally.count(event);
    this.options.onEvent(this.#redactor.maskEvent(event));
  }
}
