import { InputError } from '../../diagnostics/diagnostic.ts';
import { sh } from '../../remote/script.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { defineModule, type Reader } from '../module.ts';
import { alike, flag, hostPath, optional } from '../schemas.ts';
import { formatMode } from './mode.ts';
import { resolvePath } from './paths.ts';
import {
  ALGORITHMS,
  fileAccess,
  fileChecksum,
  fileStatus,
  linkStatus,
  linkTarget,
  type FileStatus,
} from './readers.ts';

const PERMISSIONS = ['xoth', 'woth', 'roth', 'xgrp', 'wgrp', 'rgrp', 'xusr', 'wusr', 'rusr'] as const;
const SPECIAL_FORMATS = { isfifo: 0o01, ischr: 0o02, isblk: 0o06, issock: 0o14 };

const Stat = fields({
  exists: Type.Boolean({ description: 'If false, the other fields are missing.' }),
  ...optional({
    path: Type.String({ description: 'The absolute path.' }),
    ...alike(
      ['isreg', 'isdir', 'islnk', 'isfifo', 'ischr', 'isblk', 'issock'],
      Type.Boolean({ description: 'Its type.' }),
    ),
    mode: Type.String({ description: 'In octal, as in `0644`.' }),
    ...alike([...PERMISSIONS.toReversed(), 'isuid', 'isgid'], Type.Boolean({ description: 'The bits of the mode.' })),
    ...alike(['readable', 'writeable', 'executable'], Type.Boolean({ description: "What the task's user may do." })),
    ...alike(['pw_name', 'gr_name'], Type.String({ description: 'The owning user and group, if they have names.' })),
    ...alike(['uid', 'gid', 'size', 'inode', 'dev', 'nlink'], Type.Integer({ description: 'As in stat(2).' })),
    ...alike(['mtime', 'atime', 'ctime'], Type.Integer({ description: 'Seconds since 1970.' })),
    checksum: Type.String({ description: 'Of a regular file, with `get_checksum`.' }),
    ...alike(
      ['lnk_target', 'lnk_source'],
      Type.String({ description: 'What a link holds, and where it finally leads.' }),
    ),
  }),
});
type Stat = Static<typeof Stat>;

export const realPath: Reader<string, string> = {
  paths: (path) => [{ path, part: 'status' }],
  script: (paths) => sh`realpath -mz -- ${paths}`,
  parse: ({ stdout }, paths) => stdout.toString().split('\0', paths.length),
};

export const stat = defineModule({
  name: 'stat',
  summary: 'Tells whether a path exists and what it is, in `stat` of the result.',
  params: fields({
    path: hostPath('The path to look at.'),
    follow: flag(false, 'Describe what a link leads to instead of the link.'),
    get_checksum: flag(true, "Include a regular file's `checksum`."),
    checksum_algorithm: Type.Enum(ALGORITHMS, { default: 'sha1', description: 'The algorithm of that checksum.' }),
    get_mime: flag(false, 'Only `false`: run `file` with `command` to learn a type.'),
    get_attributes: flag(false, 'Only `false`: run `lsattr` with `command` to learn them.'),
  }),
  result: fields({ stat: Stat }),
  aliases: { dest: 'path', name: 'path', checksum: 'checksum_algorithm', checksum_algo: 'checksum_algorithm' },
  unsupported: { get_md5: 'write `checksum_algorithm: md5`', get_selinux_context: 'run `stat -c %C` with `command`' },
  reports: true,
  prepare(given) {
    if (!given.get_mime && !given.get_attributes) return given;
    throw new InputError({
      message: 'stat tells no MIME type or attributes',
      hint: 'run `file` or `lsattr` with `command`',
    });
  },
  async probe({ follow, get_checksum, checksum_algorithm, ...given }, host): Promise<Stat> {
    const path = await resolvePath(host, given.path);
    const [status, access, checksum] = await Promise.all([
      host.read(follow ? fileStatus : linkStatus, path),
      host.read(fileAccess, path),
      get_checksum ? host.read(fileChecksum[checksum_algorithm], path) : undefined,
    ]);
    if (!status) return { exists: false };
    const found = { exists: true, path, ...describe(status), ...access };
    if (status.type === 'file' && checksum !== undefined) return { ...found, checksum };
    if (status.type !== 'link') return found;
    const [lnk_target, lnk_source] = await Promise.all([host.read(linkTarget, path), host.read(realPath, path)]);
    return { ...found, lnk_target, lnk_source };
  },
  diff: (_, found) => ({ result: { stat: found } }),
});

function describe({ type, mode, owner, group, uid, gid, size, modified, inode }: FileStatus): Partial<Stat> {
  return {
    isreg: type === 'file',
    isdir: type === 'directory',
    islnk: type === 'link',
    ...Object.fromEntries(Object.entries(SPECIAL_FORMATS).map(([name, format]) => [name, inode?.format === format])),
    mode: formatMode(mode),
    ...Object.fromEntries(PERMISSIONS.map((name, bit) => [name, (mode & (1 << bit)) !== 0])),
    isuid: (mode & 0o4000) !== 0,
    isgid: (mode & 0o2000) !== 0,
    uid,
    gid,
    // That is how stat names an account that has no name.
    ...(owner !== 'UNKNOWN' && { pw_name: owner }),
    ...(group !== 'UNKNOWN' && { gr_name: group }),
    size,
    mtime: modified,
    atime: inode?.accessed ?? modified,
    ctime: inode?.changed ?? modified,
    inode: Number(inode?.number ?? 0),
    dev: inode?.device ?? 0,
    nlink: inode?.links ?? 1,
  };
}
