import { lines, sh } from '../../remote/script.ts';
import { TaskFailure, type Change, type HostReader } from '../module.ts';
import { newStatus, withAttributes, type Attributes } from './attributes.ts';
import { durably } from './durable.ts';
import { inGroups } from './in-groups.ts';
import { formatMode } from './mode.ts';
import { ancestors } from './paths.ts';
import { predictStatus } from './predictions.ts';
import { setManyAttributes } from './tree.ts';
import { readTarget, type FileTarget } from './write.ts';

export function assertFolderOrAbsent({ path, status, isLink }: FileTarget): void {
  if (status ? status.type !== 'directory' : isLink) throw new TaskFailure(`${path} exists and is not a folder`);
}

/** The folder and those above it that do not exist, outermost first. */
export async function missingFolders(host: HostReader, folder: string): Promise<string[]> {
  const targets = await Promise.all([...ancestors(folder), folder].map((path) => readTarget(host, path)));
  targets.forEach(assertFolderOrAbsent);
  return targets.filter(({ status }) => !status).map(({ path }) => path);
}

/** Takes the folders parents first. */
export function makeFolders(paths: readonly string[], attributesOf: (path: string) => Attributes): Change[] {
  const last = paths.at(-1);
  if (last === undefined) return [];
  // Where modes are asked for, a folder is private until it has its owner and mode.
  const startsPrivate = paths.some((path) => attributesOf(path).mode !== undefined);
  const folders = paths.map((path) => {
    const { mode, owner, group } = attributesOf(path);
    const bits = withAttributes(newStatus('directory'), { mode }).mode;
    return { path, unmet: { owner, group, mode: startsPrivate ? formatMode(bits) : undefined } };
  });
  const isOneBranch = paths.every((path) => `${last}/`.startsWith(`${path}/`));
  return [
    {
      summary: isOneBranch ? `create the folder ${last}` : `create ${paths.length} folders, such as ${last}`,
      predicts: folders.flatMap(({ path, unmet }) =>
        predictStatus(path, withAttributes(newStatus('directory'), unmet)),
      ),
      apply: durably(
        paths,
        lines([
          startsPrivate && sh`umask 077`,
          inGroups(paths, (group) => sh`mkdir -p -- ${group}`),
          setManyAttributes(folders.toReversed(), false),
        ]),
      ),
    },
  ];
}
