import { randomBytes } from 'node:crypto';
import { open } from 'node:fs/promises';
import { posix } from 'node:path';
import PQueue from 'p-queue';
import { lines, sh, type Script } from '../../remote/script.ts';
import { TaskFailure, type HostWriter } from '../module.ts';
import { inGroups } from './in-groups.ts';
import { digest } from './predictions.ts';

/** The most file content that one request carries. It waits in the host's memory until it is written. */
export const CHUNK_BYTES = 4 * 1024 * 1024;
/** Enough to keep the link busy while the host writes. */
const REQUESTS_IN_FLIGHT = 3;
/** Bounds the controller's memory, however many hosts are sending or receiving. */
const everyTransfer = new PQueue({ concurrency: 24 });
/** Of chunks that have arrived. Collecting a new one for each chunk would cost more than encrypting it. */
const spareBuffers: Buffer[] = [];

/** A buffer of a chunk's size would cost more to get than to fill. */
const DD = sh`dd bs=128K status=none`;

/** Runs `step` for each item, a few at once, taking an item only when its turn comes. None is running when it settles. */
export async function pipelined<Item>(items: Iterable<Item>, step: (item: Item) => Promise<unknown>): Promise<void> {
  // The workers share one generator, which ends for all of them when one leaves its loop by failing.
  const shared = (function* () {
    yield* items;
  })();
  const workers = Array.from({ length: REQUESTS_IN_FLIGHT }, async () => {
    for (const item of shared) await everyTransfer.add(() => step(item));
  });
  await Promise.allSettled(workers);
  await Promise.all(workers);
}

export function* chunkNumbers(size: number): Generator<number> {
  for (let number = 0; number === 0 || number * CHUNK_BYTES < size; number++) yield number;
}

export async function readChunk(host: HostWriter, path: string, number: number): Promise<Buffer> {
  const { status, stdout, stderr } = await host.attempt(
    sh`exec ${DD} if=${path} skip=${number * CHUNK_BYTES} count=${CHUNK_BYTES} iflag=fullblock,skip_bytes,count_bytes`,
  );
  if (status !== 0) throw new TaskFailure(`cannot read ${path}`, { detail: stderr.toString() });
  return stdout;
}

/** Writes a file of the controller to a new path on the host, whose disk takes each chunk while the next travels. */
export async function upload(
  host: HostWriter,
  from: { path: string; size: number; start?: number },
  to: string,
): Promise<void> {
  const file = await open(from.path);
  try {
    await pipelined(chunkNumbers(from.size), async (number) => {
      const length = Math.min(CHUNK_BYTES, from.size - number * CHUNK_BYTES);
      const position = (from.start ?? 0) + number * CHUNK_BYTES;
      const buffer = spareBuffers.pop() ?? Buffer.allocUnsafe(CHUNK_BYTES);
      const { bytesRead } = await file.read(buffer, 0, length, position);
      if (bytesRead !== length) throw new TaskFailure(`${from.path} changed while it was being sent`);
      const script = sh`exec ${DD} of=${to} seek=${number * CHUNK_BYTES} oflag=seek_bytes conv=notrunc,fdatasync`;
      await host.run(script, { stdin: buffer.subarray(0, length) });
      spareBuffers.push(buffer);
    });
  } finally {
    await file.close();
  }
}

function scratchPrefix(host: HostWriter, purpose: string): string {
  return `.kprov-${digest(Buffer.from(`${host.name} ${purpose}`)).slice(0, 12)}.`;
}

/**
 * Lends `work` a private folder inside `$folder`, which `locate` sets, so that what is made there can be renamed into
 * place. What an interrupted run left behind for the same `purpose` is removed first.
 */
export async function withScratchFolder<Value>(
  host: HostWriter,
  { locate, purpose }: { locate: Script; purpose: string },
  work: (scratch: string) => Promise<Value>,
): Promise<Value> {
  const prefix = scratchPrefix(host, purpose);
  const printed = await host.run(sh`${locate}
rm -rf --one-file-system -- "$folder"${prefix}????????
mktemp -d -- "$folder"${prefix}XXXXXXXX`);
  const scratch = printed.replace(/\n$/, '');
  try {
    return await work(scratch);
  } finally {
    await host.attempt(sh`rm -rf --one-file-system -- ${scratch}`);
  }
}

/** The same in each of several folders. `work` gets a function from such a folder to the private one inside it. */
export async function withScratchFolders(
  host: HostWriter,
  { folders, purpose }: { folders: readonly string[]; purpose: string },
  work: (scratchIn: (folder: string) => string) => Promise<unknown>,
): Promise<void> {
  const [prefix, suffix] = [scratchPrefix(host, purpose), randomBytes(6).toString('base64url')];
  const scratchIn = (folder: string): string => posix.join(folder, prefix + suffix);
  const removal = inGroups(
    folders.map((folder) => sh`${posix.join(folder, prefix)}????????`),
    (patterns) => sh`rm -rf --one-file-system -- ${patterns}`,
  );
  const creation = inGroups(folders.map(scratchIn), (paths) => sh`mkdir -m 700 -- ${paths}`);
  try {
    if (folders.length > 0) await host.run(lines([removal, creation]));
    await work(scratchIn);
  } finally {
    if (folders.length > 0) await host.attempt(removal);
  }
}
