// The library: what `import ... from 'kprov'` gives.
import { resolve } from 'node:path';
import { load as loadFiles } from './load.ts';
import type { Project as Files } from './config/project.ts';
import { variableLayer } from './config/variables.ts';
import { parseYaml } from './config/yaml.ts';
import type { Event, Mode, Summary } from './engine/events.ts';
import { run } from './engine/run/run.ts';
import { validate } from './engine/validate/validate.ts';

export { exitStatus } from './cli/exit.ts';
export { InputError, positionOf, type Diagnostic } from './diagnostics/diagnostic.ts';
export type { ChangeReport, Event, Status, Summary, TaskEvent } from './engine/events.ts';
export { TaskFailure, type Disruption } from './modules/module.ts';
export type {
  Change,
  Controller,
  HostReader,
  HostWriter,
  ModuleFactory,
  Reader,
  Result,
  UserModule,
  Verdict,
} from './modules/toolkit.ts';

export interface LoadOptions {
  /** Set over all other variables, as `--var @FILE` sets them. */
  vars?: Readonly<Record<string, unknown>> | undefined;
}

/** An inventory that was valid when it was loaded. Each run reads its files anew, and so may be repeated. */
export interface Project extends LoadOptions {
  /** The inventory's absolute path. */
  readonly inventory: string;
  /** The cluster's name. */
  readonly name: string;
  readonly hosts: readonly { name: string; address: string; groups: string[]; absent: boolean }[];
}

export interface PlanOptions {
  /** A pattern of hosts, as for `--limit`. */
  limit?: string | undefined;
  tags?: string[] | undefined;
  skipTags?: string[] | undefined;
  /** How many tasks may run at once, over all hosts. */
  concurrency?: number | undefined;
  /** Aborting starts nothing new. Commands that are running finish on their hosts. */
  signal?: AbortSignal | undefined;
  /** Gets the events that `--json` prints, with secrets masked. If it throws, the run is interrupted and rejects. */
  onEvent?: ((event: Event) => void) | undefined;
}

export interface ApplyOptions extends PlanOptions {
  /** Asked before what cannot be undone, such as an upgrade. Unless it says true, `apply` rejects with `TaskFailure`. */
  agrees?: ((action: string) => boolean | Promise<boolean>) | undefined;
}

/** Checks an inventory with its roles and variables, without connecting. Rejects with `InputError`. */
export async function load(inventory: string, { vars }: LoadOptions = {}): Promise<Project> {
  const source = { inventory: resolve(inventory), vars };
  const files = await read(source);
  validate(files, {});
  const hosts = [...files.inventory.hosts.values()];
  return {
    ...source,
    name: files.inventory.name,
    hosts: hosts.map(({ name, address, groups, absent }) => ({ name, address, groups, absent })),
  };
}

/** Finds what `apply` would change, and changes nothing. A host that fails is an event, and counts in the summary. */
export function plan(project: Project, options: PlanOptions = {}): Promise<Summary> {
  return converge('plan', project, options);
}

/** Makes every host what the inventory says. A host that fails is an event, and counts in the summary. */
export function apply(project: Project, options: ApplyOptions = {}): Promise<Summary> {
  return converge('apply', project, options);
}

async function read({ inventory, vars = {} }: Pick<Project, 'inventory' | 'vars'>): Promise<Files> {
  const files = await loadFiles(inventory, {});
  const source = parseYaml({ path: 'vars', text: JSON.stringify(vars, undefined, 2) }, files);
  files.overrides.push(variableLayer('vars', source, files.problems));
  return files;
}

async function converge(mode: Mode, project: Project, options: ApplyOptions): Promise<Summary> {
  const { limit, tags, skipTags, concurrency, signal, onEvent, agrees } = options;
  if (concurrency !== undefined && !(concurrency >= 1)) throw new RangeError('concurrency must be 1 or more');
  // The engine calls the listener from inside tasks, where a throw would count as the host's failure.
  const listener = new AbortController();
  const summary = await run(await read(project), {
    mode,
    limit,
    tags,
    skipTags,
    concurrency,
    signal: AbortSignal.any([listener.signal, ...(signal ? [signal] : [])]),
    agrees: async (action) => (await agrees?.(action)) ?? false,
    onEvent: (event) => {
      try {
        onEvent?.(event);
      } catch (error) {
        listener.abort(error);
      }
    },
  });
  listener.signal.throwIfAborted();
  return summary;
}
