import type { Host } from '../../config/inventory.ts';
import type { ActionTask } from '../../config/task.ts';
import { memoize } from '../../memoize.ts';
import { Template } from '../../template/template.ts';
import type { Evaluator } from '../evaluate/evaluator.ts';
import { templatePaths, variablesReadBy, type VariableRead } from '../evaluate/expressions.ts';
import type { Frame } from '../evaluate/frame.ts';
import type { HostClasses } from './host-classes.ts';

export type PeerRead = VariableRead & { host: string };

/** Finds what tasks read from other hosts through `hostvars`, once for each class of hosts. */
export class PeerReads {
  readonly #known = new Map<string, Map<Frame, PeerRead[]>>();
  readonly #factSources = new Set<string>();

  constructor(private readonly classes: HostClasses) {}

  of(frame: Frame<ActionTask>, evaluator: Evaluator): PeerRead[] {
    const { host, context } = evaluator;
    const { module, params } = frame.task;
    const choosesFile = module.templateParam !== undefined && params[module.templateParam] instanceof Template;
    const chosen = choosesFile && evaluator.ask(frame, (scope) => templatePaths(context.project, frame, scope)).value;
    const key = chosen ? [this.classes.of(host), ...chosen].join('\n') : this.classes.of(host);
    const byFrame = memoize(this.#known, key, () => new Map<Frame, PeerRead[]>());
    const reads = memoize(byFrame, frame, () => this.#find(frame, evaluator));
    // No host waits for itself, so one that is read by name cannot share a chain.
    if (reads.length > 0)
      evaluator.log?.push((other) => reads.every((read) => read.host !== other.host.name && read.host !== host.name));
    return reads;
  }

  /** Whether any task so far may read the host's facts. */
  needFactsOf({ name }: Host): boolean {
    return this.#factSources.has(name) || this.#factSources.has('*');
  }

  #find(frame: Frame<ActionTask>, evaluator: Evaluator): PeerRead[] {
    const all = variablesReadBy(evaluator.context.project, frame, evaluator.scope(frame));
    const reads = all.filter((read): read is PeerRead => read.host !== undefined);
    for (const read of reads) if (read.variable === 'facts' || read.variable === '*') this.#factSources.add(read.host);
    return reads;
  }
}
