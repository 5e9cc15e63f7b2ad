import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { open, type FileHandle } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { Header } from 'tar/header';
import { messageOf } from '../../message-of.ts';
import { digest } from '../../modules/files/predictions.ts';
import { CHUNK_BYTES } from '../../modules/files/transfer.ts';
import { TaskFailure, type HostWriter } from '../../modules/module.ts';
import { checkedJson, Versioned } from '../../modules/outside-data.ts';
import { alike } from '../../modules/schemas.ts';
import { sh } from '../../remote/script.ts';
import { mapOf, Type, type Static } from '../../schema/types.ts';
import { unlessThrown } from '../../unless-thrown.ts';
import { Names } from '../model/schemas.ts';

// A bundle is a plain tar of a few large members, so that each can be sent to a host straight from its place in the file.

const FORMAT = 1;

const BUNDLE_INDEX = 'index.json';
const INDEX_CHECKSUM = 'index.sha256';
export const PACKAGES = 'packages.tar';
export const CNI_MANIFEST = 'cni.yml';
export const NODE_IMAGES = 'node-images.tar';
export const MASTER_IMAGES = 'master-images.tar';

export const Index = Type.Object({
  ...alike(['kubernetes', 'architecture', 'image_repository'], Type.String()),
  os: Type.Object({ id: Type.String(), version: Type.String() }),
  /** Each package's version. */
  packages: mapOf(Type.String()),
  /** The images in each archive. */
  images: Type.Object({ [NODE_IMAGES]: Names, [MASTER_IMAGES]: Names }),
  /** Of every member but the index and its checksum. */
  sha256: mapOf(Type.String()),
});
export type Index = Static<typeof Index>;

/** A stretch of the bundle's file. */
interface Extent {
  path: string;
  start: number;
  size: number;
}

export interface BundleMember extends Extent {
  name: string;
  sha256: string;
}

export interface Bundle {
  path: string;
  index: Index;
  members: BundleMember[];
}

const BLOCK_BYTES = 512;
const MAX_INDEX_BYTES = 16 * 2 ** 20;

/** Moves the members in the host's folder into a bundle there, and returns its path. */
export async function packBundle(
  host: HostWriter,
  folder: string,
  members: string[],
  contents: Omit<Index, 'sha256'>,
): Promise<string> {
  const sums = [...(await host.run(sh`cd ${folder}; sha256sum ${members}`)).matchAll(/^(\w+) +(.+)$/gm)];
  const sha256 = Object.fromEntries(sums.map(([, sum = '', name = '']) => [name, sum]));
  const script = sh`cd ${folder}; cat >${BUNDLE_INDEX}; sha256sum ${BUNDLE_INDEX} >${INDEX_CHECKSUM}
    tar --create --file bundle.tar --format gnu --remove-files ${BUNDLE_INDEX} ${INDEX_CHECKSUM} ${members}`;
  await host.run(script, { stdin: `${JSON.stringify({ format: FORMAT, ...contents, sha256 }, null, 2)}\n` });
  return `${folder}/bundle.tar`;
}

function damaged(path: string, cause: string): TaskFailure {
  return new TaskFailure(`the bundle ${path} is damaged: ${cause}`, { hint: 'copy it again, or make a new one' });
}

async function bytesOf(file: FileHandle, { start, size }: Omit<Extent, 'path'>): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(size), 0, size, start);
  return buffer.subarray(0, bytesRead);
}

/** Steps from one header to the next, without reading what lies between. */
async function extentsIn(file: FileHandle, path: string): Promise<Map<string, Extent>> {
  const extents = new Map<string, Extent>();
  const { size: end } = await file.stat();
  for (let start = BLOCK_BYTES; start <= end;) {
    const header = headerIn(await bytesOf(file, { start: start - BLOCK_BYTES, size: BLOCK_BYTES }));
    if (!header) break;
    const { path: name = '', size = 0 } = header;
    if (start + size > end) throw damaged(path, `it ends in the middle of ${name}`);
    extents.set(name, { path, start, size });
    start += (Math.ceil(size / BLOCK_BYTES) + 1) * BLOCK_BYTES;
  }
  return extents;
}

function headerIn(block: Buffer): Header | undefined {
  const header = unlessThrown(() => new Header(block));
  return header?.cksumValid && (header.size ?? 0) >= 0 ? header : undefined;
}

/** Reads and checks the index. The other members are only found; `verifyBundle` reads them. */
export async function openBundle(path: string): Promise<Bundle> {
  const file = await open(path).catch((error: unknown) => {
    throw new TaskFailure(`cannot read the bundle: ${messageOf(error)}`);
  });
  try {
    const extents = (await file.stat()).isFile() ? await extentsIn(file, path) : new Map<string, Extent>();
    const extentOf = (name: string): Extent => {
      const extent = extents.get(name);
      if (!extent) throw damaged(path, `it lacks ${name}`);
      return extent;
    };
    if (!extents.has(BUNDLE_INDEX) || extentOf(BUNDLE_INDEX).size > MAX_INDEX_BYTES)
      throw new TaskFailure(`${path} is not a bundle`, { hint: 'make one with `kprov bundle`' });
    const text = await bytesOf(file, extentOf(BUNDLE_INDEX));
    const checksum = await bytesOf(file, { ...extentOf(INDEX_CHECKSUM), size: 64 });
    if (digest(text) !== checksum.toString()) throw damaged(path, `${BUNDLE_INDEX} does not match its checksum`);
    const source = `the index of the bundle ${path}`;
    const { format = 'none' } = checkedJson(text, Versioned, source);
    if (format !== FORMAT) {
      const hint = 'use the kprov that made it, or a later one';
      throw new TaskFailure(`the bundle ${path} has format ${format}, and this kprov reads ${FORMAT}`, { hint });
    }
    const index = checkedJson(text, Index, source);
    const members = Object.entries(index.sha256).map(([name, sha256]) => ({ ...extentOf(name), name, sha256 }));
    return { path, index, members };
  } finally {
    await file.close();
  }
}

export async function verifyBundle(bundle: Bundle): Promise<Bundle> {
  const { path, members } = bundle;
  for (const { name, start, size, sha256 } of members) {
    const hash = createHash('sha256');
    const chunks = createReadStream(path, { start, end: start + size - 1, highWaterMark: CHUNK_BYTES });
    await pipeline(chunks, hash, { end: false });
    if (hash.digest('hex') !== sha256) throw damaged(path, `${name} does not match its checksum`);
  }
  return bundle;
}

export function memberOf({ path, members }: Bundle, name: string): BundleMember {
  const member = members.find((entry) => entry.name === name);
  if (!member) throw new TaskFailure(`the bundle ${path} has no ${name}`);
  return member;
}

export function megabytes(bytes: number): string {
  return `${Math.ceil(bytes / 1e6)} MB`;
}
