import { split } from 'shlex';
import { InputError } from '../diagnostics/diagnostic.ts';

/** POSIX shell text. Plain strings are data, and become shell text only by being quoted. */
export class Script {
  constructor(readonly text: string) {}
}

/** A list is spliced as separate words; `false` and `undefined` leave nothing, for optional parts. */
export type Part = string | number | Script | false | undefined | readonly Part[];

export function quote(word: string): string {
  if (word.includes('\0')) throw new InputError({ message: 'a command or path cannot hold a NUL character' });
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** Splits as a shell does, without expanding anything. `subject` is what a mistake calls the text. */
export function splitWords(text: string, subject: string, hint?: string): string[] {
  try {
    return split(text);
  } catch {
    throw new InputError({ message: `${subject} has a quote that is not closed`, hint });
  }
}

function splice(part: Part): string {
  if (part === false || part === undefined) return '';
  if (part instanceof Script) return part.text;
  return typeof part === 'object' ? part.map(splice).join(' ') : quote(String(part));
}

/**
 * Builds a script, quoting whatever is interpolated. Backslashes are the shell's own,
 * except that `\${` writes the shell's `${`.
 */
export function sh(literals: TemplateStringsArray, ...parts: Part[]): Script {
  return new Script(literals.raw.map((text, i) => text.replaceAll('\\${', '${') + splice(parts[i])).join(''));
}

/** One script per line. */
export function lines(scripts: readonly (Script | false | undefined)[]): Script {
  return new Script(scripts.map(splice).join('\n'));
}

/** A list is several arguments, a boolean is `true` or `false`, and a script is a word such as `"$folder"`. */
export type Argument = string | number | boolean | Script | readonly Argument[];

function asPart(argument: Argument): Part {
  if (typeof argument !== 'object') return String(argument);
  return argument instanceof Script ? argument : argument.map(asPart);
}

/**
 * What importing a `.sh` file gives: see shell-file.d.ts. The script is one command, so it may be piped or redirected.
 * @public
 */
export function shellFunction(name: string, body: string): (...args: Argument[]) => Script {
  return (...args) => new Script(`{ ${name}() {\n${body}\n}; ${name} ${splice(asPart(args))}; }`);
}
