import { readFileSync } from 'node:fs';
import type { Host } from '../../config/inventory.ts';
import type { Project } from '../../config/project.ts';
import type { Scope } from '../../config/scope.ts';
import type { ActionTask } from '../../config/task.ts';
import { InputError, mentionedIn, Problems, type Diagnostic } from '../../diagnostics/diagnostic.ts';
import { memoize } from '../../memoize.ts';
import type { Template } from '../../template/template.ts';
import type { EvaluatedTask, Evaluator } from '../evaluate/evaluator.ts';
import { templatePaths } from '../evaluate/expressions.ts';
import type { Frame } from '../evaluate/frame.ts';
import { isUnknownOrWrong } from '../evaluate/unknown.ts';
import { differsByHost } from '../evaluate/variables.ts';
import { wrongNames } from './check-references.ts';
import { ResultCheck } from './check-results.ts';

type Runs = EvaluatedTask['runs'];

/** The evaluations of one task that read the same variables, by where those were set. */
interface Checked {
  names: Scope['namesRead'];
  outcomes: Map<string, Runs>;
}

/** Evaluates tasks without a host, and gathers the mistakes that a run would meet. */
export class TaskCheck {
  readonly #found = new Problems();
  readonly #results = new ResultCheck();
  readonly #checked = new Map<Frame, Map<string, Checked>>();

  constructor(private readonly project: Project) {}

  /** A task file whose name depends on facts stays unopened here, and may set any variable that it mentions. */
  mistakes(): Diagnostic[] {
    const inResults = this.#results.mistakes(this.project);
    if (this.#found.isEmpty) return inResults;
    const unopened = this.project.library.unopenedTaskFiles.map((path) => readFileSync(path, 'utf8'));
    const isMentioned = mentionedIn(unopened.join('\n'));
    const certain = this.#found.all.filter(
      ({ missing, about }) => missing === undefined || about === 'inventory' || !isMentioned(missing),
    );
    return [...certain, ...inResults];
  }

  /** For a task that may never be included, and so is not checked itself. */
  noteResult(frame: Frame<ActionTask>, evaluator: Evaluator): void {
    this.#results.note(frame, evaluator.scope(frame), [], false);
  }

  /** A task that reads the host's own variables is checked on the hosts that share its chain, too. */
  check(frame: Frame<ActionTask>, first: Evaluator): void {
    const outcomes = new Set<Runs>();
    const checkOn = (evaluator: Evaluator): Scope['namesRead'] => {
      const scope = evaluator.scope(frame);
      const { names, runs } = this.#evaluateOnce(frame, evaluator, scope);
      if (!outcomes.has(runs)) {
        const files = runs === false ? [] : this.#templateFiles(frame, scope);
        this.#found.add(...wrongNames(frame, scope, files, runs));
        this.#results.note(frame, scope, files, runs);
      }
      outcomes.add(runs);
      return names;
    };
    if (!differsByHost(first.host, checkOn(first))) return;
    first.repeatOnOthers((other) => {
      if (!frame.runOnce || (outcomes.size === 1 && outcomes.has(false))) checkOn(other);
    });
  }

  /** A task is evaluated again only where a variable that it read is set in other places. */
  #evaluateOnce(frame: Frame<ActionTask>, evaluator: Evaluator, scope: Scope): { names: Checked['names']; runs: Runs } {
    const earlier = memoize(this.#checked, frame, () => new Map<string, Checked>());
    const isAdmitted = evaluator.isAdmitted(frame);
    const keyOf = (names: Checked['names']): string => `${isAdmitted} ${originsOf(names, evaluator.host, scope)}`;
    for (const { names, outcomes } of earlier.values()) {
      const key = keyOf(names);
      if (outcomes.has(key)) return { names, runs: outcomes.get(key) };
    }
    const names = new Set<string>();
    const runs = this.#evaluate(evaluator.iterations(frame, 'early', names));
    // It may have been skipped for this host's name alone.
    if (runs === false && names.has('inventory_hostname')) return { names, runs };
    const { outcomes } = memoize(earlier, [...names].join(), () => ({ names, outcomes: new Map<string, Runs>() }));
    outcomes.set(keyOf(names), runs);
    return { names, runs };
  }

  /** Goes as far as the task is known, and returns whether any iteration runs. */
  #evaluate(iterations: readonly (() => EvaluatedTask)[]): Runs {
    let anyRuns = false;
    for (const evaluate of iterations) {
      const { runs, error } = evaluate();
      anyRuns ||= runs === true;
      if (!error) continue;
      if (!isUnknownOrWrong(error)) throw error;
      if (error instanceof InputError) this.#found.add(...error.diagnostics);
      return anyRuns || undefined;
    }
    return anyRuns;
  }

  #templateFiles(frame: Frame<ActionTask>, scope: Scope): Template[] {
    const { project } = this;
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
