import { InputError } from '../../diagnostics/diagnostic.ts';
import { lines, quote, Script, sh, splitWords, type Part } from '../../remote/script.ts';
import { finalAttributes, type Attributes } from './attributes.ts';
import { commitFiles } from './commit.ts';
import type { FileStatus } from './readers.ts';

export interface WriteOptions extends Attributes {
  /** Make the folders above the file. */
  parents?: boolean | undefined;
  /** A command that must accept the new file, whose path is `%s`, before it replaces the old one. */
  validate?: string | undefined;
  /** Keep the old file beside the new one. */
  backup?: boolean | undefined;
  /** False replaces a link instead of writing through it. */
  follow?: boolean | undefined;
}

/** Sets `$target` to the file that is to be written, and `$folder` to its folder, with a final slash. */
export function locateTarget(path: Part, { parents, follow }: WriteOptions): Script {
  // The dot shields a newline that ends a name.
  return lines([
    sh`target=${path}`,
    follow !== false &&
      sh`if [ -L "$target" ]; then target=$(readlink -mn -- "$target" && echo .); target=\${target%.}; fi`,
    sh`folder=\${target%/*}/`,
    parents === true && sh`[ -d "$folder" ] || mkdir -p -- "$folder"`,
    sh`[ -d "$folder" ] || { printf 'the folder %s does not exist\n' "$folder" >&2; exit 1; }`,
  ]);
}

/**
 * Replaces the file, whose status is `old`, with what `fill` writes to `$temp`, which is in a private folder.
 * Prints the name of the backup, and nothing else. `precondition` runs last before the file changes, and may exit.
 */
export function replaceFile(
  path: Part,
  old: FileStatus | undefined,
  fill: Script,
  options: WriteOptions,
  precondition?: Script,
): Script {
  const file = { name: sh`"\${target##*/}"`, old, attributes: finalAttributes(old, options) };
  const batches = [{ stage: sh`"$stage"`, folder: sh`"$folder"`, files: [file] }];
  // Beside the old file, the paths that it includes lead where they will later, and other accounts can reach it.
  const check =
    options.validate === undefined
      ? undefined
      : sh`mv -T -- "$temp" "$stage.new"; (temp=$stage.new; ${validation(options.validate)}); mv -T -- "$stage.new" "$temp"`;
  return lines([
    locateTarget(path, options),
    sh`stage=$(mktemp -d -- "$folder.kprov.XXXXXXXX"); temp=$stage/${file.name}`,
    sh`trap 'rm -rf -- "$stage" "$stage.new"' EXIT; trap 'exit 143' TERM`,
    fill,
    commitFiles(batches, check, lines([precondition, old && options.backup === true && BACK_UP_TARGET])),
  ]);
}

/** Prints the name of the copy, which has the form that Ansible gives it. `copy_whole` is in commit.sh. */
const BACK_UP_TARGET = sh`copy=$target.$$.$(date +%Y-%m-%d@%H:%M:%S)~; copy_whole "$target" "$copy" "$stage"; printf %s "$copy"`;

/** The command is split into words, and no shell interprets it. */
export function validation(command: string): Script {
  const hint = 'write it like "visudo -cf %s"';
  if (!command.includes('%s')) throw new InputError({ message: '"validate" must hold %s for the new file', hint });
  const words = splitWords(command, '"validate"', hint);
  const args = words.map((word) => new Script(word.split('%s').map(quote).join('"$temp"')));
  return sh`${args} </dev/null >&2 || { printf 'validation failed, so %s was not written\n' "$target" >&2; exit 1; }`;
}
