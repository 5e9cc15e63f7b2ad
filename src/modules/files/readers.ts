import { sh, type Script } from '../../remote/script.ts';
import type { Exit } from '../../remote/shell.ts';
import { recordOf } from '../../schema/types.ts';
import { byLine, TaskFailure, type Reader } from '../module.ts';
import printContents from './file-content.sh';

export interface FileStatus {
  type: 'file' | 'directory' | 'link' | 'other';
  /** Permission bits. */
  mode: number;
  owner: string;
  group: string;
  uid: number;
  gid: number;
  size: number;
  /** Seconds since 1970. */
  modified: number;
  /** What only the host can tell, so a prediction lacks it. `format` is the mode's bits above the permissions. */
  inode?: { format: number; device: number; number: string; links: number; accessed: number; changed: number };
}

const STATUS_FORMAT = String.raw`%n\0%f\t%U\t%G\t%u\t%g\t%s\t%Y\t%d\t%h\t%X\t%Z\t%i\0`;
const TYPES: Record<number, FileStatus['type']> = { 0o10: 'file', 0o04: 'directory', 0o12: 'link' };

const LEADS_NOWHERE =
  /: (No such file or directory|Not a directory|Too many levels of symbolic links)( \(os error \d+\))?$/;

/** A file is absent only when the host says just that; any other error means that it could not tell. */
export function assertOnlyMissing({ stderr }: Exit): void {
  const error = stderr
    .toString()
    .split('\n')
    .find((line) => line !== '' && !LEADS_NOWHERE.test(line));
  if (error !== undefined) throw new TaskFailure(error);
}

function statusReader(followLinks: boolean): Reader<string, FileStatus | undefined> {
  return {
    script: (paths) => sh`stat ${followLinks && '-L'} --printf ${STATUS_FORMAT} -- ${paths}; true`,
    paths: (path) => [{ path, part: 'status', follow: followLinks }],
    parse(output, paths) {
      assertOnlyMissing(output);
      const records = output.stdout.toString().matchAll(/([^\0]*)\0([^\0]*)\0/g);
      const found = new Map([...records].map(([, path, fields = '']) => [path, parseStatus(fields)]));
      return paths.map((path) => found.get(path));
    },
  };
}

function parseStatus(fields: string): FileStatus {
  const [hexMode = '', owner = '', group = '', ...numbers] = fields.split('\t');
  const [uid = 0, gid = 0, size = 0, modified = 0, device = 0, links = 0, accessed = 0, changed = 0] =
    numbers.map(Number);
  const mode = parseInt(hexMode, 16);
  const inode = { format: mode >> 12, device, number: numbers.at(-1) ?? '', links, accessed, changed };
  return { type: TYPES[inode.format] ?? 'other', mode: mode & 0o7777, owner, group, uid, gid, size, modified, inode };
}

/** Of what the path leads to. */
export const fileStatus = statusReader(true);
/** Of the path itself, even if it is a link. */
export const linkStatus = statusReader(false);

/** Editing a file takes about ten times its size in the controller's memory. */
export const MAX_READ_BYTES = 32 * 1024 * 1024;

export function tooLargeToRead(path: string): TaskFailure {
  return new TaskFailure(
    `${path} is larger than ${MAX_READ_BYTES / 2 ** 20} MiB, the most that kprov reads into memory`,
    {
      hint: 'edit it with `command`, replace it with `copy`, or download it with `fetch`',
    },
  );
}

/** The whole of a regular file; undefined for anything else. One that is too large is refused unread. */
export const fileContent: Reader<string, Buffer | undefined> = {
  paths: (path) => [{ path, part: 'content' }],
  script: (paths) => printContents(MAX_READ_BYTES, paths),
  parse: byLine((line, path) => {
    if (line === 'large.') return tooLargeToRead(path);
    return line === '-' ? undefined : Buffer.from(line, 'base64');
  }),
};

export const ALGORITHMS = ['md5', 'sha1', 'sha224', 'sha256', 'sha384', 'sha512'] as const;
export type Algorithm = (typeof ALGORITHMS)[number];

/** Leaves in `$@` those of the paths that pass `test`, in which each is `$path`. */
function keeping(paths: readonly string[], test: Script): Script {
  return sh`set -- ${paths}
    eval "set -- $(n=0; for path; do n=$((n + 1)); ${test} && printf '"\${%d}" ' $n; done)"`;
}

function checksumReader(algorithm: Algorithm): Reader<string, string | undefined> {
  return {
    paths: (path) => [{ path, part: 'content' }],
    // Only regular files are passed on, since reading a pipe or a device may never end.
    script: (paths) => sh`${keeping(paths, sh`[ -f "$path" ] && [ -r "$path" ]`)}
      [ $# = 0 ] || ${`${algorithm}sum`} -z -- "$@" || true`,
    parse(output, paths) {
      assertOnlyMissing(output);
      const records = output.stdout.toString().matchAll(/([\da-f]+) [ *]([^\0]*)\0/g);
      const found = new Map([...records].map(([, digest, path]) => [path, digest]));
      return paths.map((path) => found.get(path));
    },
  };
}

/** The digest of a regular file that the task's user may read, in hex; undefined for anything else. */
export const fileChecksum = recordOf(ALGORITHMS, checksumReader);

/** What a symbolic link holds; undefined for anything else. */
export const linkTarget: Reader<string, string | undefined> = {
  paths: (path) => [{ path, part: 'status', follow: false }],
  script: (paths) => sh`${keeping(paths, sh`[ -L "$path" ]`)}
    [ $# = 0 ] || { printf '%s\0' "$@"; readlink -vz -- "$@"; }`,
  parse({ stdout }, paths) {
    // First come the links, then what each holds.
    const records = stdout.toString().split('\0').slice(0, -1);
    const targets = records.splice(records.length / 2);
    const found = new Map(records.map((link, i) => [link, targets[i]]));
    return paths.map((path) => found.get(path));
  },
};

export interface Access {
  readable: boolean;
  writeable: boolean;
  executable: boolean;
}

/** What the task's user may do with what the path leads to. */
export const fileAccess: Reader<string, Access> = {
  paths: (path) => [{ path, part: 'status' }],
  script: (paths) => sh`for path in ${paths}; do
    for right in r w x; do [ ! -$right "$path" ] || printf $right; done; echo
  done`,
  parse: byLine((rights) => ({
    readable: rights.includes('r'),
    writeable: rights.includes('w'),
    executable: rights.includes('x'),
  })),
};
