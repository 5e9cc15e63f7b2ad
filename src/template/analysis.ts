import type { Location } from '../diagnostics/diagnostic.ts';
import { fixedKey, type Block, type Expression, type Statement } from './expression.ts';
import type { Path } from './lookup.ts';
import type { Source } from './source.ts';

export interface Requirement {
  path: Path;
  /** Found when it is read, which may take a search of the whole text. */
  readonly at: Location | undefined;
}

/** Finds the variable paths that statements may read, without running them. A computed key is '*'. */
export class Analysis {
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
      if (certain) this.#require(paths, subject);
      this.#items.push(kind === 'each' ? paths.map((path) => [...path, '*']) : paths);
      this.#visit(body, false);
      this.#items.pop();
      // Listing the subject beside its fields would claim that all of it is read.
      this.#refer(paths.filter((path) => !this.#prefixes.has(JSON.stringify(path))));
    }
    this.#visit(otherwise, false);
  }

  #read(expression: Expression, certain: boolean): void {
    const paths = this.#paths(expression, certain);
    this.#refer(paths);
    if (certain) this.#require(paths, expression);
  }

  /** The paths that the expression may stand for. What it reads on the way there is recorded. */
  #paths(expression: Expression, certain: boolean): Path[] {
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
        const parents = this.#paths(expression.of, certain);
        this.#read(expression.key, certain);
        return parents.map((path) => [...path, fixedKey(expression.key) ?? '*']);
      }
      case 'call': {
        const { args, definition } = expression;
        args.forEach((argument, i) => this.#read(argument, certain && i < (definition.demands ?? Infinity)));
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

  #require(paths: readonly Path[], { span }: Expression): void {
    const { source } = this;
    for (const path of paths) {
      const key = JSON.stringify(path);
      if (this.#required.has(key)) continue;
      this.#required.set(key, {
        path,
        get at() {
          return source.locate(span);
        },
      });
    }
  }
}
