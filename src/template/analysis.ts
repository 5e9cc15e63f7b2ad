import type { Location } from '../diagnostics/diagnostic.ts';
import { memoize } from '../memoize.ts';
import { fixedKey, type Block, type Call, type Expression, type Statement } from './expression.ts';
import type { Path } from './lookup.ts';
import type { Source } from './source.ts';

export interface Requirement {
  path: Path;
  /** Found when it is read, which may take a search of the whole text. */
  readonly at: Location | undefined;
}

/** One place where a variable, or a part of one, is read. */
export interface Use extends Requirement {
  /** Inside a block, `path` is in the innermost item. These are in the outer items, and last in the variables. */
  otherPaths: readonly Path[];
  expression: Expression;
  /** The call that it is an argument of. */
  call: Call | undefined;
  /** It may be undefined, as under `default` or `is defined`. */
  isOptional: boolean;
}

/** Finds the variable paths that statements may read, without running them. A computed key is '*'. */
export class Analysis {
  readonly uses: Use[] = [];
  /** The variable or part of one that the statements consist of, as `{{ result.stat }}` does. */
  readonly alias: Path | undefined;
  readonly #references = new Map<string, Path>();
  /** The references, and each start of one. */
  readonly #prefixes = new Set<string>();
  readonly #required = new Map<string, Requirement>();
  /** For each open block, the paths at which its item may be. */
  readonly #items: Path[][] = [];

  constructor(
    readonly source: Source,
    statements: readonly Statement[],
  ) {
    this.#visit(statements, true);
    const [first, last] = [statements[0], this.uses.at(-1)];
    if (statements.length === 1 && first?.kind === 'output' && last?.expression === first.value) this.alias = last.path;
  }

  get references(): Path[] {
    return [...this.#references.values()];
  }

  get required(): Requirement[] {
    return [...this.#required.values()];
  }

  #visit(statements: readonly Statement[], certain: boolean): void {
    for (const statement of statements) {
      if (statement.kind === 'output') this.#read(statement.value, certain);
      else if (statement.kind !== 'text') this.#block(statement, certain);
    }
  }

  #block({ kind, subject, body, otherwise }: Block, certain: boolean): void {
    if (kind === 'if') {
      this.#read(subject, certain);
      this.#visit(body, false);
    } else {
      const paths = this.#paths(subject, certain);
      this.#use(paths, subject, certain);
      this.#items.push(kind === 'each' ? paths.map((path) => [...path, '*']) : paths);
      this.#visit(body, false);
      this.#items.pop();
      // Listing the subject beside its fields would claim that all of it is read.
      this.#refer(paths.filter((path) => !this.#prefixes.has(JSON.stringify(path))));
    }
    this.#visit(otherwise, false);
  }

  #read(expression: Expression, certain: boolean, call?: Call, isOptional = false): void {
    const paths = this.#paths(expression, certain, isOptional);
    this.#refer(paths);
    this.#use(paths, expression, certain, call, isOptional);
  }

  /** The paths that the expression may stand for. What it reads on the way there is recorded. */
  #paths(expression: Expression, certain: boolean, isOptional = false): Path[] {
    switch (expression.kind) {
      case 'literal':
      case 'loop':
        return [];
      case 'variable':
        return [expression.path];
      case 'item':
        return this.#items[expression.level] ?? [];
      case 'name': {
        const owners = expression.levels.flatMap((level) => this.#items[level] ?? []);
        return [...owners, []].map((path) => [...path, expression.name]);
      }
      case 'member': {
        const parents = this.#paths(expression.of, certain, isOptional);
        this.#read(expression.key, certain);
        return parents.map((path) => [...path, fixedKey(expression.key) ?? '*']);
      }
      case 'call': {
        const { demands = Infinity } = expression.definition;
        for (const [i, argument] of expression.args.entries()) {
          // The arguments that a function does not demand may become its value unread.
          const mayBeUndefined = i >= demands && (i === 0 || isOptional);
          this.#read(argument, certain && i < demands, expression, mayBeUndefined);
        }
        return [];
      }
    }
  }

  #refer(paths: readonly Path[]): void {
    for (const path of paths) {
      this.#references.set(JSON.stringify(path), path);
      for (let end = 0; end <= path.length; end++) this.#prefixes.add(JSON.stringify(path.slice(0, end)));
    }
  }

  #use(paths: readonly Path[], expression: Expression, certain: boolean, call?: Call, isOptional = false): void {
    const { source } = this;
    const [path, ...otherPaths] = paths;
    // A name may be a field of an item that has no path, such as one of a function's result.
    if (!path || (otherPaths.length > 0 && this.#items.some(({ length }) => length === 0))) return;
    const use = {
      path,
      otherPaths,
      expression,
      call,
      isOptional,
      get at() {
        return source.locate(expression.span);
      },
    };
    this.uses.push(use);
    if (certain)
      memoize(this.#required, JSON.stringify(path), () => ({
        path,
        get at() {
          return use.at;
        },
      }));
  }
}
