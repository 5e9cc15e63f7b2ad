import type { Diagnostic } from '../../diagnostics/diagnostic.ts';
import { didYouMean } from '../../diagnostics/suggest.ts';
import { insteadOfAnsibleVariable } from '../ansible-variables.ts';
import { formatPath, lookupIn, type Lookup, type Path } from '../lookup.ts';
import type { Span } from '../source.ts';
import { describe, includesText, isList } from '../values.ts';

/** A value that has been named but not read. Reading has effects, so it waits until the path is complete. */
export class Reference {
  constructor(
    readonly lookup: Lookup,
    readonly path: Path,
    /** What messages call the lookup's root; empty for the variables. */
    readonly origin = '',
  ) {}

  static to(data: unknown, origin: string): Reference {
    return new Reference(lookupIn(data), [], origin);
  }

  get name(): string {
    return formatPath(this.path, this.origin);
  }

  child(key: string | number): Reference {
    return new Reference(this.lookup, [...this.path, key], this.origin);
  }

  read(): unknown {
    return this.lookup.get(this.path);
  }

  keys(): string[] | undefined {
    return this.lookup.keys(this.path);
  }

  /** Says which step of the path is missing, without reading any map along it. */
  explainMissing(): Diagnostic {
    let parent = new Reference(this.lookup, [], this.origin);
    for (const key of this.path) {
      const problem = missingStep(parent, key);
      if (problem) return problem;
      parent = parent.child(key);
    }
    return { message: `"${this.name}" is undefined` };
  }
}

/** A map of which only the keys have been read. */
export class UnreadMap extends Reference {
  constructor(
    { lookup, path, origin }: Reference,
    readonly names: readonly string[],
  ) {
    super(lookup, path, origin);
  }
}

/** An argument that a function passes on unread. It keeps its place, in case it proves undefined. */
export class PassedArgument extends Reference {
  constructor(
    { lookup, path, origin }: Reference,
    readonly span: Span,
  ) {
    super(lookup, path, origin);
  }
}

function missingStep(parent: Reference, key: string | number): Diagnostic | undefined {
  const child = parent.child(key);
  const { name } = child;
  const message = `"${name}" is undefined`;
  const findHint = (): string | undefined => {
    const names = parent.keys() ?? [];
    if (names.includes(String(key))) return undefined;
    return ansibleHint(name) ?? didYouMean(String(key), names) ?? 'define it, or use "default"';
  };
  // Listing all the variables for each that is missing would take quadratic time.
  if (parent.name === '')
    return child.keys() || child.read() !== undefined ? undefined : { message, findHint, missing: name };
  const keys = parent.keys();
  if (keys) return includesText(keys, String(key)) ? undefined : { message, findHint };
  const value = parent.read();
  if (value === undefined) return { message: `"${parent.name}" is undefined` };
  if (key === 'length') return { message, hint: 'use the function "length"' };
  if (!isList(value)) return { message, hint: `"${parent.name}" is ${describe(value)}` };
  if (Number(key) in value) return undefined;
  return { message, hint: `"${parent.name}" is a list of length ${value.length}` };
}

function ansibleHint(name: string): string | undefined {
  return name === 'loop' ? 'inside {{#each}}, use @index, @first and @last' : insteadOfAnsibleVariable(name);
}
