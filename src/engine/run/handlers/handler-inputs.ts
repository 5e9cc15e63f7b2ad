import { Resolved } from '../../../config/scope.ts';
import { memoize } from '../../../memoize.ts';
import { textsIn } from '../../../schema/types.ts';
import type { Chain } from '../../compile/chain.ts';
import type { Handler, Setter, Step } from '../../compile/step.ts';
import { variablesReadBy } from '../../evaluate/expressions.ts';
import type { EvaluationContext } from '../../evaluate/invocation.ts';
import type { Assignment } from '../../evaluate/variables.ts';
import type { RecordEntry, StoredValue } from '../../hosts/pending-store.ts';
import type { Redactor } from '../../secrets/redactor.ts';

type LogEntry = { setter: Setter } & ({ assignments: readonly Assignment[] } | { change: Resolved });

/** The id under which a handler's record keeps a task. It outlasts a change of the parameters of their common role. */
export function idFor({ id, use }: Setter, handler: Handler): string {
  return use === handler.use ? id : `${use}/${id}`;
}

/** The result of a role's private module has no fixed format, so a later run works it out anew. */
export function isRecorded({ frame }: Setter): boolean {
  return frame.task.module.owner === undefined;
}

function byPosition(a: Setter, b: Setter): number {
  return (a.after?.index ?? -1) - (b.after?.index ?? -1);
}

/** Follows the tasks of one host whose results its handlers read, directly or by way of `set_fact`. */
export class HandlerInputs {
  readonly #settersOf = new Map<string, ReadonlySet<Setter>>();
  readonly #readersOf = new Map<Step, { setter: Setter; handlers: Handler[] }>();
  readonly #log: LogEntry[] = [];
  readonly #assigned = new Map<Setter, readonly Assignment[]>();

  constructor(
    private readonly context: EvaluationContext & { redactor: Redactor },
    private readonly chain: Chain,
  ) {
    this.update();
  }

  /** Call it when the host has got more steps. */
  update(): void {
    const { context } = this;
    const { host, steps, setters } = this.chain;
    this.#settersOf.clear();
    this.#readersOf.clear();
    // An include may bring handlers that read what was set before it, so then every result is logged.
    for (const setter of steps.some(({ include }) => include) ? setters : [])
      if (setter.step && !setter.isDerived) this.#readersOf.set(setter.step, { setter, handlers: [] });
    const readBy = ({ frame }: Handler | Setter): string[] =>
      variablesReadBy(context.project, frame, context.variables.scope(host, frame)).map(({ variable }) => variable);
    const byName = new Map<string, Setter[]>();
    for (const setter of setters) for (const name of setter.names) memoize(byName, name, () => []).push(setter);
    for (const { handler } of steps) {
      if (!handler || this.#settersOf.has(handler.key)) continue;
      const found = new Set<Setter>();
      const names = new Set(setters.length > 0 ? readBy(handler) : []);
      // `names` grows while it is walked.
      for (const name of names) {
        for (const setter of byName.get(name) ?? []) {
          // A handler's own result is read by its `changed_when` and the like.
          if (found.has(setter) || setter.step?.handler?.key === handler.key) continue;
          found.add(setter);
          if (setter.isDerived) for (const read of readBy(setter)) names.add(read);
          else if (setter.step)
            memoize(this.#readersOf, setter.step, () => ({ setter, handlers: [] })).handlers.push(handler);
        }
      }
      const inOrder = found.size > 1 ? setters.filter((setter) => found.has(setter)).sort(byPosition) : found;
      this.#settersOf.set(handler.key, new Set(inOrder));
    }
  }

  /** The length of the log. */
  get logged(): number {
    return this.#log.length;
  }

  existFor(handler: Handler): boolean {
    return this.settersOf(handler).size > 0;
  }

  /** In written order. */
  settersOf({ key }: Handler): ReadonlySet<Setter> {
    return this.#settersOf.get(key) ?? new Set();
  }

  readersOf(step: Step): readonly Handler[] {
    return this.#readersOf.get(step)?.handlers ?? [];
  }

  /** What the task has set in this round. */
  assignedBy(setter: Setter): readonly Assignment[] {
    return this.#assigned.get(setter) ?? [];
  }

  /** The result of an item that is about to be changed, or has ended. */
  noteItem(step: Step, change: Resolved | undefined): void {
    const setter = this.#readersOf.get(step)?.setter;
    if (setter && change) this.#log.push({ setter, change });
  }

  /** The result of a task that stops its host is not kept for the next run, which runs the task again. */
  noteEnd(step: Step, assignments: readonly Assignment[], stopsHost: boolean): void {
    const setter = this.#readersOf.get(step)?.setter;
    if (!setter) return;
    this.#assigned.set(setter, assignments);
    if (!stopsHost) this.#log.push({ setter, assignments });
  }

  factTasksFor(handler: Handler): string[] {
    return [...this.settersOf(handler)].flatMap((setter) =>
      setter.isDerived && setter.step ? idFor(setter, handler) : [],
    );
  }

  /** What the handler's record needs of the log from `start` on. */
  entriesFor(handler: Handler, start: number): RecordEntry[] {
    const setters = this.settersOf(handler);
    return this.#log
      .slice(start)
      .filter(({ setter }) => setters.has(setter) && isRecorded(setter))
      .map((entry) => {
        const task = idFor(entry.setter, handler);
        if ('change' in entry) return { task, change: this.#stored(entry.change) };
        const known = entry.assignments.flatMap(([, name, value]) =>
          value instanceof Resolved ? [[name, this.#stored(value)] as const] : [],
        );
        return { task, variables: Object.fromEntries(known) };
      });
  }

  #stored({ value, secret, gaps }: Resolved): StoredValue {
    const masked = secret ? [] : textsIn(value).filter((text) => this.context.redactor.mask(text) !== text);
    return { value, secret, ...(gaps && { gaps: [...gaps] }), ...(masked.length > 0 && { masked }) };
  }
}
