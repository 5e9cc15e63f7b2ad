import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { mkdir, open, rename, rm } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { isSystemError } from '../../local/errors.ts';
import { resolvePath as resolveLocally } from '../../local/files.ts';
import { syncFolder } from '../../local/new-file.ts';
import { fields, Type } from '../../schema/types.ts';
import { defineModule, TaskFailure, type HostWriter } from '../module.ts';
import { flag, hostPath, text } from '../schemas.ts';
import { isPrivate, resolvePath } from './paths.ts';
import { fileChecksum, fileStatus } from './readers.ts';
import { localDigest, locally } from './sources.ts';
import { realPath } from './stat.ts';
import { CHUNK_BYTES, chunkNumbers, pipelined, readChunk } from './transfer.ts';
import { assertFileOrAbsent } from './write.ts';

interface RemoteFile {
  path: string;
  size: number;
  sha256: string;
  isPublic: boolean;
}

type Observed =
  { path: string; file: undefined } | { file: RemoteFile; sha1: string | undefined; dest: string; isCurrent: boolean };

export const fetch = defineModule({
  name: 'fetch',
  summary: 'Copies a file from the host to the controller.',
  params: fields({
    src: hostPath('The file on the host.'),
    dest: Type.String({
      minLength: 1,
      description: 'A folder, relative to the inventory. The file goes to `dest/HOST/src`.',
    }),
    flat: flag(
      false,
      'Write to the file `dest`, without the folders `HOST/src`. If `dest` ends in `/`, the file goes into that folder under its own name.',
    ),
    fail_on_missing: flag(true, 'Fail if `src` does not exist.'),
  }),
  result: fields({
    file: Type.String({ description: 'The absolute path on the host.' }),
    dest: text('The absolute path on the controller.'),
    checksum: text('The SHA-1 of the content.'),
  }),
  unsupported: { validate_checksum: 'remove it: the copy is always checked' },
  prepare({ dest, flat, ...given }, { inventoryFolder, hostName }) {
    const base = resolveLocally(inventoryFolder, dest);
    /** Normalising from the root leaves no `..`, so no name leads out of `base`. */
    const destination = (src: string): string => {
      if (!flat) return join(base, posix.normalize(`/${hostName}`), posix.normalize(src));
      return dest.endsWith('/') ? join(base, posix.basename(posix.normalize(src))) : base;
    };
    return { ...given, destination };
  },
  async probe({ src, destination }, host): Promise<Observed> {
    const path = await resolvePath(host, src);
    const [status, sha256, sha1, real] = await Promise.all([
      host.read(fileStatus, path),
      host.read(fileChecksum.sha256, path),
      host.read(fileChecksum.sha1, path),
      host.read(realPath, path),
    ]);
    assertFileOrAbsent({ path, status });
    if (!status) return { path, file: undefined };
    if (sha256 === undefined) throw new TaskFailure(`cannot read ${path}`);
    const file = { path, size: status.size, sha256, isPublic: !(await isPrivate(host, real)) };
    const dest = destination(path);
    return { file, sha1, dest, isCurrent: await isCopyOf(dest, file) };
  },
  diff({ fail_on_missing }, observed) {
    if (!observed.file) {
      const result = { file: observed.path, msg: `${observed.path} does not exist` };
      if (fail_on_missing) throw new TaskFailure(result.msg, { hint: 'add `fail_on_missing: false` to go on', result });
      return { result };
    }
    const { file, sha1, dest, isCurrent } = observed;
    const change = {
      summary: `fetch ${file.path} to ${dest}`,
      alters: [],
      onController: true,
      apply: (host: HostWriter) => save(host, file, dest),
    };
    return { changes: isCurrent ? [] : [change], result: { file: file.path, dest, checksum: sha1 } };
  },
});

async function isCopyOf(dest: string, { sha256, isPublic }: RemoteFile): Promise<boolean> {
  const local = locally(() => statSync(dest, { throwIfNoEntry: false }));
  if (!local) return false;
  if (!local.isFile())
    throw new TaskFailure(`${dest} on the controller is not a file`, { hint: 'end a folder\'s name with "/"' });
  return (isPublic || (local.mode & 0o077) === 0) && (await localDigest(dest, local.size)) === sha256;
}

async function save(host: HostWriter, file: RemoteFile, dest: string): Promise<undefined> {
  const temp = join(dirname(dest), `.kprov.${randomBytes(6).toString('hex')}`);
  try {
    await mkdir(dirname(dest), { recursive: true });
    const size = await receive(host, file, temp);
    if ((await localDigest(temp, size)) !== file.sha256)
      throw new TaskFailure(`${file.path} changed while it was being fetched`);
    await rename(temp, dest);
    await syncFolder(dirname(dest));
  } catch (error) {
    await rm(temp, { force: true }).catch(() => undefined);
    throw isSystemError(error) ? new TaskFailure(`cannot write ${dest}: ${error.message}`) : error;
  }
}

/** Returns the number of bytes, which for a file in /proc is not the size that it claims. */
export async function receive(
  host: HostWriter,
  { path, size, isPublic }: Omit<RemoteFile, 'sha256'>,
  temp: string,
): Promise<number> {
  const local = await open(temp, 'wx', isPublic ? 0o644 : 0o600);
  try {
    await pipelined(chunkNumbers(size), async (number) => {
      const chunk = await readChunk(host, path, number);
      await local.write(chunk, 0, Math.min(chunk.length, CHUNK_BYTES), number * CHUNK_BYTES);
    });
    await local.sync();
    return (await local.stat()).size;
  } finally {
    await local.close();
  }
}
