import type { Role } from '../../config/roles.ts';
import type { Sourced } from '../../config/sourced.ts';
import { Name } from '../../config/task-schema.ts';
import type { IncludeTask, RoleTask, Task } from '../../config/task.ts';
import { InputError, textAt } from '../../diagnostics/diagnostic.ts';
import { memoize } from '../../memoize.ts';
import { locationOf } from '../evaluate/subject-location.ts';
import { expressionsIn } from '../evaluate/expressions.ts';
import type { Frame } from '../evaluate/frame.ts';
import type { ChainWriter, HostCompilation } from './compilation.ts';
import { itemsOf } from '../evaluate/loops.ts';

export type IncludeFrame = Frame<IncludeTask | RoleTask>;

const MAX_DEPTH = 50;

/** Resolves one host's includes and roles into their tasks. */
export class Includes {
  readonly #open: Task[] = [];
  /** The uses of listed roles so far, each with whether the tags chose it as a whole. */
  readonly #uses = new Map<string, boolean>();

  constructor(
    private readonly context: HostCompilation,
    private readonly writer: ChainWriter,
  ) {}

  resolve(frame: IncludeFrame): void {
    if (this.#open.length > MAX_DEPTH) throw endlessInclude(this.#open);
    this.#open.push(frame.task);
    try {
      const resolved = this.#iterationsOf(frame)?.map((iteration) => this.#resolveIteration(iteration));
      if (!resolved?.every(Boolean)) this.context.chain.incomplete = true;
    } finally {
      this.#open.pop();
    }
  }

  #iterationsOf(frame: IncludeFrame): IncludeFrame[] | undefined {
    const { frames } = this.context;
    const { task } = frame;
    if (!task.loop) return [frame];
    if (this.context.evaluator.admits(frame) === false) return;
    const items = this.context.values.read(task.loop.items, frame, (scope) => itemsOf(task, scope));
    if (!items) this.#noteUnresolved(frame);
    return items?.flatMap((item) => (item ? [frames.forItem(frame, item)] : []));
  }

  /** False if it is left out. */
  #resolveIteration(outer: IncludeFrame): boolean {
    const { project, frames } = this.context;
    const { library } = project;
    const { task } = outer;
    // A listed role's `when` may read the role's own defaults.
    const listed = task.kind === 'role' && task.listed && library.role(task.role.text ?? '', task.role.at);
    const where = listed ? frames.inRole(outer, listed) : outer;
    const admitted = this.context.evaluator.admits(outer, where);
    const own = admitted !== false && this.context.evaluator.holds(outer, where);
    if (own === false) return false;
    const source = task.kind === 'role' ? task.role : task.file;
    const name = this.context.values.checked(source, Name, task.kind === 'role' ? 'the role' : 'the file', outer);
    if (name === undefined) return this.#noteUnresolved(outer);
    const frame = task.kind === 'role' ? frames.inRole(outer, library.role(name, source.at)) : outer;
    const [role] = frame.roles;
    if (!role) return false;
    if (admitted && own && task.when.length > 0) this.context.evaluator.admit(frame);
    if (task.kind === 'role') return this.#resolveRole(frame, task, role);
    const tasks = task.besideInventory
      ? this.#besideInventory(name, source, frame)
      : library.tasks(name, source.at, role);
    this.writer.tasks(tasks, frame);
    return true;
  }

  #noteUnresolved({ key }: Frame): false {
    memoize(this.context.shared.unresolved, key, () => []).push(this.context.chain.host);
    return false;
  }

  /** A file that is missing is the mistake of whoever set the variable that names it. */
  #besideInventory(name: string, { value, at }: Sourced, frame: Frame): Task[] {
    const { inventory, library } = this.context.project;
    const variables = expressionsIn(value).flatMap(({ references }) => references.map((path) => path.map(String)));
    const written = this.context.evaluator.ask(frame, (scope) => locationOf({ variables }, inventory, scope)).value;
    return library.tasksIn([inventory.folder], name, written ?? at, "the inventory's folder");
  }

  #resolveRole(frame: Frame, task: RoleTask, role: Role): boolean {
    const { library } = this.context.project;
    const { listed, tasksFrom } = task;
    if (listed && frame.roles.lastIndexOf(role) > 0) {
      // A cycle among the inventory's roles is reported where those are listed.
      if (this.#open.every((outer) => outer.kind === 'role' && outer.listed)) return false;
      throw endlessInclude(this.#open);
    }
    if (listed && !role.allowDuplicates && this.#repeats(frame, task, role)) return true;
    const file = tasksFrom && this.context.values.checked(tasksFrom, Name, 'tasks_from', frame);
    if (!tasksFrom) this.writer.role(role, library.mainTasks(role), frame);
    else if (file !== undefined) this.writer.role(role, library.tasks(file, tasksFrom.at, role, false), frame);
    return !tasksFrom || file !== undefined || this.#noteUnresolved(frame);
  }

  /** An earlier use counts only if it is sure to run all that this one would. */
  #repeats(frame: Frame, { vars, when }: RoleTask, role: Role): boolean {
    const written = vars?.source && textAt(vars.source.at).trim();
    const use = JSON.stringify([role.folder, written, when.map(({ text }) => text)]);
    const [earlier, chosen] = [this.#uses.get(use), this.context.wantsTags(frame.tags)];
    if (earlier === true || earlier === chosen) return true;
    if (this.context.evaluator.isAdmitted(frame)) this.#uses.set(use, chosen);
    return false;
  }
}

function endlessInclude(open: readonly Task[]): InputError {
  const repeated = open.findIndex((task, index) => open.lastIndexOf(task) > index);
  const [first, ...rest] = new Set(open.slice(Math.max(repeated, 0)));
  return new InputError({
    message: 'this leads back to itself',
    at: first?.at,
    related: rest.map(({ at }) => ({ message: 'by way of this', at })),
  });
}
