import { posix } from 'node:path';
import { tidyPath } from '../../../modules/files/paths.ts';
import { argumentsOf, commandsIn } from '../../evaluate/shell-words.ts';

/** Programs whose output is made of the files that they are given. */
const PRINTS_FILES = /^(cat|tac|rev|head|tail|[ef]?grep|sed|[gm]?awk|cut|tr|sort|jq|yq|diff|base64|od|xxd|\w+sum)$/;
const COPIES_FILES = /^(cp|mv|install|ln)$/;
const NO_FILE = /^\/(dev\/(?!shm\/)|proc\/|sys\/)/;

/** Absolute paths. */
export interface CommandFiles {
  printed: string[];
  /** Those that output is sent to. */
  redirected: string[];
  /** The last argument may be the copy, or its folder. */
  copied: { from: string; to: string[] }[];
}

/** What a user's command does with the files that it names, as far as its text tells. */
export function filesOfCommand(script: string, folder: string): CommandFiles {
  const commands = commandsIn(script);
  const pathsIn = (words: readonly string[] = []): string[] =>
    words
      .filter((word) => !/^[-<>]/.test(word))
      .map((word) => (word.startsWith('/') ? word : posix.join(folder, word)))
      .flatMap((path) => (path.startsWith('/') && !NO_FILE.test(path) ? tidyPath(path) : []));
  const isRedirected = (words: readonly string[], index: number): boolean => words[index - 1]?.endsWith('>') ?? false;
  const inputsOf = (program: RegExp, words: readonly string[]): string[] =>
    pathsIn(argumentsOf(program, words)?.filter((_, index, args) => !isRedirected(args, index)));
  return {
    printed: commands.flatMap((words) => inputsOf(PRINTS_FILES, words)),
    redirected: commands.flatMap((words) => [
      ...pathsIn(words.filter((_, index) => isRedirected(words, index))),
      ...inputsOf(/^tee$/, words),
    ]),
    copied: commands.flatMap((words) => {
      const sources = inputsOf(COPIES_FILES, words);
      const dest = sources.pop() ?? '';
      return sources.map((from) => ({ from, to: [dest, posix.join(dest, posix.basename(from))] }));
    }),
  };
}
