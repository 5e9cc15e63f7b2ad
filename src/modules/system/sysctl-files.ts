import { basename } from 'node:path/posix';
import type { ConfigFile } from './config-files.ts';
import { splitLines } from './text-lines.ts';

export const SYSCTL_CONF = '/etc/sysctl.conf';
/** Of files with the same name, only the one in the earliest folder counts. */
export const SYSCTL_FILES = [
  ...['/etc', '/run', '/usr/local/lib', '/usr/lib'].map((root) => `${root}/sysctl.d/*.conf`),
  SYSCTL_CONF,
];

/** When the first separator is a dot, a slash stands for a dot in a name, as in an interface eth0.100. */
export function procPath(key: string): string {
  const path = /^[^./]*\//.test(key) ? key : key.replace(/[./]/g, (separator) => (separator === '.' ? '/' : '.'));
  return `/proc/sys/${path}`;
}

export const squeeze = (value: string): string => value.trim().replace(/\s+/g, ' ');

/** The value that the line gives the key, if it sets that key. */
export function valueIn(line: string, key: string): string | undefined {
  const [, name, value = ''] = /^\s*-?([^\s#;=]+)\s*=(.*)/.exec(line) ?? [];
  return name !== undefined && procPath(name) === procPath(key) ? squeeze(value) : undefined;
}

export function valuesIn(text: string | undefined, key: string): string[] {
  // Whatever its separators, a key is written with its last word.
  const word = key.split(/[./]/).at(-1) ?? '';
  return splitLines(text).flatMap((line) => (line.includes(word) ? (valueIn(line, key) ?? []) : []));
}

/** The last file to set the key, among those that `sysctl --system` reads after the file `after`. */
export function lastSetting(
  files: readonly ConfigFile[],
  key: string,
  after: string,
): { path: string; value: string } | undefined {
  const order = (path: string): string => (path === SYSCTL_CONF ? '\uffff' : basename(path));
  const last = files
    .filter((file, i) => files.findIndex(({ path }) => order(path) === order(file.path)) === i)
    .filter(({ path, text }) => order(path) > order(after) && valuesIn(text, key).length > 0)
    .sort((a, b) => (order(a.path) < order(b.path) ? -1 : 1))
    .at(-1);
  return last && { path: last.path, value: valuesIn(last.text, key).at(-1) ?? '' };
}
