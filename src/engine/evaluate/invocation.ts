import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Host } from '../../config/inventory.ts';
import type { Project } from '../../config/project.ts';
import { UnknownValue, Resolved, type Scope } from '../../config/scope.ts';
import { Sourced } from '../../config/sourced.ts';
import type { ActionTask } from '../../config/task.ts';
import { Retries, TaskSettings } from '../../config/task-schema.ts';
import { InputError, type Diagnostic } from '../../diagnostics/diagnostic.ts';
import { didYouMean } from '../../diagnostics/suggest.ts';
import { namesIn, resolvePath } from '../../local/files.ts';
import { TaskFailure, type Controller } from '../../modules/module.ts';
import { mapValues, type Static, type TSchema } from '../../schema/types.ts';
import { validateValue } from '../../schema/validate.ts';
import { refuseNumberAsText } from '../../template/numerals.ts';
import { ValueError } from '../../template/values.ts';
import { SecretWords } from '../secrets/secret-words.ts';
import { refuseEmptyValues } from './empty-values.ts';
import type { Frame } from './frame.ts';
import { locationOf } from './subject-location.ts';
import { unlessUnknown } from './unknown.ts';
import type { Assignment, Variables } from './variables.ts';

export interface EvaluationContext {
  project: Project;
  variables: Variables;
  selected: ReadonlySet<Host>;
}

/** A module's call with everything rendered. */
export interface Invocation {
  /** What the module's `probe` and `diff` get. */
  wanted: unknown;
  params: Record<string, Resolved>;
  settings: TaskSettings;
  target: Host;
  retry?: Static<typeof Retries> | undefined;
  /** The values that were derived from a secret; undefined if no secret went into the call. */
  secrets: unknown[] | undefined;
  /** The texts that secrets put into those values and into templates; undefined if the module itself got none. */
  secretParts?: string[] | undefined;
}

export function evaluate<Schema extends TSchema>(
  source: Sourced,
  schema: Schema,
  subject: string,
  scope: Scope,
): Static<Schema> {
  return validateValue(scope.expand(source.value), schema, subject, source);
}

/** Throws `InputError` for what the user wrote wrongly, and `UnknownValue` for what only a real run would know. */
export function invoke(context: EvaluationContext, host: Host, frame: Frame<ActionTask>, scope: Scope): Invocation {
  const { module, moduleName, paramsSource, retry } = frame.task;
  const { trace } = scope;
  const atStart = trace.secretReads;
  const params = mapValues(frame.task.params, (value) => scope.resolve(value));
  const { settings, target } = settingsOf(context, host, frame, scope);
  // Conditions were checked as text when they were parsed, and are values of any type by now.
  const conditions = (module.conditions ?? []).filter((name) => name in params);
  const checked = validateValue(
    mapValues(params, ({ value }, name) => (conditions.includes(name) ? (paramsSource.get(name)?.text ?? '') : value)),
    module.params,
    moduleName,
    paramsSource,
  );
  const complete = { ...checked, ...Object.fromEntries(conditions.map((name) => [name, params[name]?.value])) };
  const controller = controllerFor(context, host, frame, scope, params);
  const derived = Object.values(params).flatMap(({ value, secret }) => (secret ? [value] : []));
  const beforePrepare = trace.secretReads;
  const secretParts = (): string[] | undefined =>
    derived.length > 0 || trace.secretReads > beforePrepare ? [...trace.secretParts] : undefined;
  let wanted: unknown;
  try {
    refuseEmptyValues(frame.task, params, () => module.selectors?.(complete, controller) ?? {});
    wanted = module.prepare ? module.prepare(complete, controller) : complete;
  } catch (error) {
    if (!(error instanceof InputError)) throw withoutParts(error, secretParts());
    const place = ({ at, about }: Diagnostic): Diagnostic['at'] =>
      at ?? locationOf(about, context.project.inventory, scope) ?? paramsSource.keyAt;
    throw new InputError(error.diagnostics.map((problem) => ({ ...problem, at: place(problem) })));
  }
  const secrets = trace.secretReads > atStart ? derived : undefined;
  checkJsonParams(frame.task, params, scope);
  const invocation = { wanted, params, settings, target, secrets, secretParts: secretParts() };
  return retry ? { ...invocation, retry: evaluate(retry, Retries, '', scope) } : invocation;
}

export function factsSetBy({ module }: ActionTask, { params, settings }: Invocation): Assignment[] {
  return Object.entries(module.setsVariables ? params : {}).map(([name, { value, secret, gaps }]) => [
    'set_fact',
    name,
    new Resolved(value, secret || settings.no_log, gaps),
  ]);
}

/** Refuses what `toJson` would, in the lists and maps that the module writes as JSON itself. */
function checkJsonParams({ module, paramsSource }: ActionTask, params: Invocation['params'], scope: Scope): void {
  for (const name of module.writtenAsJson ?? []) {
    const data = params[name]?.value;
    try {
      if (typeof data === 'object')
        JSON.stringify(data, (key, value: unknown) => refuseNumberAsText(value, key, scope));
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      throw new InputError({ message: error.message, hint: error.hint, at: paramsSource.get(name)?.at });
    }
  }
}

/** Whatever else a module throws may quote what it was given. */
function withoutParts(error: unknown, secretParts: string[] | undefined): unknown {
  if (!secretParts || error instanceof UnknownValue) return error;
  const message = error instanceof TaskFailure ? error.message : `internal error: ${String(error)}`;
  return new TaskFailure(new SecretWords(secretParts).hide(message));
}

/** What can be known of a call that could not be rendered: its `ignore_errors` and `no_log` still hold. */
export function abortedInvocation(context: EvaluationContext, host: Host, frame: Frame): Invocation {
  const scope = context.variables.scope(host, frame);
  const flag = (name: 'ignore_errors' | 'no_log'): boolean | undefined => {
    const source = frame.settings.get(name);
    return source && unlessUnknown(() => evaluate(source, TaskSettings.properties[name], name, scope));
  };
  const settings = { ignore_errors: flag('ignore_errors'), no_log: flag('no_log') };
  return { wanted: undefined, params: {}, settings, target: host, secrets: undefined };
}

function settingsOf(
  { project }: EvaluationContext,
  host: Host,
  frame: Frame,
  scope: Scope,
): Pick<Invocation, 'settings' | 'target'> {
  if (frame.settings.size === 0) return { settings: {}, target: host };
  const settings = evaluate(Sourced.map(frame.settings, frame.task.at), TaskSettings, '', scope);
  for (const source of frame.environments.toReversed()) {
    const environment = evaluate(source, TaskSettings.properties.environment, 'environment', scope);
    const invalid = Object.keys(environment).find((name) => !/^[A-Za-z_]\w*$/.test(name));
    if (invalid !== undefined) throw source.error(`"${invalid}" cannot name an environment variable`);
    settings.environment = { ...environment, ...settings.environment };
  }
  const { delegate_to: name = host.name } = settings;
  const target = project.inventory.hosts.get(name);
  if (target) return { settings, target };
  const hint = ['localhost', '127.0.0.1'].includes(name)
    ? 'no task runs on the controller; read its files with copy, template or !file, and run !cmd'
    : didYouMean(name, project.inventory.hosts.keys());
  throw new InputError({
    message: `the inventory has no host "${name}"`,
    at: frame.settings.get('delegate_to')?.at,
    hint,
  });
}

export function findFile({ inventory }: Project, frame: Frame<ActionTask>, name: string, folder: string): string {
  const bases = [...frame.roles.map((role) => role.folder), dirname(frame.task.at.file.path), inventory.folder];
  const folders = bases.flatMap((base) => [join(base, folder), base]);
  const candidates = folders.map((base) => resolvePath(base, name));
  const found = candidates.find(existsSync);
  if (found !== undefined) return found;
  const hint = didYouMean(name, folders.flatMap(namesIn)) ?? `looked for ${candidates[0] ?? name}`;
  throw new InputError({ message: `there is no file "${name}"`, hint });
}

function controllerFor(
  context: EvaluationContext,
  host: Host,
  frame: Frame<ActionTask>,
  scope: Scope,
  params: Invocation['params'],
): Controller {
  const { project, variables, selected } = context;
  return {
    inventoryName: project.inventory.name,
    inventoryFolder: project.inventory.folder,
    hostName: host.name,
    find: (name, folder) => findFile(project, frame, name, folder),
    render: (path) => project.library.template(path).renderText(scope),
    isSecret: (param) => params[param]?.secret ?? false,
    variable: (name) => scope.get([name]),
    isSecretVariable: (name) => scope.watch(() => scope.get([name])).secret,
    peers: (variable, names = [...project.inventory.hosts.keys()]) =>
      names
        .flatMap((name) => project.inventory.hosts.get(name) ?? [])
        .map((peer) => ({
          name: peer.name,
          address: peer.address,
          groups: peer.groups,
          selected: selected.has(peer),
          absent: peer.absent,
          value: variables.peerScope(peer, frame, scope.trace).get([variable]),
        })),
  };
}
