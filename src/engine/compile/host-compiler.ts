import type { Role } from '../../config/roles.ts';
import { UNKNOWN } from '../../config/scope.ts';
import type { Sourced } from '../../config/sourced.ts';
import { Hosts, Serial, Throttle } from '../../config/task-schema.ts';
import type { ActionTask, BlockTask, MetaTask, Need, Task } from '../../config/task.ts';
import type { Work } from '../../graph/vertex.ts';
import { memoize } from '../../memoize.ts';
import { isKind, type Frame } from '../evaluate/frame.ts';
import { leavesWrittenOrder } from './chain.ts';
import type { ChainWriter, HostCompilation } from './compilation.ts';
import { Drains } from './drains.ts';
import { FlushPlanner } from './flush-planner.ts';
import { useKeyOf, type Handlers } from './handlers.ts';
import { Includes } from './includes.ts';
import { performing, type Handler, type Label, type Step } from './step.ts';
import { appendBlock, appendOnce, appendSerial } from './structures.ts';

/** Writes one host's roles to its chain of vertices. */
export class HostCompiler implements ChainWriter {
  readonly #flushes = new FlushPlanner();
  readonly #includes: Includes;
  readonly #drains: Drains;
  readonly #occurrences = new Map<string, number>();
  readonly #perform: Work<Label>;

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
      this.context.problems.attempt(() =>
        this.tasks(project.library.tasks(file.text ?? '', file.at, role, false), frame),
      );
    }
  }

  role(role: Role, tasks: readonly Task[], frame: Frame): void {
    this.handlers = this.handlers.with(frame);
    this.tasks([...role.dependencies, ...tasks], frame);
    for (const handler of this.handlers.of(frame)) this.#handler(handler);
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
    this.context.problems.attempt(() => this.#task(frame));
    if (id !== undefined) this.context.chain.name(id, at);
  }

  #patternOf({ peers }: Need, frame: Frame): string {
    if (!peers) return '';
    const { hosts } = peers;
    const join = (): string => this.context.values.checked(hosts, Hosts, 'hosts', frame)?.join() ?? '';
    const pattern = this.context.problems.attempt(() => {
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
    const { chain, shared, wantsTags, inspect, evaluator, peerReads } = this.context;
    const { at } = frame.task;
    const notifies = this.handlers.notifiedBy(frame);
    this.#flushes.notify(notifies);
    const { onlyIf, undrained, rescue, wrapper } = chain.enclosure;
    if (!handler && !wrapper && !wantsTags(frame.tags)) return this.#noteSetter(frame, notifies, undefined);
    const { host } = chain;
    const step: Step = { host, frame, index: chain.steps.length, notifies, handler, onlyIf, undrained, rescue };
    chain.steps.push(step);
    this.#noteSetter(frame, notifies, step);
    inspect?.(frame, evaluator);
    chain.reading(step, peerReads.of(frame, evaluator));
    const throttle = frame.throttle && this.context.values.checked(frame.throttle, Throttle, 'throttle', frame);
    const runner = frame.runOnce
      ? appendOnce(chain, step, shared.once(this.uniqueKey(frame.key), { host, at }), this.context)
      : chain.append(at, this.#perform, step);
    runner.queues = shared.queues(frame.key, throttle ?? 0);
    for (const variable of namesSetBy(frame.task)) {
      evaluator.assign([['register', variable, UNKNOWN]]);
      chain.produced(variable, step);
    }
  }

  #noteSetter(frame: Frame<ActionTask>, notifies: readonly Handler[], step: Step | undefined): void {
    const { setters, steps, enclosure } = this.context.chain;
    const names = namesSetBy(frame.task);
    if (names.length === 0) return;
    for (const name of names) this.context.values.setByTasks.add(name);
    const use = useKeyOf(frame);
    const id = this.uniqueKey(`${use}/${names.join()}`).slice(use.length + 1);
    const isDerived = !frame.task.register && !frame.runOnce && !step?.handler && !enclosure.onlyIf;
    setters.push({ names, id, use, frame, notifies, position: setters.length, before: steps.length, isDerived, step });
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
    const { shared, runtime } = this.context;
    const { serial, at } = frame.task;
    if (!serial) return build();
    const key = this.uniqueKey(frame.task.kind === 'role' ? `${frame.key}@${at.file.path}:${at.offset}` : frame.key);
    const window = shared.window(key, this.context.values.checked(serial, Serial, 'serial', frame) ?? ['1']);
    appendSerial(this.context.chain, frame, { window, runtime }, () => {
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

  /** One that an earlier handler notifies is among them. */
  flush(): void {
    for (const handler of this.handlers.all) for (const use of this.#flushes.notifiedUses(handler)) this.#handler(use);
  }

  #handler(handler: Handler): void {
    if (!this.#flushes.offer(handler, !this.context.chain.enclosure.onlyIf)) return;
    this.context.problems.attempt(() => this.#action(handler.frame, handler));
  }

  /** Tells apart the uses of one task on one host, so that each is matched with the same use on other hosts. */
  uniqueKey(key: string): string {
    const earlier = this.#occurrences.get(key) ?? 0;
    this.#occurrences.set(key, earlier + 1);
    return earlier === 0 ? key : `${key}#${earlier}`;
  }
}

function namesSetBy({ register, module, params }: ActionTask): string[] {
  return [...(register ? [register] : []), ...(module.setsVariables ? Object.keys(params) : [])];
}
