import { InputError } from '../../diagnostics/diagnostic.ts';
import { sh, type Script } from '../../remote/script.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { tidyPath } from '../files/paths.ts';
import { BackupResult } from '../files/results.ts';
import { readTextFile, writeTextFile, type TextFile } from '../files/write.ts';
import { defineModule, TaskFailure, type Change, type Reader } from '../module.ts';
import { alike, flag, integer } from '../schemas.ts';
import { hidingPasswords } from './credentials.ts';
import { formatEntry, FSTAB, parseEntry, type MountEntry } from './fstab.ts';
import { hasOption, IN_MEMORY, isBind, isMountedFrom, isSameSource } from './mount-source.ts';
import { splitLines, withEntry } from './text-lines.ts';

const params = fields({
  path: Type.String({ pattern: '^(/|none$|swap$)', expected: 'an absolute path', description: 'The mount point.' }),
  state: Type.Enum(['mounted', 'present', 'unmounted', 'remounted', 'absent', 'absent_from_fstab'], {
    description:
      '`mounted` mounts it and adds it to fstab. `absent` unmounts it, removes it from fstab, and removes the mount point if that is empty. `present` and `absent_from_fstab` only edit fstab. `unmounted` and `remounted` do not edit fstab.',
  }),
  src: Type.Optional(
    Type.String({
      minLength: 1,
      description:
        'The device, share or folder to mount. With `state: mounted`, it replaces any other that is mounted at `path`.',
    }),
  ),
  fstype: Type.Optional(Type.String({ minLength: 1, description: 'The type of file system.' })),
  opts: Type.String({ default: 'defaults', minLength: 1, description: 'Mount options, separated by commas.' }),
  dump: integer(0, 0, "fstab's fifth field."),
  passno: integer(0, 0, "fstab's sixth field: the order in which fsck checks file systems at boot. 0 means no check."),
  boot: flag(true, 'False adds noauto, so that it is not mounted at boot.'),
  fstab: Type.String({ default: FSTAB, description: 'The file to keep the entry in.' }),
  backup: flag(false, 'Keeps a dated copy of fstab before changing it.'),
});

interface Wanted extends Pick<Static<typeof params>, 'state' | 'fstab' | 'backup'> {
  entry: MountEntry;
}

/** What is mounted on top at each path, after following links. */
const mountedAt: Reader<string, MountEntry | undefined> = {
  paths: (path) => [{ path, part: 'status' }],
  script: (paths) => sh`realpath -mz -- ${paths} && cat /proc/self/mounts`,
  parse({ stdout }, paths) {
    const parts = stdout.toString().split('\0');
    const mounts = splitLines(parts.at(-1)).map(parseEntry);
    return paths.map((_, i) => mounts.findLast((mount) => mount?.path === parts[i]));
  },
};

/** Options that the kernel lists just as they are given, so that their absence is drift. */
const RESTRICTIONS = ['ro', 'nosuid', 'nodev', 'noexec'];
const LISTED_STATES = ['mounted', 'present'];

/** Swap has no mount point, so its entries differ only by device. */
function isSameEntry(line: string, { path, src }: MountEntry): boolean {
  const other = parseEntry(line);
  if (!other) return false;
  return path.startsWith('/') ? tidyPath(other.path) === path : other.fstype === 'swap' && other.src === src;
}

interface Observed {
  listed: MountEntry | undefined;
  live: MountEntry | undefined;
  /** What `isMountedFrom` says. */
  isFromSource: boolean | undefined;
}

function liveChanges({ state, entry }: Wanted, { listed, live, isFromSource }: Observed): Change[] {
  const { src, path, fstype, opts } = entry;
  const unmount = { summary: `unmount ${path}`, apply: sh`umount -- ${path}` };
  if (state === 'unmounted') return live ? [unmount] : [];
  if (state === 'absent') {
    const tidyUp = { summary: `remove ${path} if it is empty`, apply: sh`rmdir -- ${path} 2>/dev/null || :` };
    return live ? [unmount, tidyUp] : listed && path.startsWith('/') ? [tidyUp] : [];
  }
  if (state === 'remounted') {
    const options = opts === 'defaults' ? 'remount' : `remount,${opts}`;
    return [{ summary: `remount ${path}`, apply: sh`mount -o ${options} -- ${path}` }];
  }
  if (state !== 'mounted' || fstype === 'swap') return [];

  // mount reads the entry from a table of its own, since the options may hold the password of a share.
  const writeTable = sh`table=$KPROV_TMP/fstab.$$; printf '%s\n' ${formatEntry(entry)} >"$table"`;
  const mount = (options?: string): Script => sh`[ -e ${path} ] || mkdir -p -- ${path}
    mount --fstab "$table" ${options !== undefined && ['-o', options]} --target ${path}
    mountpoint -- ${path} >&2`;
  if (!live) return [{ summary: `mount ${src} on ${path}`, apply: sh`${writeTable}; ${mount()}` }];

  const isListed = listed?.src === src && listed.fstype === fstype;
  if (!(isSameSource(entry, live, isFromSource) ?? isListed)) {
    const isAsListed = listed && (isBind(listed) || (listed.src === live.src && listed.fstype === live.fstype));
    if (IN_MEMORY.includes(live.fstype) && !isAsListed) {
      throw new TaskFailure(`${path} has the ${live.fstype} "${live.src}" mounted, not ${src}`, {
        hint: 'its files exist only in memory; if they may go, unmount it first with `state: unmounted`',
      });
    }
    // The new source is tried where nothing else sees it, so the old one stays if it cannot be mounted.
    const trial = sh`umount -nl -- "$2" && mount -n --fstab "$1" --target "$2" && umount -nR -- "$2"`;
    const apply = sh`${writeTable}; unshare --mount sh -c ${trial.text} sh "$table" ${path}; ${unmount.apply}; ${mount()}`;
    return [{ summary: `mount ${src} on ${path} instead of ${live.src}`, apply }];
  }
  const isLoosened = RESTRICTIONS.some((option) => hasOption(opts, option) && !hasOption(live.opts, option));
  if (!isLoosened && listed?.opts === opts) return [];
  return [{ summary: `remount ${src} on ${path}`, apply: sh`${writeTable}; ${mount('remount')}` }];
}

function fstabChanges({ state, entry, backup }: Wanted, listed: MountEntry | undefined, file: TextFile): Change[] {
  if (state === 'unmounted' || state === 'remounted') return [];
  const line = LISTED_STATES.includes(state) ? formatEntry(entry) : undefined;
  if (line === (listed && formatEntry({ ...listed, path: entry.path }))) return [];
  const text = withEntry(file.text, (other) => isSameEntry(other, entry), line);
  return writeTextFile(file, text, { backup }).map(hidingPasswords);
}

export const mount = defineModule({
  name: 'mount',
  summary: 'Mounts and unmounts file systems, and keeps their entries in fstab.',
  params,
  result: fields({
    ...alike(
      ['name', 'src', 'fstype', 'opts', 'dump', 'passno'],
      Type.String({ description: 'The fields of the entry. `name` is the mount point.' }),
    ),
    fstab: Type.String({ description: "The file's absolute path." }),
    ...BackupResult.properties,
  }),
  aliases: { name: 'path' },
  unsupported: { opts_no_log: 'leave it out: a diff that holds a password is hidden' },
  selectors: ({ state }) => ({ path: /^(absent|unmounted)/.test(state) ? 'tree' : 'destination' }),
  prepare({ path, state, src = '', fstype = '', opts, dump, passno, boot, fstab, backup }): Wanted {
    if (LISTED_STATES.includes(state) && (src === '' || fstype === '')) {
      throw new InputError({ message: `state: ${state} needs src and fstype` });
    }
    const entry = {
      src,
      path: path.startsWith('/') ? tidyPath(path) : path,
      fstype,
      opts: boot || opts.split(',').includes('noauto') ? opts : `${opts},noauto`,
      dump: String(dump),
      passno: String(passno),
    };
    return { state, fstab, backup, entry };
  },
  probe: ({ state, entry, fstab }, host) =>
    Promise.all([
      readTextFile(host, fstab),
      host.read(mountedAt, entry.path),
      state === 'mounted'
        ? host.read(isMountedFrom, { src: entry.src, path: entry.path, bind: isBind(entry) })
        : undefined,
    ]),
  diff(wanted, [file, live, isFromSource]) {
    const listed = parseEntry(splitLines(file.text).findLast((line) => isSameEntry(line, wanted.entry)) ?? '');
    const { path, ...rest } = wanted.entry;
    // The mount goes first: an entry that does not work would stop the next boot.
    return {
      changes: [...liveChanges(wanted, { listed, live, isFromSource }), ...fstabChanges(wanted, listed, file)],
      result: { name: path, fstab: file.path, ...rest },
    };
  },
});
