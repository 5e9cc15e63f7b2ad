import { lines, Script, sh } from '../../remote/script.ts';
import type { Reader } from '../module.ts';

export interface ConfigFile {
  path: string;
  text: string;
}

function glob(pattern: string): Script {
  return new Script(
    pattern
      .split('*')
      .map((literal) => sh`${literal}`.text)
      .join('*'),
  );
}

/**
 * The regular files that match any of a key's patterns, in which only `*` is special, with one process for all.
 * It serves to search folders such as sysctl.d, and leaves out empty files. Edit a file through `readTextFile`.
 */
export const configFiles: Reader<readonly string[], ConfigFile[]> = {
  paths: (patterns) => patterns.map((pattern) => pattern.replace(/[^/]*\*.*/s, '')),
  script: (keys) =>
    lines(
      keys.map(
        (patterns) => sh`set --
        for path in ${patterns.map(glob)}; do [ ! -f "$path" ] || set -- "$@" "$path"; done
        grep -aHZ '' "$@" /dev/null || [ $? = 1 ] || exit
        printf '\0\0\n'`,
      ),
    ),
  parse: ({ stdout }, keys) =>
    stdout
      .toString()
      .split('\0\0\n', keys.length)
      .map((section) => {
        const texts = new Map<string, string>();
        for (const [, path = '', line = ''] of section.matchAll(/([^\0]+)\0([^\n]*\n)/g)) {
          texts.set(path, (texts.get(path) ?? '') + line);
        }
        return [...texts].map(([path, text]) => ({ path, text }));
      }),
};
