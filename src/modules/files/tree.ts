import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { groupsOf } from '../../groups-of.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import { TaskFailure, type HostReader, type Reader } from '../module.ts';
import { describeAttributes, setAttributes, type Attributes } from './attributes.ts';
import { inGroups } from './in-groups.ts';
import { assertOnlyMissing, linkStatus, type FileStatus } from './readers.ts';

export interface TreeEntry {
  /** Relative to the folder that was listed. */
  name: string;
  status: FileStatus;
}

/** `du` is the one program in coreutils that walks a tree and prints names unescaped. An empty record ends a list. */
const namesBelow: Reader<string, string[]> = {
  paths: (folder) => [folder],
  script: (folders) => sh`for folder in ${folders}; do
    [ ! -d "$folder" ] || (cd -- "$folder" && du -al0 .); printf '\0'
  done`,
  parse(output, folders) {
    assertOnlyMissing(output);
    if (!isUtf8(output.stdout)) throw new TaskFailure(`a name below ${folders.join(' or ')} is not valid UTF-8`);
    const lists = [...output.stdout.toString().matchAll(/((?:[^\0]+\0)*)\0/g)].map(([, list = '']) => list);
    return lists.map((list) => [...list.matchAll(/\t\.\/([^\0]+)\0/g)].map(([, name = '']) => name).sort());
  },
};

/** Everything below a folder, parents first. Links are not followed. */
export async function listTree(host: HostReader, folder: string): Promise<TreeEntry[]> {
  const names = await host.read(namesBelow, folder);
  const statuses = await Promise.all(names.map((name) => host.read(linkStatus, posix.join(folder, name))));
  return names.flatMap((name, i) => (statuses[i] ? { name, status: statuses[i] } : []));
}

export interface AttributeChange {
  path: string;
  /** With the mode in octal, and none for a link. */
  unmet: Attributes;
}

/** Names the first of `count` changes, and says `where` the others are. */
export function describeCorrections(
  first: AttributeChange & { status: FileStatus },
  count: number,
  where = '',
): string {
  const others = count > 1 ? `, and ${count - 1} more${where}` : '';
  return `change ${first.path}: ${describeAttributes(first.status, first.unmet)}${others}`;
}

/** One `chown` and one `chmod` for all paths that need the same. */
export function setManyAttributes(changes: readonly AttributeChange[], ofLinks: boolean): Script {
  const groups = groupsOf(changes, ({ unmet }) => JSON.stringify([unmet.mode, unmet.owner, unmet.group]));
  return lines(
    [...groups.values()].map((group) =>
      inGroups(
        group.map(({ path }) => path),
        (paths) => setAttributes(paths, group[0].unmet, ofLinks),
      ),
    ),
  );
}
