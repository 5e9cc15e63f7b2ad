import { randomBytes } from 'node:crypto';
import { accessSync, constants, createWriteStream, lstatSync, rmSync, statSync } from 'node:fs';
import { open, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { InputError } from '../diagnostics/diagnostic.ts';
import { hasCode, isSystemError } from './errors.ts';

/** Refuses, before any work is done, a path at which no new file can be made. */
export function assertNewFile(path: string, what: string): void {
  assertWritable(path, () => {
    if (lstatSync(path, { throwIfNoEntry: false }))
      throw new InputError({ message: `${path} already exists`, hint: `${what} never replaces a file` });
  });
}

/** Refuses a path whose folder takes no file, or at which `checkPresent` finds something in the way. */
export function assertWritable(path: string, checkPresent: () => void): void {
  try {
    if (!statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory())
      throw new InputError({ message: `there is no folder ${dirname(path)}` });
    checkPresent();
    accessSync(dirname(path), constants.W_OK);
  } catch (error) {
    throw isSystemError(error) ? new InputError({ message: `cannot write ${path}: ${error.message}` }) : error;
  }
}

/** The file that `write` makes at `draft` appears at `path` once it is whole, and never in place of another. */
export function makeNewFile<Made>(path: string, write: (draft: string) => Promise<Made>): Promise<Made> {
  return replaceFile(path, async (draft) => {
    const made = await write(draft);
    // The name is claimed first. A hard link would do both at once, but the file system of a removable drive has none.
    await writeFile(path, '', { flag: 'wx', mode: 0o600 });
    return made;
  });
}

/** The file that `write` makes at `draft` appears at `path` once it is whole. */
export async function replaceFile<Made>(path: string, write: (draft: string) => Promise<Made>): Promise<Made> {
  const draft = `${path}.${randomBytes(4).toString('hex')}.part`;
  const discard = (): void => rmSync(draft, { force: true });
  process.once('exit', discard);
  try {
    const made = await write(draft);
    await rename(draft, path);
    await syncFolder(dirname(path));
    return made;
  } catch (error) {
    if (isSystemError(error)) error.message = `cannot write ${path}: ${error.message}`;
    throw error;
  } finally {
    process.off('exit', discard);
    discard();
  }
}

/** Makes a new name in it outlast a power cut. Windows and some network file systems cannot, nor a folder that may not be listed. */
export async function syncFolder(path: string): Promise<void> {
  try {
    const folder = await open(path, 'r');
    await folder.sync().finally(() => folder.close());
  } catch (error) {
    if (!hasCode(error, 'EINVAL', 'ENOTSUP', 'EPERM', 'EACCES', 'EISDIR')) throw error;
  }
}

/** A new file that only its owner may read. */
export function writeNewFile(path: string, content: AsyncIterable<Uint8Array>): Promise<void> {
  return makeNewFile(path, (draft) =>
    pipeline(content, createWriteStream(draft, { flags: 'wx', mode: 0o600, flush: true })),
  );
}
