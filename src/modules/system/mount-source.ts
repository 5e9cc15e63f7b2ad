import { lines, sh, type Script } from '../../remote/script.ts';
import type { Reader } from '../module.ts';
import type { MountEntry } from './fstab.ts';

export const hasOption = (options: string, option: string): boolean => options.split(',').includes(option);
export const isBind = ({ opts }: MountEntry): boolean => hasOption(opts, 'bind') || hasOption(opts, 'rbind');

/** The kernel lists these under the name that they were mounted by. */
const NAMED_SHARES = ['nfs', 'nfs4', 'cifs', 'smb3', 'virtiofs', '9p', 'zfs'];
export const IN_MEMORY = ['tmpfs', 'ramfs'];

type SourceKey = Pick<MountEntry, 'src' | 'path'> & { bind: boolean };

export function sourceKey(entry: MountEntry): SourceKey {
  return { src: entry.src, path: entry.path, bind: isBind(entry) };
}

/** Prints nothing where it cannot tell. A btrfs may have several devices, of which the kernel lists one. */
function comparison({ src, path, bind }: SourceKey): Script {
  if (bind) return sh`if [ ${src} -ef ${path} ]; then printf same; else printf other; fi`;
  if (!/^(\/[^/]|(PART)?(UUID|LABEL)=)/.test(src)) return sh`:`;
  return sh`if device=$(findmnt -nvo SOURCE --mountpoint ${path}); then
    device=\${device##*[[:cntrl:]]}; loop=/sys/block/\${device##*/}/loop/backing_file
    wanted=${src.startsWith('/') ? src : sh`$(findfs ${src})`}
    if [ "$wanted" -ef "$device" ] || [ "$(mountpoint -x -- "$wanted")" = "$(mountpoint -d -- ${path})" ] ||
      { [ -f "$loop" ] && [ "$wanted" -ef "$(cat "$loop")" ]; }; then printf same
    elif [ -b "$wanted" ] && [ "$(stat -fc %T -- ${path})" = btrfs ] &&
      [ "$(findmnt -no UUID --mountpoint ${path})" = "$(blkid -o value -s UUID "$wanted")" ]; then printf same
    elif [ -b "$wanted" ] || [ -f "$wanted" ] || [ -b "$device" ]; then printf other; fi
  fi 2>/dev/null`;
}

/** Whether the folder, device or image is what is mounted at the path, by whatever name. Undefined for other sources. */
export const isMountedFrom: Reader<SourceKey, boolean | undefined> = {
  paths: ({ path, src }) => [
    { path, part: 'status' },
    ...(src.startsWith('/') ? [{ path: src, part: 'status', input: true } as const] : []),
  ],
  script: (keys) => lines(keys.map((key) => sh`${comparison(key)}; echo`)),
  parse: ({ stdout }, keys) =>
    stdout
      .toString()
      .split('\n', keys.length)
      .map((answer) => (answer === '' ? undefined : answer === 'same')),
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
