import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { createReadStream, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { isSystemError } from '../../local/errors.ts';
import { memoize } from '../../memoize.ts';
import { TaskFailure, type HostReader } from '../module.ts';
import { digest } from './predictions.ts';
import { fileChecksum, fileContent, linkTarget, type FileStatus } from './readers.ts';
import { listTree } from './tree.ts';

/** A file up to this size is read whole, and shown in diffs. */
export const SMALL_FILE_BYTES = 1024 * 1024;

/** Where a file's content comes from. `mode` is the source's own. */
export type FileSource = { size: number; mode: number } & (
  { on: 'memory'; bytes: Buffer } | { on: 'controller'; path: string } | { on: 'host'; path: string }
);

/** What a source folder holds, by relative name, parents first. */
export interface SourceTree {
  folders: string[];
  /** The modes of a host's folders. The source folder's own is under the empty name. */
  folderModes?: ReadonlyMap<string, number>;
  files: { name: string; source: FileSource }[];
  links: { name: string; leadsTo: string }[];
}

export function inMemory(bytes: Buffer, mode: number): FileSource {
  return { on: 'memory', bytes, size: bytes.length, mode };
}

export function onHost(path: string, { type, size, mode }: FileStatus): FileSource {
  if (type !== 'file') throw new TaskFailure(`${path} is not a regular file`);
  return { on: 'host', path, size, mode };
}

/** Runs a read of the controller's files. Its failure is a mistake in the user's input. */
export function locally<Value>(read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    if (isSystemError(error)) throw new InputError({ message: error.message });
    throw error;
  }
}

export function onController(path: string): FileSource {
  const status = locally(() => statSync(path));
  if (!status.isFile()) throw new InputError({ message: `${path} is not a regular file` });
  return { on: 'controller', path, size: status.size, mode: status.mode & 0o7777 };
}

function asText(name: Buffer, where: string): string {
  if (isUtf8(name)) return name.toString();
  const shown = name
    .toString('latin1')
    .replace(/[^ -~]/g, (byte) => `\\x${Buffer.from(byte, 'latin1').toString('hex')}`);
  throw new InputError({ message: `${where} "${shown}", which is not valid UTF-8`, hint: 'rename that file' });
}

/** A link that leads nowhere stays a link, whatever `followLinks` says. */
export function treeOnController(root: string, followLinks: boolean): SourceTree {
  const tree: SourceTree = { folders: [], files: [], links: [] };
  const walk = (folder: string, above: readonly string[]): void => {
    const real = realpathSync(join(root, folder));
    if (above.includes(real))
      throw new InputError({ message: `${join(root, folder)} is a link to a folder that holds it` });
    for (const name of readdirSync(real, 'buffer')) asText(name, `${join(root, folder)} holds the name`);
    for (const entry of readdirSync(real, { withFileTypes: true })) {
      const [name, path] = [posix.join(folder, entry.name), join(real, entry.name)];
      const found = entry.isSymbolicLink() ? followLinks && statSync(path, { throwIfNoEntry: false }) : entry;
      if (!found) tree.links.push({ name, leadsTo: asText(readlinkSync(path, 'buffer'), `${path} leads to`) });
      else if (!found.isDirectory()) tree.files.push({ name, source: onController(path) });
      else {
        tree.folders.push(name);
        walk(name, [...above, real]);
      }
    }
  };
  locally(() => walk('', []));
  return tree;
}

export async function treeOnHost(host: HostReader, root: string, rootMode: number): Promise<SourceTree> {
  const entries = await listTree(host, root);
  const ofType = (...types: FileStatus['type'][]): typeof entries =>
    entries.filter(({ status }) => types.includes(status.type));
  return {
    folders: ofType('directory').map(({ name }) => name),
    folderModes: new Map(ofType('directory').map(({ name, status }) => [name, status.mode])).set('', rootMode),
    files: ofType('file', 'other').map(({ name, status }) => ({
      name,
      source: onHost(posix.join(root, name), status),
    })),
    links: await Promise.all(
      ofType('link').map(async ({ name }) => ({
        name,
        leadsTo: (await host.read(linkTarget, posix.join(root, name))) ?? '',
      })),
    ),
  };
}

export async function sourceDigest(host: HostReader, source: FileSource): Promise<string> {
  if (source.on === 'memory') return digest(source.bytes);
  if (source.on === 'controller') return localDigest(source.path, source.size);
  const found = await host.read(fileChecksum.sha256, source.path);
  if (found === undefined) throw new TaskFailure(`cannot read ${source.path}`);
  return found;
}

/** Every host asks about the same large files. The key changes with any write to one. */
const largeDigests = new Map<string, Promise<string>>();

/** Small files are read at once, so that thousands of them are never open together. */
export async function localDigest(path: string, size: number): Promise<string> {
  if (size <= SMALL_FILE_BYTES) return digest(locally(() => readFileSync(path)));
  const status = locally(() => statSync(path, { bigint: true }));
  return memoize(largeDigests, [path, status.ino, status.size, status.ctimeNs].join(), async () => {
    const hash = createHash('sha256');
    await pipeline(createReadStream(path, { highWaterMark: SMALL_FILE_BYTES }), hash, { end: false });
    return hash.digest('hex');
  });
}

/** The same source in memory, if it is small. */
export async function loadIfSmall(host: HostReader, source: FileSource): Promise<FileSource> {
  if (source.on === 'memory' || source.size > SMALL_FILE_BYTES) return source;
  const bytes =
    source.on === 'host' ? await host.read(fileContent, source.path) : locally(() => readFileSync(source.path));
  return bytes ? inMemory(bytes, source.mode) : source;
}
