import { lines, sh, type Script } from '../../remote/script.ts';
import { predict, TaskFailure, type Change } from '../module.ts';
import { locateTarget } from './atomic.ts';
import { newStatus } from './attributes.ts';
import { durably } from './durable.ts';
import { predictContent, predictStatus } from './predictions.ts';
import { linkStatus, linkTarget, type FileStatus } from './readers.ts';

/** A path as it is, without following it. */
export interface Place {
  path: string;
  own: FileStatus | undefined;
  /** What it holds, if it is a symbolic link. */
  leadsTo: string | undefined;
}

export function assertReplaceable({ path, own }: Place, force: boolean): void {
  if (!own || own.type === 'link' || force) return;
  throw new TaskFailure(`${path} exists and is not that link`, { hint: 'add `force: true` to replace it' });
}

/** `source` is the status of what the link will lead to. */
export function makeSymlink(place: Place, src: string, source: FileStatus | undefined): Change[] {
  const { path, leadsTo } = place;
  if (leadsTo === src) return [];
  const predicts = [
    ...predictStatus(path, source, true),
    ...predictContent(path, undefined),
    predict(linkStatus, path, newStatus('link')),
    predict(linkTarget, path, src),
  ];
  return [
    {
      summary: `link ${path} to ${src}${leadsTo === undefined ? '' : ` instead of ${leadsTo}`}`,
      // The content of a file that is reached through the link is not known here.
      predicts: source?.type === 'file' ? undefined : predicts,
      alters: [{ path, follow: false }],
      apply: durably([path], link(place, sh`ln -sT -- ${src}`)),
    },
  ];
}

export function isSameFile(one: FileStatus | undefined, other: FileStatus | undefined): boolean {
  return (
    one?.inode !== undefined && one.inode.number === other?.inode?.number && one.inode.device === other.inode.device
  );
}

export function makeHardLink(place: Place, src: string): Change {
  return {
    summary: `hard link ${place.path} to ${src}`,
    apply: durably([place.path], link(place, sh`ln -LT -- ${src}`)),
  };
}

/** What was there is replaced by a rename, so the path is never missing. A folder must be empty. */
function link({ path, own }: Place, command: Script): Script {
  const locate = locateTarget(path, { follow: false });
  if (!own || own.type === 'directory') return lines([locate, own && sh`rmdir -- "$target"`, sh`${command} "$target"`]);
  return sh`${locate}
temp=$(mktemp -u -- "$folder.kprov.XXXXXXXX")
${command} "$temp"
mv -fT -- "$temp" "$target" || { rm -f -- "$temp"; exit 1; }`;
}
