import type { Role } from '../../config/roles.ts';
import type { Sourced } from '../../config/sourced.ts';
import { Hosts, Serial, Throttle } from '../../config/task-schema.ts';
import type { ActionTask, BlockTask, MetaTask, Need, Task } from '../../config/task.ts';
import type { Problems } from '../../diagnostics/diagnostic.ts';
import type { Work } from '../../graph/vertex.ts';
import { memoize } from '../../memoize.ts';
import { leavesWrittenOrder, type Chain } from './chain.ts';
import { Drains } from './drains.ts';
import type { StaticEvaluation } from './static-evaluation.ts';
import type { Frame, Frames } from '../evaluate/frame.ts';
import type { Guards } from '../evaluate/guards.ts';
import { FlushPlanner } from './flush-planner.ts';
import { useKeyOf, type Handlers } from './handlers.ts';
import { Includes, type IncludeFrame } from './includes.ts';
import type { EvaluationContext } from '../evaluate/invocation.ts';
import type { Shared } from './shared.ts';
import { performing, type Handler, type Label, type Runtime, type Step } from './step.ts';
import { appendBlock, appendOnce, appendSerial } from './structures.ts';

export interface Compilation extends EvaluationContext {
  frames: Frames;
  guards: Guards;
  shared: Shared;
  noHandlers: Handlers;
  runtime: Runtime;
  wantsTags: (tags: readonly string[]) => boolean;
  /** Compile the roles' files for this command instead. */
  command?: string | undefined;
  /** Sees each step as it is placed, while the variables are as they will be before it runs. */
  inspect: (step: Step) => void;
}

/** Writes one host's roles to its chain of vertices. */
export class HostCompiler {
  #handlers: Handlers;
  readonly #flushes = new FlushPlanner();
  readonly #includes: Includes;
  readonly #drains: Drains;
  readonly #occurrences = new Map<string, number>();
  readonly #perform: Work<Label>;

  constructor(
    private readonly context: Compilation,
    private readonly chain: Chain,
    private readonly problems: Problems,
    private readonly statics: StaticEvaluation,
  ) {
    this.#includes = new Includes(context, chain, this.statics, {
      tasks: (tasks, frame) => this.#tasks(tasks, frame),
      role: (role, tasks, frame) => this.#role(role, tasks, frame),
    });
    this.#drains = new Drains(context, chain, this.statics, {
      tasks: (tasks, frame) => this.#tasks(tasks, frame),
      flush: () => this.#flush(),
      uniqueKey: (key) => this.#uniqueKey(key),
    });
    this.#perform = performing(context.runtime);
    const listed = context.variables.listedRoles(chain.host);
    this.#handlers = listed.reduce((known, use) => (known.has(use) ? known : known.with(use)), context.noHandlers);
  }

  roles(): void {
    const { command } = this.context;
    if (command !== undefined) return this.#command(command);
    this.chain.hasAllRoles = true;
    this.#tasks(this.chain.host.roles, undefined);
    this.#flush();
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
    const { host } = this.chain;
    const lastFile = fileOf('after_earlier_roles');
    this.#fileOfEachRole(fileOf('tasks'));
    const own = this.context.variables.listedRoles(host).find(({ roles }) => roles[0] && lastFile(roles[0]));
    if (!own || host.absent) return;
    this.#tasks(host.roles.slice(0, Math.max(0, host.roles.indexOf(own.task))), undefined);
    this.#fileOfEachRole(lastFile);
  }

  #fileOfEachRole(fileOf: (role: Role) => Sourced | undefined): void {
    const { variables, project } = this.context;
    for (const frame of variables.listedRoles(this.chain.host)) {
      const [role] = frame.roles;
      const file = role && fileOf(role);
      if (!file) continue;
      this.problems.attempt(() => this.#tasks(project.library.tasks(file.text ?? '', file.at, role, false), frame));
    }
  }

  #role(role: Role, tasks: readonly Task[], frame: Frame): void {
    this.#handlers = this.#handlers.with(frame);
    this.#tasks([...role.dependencies, ...tasks], frame);
    for (const handler of this.#handlers.of(frame)) this.#handler(handler);
  }

  #tasks(tasks: readonly Task[], parent: Frame | undefined): void {
    for (const task of tasks) {
      const frame = this.context.frames.of(task, parent);
      if (task.needs) this.#needing(task.needs, frame);
      else this.#named(frame);
    }
  }

  #needing(needs: readonly Need[], frame: Frame): void {
    const patternOf = (need: Need): string => this.#patternOf(need, frame);
    const build = (): void => this.chain.needing(needs, patternOf, frame.task.at, () => this.#named(frame));
    if (leavesWrittenOrder(needs)) this.#flushes.apart(build);
    else build();
  }

  #named(frame: Frame): void {
    const { id, at } = frame.task;
    this.problems.attempt(() => this.#task(frame));
    if (id !== undefined) this.chain.name(id, at);
  }

  #patternOf({ peers }: Need, frame: Frame): string {
    if (!peers) return '';
    const { hosts } = peers;
    const join = (): string => this.statics.value(hosts, Hosts, 'hosts', frame)?.join() ?? '';
    const pattern = this.problems.attempt(() => {
      const value = this.statics.require(hosts, frame, (scope) => scope.expand(hosts.value));
      return memoize(this.context.shared.patterns, value, join);
    });
    return pattern ?? '';
  }

  #task(frame: Frame): void {
    switch (frame.task.kind) {
      case 'action':
        return this.#action(frame as Frame<ActionTask>);
      case 'block':
        return this.#serialOrDrained(frame, () => this.#block(frame as Frame<BlockTask>));
      case 'meta':
        return this.#meta(frame as Frame<MetaTask>);
      case 'include':
      case 'role':
        return this.#serialOrDrained(frame, () => this.#includes.resolve(frame as IncludeFrame));
    }
  }

  #serialOrDrained(frame: Frame, build: () => void): void {
    this.#serial(frame, () => this.#drains.around(frame, build));
  }

  #action(frame: Frame<ActionTask>, handler?: Handler): void {
    const { chain } = this;
    const { shared, wantsTags, inspect } = this.context;
    const { at } = frame.task;
    const notifies = this.#handlers.notifiedBy(frame);
    this.#flushes.notify(notifies);
    const { onlyIf, undrained, rescue, wrapper } = chain.enclosure;
    if (!handler && !wrapper && !wantsTags(frame.tags)) return this.#noteSetter(frame, notifies, undefined);
    const { host } = chain;
    const step: Step = { host, frame, index: chain.steps.length, notifies, handler, onlyIf, undrained, rescue };
    chain.steps.push(step);
    this.#noteSetter(frame, notifies, step);
    inspect(step);
    const throttle = frame.throttle && this.statics.value(frame.throttle, Throttle, 'throttle', frame);
    const runner = frame.runOnce
      ? appendOnce(chain, step, shared.once(this.#uniqueKey(frame.key), { host, at }), this.context)
      : chain.append(at, this.#perform, step);
    runner.queues = shared.queues(frame.key, throttle ?? 0);
    for (const variable of namesSetBy(frame.task)) {
      this.statics.expect(variable);
      chain.produced(variable, step);
    }
  }

  #noteSetter(frame: Frame<ActionTask>, notifies: readonly Handler[], step: Step | undefined): void {
    const { setters, steps, enclosure } = this.chain;
    const names = namesSetBy(frame.task);
    if (names.length === 0) return;
    const use = useKeyOf(frame);
    const id = this.#uniqueKey(`${use}/${names.join()}`).slice(use.length + 1);
    const isDerived = !frame.task.register && !frame.runOnce && !step?.handler && !enclosure.onlyIf;
    setters.push({ names, id, use, frame, notifies, position: setters.length, before: steps.length, isDerived, step });
  }

  #block(frame: Frame<BlockTask>): void {
    const { at, block, rescue, always } = frame.task;
    if (rescue.length + always.length === 0) return this.#tasks(block, frame);
    const part = (tasks: readonly Task[]) => (): void => this.#flushes.apart(() => this.#tasks(tasks, frame));
    appendBlock(this.chain, at, {
      block: part(block),
      rescue: rescue.length > 0 ? part(rescue) : undefined,
      always: part(always),
    });
  }

  #serial(frame: Frame, build: () => void): void {
    const { shared, runtime } = this.context;
    const { serial, at } = frame.task;
    if (!serial) return build();
    const key = this.#uniqueKey(frame.task.kind === 'role' ? `${frame.key}@${at.file.path}:${at.offset}` : frame.key);
    const window = shared.window(key, this.statics.value(serial, Serial, 'serial', frame) ?? ['1']);
    appendSerial(this.chain, frame, { window, runtime }, () => {
      build();
      this.#flush();
    });
  }

  #meta(frame: Frame<MetaTask>): void {
    const { chain } = this;
    const { runtime, wantsTags } = this.context;
    const { onlyIf } = chain.enclosure;
    if (frame.task.action === 'drained_block') return this.#drains.placeBlock(frame.task.at);
    const applies = (): boolean => onlyIf?.() !== false && runtime.mayApply(chain.host, frame);
    if (frame.task.action === 'flush_handlers') {
      const isSure = frame.task.when.length === 0 && this.context.guards.areSure(chain.host, frame);
      chain.within({ onlyIf: isSure ? onlyIf : applies }, () => this.#flush());
    } else if (wantsTags(frame.tags)) {
      chain.append(frame.task.at, () => {
        if (applies()) runtime.requestRound();
        return true;
      });
    }
  }

  /** One that an earlier handler notifies is among them. */
  #flush(): void {
    for (const handler of this.#handlers.all) for (const use of this.#flushes.notifiedUses(handler)) this.#handler(use);
  }

  #handler(handler: Handler): void {
    if (!this.#flushes.offer(handler, !this.chain.enclosure.onlyIf)) return;
    this.problems.attempt(() => this.#action(handler.frame, handler));
  }

  /** Tells apart the uses of one task on one host, so that each is matched with the same use on other hosts. */
  #uniqueKey(key: string): string {
    const earlier = this.#occurrences.get(key) ?? 0;
    this.#occurrences.set(key, earlier + 1);
    return earlier === 0 ? key : `${key}#${earlier}`;
  }
}

function namesSetBy({ register, module, params }: ActionTask): string[] {
  return [...(register ? [register] : []), ...(module.setsVariables ? Object.keys(params) : [])];
}
