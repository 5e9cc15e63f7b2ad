import { readFileSync } from 'node:fs';
import type { Host } from '../../config/inventory.ts';
import { UnknownValue, type Scope } from '../../config/scope.ts';
import type { ActionTask } from '../../config/task.ts';
import { InputError, mentionedIn, Problems, type Diagnostic } from '../../diagnostics/diagnostic.ts';
import { memoize } from '../../memoize.ts';
import type { Template } from '../../template/template.ts';
import { wrongNames } from './check-references.ts';
import { ResultCheck } from './check-results.ts';
import { templatePaths } from '../evaluate/expressions.ts';
import type { Frame } from '../evaluate/frame.ts';
import { allHold, type Guards } from '../evaluate/guards.ts';
import { invoke, itemsOf, type EvaluationContext } from '../evaluate/invocation.ts';
import { checkJsonParams } from '../evaluate/json-params.ts';
import { includesHostVariable } from '../compile/host-classes.ts';

/** Whether a task runs, if that is known. */
type Runs = boolean | undefined;

/** The tries of one task that read the same variables, by where those were set. */
interface Tries {
  names: Scope['namesRead'];
  outcomes: Map<string, Runs>;
}

/** Tries tasks on paper, and gathers the mistakes that a run would meet. */
export class TaskCheck {
  readonly #found = new Problems();
  readonly #results = new ResultCheck();
  readonly #tries = new Map<Frame, Map<string, Tries>>();

  constructor(
    private readonly context: EvaluationContext,
    private readonly guards: Guards,
  ) {}

  /** A task file whose name depends on facts stays unopened here, and may set any variable that it mentions. */
  mistakes(): Diagnostic[] {
    const inResults = this.#results.mistakes(this.context.project);
    if (this.#found.isEmpty) return inResults;
    const unopened = this.context.project.library.unopenedTaskFiles
      .map((path) => readFileSync(path, 'utf8'))
      .join('\n');
    const isMentioned = mentionedIn(unopened);
    const certain = this.#found.all.filter(
      ({ missing, about }) => missing === undefined || about === 'inventory' || !isMentioned(missing),
    );
    return [...certain, ...inResults];
  }

  /** If the task reads the host's own variables, this returns a way to try it on others of its kind. */
  step(host: Host, frame: Frame<ActionTask>): ((other: Host) => void) | undefined {
    const outcomes = new Set<Runs>();
    const tryOn = (one: Host): Scope['namesRead'] => {
      const scope = this.context.variables.scope(one, frame);
      const { names, runs } = this.#try(one, frame, scope);
      if (!outcomes.has(runs)) {
        const files = runs === false ? [] : this.#templateFiles(frame, scope);
        this.#found.add(...wrongNames(frame, scope, files, runs));
        this.#results.note(frame, scope, files, runs);
      }
      outcomes.add(runs);
      return names;
    };
    const read = tryOn(host);
    if (!read.has('inventory_hostname') && !includesHostVariable(host, read)) return undefined;
    return (other) => {
      if (!frame.runOnce || (outcomes.size === 1 && outcomes.has(false))) tryOn(other);
    };
  }

  /** A task is tried again only where a variable that it read is set in other places. */
  #try(host: Host, frame: Frame<ActionTask>, scope: Scope): { names: Scope['namesRead']; runs: Runs } {
    const earlier = memoize(this.#tries, frame, () => new Map<string, Tries>());
    const isSure = this.guards.areSure(host, frame);
    const keyOf = (names: Scope['namesRead']): string => `${isSure} ${originsOf(names, host, scope)}`;
    for (const { names, outcomes } of earlier.values()) {
      const key = keyOf(names);
      if (outcomes.has(key)) return { names, runs: outcomes.get(key) };
    }
    const runs = this.#render(host, frame, scope);
    const names = new Set(scope.namesRead);
    // It may have been skipped for this host's name alone.
    if (runs === false && names.has('inventory_hostname')) return { names, runs };
    const { outcomes } = memoize(earlier, [...names].join(), () => ({ names, outcomes: new Map<string, Runs>() }));
    outcomes.set(keyOf(names), runs);
    return { names, runs };
  }

  /** Renders the task as far as it is known. */
  #render(host: Host, frame: Frame<ActionTask>, scope: Scope): Runs {
    let runs: true | undefined;
    try {
      if (!this.guards.admit(host, frame, scope, true)) return false;
      for (const turn of itemsOf(frame.task, scope).map((item) => scope.with(item))) {
        if (!allHold(frame.task.when, turn)) continue;
        runs = true;
        checkJsonParams(frame.task, invoke(this.context, host, frame, turn), turn);
      }
      return runs ?? false;
    } catch (error) {
      if (error instanceof InputError) this.#found.add(...error.diagnostics);
      else if (!(error instanceof UnknownValue)) throw error;
      return runs;
    }
  }

  #templateFiles(frame: Frame<ActionTask>, scope: Scope): Template[] {
    const { project } = this.context;
    const read = (path: string): Template | undefined => project.problems.attempt(() => project.library.template(path));
    return templatePaths(project, frame, scope).flatMap((path) => read(path) ?? []);
  }
}

/** Trying a task for each host's name would cost as much as the run, so the name counts only by the host's groups. */
function originsOf(names: Scope['namesRead'], host: Host, { layers }: Scope): string {
  let key = names.has('group_names') || names.has('inventory_hostname') ? host.groups.join() : '';
  for (const name of names) {
    key += '\n';
    for (const { origin, values } of layers) if (Object.hasOwn(values, name)) key += `${origin}\0`;
  }
  return key;
}
