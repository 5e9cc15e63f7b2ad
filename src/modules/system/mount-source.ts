import { byLine, type Reader } from '../module.ts';
import type { MountEntry } from './fstab.ts';
import compareSources from './mount-source.sh';

export const hasOption = (options: string, option: string): boolean => options.split(',').includes(option);
export const isBind = ({ opts }: MountEntry): boolean => hasOption(opts, 'bind') || hasOption(opts, 'rbind');

/** The kernel lists these under the name that they were mounted by. */
const NAMED_SHARES = ['nfs', 'nfs4', 'cifs', 'smb3', 'virtiofs', '9p', 'zfs'];
export const IN_MEMORY = ['tmpfs', 'ramfs'];

/** Whether the folder, device or image is what is mounted at the path, by whatever name. Undefined for other sources. */
export const isMountedFrom: Reader<{ src: string; path: string; bind: boolean }, boolean | undefined> = {
  paths: ({ path, src }) => [
    { path, part: 'status' },
    ...(src.startsWith('/') ? [{ path: src, part: 'status', input: true } as const] : []),
  ],
  script: (keys) => compareSources(keys.map(({ src, path, bind }) => [src, path, bind])),
  parse: byLine((answer) => (answer === '' ? undefined : answer === 'same')),
};

const plainName = (src: string): string => src.replaceAll('\\', '/').replace(/\/+/g, '/').replace(/\/$/, '');
const subvolumeOf = ({ opts }: MountEntry): string | undefined => /(?:^|,)subvol=\/*([^,]*?)\/*(?:,|$)/.exec(opts)?.[1];

/** Whether `live` is a mount of the entry's source, given what `isMountedFrom` said. Undefined if nothing can tell. */
export function isSameSource(entry: MountEntry, live: MountEntry, found: boolean | undefined): boolean | undefined {
  if (live.fstype === 'autofs') return undefined;
  if (isBind(entry)) {
    // A mount hides a source that lies below its own mount point.
    return entry.src.startsWith(`${entry.path}/`) ? undefined : found;
  }
  if (found !== undefined) return found && [undefined, subvolumeOf(live)].includes(subvolumeOf(entry));
  if (IN_MEMORY.includes(entry.fstype) || IN_MEMORY.includes(live.fstype)) {
    const isUnnamed = [entry, live].some(({ src, fstype }) => src === 'none' || src === fstype);
    return entry.fstype === live.fstype && (isUnnamed || entry.src === live.src);
  }
  if (plainName(entry.src) === plainName(live.src) || (entry.src === 'none' && entry.fstype === live.fstype))
    return true;
  return NAMED_SHARES.includes(entry.fstype) ? false : undefined;
}
