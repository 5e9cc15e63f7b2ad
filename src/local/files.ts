import { isUtf8 } from 'node:buffer';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { InputError, type Location, type SourceFile } from '../diagnostics/diagnostic.ts';
import { hasCode, isSystemError } from './errors.ts';

const MAX_FILE_MIB = 16;

/** Reads a text file that the user wrote. `at` is the place that names it. */
export function readSource(path: string, at?: Location): SourceFile {
  const refuse = (reason: string, hint?: string): InputError =>
    new InputError({ message: `cannot read ${path}: ${reason}`, at, hint });
  try {
    if (statSync(path).size > MAX_FILE_MIB * 2 ** 20) throw refuse(`it is larger than ${MAX_FILE_MIB} MiB`);
    const bytes = readFileSync(path);
    if (!isUtf8(bytes) || bytes.includes(0)) throw refuse('it is not UTF-8 text', 'save it as UTF-8');
    return { path, text: new TextDecoder().decode(bytes) };
  } catch (error) {
    const reason = isSystemError(error) ? getSystemErrorMap().get(error.errno ?? 0)?.[1] : undefined;
    throw reason === undefined ? error : refuse(reason);
  }
}

/** A path as users write it: absolute, from `~`, or relative to `folder`. */
export function resolvePath(folder: string, path: string): string {
  return resolve(folder, expandHome(path));
}

function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, homedir);
}

/** The visible entries of a folder, sorted; none if there is no such folder. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder)
      .filter((name) => !name.startsWith('.'))
      .sort();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return [];
    throw error;
  }
}
