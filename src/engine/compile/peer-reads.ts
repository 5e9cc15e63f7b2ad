import type { Host } from '../../config/inventory.ts';
import type { ActionTask } from '../../config/task.ts';
import { memoize } from '../../memoize.ts';
import { isMap } from '../../schema/types.ts';
import { Condition } from '../../template/condition.ts';
import type { Path } from '../../template/lookup.ts';
import { Template } from '../../template/template.ts';
import { templatePaths } from '../evaluate/expressions.ts';
import type { StaticEvaluation } from './static-evaluation.ts';
import type { Frame } from '../evaluate/frame.ts';
import type { EvaluationContext } from '../evaluate/invocation.ts';
import type { HostClasses } from './host-classes.ts';
import type { Step } from './step.ts';
import { unlessUnknown } from '../evaluate/unknown.ts';

/** A variable read through `hostvars`. Either part is `*` where only the run can tell. */
export interface PeerRead {
  host: string;
  variable: string;
}

/** Without a host, it is read on the task's own. */
type Read = PeerRead | { host: undefined; variable: string };

/** Finds what steps read from other hosts, once for each kind of host. */
export class PeerReads {
  readonly #known = new Map<string, Map<Frame, PeerRead[]>>();
  readonly #factSources = new Set<string>();

  constructor(
    private readonly context: EvaluationContext,
    private readonly classes: HostClasses,
  ) {}

  of({ host, frame }: Step, statics: StaticEvaluation): PeerRead[] {
    const { project } = this.context;
    const { module, params } = frame.task;
    const choosesFile = module.templateParam !== undefined && params[module.templateParam] instanceof Template;
    const chosen = choosesFile ? statics.peek(frame, (scope) => templatePaths(project, frame, scope)) : undefined;
    const key = chosen ? [this.classes.of(host), ...chosen].join('\n') : this.classes.of(host);
    const byFrame = memoize(this.#known, key, () => new Map<Frame, PeerRead[]>());
    return memoize(byFrame, frame, () => this.#find(host, frame));
  }

  /** Whether any step so far may read the host's facts. */
  needFactsOf({ name }: Host): boolean {
    return this.#factSources.has(name) || this.#factSources.has('*');
  }

  #find(host: Host, frame: Frame<ActionTask>): PeerRead[] {
    const reads = readsOf(this.context, host, frame).filter((read): read is PeerRead => read.host !== undefined);
    for (const read of reads) if (read.variable === 'facts' || read.variable === '*') this.#factSources.add(read.host);
    return reads;
  }
}

/** The names of all variables that the task could read. */
export function variablesReadBy(context: EvaluationContext, host: Host, frame: Frame<ActionTask>): string[] {
  return readsOf(context, host, frame).map(({ variable }) => variable);
}

/** What the task could read, directly or through the variables that it uses. */
function readsOf({ project, variables }: EvaluationContext, own: Host, frame: Frame<ActionTask>): Read[] {
  const { task } = frame;
  const scope = variables.scope(own, frame);
  const open = (path: string): Template | undefined => unlessUnknown(() => project.library.template(path));
  const templateFiles = templatePaths(project, frame, scope).flatMap((path) => open(path) ?? []);
  const seen = new Set<string>();
  const reads: Read[] = [];

  function follow([variable = '', ...rest]: Path, host: string | undefined): void {
    if (variable === 'hostvars') return follow(rest.length > 1 ? rest.slice(1) : ['*'], String(rest[0] ?? '*'));
    const key = JSON.stringify([host, variable]);
    if (seen.has(key)) return;
    seen.add(key);
    reads.push({ host, variable: String(variable) });
    for (const { values } of scope.layers) if (Object.hasOwn(values, variable)) visit(values[variable], host);
  }

  function visit(value: unknown, host: string | undefined): void {
    if (value instanceof Template || value instanceof Condition)
      for (const path of value.references) follow(path, host);
    else if (Array.isArray(value) || isMap(value)) for (const part of Object.values(value)) visit(part, host);
  }

  const conditions = [frame, ...frame.guards].map((guarded) => guarded.task.when);
  const sources = [task.loop?.items, ...frame.settings.values(), ...frame.environments].map((source) => source?.value);
  visit([task.params, templateFiles, conditions, sources, task.until, task.changedWhen, task.failedWhen], undefined);
  return reads;
}
