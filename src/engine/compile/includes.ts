import { basename, dirname, join } from 'node:path';
import type { Role } from '../../config/roles.ts';
import { UNKNOWN } from '../../config/scope.ts';
import type { Sourced } from '../../config/sourced.ts';
import type { IncludeTask, Loop, RoleTask, Task } from '../../config/task.ts';
import { Name } from '../../config/task-schema.ts';
import { InputError, textAt } from '../../diagnostics/diagnostic.ts';
import { memoize } from '../../memoize.ts';
import { expressionsIn } from '../evaluate/expressions.ts';
import type { Frame } from '../evaluate/frame.ts';
import { itemLayer, itemsOf } from '../evaluate/loops.ts';
import { locationOf } from '../evaluate/subject-location.ts';
import { candidateFiles, candidateRoles } from './candidates.ts';
import type { ChainWriter, HostCompilation } from './compilation.ts';
import { asAction } from './deferred-include.ts';
import { NeedsResult } from './graph-values.ts';

type IncludeFrame = Frame<IncludeTask | RoleTask>;

/** The name of a file or role, in one iteration of an include. */
interface IncludeName {
  source: Sourced;
  subject: string;
  /** Whose variables it is evaluated with. */
  frame: Frame;
  iteration: IncludeFrame;
  /** All that it could stand for. */
  candidates: () => string[];
}

const MAX_DEPTH = 50;

/** Resolves one host's includes and roles into their tasks. */
export class Includes {
  constructor(
    private readonly context: HostCompilation,
    private readonly writer: ChainWriter,
    private readonly open: Task[] = [],
    /** The uses of listed roles so far, each with whether the tags chose it as a whole. */
    private readonly uses = new Map<string, boolean>(),
  ) {}

  resolve(frame: IncludeFrame): void {
    if (this.open.length > MAX_DEPTH) throw endlessInclude(this.open);
    this.open.push(frame.task);
    try {
      if (frame.task.loop) this.#loop(frame, frame.task.loop);
      else this.#iteration(frame);
    } finally {
      this.open.pop();
    }
  }

  #loop(frame: IncludeFrame, loop: Loop, isResumed = false): void {
    const { frames, evaluator, values, deferred } = this.context;
    if (evaluator.admits(frame) === false) return this.#leaveOut();
    const defer = (): void => this.#defer(frame, nameIn(frame.task), loop, (later) => later.#loop(frame, loop, true));
    const items = this.#ifKnown(
      frame,
      () => values.read(loop.items, frame, (scope) => itemsOf(frame.task, scope)),
      defer,
    );
    const iterations = items?.flatMap((item) => (item ? frames.forItem(frame, item) : [])) ?? [];
    // One step for the whole loop costs less than one for each item.
    if (!isResumed && !deferred?.preview && iterations[0] && this.#nameNeedsResult(iterations[0])) return defer();
    for (const iteration of iterations) this.#iteration(iteration);
    if (items || !deferred?.preview) return;
    // One iteration may set a variable that decides what the next includes, so go on until none sets a new one.
    values.setByTasks.add(loop.itemName);
    for (let known = 0; known < values.setByTasks.size;) {
      known = values.setByTasks.size;
      this.#iteration(frames.forItem(frame, itemLayer(loop, UNKNOWN, UNKNOWN)));
    }
  }

  #nameNeedsResult(frame: IncludeFrame): boolean {
    const source = nameIn(frame.task);
    try {
      this.context.values.read(source, frame, (scope) => scope.expand(source.value));
      return false;
    } catch (error) {
      return error instanceof NeedsResult && this.context.evaluator.mayApply(frame);
    }
  }

  #iteration(outer: IncludeFrame): void {
    const { project, frames, evaluator } = this.context;
    const { library } = project;
    const { task } = outer;
    // A listed role's `when` may read the role's own defaults.
    const listed = task.kind === 'role' && task.listed && library.role(task.role.text ?? '', task.role.at);
    const where = listed ? frames.inRole(outer, listed) : outer;
    const admitted = evaluator.admits(outer, where);
    const own = admitted !== false && evaluator.holds(outer, where);
    if (own === false) return this.#leaveOut();
    const enter = (frame: Frame): Frame => {
      if (admitted && own && task.when.length > 0) evaluator.admit(frame);
      return frame;
    };
    if (task.kind === 'include') return this.#file(task, enter(outer), outer);
    const candidates = (): string[] =>
      candidateRoles(task.role, join(project.inventory.folder, 'roles')).filter(
        (name) => !outer.roles.some((role) => role.name === name),
      );
    this.#withName({ source: task.role, subject: 'the role', frame: outer, iteration: outer, candidates }, (name) => {
      const role = library.role(name, task.role.at);
      this.#role(task, role, enter(frames.inRole(outer, role)), outer);
    });
  }

  #file({ file: source, besideInventory }: IncludeTask, frame: Frame, iteration: IncludeFrame): void {
    const { inventory, library } = this.context.project;
    const [role] = frame.roles;
    if (!role) return this.#leaveOut();
    const folders = besideInventory ? [inventory.folder] : [dirname(source.at.file.path), join(role.folder, 'tasks')];
    const candidates = (): string[] => this.#candidateFiles(source, folders, role);
    this.#withName({ source, subject: 'the file', frame, iteration, candidates }, (name) => {
      const tasks = besideInventory ? this.#besideInventory(name, source, frame) : library.tasks(name, source.at, role);
      this.writer.tasks(this.#previewed(tasks, name, source), frame);
    });
  }

  #role(task: RoleTask, role: Role, frame: Frame, iteration: IncludeFrame): void {
    const { library } = this.context.project;
    const { listed, tasksFrom: source } = task;
    if (listed && frame.roles.lastIndexOf(role) > 0) {
      // A cycle among the inventory's roles is reported where those are listed.
      if (this.open.every((outer) => outer.kind === 'role' && outer.listed)) return this.#leaveOut();
      throw endlessInclude(this.open);
    }
    if (listed && !role.allowDuplicates && this.#repeats(frame, task, role)) return;
    if (!source) return this.writer.role(role, this.#previewed(library.mainTasks(role), role.name, task.role), frame);
    const candidates = (): string[] => this.#candidateFiles(source, [join(role.folder, 'tasks')], role);
    this.#withName({ source, subject: 'tasks_from', frame, iteration, candidates }, (name) =>
      this.writer.role(role, this.#previewed(library.tasks(name, source.at, role, false), name, source), frame),
    );
  }

  /** In a preview, a name that is not known stands for each of its candidates. */
  #withName({ source, subject, frame, iteration, candidates }: IncludeName, include: (name: string) => void): void {
    const { values, chain, deferred } = this.context;
    const name = this.#ifKnown(
      frame,
      () => values.checked(source, Name, subject, frame),
      () => this.#defer(frame, source, undefined, (later) => later.#iteration(iteration)),
    );
    if (name !== undefined) return include(name);
    if (!deferred?.preview) return;
    const { guessed } = deferred.preview;
    for (const candidate of candidates()) {
      const guess = JSON.stringify([candidate, frame.loopItems.map((item) => item.values)]);
      if (guessed.has(guess)) continue;
      guessed.add(guess);
      chain.within({ isGuess: true }, () => this.writer.attempt(() => include(candidate)));
    }
  }

  #ifKnown<T>({ key }: Frame, read: () => T | undefined, defer: () => void): T | undefined {
    const { shared, chain, deferred } = this.context;
    try {
      const value = read();
      if (value !== undefined) return value;
      memoize(shared.unresolved, key, () => []).push(chain.host);
      this.#leaveOut();
    } catch (error) {
      if (!(error instanceof NeedsResult)) throw error;
      if (!deferred?.preview) defer();
    }
    return undefined;
  }

  #defer(frame: Frame, name: Sourced, loop: Loop | undefined, resume: (later: Includes) => void): void {
    const [open, uses] = [[...this.open], new Map(this.uses)];
    const action = this.context.frames.standIn(frame, name, () => asAction(frame, name, loop));
    this.writer.defer(action, (context, writer) => resume(new Includes(context, writer, [...open], new Map(uses))));
  }

  /** The rest of the graph allows only for the tasks that the preview has seen. */
  #previewed(tasks: readonly Task[], name: string, source: Sourced): readonly Task[] {
    const { allowed, preview } = this.context.deferred ?? {};
    preview?.files.add(tasks);
    if (!allowed || allowed.has(tasks)) return tasks;
    throw source.error(
      `"${name}" is not among the files and roles that were read for this include before the run`,
      'a result may give part of a name, but no "/"; write the folder here, as in "setup/{{ name }}.yml"',
    );
  }

  /** Leaves out the files that lead here, and those that the role's meta names. */
  #candidateFiles(source: Sourced, folders: readonly string[], { observe, drain }: Role): string[] {
    const stem = (name = ''): string => basename(name).replace(/\.ya?ml$/, '');
    return candidateFiles(source, folders).filter(
      (path) =>
        !this.open.some(({ at }) => at.file.path === path) &&
        ![observe, drain].some((special) => stem(special?.text) === stem(path)),
    );
  }

  #leaveOut(): void {
    this.context.chain.incomplete = true;
  }

  /** A file that is missing is the mistake of whoever set the variable that names it. */
  #besideInventory(name: string, { value, at }: Sourced, frame: Frame): Task[] {
    const { inventory, library } = this.context.project;
    const variables = expressionsIn(value).flatMap(({ references }) => references.map((path) => path.map(String)));
    const written = this.context.evaluator.ask(frame, (scope) => locationOf({ variables }, inventory, scope)).value;
    return library.tasksIn([inventory.folder], name, written ?? at, "the inventory's folder");
  }

  /** An earlier use counts only if it is sure to run all that this one would. */
  #repeats(frame: Frame, { vars, when }: RoleTask, role: Role): boolean {
    const written = vars?.source && textAt(vars.source.at).trim();
    const use = JSON.stringify([role.folder, written, when.map(({ text }) => text)]);
    const [earlier, chosen] = [this.uses.get(use), this.context.wantsTags(frame.tags)];
    if (earlier === true || earlier === chosen) return true;
    if (this.context.evaluator.isAdmitted(frame)) this.uses.set(use, chosen);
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

function nameIn(task: IncludeTask | RoleTask): Sourced {
  return task.kind === 'role' ? task.role : task.file;
}
