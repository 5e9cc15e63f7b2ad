import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { InputError, wholeOf, type Location } from '../diagnostics/diagnostic.ts';
import { didYouMean } from '../diagnostics/suggest.ts';
import { memoize } from '../memoize.ts';
import { textsIn } from '../schema/types.ts';
import { Template } from '../template/template.ts';
import { namesIn, readSource } from '../local/files.ts';
import type { ModuleTable } from './module-table.ts';
import { parseTasks } from './parse-tasks.ts';
import { DECLARE_VARIABLES, parseMeta, type Meta } from './role-meta.ts';
import type { Layer } from './scope.ts';
import type { Sourced } from './sourced.ts';
import type { ActionTask, Task } from './task.ts';
import { filesOf } from './variable-files.ts';
import { variableLayer } from './variables.ts';
import { parseYaml, type Reading } from './yaml.ts';

export interface Role extends Meta {
  name: string;
  folder: string;
  /** In both, an earlier layer wins. */
  defaults: Layer[];
  vars: Layer[];
  handlers: ActionTask[];
}

/** Loads roles and their files on first use, each once. */
export class Library {
  readonly #roles = new Map<string, Role>();
  readonly #tasks = new Map<string, Task[]>();
  /** Every host asks for the same files from the same places. */
  readonly #named = new Map<Location, Map<Role, Map<string, Task[]>>>();
  readonly #templates = new Map<string, Template>();
  readonly #opened = new Set<string>();
  /** By a role's folder, whose private modules its files may call. */
  readonly #owners = new Map<string, string>();

  constructor(
    /** Where roles are looked for, in order. */
    private readonly folders: readonly string[],
    private readonly modules: ModuleTable,
    private readonly reading: Reading,
  ) {}

  get loadedRoles(): Role[] {
    return [...this.#roles.values()];
  }

  /** The files in these folders of every role loaded so far, whether or not they have been read. */
  filesIn(...parts: string[]): string[] {
    return this.loadedRoles
      .flatMap(({ folder }) => parts.map((part) => join(folder, part)))
      .filter((folder) => namesIn(folder).length > 0)
      .flatMap((folder) => readdirSync(folder, { recursive: true, withFileTypes: true }))
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name));
  }

  /** Those that an include may yet name. The files of `backup` and the like are for other runs. */
  get unopenedTaskFiles(): string[] {
    const forCommands = this.loadedRoles.flatMap(({ folder, commands }) =>
      textsIn(commands?.value).map((name) => join(folder, 'tasks', name)),
    );
    return this.filesIn('tasks').filter((path) => !this.#opened.has(path) && !forCommands.includes(path));
  }

  role(name: string, at: Location): Role {
    return memoize(this.#roles, name, () => this.#loadRole(name, this.#findRole(name, at)));
  }

  /** A role need not have a `main.yml`. */
  mainTasks(role: Role): Task[] {
    return memoize(this.#tasks, role.folder, () => this.#parseTasks(this.#main(role.folder, 'tasks')));
  }

  /** A task file, looked for beside the file that names it and then in the role's `tasks`. */
  tasks(name: string, at: Location, role: Role, besideFirst = true): Task[] {
    const byName = memoize(
      memoize(this.#named, at, () => new Map()),
      role,
      () => new Map(),
    );
    return memoize(byName, name, () => {
      const folders = [...(besideFirst ? [dirname(at.file.path)] : []), join(role.folder, 'tasks')];
      return this.tasksIn(folders, name, at, `role ${role.name}`);
    });
  }

  /** `owner` is what a message says lacks the file. */
  tasksIn(folders: readonly string[], name: string, at: Location, owner: string): Task[] {
    return memoize(this.#tasks, JSON.stringify([name, folders]), () => {
      const path = folders.flatMap((folder) => yamlNames(resolve(folder, name))).find(existsSync);
      if (path) return memoize(this.#tasks, path, () => this.#parseTasks(this.#yaml(path, at)));
      const hint = didYouMean(name, folders.flatMap(namesIn));
      throw new InputError({ message: `${owner} has no task file "${name}"`, at, hint });
    });
  }

  template(path: string): Template {
    return memoize(this.#templates, path, () => {
      const file = readSource(path);
      return new Template(file.text, wholeOf(file));
    });
  }

  #findRole(name: string, at: Location): string {
    const candidates = name.includes('/')
      ? [resolve(dirname(at.file.path), name)]
      : this.folders.map((folder) => join(folder, name));
    const folder = candidates.find(existsSync);
    if (folder && namesIn(folder).some((entry) => ['tasks', 'defaults', 'meta', 'handlers', 'vars'].includes(entry)))
      return folder;
    if (folder)
      throw new InputError({ message: `${folder} is not a role`, at, hint: 'its tasks go in tasks/main.yml' });
    const hint = didYouMean(name, this.folders.flatMap(namesIn)) ?? `looked for ${candidates[0] ?? name}`;
    throw new InputError({ message: `there is no role "${name}"`, at, hint });
  }

  /** A mistake in one of its files is reported, and the others are still read. */
  #loadRole(path: string, folder: string): Role {
    const [name, { problems }] = [basename(path), this.reading];
    const layers = (part: string): Layer[] =>
      this.#variableFiles(folder, part).map((source) => variableLayer(`${part} of role ${name}`, source, problems));
    for (const specs of yamlNames(join(folder, 'meta', 'argument_specs')).filter(existsSync)) {
      problems.add({ message: `kprov does not read ${specs}`, hint: DECLARE_VARIABLES });
    }
    const meta = parseMeta(this.#main(folder, 'meta'), problems);
    this.#owners.set(resolve(folder), meta.copyOf ?? name);
    return {
      name,
      folder,
      defaults: layers('defaults'),
      vars: layers('vars'),
      handlers: this.#parseTasks(this.#main(folder, 'handlers')).filter((task) => this.#isHandler(task)),
      ...meta,
    };
  }

  #isHandler(task: Task): task is ActionTask {
    if (task.kind === 'action' && task.topics.length > 0) return true;
    const hint = 'give several handlers one listen topic; they run in the order written';
    this.reading.problems.add({ message: 'a handler is one module call with a name or listen', at: task.at, hint });
    return false;
  }

  #parseTasks(source: Sourced | undefined): Task[] {
    const [, owner] = [...this.#owners].find(([folder]) => source?.at.file.path.startsWith(folder + sep)) ?? [];
    return parseTasks(source, this.modules.visibleIn(owner), this.reading.problems);
  }

  /** `main.yml`, or else the files of `main/`, the last name first. */
  #variableFiles(folder: string, part: string): (Sourced | undefined)[] {
    const main = join(folder, part, 'main');
    if (!existsSync(main) || yamlNames(main).some(existsSync)) return [this.#main(folder, part)];
    return filesOf(join(folder, part), 'main')
      .map((file) => this.#yaml(join(folder, part, file)))
      .reverse();
  }

  #main(folder: string, part: string): Sourced | undefined {
    const [main, { problems }] = [join(folder, part, 'main'), this.reading];
    const [path, second] = yamlNames(main).filter(existsSync);
    if (second) problems.add({ message: `${dirname(main)} has both main.yml and main.yaml` });
    if (existsSync(main)) problems.add({ message: `kprov does not read ${main}`, hint: 'use one main.yml' });
    return path === undefined ? undefined : this.#yaml(path);
  }

  #yaml(path: string, at?: Location): Sourced | undefined {
    this.#opened.add(path);
    return this.reading.problems.attempt(() => parseYaml(readSource(path, at), this.reading));
  }
}

function yamlNames(path: string): string[] {
  return /\.ya?ml$/.test(path) ? [path] : [`${path}.yml`, `${path}.yaml`];
}
