import { relative, sep } from 'node:path';
import { memoize } from '../memoize.ts';

export interface SourceFile {
  path: string;
  text: string;
}

/** A stretch of a file, in UTF-16 units of its text. */
export interface Location {
  file: SourceFile;
  offset: number;
  length: number;
}

/** One mistake in what the user wrote. */
export interface Diagnostic {
  message: string;
  at?: Location | undefined;
  /** What to write instead. */
  hint?: string | undefined;
  /** In place of a `hint` that takes a search. Most mistakes are never shown, so `InputError` calls it only on demand. */
  findHint?: () => string | undefined;
  related?: { message: string; at: Location }[];
  /** In place of `at`, from a module: the engine points at where the user wrote this. */
  about?: Subject | undefined;
  /** The name that was not found, if that is the mistake. */
  missing?: string | undefined;
}

/** Of several variables, each a name and the keys below it, the one that is set most specifically is reported. */
export type Subject = { variables: readonly (readonly string[])[] } | { host: string } | 'inventory';

/** Only so many mistakes get a hint that takes a search. The terminal shows no more than these. */
const MAX_SEARCHES = 50;

/** The user's input is wrong; never a bug in kprov, and never a host's fault. */
export class InputError extends Error {
  readonly diagnostics: Diagnostic[];

  constructor(problems: Diagnostic | Diagnostic[]) {
    const diagnostics = [problems].flat().map(withHintOnDemand);
    super(diagnostics.map(({ message }) => message).join('\n'));
    this.diagnostics = diagnostics;
  }
}

function withHintOnDemand(diagnostic: Diagnostic): Diagnostic {
  if (!diagnostic.findHint) return diagnostic;
  const { findHint, ...rest } = diagnostic;
  return Object.defineProperty(rest, 'hint', { get: findHint, enumerable: true, configurable: true });
}

/** Gathers mistakes so that one pass reports all of them, each once however many hosts share it. */
export class Problems {
  readonly #found = new Map<string, Diagnostic>();
  readonly #unread = new Set<string>();

  get isEmpty(): boolean {
    return this.#found.size === 0;
  }

  get all(): Diagnostic[] {
    return [...this.#found.values()];
  }

  add(...diagnostics: Diagnostic[]): void {
    for (const diagnostic of diagnostics) {
      const { message, at } = diagnostic;
      const key = JSON.stringify([message, at?.file.path, at?.offset]);
      if (!this.#found.has(key)) this.#found.set(key, diagnostic);
    }
  }

  /**
   * Runs `step`; its mistakes are gathered, and then the result is undefined. `reading` is the text that is lost if
   * so: it may define any name that it mentions, so those are not reported as missing.
   */
  attempt<T>(step: () => T, reading?: Location): T | undefined {
    try {
      return step();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      for (const diagnostic of error.diagnostics) this.add(diagnostic);
      if (reading) this.#unread.add(textAt(reading));
      return undefined;
    }
  }

  throwIfAny(): void {
    if (!this.isEmpty) throw this.error();
  }

  /** File by file, each from top to bottom. */
  error(): InputError {
    const isUnread = mentionedIn([...this.#unread].join('\n'));
    const found = this.all;
    const files = new Map([...new Set(found.map(({ at }) => at?.file.path))].map((path, index) => [path, index]));
    const rank = ({ at }: Diagnostic): number => files.get(at?.file.path) ?? 0;
    found.sort((a, b) => rank(a) - rank(b) || (a.at?.offset ?? 0) - (b.at?.offset ?? 0));
    const real = found.filter(({ missing }) => missing === undefined || !isUnread(missing));
    return new InputError(
      real.map((diagnostic, index) => (index < MAX_SEARCHES ? diagnostic : withoutSearch(diagnostic))),
    );
  }
}

function withoutSearch(diagnostic: Diagnostic): Diagnostic {
  const { hint, ...rest } = Object.getOwnPropertyDescriptors(diagnostic);
  return hint && 'get' in hint ? Object.defineProperties({ message: diagnostic.message }, rest) : diagnostic;
}

/** A test of whether the text holds a name as a word of its own. */
export function mentionedIn(text: string): (name: string) => boolean {
  const words = new Set(text.match(/\w+/g));
  return (name) =>
    /^\w+$/.test(name) ? words.has(name) : new RegExp(`(?<!\\w)${name.replace(/\W/g, '\\$&')}(?!\\w)`).test(text);
}

export function wholeOf(file: SourceFile): Location {
  return { file, offset: 0, length: file.text.length };
}

export function textAt({ file, offset, length }: Location): string {
  return file.text.slice(offset, offset + length);
}

const lineStarts = new WeakMap<SourceFile, number[]>();

/** Both count from 1. */
export function lineAndColumn({ file, offset }: Location): { line: number; column: number } {
  const starts = memoize(lineStarts, file, () => [
    0,
    ...Array.from(file.text.matchAll(/\n/g), ({ index }) => index + 1),
  ]);
  let [line, last] = [1, starts.length];
  while (line < last) {
    const middle = Math.ceil((line + last) / 2);
    if ((starts[middle - 1] ?? 0) <= offset) line = middle;
    else last = middle - 1;
  }
  return { line, column: Math.min(offset, file.text.length) - (starts[line - 1] ?? 0) + 1 };
}

/** `file:line:column`, with the file relative to the working folder if it is inside it. */
export function positionOf(at: Location): string {
  const { line, column } = lineAndColumn(at);
  const { path } = at.file;
  return `${path.startsWith(process.cwd() + sep) ? relative('.', path) : path}:${line}:${column}`;
}
