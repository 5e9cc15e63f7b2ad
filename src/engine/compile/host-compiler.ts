import type { Role } from '../../config/roles.ts';
import { UNKNOWN } from '../../config/scope.ts';
import type { Sourced } from '../../config/sourced.ts';
import type { ActionTask, BlockTask, MetaTask, Need, Task } from '../../config/task.ts';
import { Hosts, Serial, Throttle } from '../../config/task-schema.ts';
import { Problems } from '../../diagnostics/diagnostic.ts';
import type { Work } from '../../graph/vertex.ts';
import { memoize } from '../../memoize.ts';
import { isKind, type Frame } from '../evaluate/frame.ts';
import { leavesWrittenOrder } from './chain.ts';
import type { ChainWriter, HostCompilation } from './compilation.ts';
import { appendBlock, appendOnce, appendSerial } from './control-flow.ts';
import { appendDeferred, notWhenDeferred } from './deferred-include.ts';
import { Drains } from './drains.ts';
import { FlushPlanner } from './flush-planner.ts';
import { roleUseKey, type Handlers } from './handlers.ts';
import { Includes } from './includes.ts';
import type { PeerRead } from './peer-reads.ts';
import { performing, type Handler, type VertexLabel, type Step } from './step.ts';

/** Writes one host's roles to its chain of vertices. */
export class HostCompiler implements ChainWriter {
  readonly #flushes = new FlushPlanner();
  readonly #includes: Includes;
  readonly #drains: Drains;
  readonly #ofIncludedRoles = new Set<Handler>();
  readonly #perform: Work<VertexLabel>;

  constructor(
    private readonly context: HostCompilation,
    private handlers: Handlers,
  ) {
    this.#includes = new Includes(context, this);
    this.#drains = new Drains(context, this);
    this.#perform = performing(context.runtime);
  }

  roles(): void {
    const { command } = this.context;
    if (command !== undefined) return this.#command(command);
    this.context.chain.hasAllRoles = true;
    this.tasks(this.context.chain.host.roles, undefined);
    this.flush();
  }

  observations(): void {
    const { command } = this.context;
    this.#fileOfEachRole(({ observe, commands }) =>
      command === undefined ? observe : commands?.get(command)?.get('observe'),
    );
  }

  #command(name: string): void {
    const fileOf =
      (key: string) =>
      (role: Role): Sourced | undefined =>
        role.commands?.get(name)?.get(key);
    const { host } = this.context.chain;
    const lastFile = fileOf('after_earlier_roles');
    this.#fileOfEachRole(fileOf('tasks'));
    const own = this.context.variables.listedRoles(host).find(({ roles }) => roles[0] && lastFile(roles[0]));
    if (!own || host.absent) return;
    this.tasks(host.roles.slice(0, Math.max(0, host.roles.indexOf(own.task))), undefined);
    this.#fileOfEachRole(lastFile);
  }

  #fileOfEachRole(fileOf: (role: Role) => Sourced | undefined): void {
    const { variables, project } = this.context;
    for (const frame of variables.listedRoles(this.context.chain.host)) {
      const [role] = frame.roles;
      const file = role && fileOf(role);
      if (!file) continue;
      this.attempt(() => this.tasks(project.library.tasks(file.text ?? '', file.at, role, false), frame));
    }
  }

  role(role: Role, tasks: readonly Task[], frame: Frame): void {
    this.handlers = this.handlers.with(frame);
    this.tasks([...role.dependencies, ...tasks], frame);
    for (const handler of this.handlers.of(frame)) {
      this.#ofIncludedRoles.add(handler);
      this.#handler(handler);
    }
  }

  /** A file that an include only might stand for may never run, so its mistakes wait until it does. */
  attempt<T>(build: () => T): T | undefined {
    const { chain, problems } = this.context;
    return (chain.enclosure.isGuess ? new Problems() : problems).attempt(build);
  }

  defer(frame: Frame<ActionTask>, resume: (context: HostCompilation, writer: ChainWriter) => void): void {
    const [handlers, notified] = [this.handlers, this.#flushes.notified];
    const notifies = appendDeferred(this.context, frame, (context) => {
      const inner = new HostCompiler(context, handlers);
      inner.#flushes.notify(notified);
      resume(context, inner);
      // No flush outside knows of these.
      for (const handler of inner.#ofIncludedRoles) inner.#handler(handler);
      return inner.#ofIncludedRoles;
    });
    this.#flushes.notify(notifies);
  }

  tasks(tasks: readonly Task[], parent: Frame | undefined): void {
    for (const task of tasks) {
      const frame = this.context.frames.of(task, parent);
      if (task.needs) this.#needing(task.needs, frame);
      else this.#named(frame);
    }
  }

  #needing(needs: readonly Need[], frame: Frame): void {
    const patternOf = (need: Need): string => this.#patternOf(need, frame);
    const build = (): void => this.context.chain.needing(needs, patternOf, frame.task.at, () => this.#named(frame));
    if (leavesWrittenOrder(needs)) this.#flushes.apart(build);
    else build();
  }

  #named(frame: Frame): void {
    const { id, at } = frame.task;
    this.attempt(() => this.#task(frame));
    if (id !== undefined) this.context.chain.name(id, at);
  }

  #patternOf({ peers }: Need, frame: Frame): string {
    if (!peers) return '';
    const { hosts } = peers;
    const join = (): string => this.context.values.checked(hosts, Hosts, 'hosts', frame)?.join() ?? '';
    const pattern = this.attempt(() => {
      const value = this.context.values.read(hosts, frame, (scope) => scope.expand(hosts.value));
      return memoize(this.context.shared.patterns, value, join);
    });
    return pattern ?? '';
  }

  #task(frame: Frame): void {
    const wrapped = (build: () => void): void => this.#serial(frame, () => this.#drains.around(frame, build));
    if (isKind(frame, 'action')) this.#action(frame);
    else if (isKind(frame, 'meta')) this.#meta(frame);
    else if (isKind(frame, 'block')) wrapped(() => this.#block(frame));
    else if (isKind(frame, 'include') || isKind(frame, 'role')) wrapped(() => this.#includes.resolve(frame));
  }

  #action(frame: Frame<ActionTask>, handler?: Handler): void {
    const { chain, shared, wantsTags, inspect, evaluator, peerReads, deferred } = this.context;
    const { host, enclosure } = chain;
    const { at } = frame.task;
    const notifies = this.handlers.notifiedBy(frame);
    this.#flushes.notify(notifies);
    if (!handler && !enclosure.wrapper && !wantsTags(frame.tags)) return this.#noteSetter(frame, notifies, undefined);
    const step = chain.addStep(frame, notifies, handler);
    const reads = peerReads.of(frame, evaluator);
    if (deferred) this.#refuseWhenDeferred(frame, reads);
    this.#noteSetter(frame, notifies, step);
    inspect?.(frame, evaluator, enclosure.isGuess);
    chain.reading(step, reads);
    const throttle = frame.throttle && this.context.values.checked(frame.throttle, Throttle, 'throttle', frame);
    const runner = frame.runOnce
      ? appendOnce(chain, step, shared.once(chain.uniqueKey(frame.key), { host, at }), this.context)
      : chain.append(at, this.#perform, step);
    runner.queues = shared.queues(frame.key, throttle ?? 0);
    for (const variable of namesSetBy(frame.task)) {
      evaluator.assign([['register', variable, UNKNOWN]]);
      chain.produced(variable, step);
    }
  }

  /** Hosts compile such an include at different times, so nothing in it can wait for the same include elsewhere. */
  #refuseWhenDeferred({ runOnce, task: { at } }: Frame, reads: readonly PeerRead[]): void {
    const { host, setters } = this.context.chain;
    if (runOnce) throw notWhenDeferred('run_once', at);
    const isSetInside = ({ variable }: PeerRead): boolean => setters.some(({ names }) => names.includes(variable));
    const read = reads.find((one) => one.host !== host.name && isSetInside(one));
    if (read) throw notWhenDeferred(`both setting ${read.variable} and reading it through hostvars`, at);
  }

  #noteSetter(frame: Frame<ActionTask>, notifies: readonly Handler[], step: Step | undefined): void {
    const { chain, values, deferred } = this.context;
    const names = namesSetBy(frame.task);
    if (names.length === 0) return;
    for (const name of names) values.setByTasks.add(name);
    const use = roleUseKey(frame);
    // The next run may give a deferred include other iterations, so there tasks are told apart only by what they set.
    const id = deferred ? `included/${names.join()}` : chain.uniqueKey(`${use}/${names.join()}`).slice(use.length + 1);
    const isDerived = !frame.task.register && !frame.runOnce && !step?.handler && !chain.enclosure.onlyIf && !deferred;
    chain.setters.push({ names, id, use, frame, notifies, after: chain.steps.at(-1), isDerived, step });
  }

  #block(frame: Frame<BlockTask>): void {
    const { at, block, rescue, always } = frame.task;
    if (rescue.length + always.length === 0) return this.tasks(block, frame);
    const part = (tasks: readonly Task[]) => (): void => this.#flushes.apart(() => this.tasks(tasks, frame));
    appendBlock(this.context.chain, at, {
      block: part(block),
      rescue: rescue.length > 0 ? part(rescue) : undefined,
      always: part(always),
    });
  }

  #serial(frame: Frame, build: () => void): void {
    const { chain, shared, runtime, values, deferred } = this.context;
    const { serial, at } = frame.task;
    if (!serial) return build();
    const key = chain.uniqueKey(frame.task.kind === 'role' ? `${frame.key}@${at.file.path}:${at.offset}` : frame.key);
    const window = shared.window(key, values.checked(serial, Serial, 'serial', frame) ?? ['1'], deferred?.hosts);
    appendSerial(chain, frame, { window, runtime }, () => {
      build();
      this.flush();
    });
  }

  #meta(frame: Frame<MetaTask>): void {
    const { chain, runtime, wantsTags, evaluator } = this.context;
    const { onlyIf } = chain.enclosure;
    if (frame.task.action === 'drained_block') return this.#drains.placeBlock(frame.task.at);
    const applies = (): boolean => onlyIf?.() !== false && runtime.mayApply(chain.host, frame);
    if (frame.task.action === 'flush_handlers') {
      const isSure = frame.task.when.length === 0 && evaluator.isAdmitted(frame);
      chain.within({ onlyIf: isSure ? onlyIf : applies }, () => this.flush());
    } else if (wantsTags(frame.tags)) {
      chain.append(frame.task.at, () => {
        if (applies()) runtime.requestRound();
        return true;
      });
    }
  }

  /** A handler may notify a later one, which then runs in the same flush. */
  flush(): void {
    for (const handler of this.handlers.all) {
      // In a deferred include, a `run_once` handler waits for the next flush outside.
      if (this.context.deferred && handler.frame.runOnce) continue;
      for (const use of this.#flushes.notifiedUses(handler)) this.#handler(use);
    }
  }

  #handler(handler: Handler): void {
    if (!this.#flushes.offer(handler, !this.context.chain.enclosure.onlyIf)) return;
    this.attempt(() => this.#action(handler.frame, handler));
  }
}

function namesSetBy({ register, module, params }: ActionTask): string[] {
  return [...(register ? [register] : []), ...(module.setsVariables ? Object.keys(params) : [])];
}
