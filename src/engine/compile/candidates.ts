import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Sourced } from '../../config/sourced.ts';
import { namesIn, readSource } from '../../local/files.ts';
import { Template } from '../../template/template.ts';

/** Stands for what a template puts into a name. No template holds this character. */
const ANYTHING = '\0';

/** The folders in `folder` that a role's name could stand for. */
export function candidateRoles(name: Sourced, folder: string): string[] {
  return matching(folder, patternOf(name), '');
}

/** The paths of the task files that a name could stand for. */
export function candidateFiles(name: Sourced, folders: readonly string[]): string[] {
  const pattern = patternOf(name);
  return folders
    .flatMap((folder) => pathsBelow(pattern.startsWith('/') ? '/' : folder, pattern.split('/')))
    .filter((path) => /\.ya?ml$/.test(path) && existsSync(path) && statSync(path).isFile())
    .filter((path) => /^\s*(-\s|\[)/.test(readSource(path).text.replace(/^\s*(#|---).*/gm, '')));
}

function patternOf({ value, text = '' }: Sourced): string {
  return value instanceof Template ? value.fixedText(ANYTHING) : text;
}

function pathsBelow(folder: string, [first = '', ...rest]: readonly string[]): string[] {
  if (rest.length === 0) return matching(folder, first, '(\\.ya?ml)?').map((name) => join(folder, name));
  const names = first.includes(ANYTHING) ? matching(folder, first, '') : [first];
  return names.flatMap((name) => pathsBelow(join(folder, name), rest));
}

function matching(folder: string, pattern: string, ending: string): string[] {
  const parts = pattern.split(ANYTHING).map((part) => part.replace(/\W/g, '\\$&'));
  const whole = new RegExp(`^${parts.join('.*')}${ending}$`);
  return namesIn(folder).filter((name) => whole.test(name));
}
