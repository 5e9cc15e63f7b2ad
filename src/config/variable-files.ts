import { statSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { nearest } from '../diagnostics/suggest.ts';
import { namesIn, readSource } from '../local/files.ts';
import { againstFiles } from './conflicts.ts';
import type { Layer } from './scope.ts';
import { variableLayer } from './variables.ts';
import { parseYaml, type Reading } from './yaml.ts';

const EXTENSION = /\.(ya?ml|json)$/;

/** Adds `NAME.yml`, or the files of `NAME/`, from `group_vars` or `host_vars` to each owner's variables. */
export function addVariableFiles(
  folder: string,
  owners: ReadonlyMap<string, { vars: Layer[] }>,
  reading: Reading,
): void {
  const [kind, { problems }] = [basename(folder), reading];
  for (const entry of namesIn(folder).filter((name) => !isBackup(name))) {
    const name = owners.has(entry) ? entry : entry.replace(EXTENSION, '');
    const owner = owners.get(name);
    if (owner) {
      const layers = filesOf(folder, entry).map((file) => {
        const source = problems.attempt(() => parseYaml(readSource(join(folder, file)), reading));
        return variableLayer(join(kind, file), source, problems);
      });
      layers.reverse();
      problems.add(...againstFiles(owner.vars, layers));
      owner.vars.unshift(...layers);
    } else if (kind === 'group_vars') {
      // Inventories may share the folder, so only what looks like a typo is refused.
      const meant = nearest(name, owners.keys(), 1);
      if (meant) problems.add({ message: `${join(kind, entry)} names no group`, hint: `did you mean "${meant}"?` });
    }
  }
}

/** The file itself, or those of a folder and its subfolders as Ansible chooses and orders them. */
export function filesOf(folder: string, entry: string): string[] {
  if (!isFolder(join(folder, entry))) return [entry];
  const isRead = (path: string): boolean =>
    !isBackup(path) && (extname(path) === '' || (EXTENSION.test(path) && !isFolder(join(folder, path))));
  return namesIn(join(folder, entry))
    .map((name) => join(entry, name))
    .filter(isRead)
    .flatMap((path) => filesOf(folder, path));
}

function isBackup(name: string): boolean {
  return name.endsWith('~');
}

/** What cannot be examined counts as a file, since reading that names the cause. */
function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}
