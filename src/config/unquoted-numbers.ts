import type { Location } from '../diagnostics/diagnostic.ts';
import { isFragileNumeral } from '../template/numerals.ts';

/**
 * The numbers in a project's files that are held as text to keep their spelling, such as 1.0. Text does not carry
 * where it came from through loops, facts and functions, so they are known again by their spelling and their key.
 */
export class UnquotedNumbers {
  /** By spelling, and by spelling and key. */
  readonly #unquoted = new Map<string, Location>();
  readonly #quoted = new Set<string>();

  note(text: string, key: string, isQuoted: boolean, at: Location): void {
    if (!isFragileNumeral(text)) return;
    if (isQuoted) this.#quoted.add(`${text} ${key}`);
    else for (const name of [text, `${text} ${key}`]) this.#unquoted.set(name, at);
  }

  /** Where text that is now under `key` may have been written as a number. */
  readonly find = (text: string, key: string): Location | undefined => {
    const name = `${text} ${key}`;
    return this.#unquoted.get(name) ?? (this.#quoted.has(name) ? undefined : this.#unquoted.get(text));
  };
}
