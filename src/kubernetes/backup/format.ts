import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { normalize } from 'node:path/posix';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { isSystemError } from '../../local/errors.ts';
import { writeNewFile } from '../../local/new-file.ts';
import { messageOf } from '../../message-of.ts';
import { checkedJson, Versioned } from '../../modules/outside-data.ts';
import { Type, type Static } from '../../schema/types.ts';
import { NO_ENCRYPTION, parseEncryption, type Encryption } from '../control-plane/encryption/config.ts';
import { fingerprint } from '../model/certificates.ts';
import { CA_CERTIFICATE, SHARED_PKI } from '../model/paths.ts';
import { MasterAddress, parseRecord, type NodeRecord } from '../model/record.ts';

// A backup is a gzipped tar of INDEX, SNAPSHOT and a folder "files", perhaps inside age's encryption.

export const BACKUP_FORMAT = 1;
export const INDEX = 'kprov-backup.json';
export const SNAPSHOT = 'etcd.db';

/** `record` is that of the master on which it was made. `masters` are etcd's members, which early backups lack. */
const Index = Type.Object({
  created: Type.String(),
  record: Type.Unknown(),
  masters: Type.Optional(Type.Array(Type.Object(MasterAddress.properties))),
});
export type BackupIndex = Static<typeof Index> & { format: typeof BACKUP_FORMAT; record: NodeRecord };

/** It holds no key's secret. */
export interface BackupKeys {
  /** What the backup's API server could read. */
  config: Encryption;
  /** How the encrypted values in its snapshot begin, as far as that names the key. */
  prefixes: string[];
}

export interface Backup extends BackupIndex {
  path: string;
  /** Where the files in it belong on a master. */
  files: string[];
  snapshotBytes: number;
  /** Its API server's encryption config. */
  encryption: { path: string; text: string } | undefined;
  keys: BackupKeys;
}

/** Every run loads this file, and few need the ciphers, which are slow to load. */
const age = (): Promise<typeof import('../../config/age.ts')> => import('../../config/age.ts');

/** Null `recipients` leave the file unencrypted. */
export async function writeBackup(
  path: string,
  archive: AsyncIterable<Buffer>,
  recipients: readonly string[] | null,
): Promise<void> {
  const encrypter = recipients && (await (await age()).encrypterFor(recipients));
  const content = encrypter ? await encrypter.encrypt(ReadableStream.from(archive)) : archive;
  await writeNewFile(path, content);
}

/** The gzipped tar. */
export async function archiveIn(path: string): Promise<AsyncIterable<Uint8Array>> {
  const start = await buffer(createReadStream(path, { end: 18 }));
  if (start.toString() !== 'age-encryption.org/') return createReadStream(path);
  return (await age()).ownDecrypter().decrypt(ReadableStream.from<Uint8Array>(createReadStream(path)));
}

const ENCRYPTED = 'k8s:enc:';
const PREFIX = /^k8s:enc:\w+:v\d+:[^:]*:?/;
const PREFIX_BYTES = 96;

/** Notes the prefixes in a stream of etcd's data. Deleted values may linger there, so it can only find too many. */
export class PrefixScanner {
  readonly #found = new Set<string>();
  #tail = Buffer.alloc(0);

  add(chunk: Buffer): void {
    const bytes = Buffer.concat([this.#tail, chunk]);
    this.#scan(bytes, bytes.length - PREFIX_BYTES);
    this.#tail = bytes.subarray(-PREFIX_BYTES);
  }

  end(): string[] {
    this.#scan(this.#tail, this.#tail.length);
    return [...this.#found];
  }

  #scan(bytes: Buffer, limit: number): void {
    for (let at = bytes.indexOf(ENCRYPTED); at >= 0 && at < limit; at = bytes.indexOf(ENCRYPTED, at + 1)) {
      const [prefix] = PREFIX.exec(bytes.toString('latin1', at, at + PREFIX_BYTES)) ?? [];
      if (prefix !== undefined) this.#found.add(prefix);
    }
  }
}

/** etcd ends a snapshot with the SHA-256 of the rest. */
async function isWholeSnapshot(entry: AsyncIterable<Buffer>, scanner: PrefixScanner): Promise<boolean> {
  const hash = createHash('sha256');
  let tail = Buffer.alloc(0);
  for await (const chunk of entry) {
    scanner.add(chunk);
    const unhashed = Buffer.concat([tail, chunk]);
    hash.update(unhashed.subarray(0, -32));
    tail = unhashed.subarray(-32);
  }
  return hash.digest().equals(tail);
}

/** `snapshotBytes` is undefined unless the snapshot is whole. */
async function contentsOf(
  path: string,
  scanner: PrefixScanner,
): Promise<{ files: Map<string, Buffer>; snapshotBytes: number | undefined }> {
  const { Parser } = await import('tar/parse');
  const [files, reading] = [new Map<string, Buffer>(), new Array<Promise<unknown>>()];
  let snapshotBytes: number | undefined;
  const parser = new Parser({
    strict: true,
    onReadEntry(entry) {
      const { type, path: name } = entry;
      const isExpected = [INDEX, SNAPSHOT].includes(name) || (name.startsWith('files/') && normalize(name) === name);
      if (type !== 'File' || !isExpected) parser.abort(new Error(`it holds ${name}`));
      else if (name === SNAPSHOT)
        reading.push(isWholeSnapshot(entry, scanner).then((whole) => (snapshotBytes = whole ? entry.size : undefined)));
      else reading.push(entry.concat().then((content) => files.set(name, content)));
    },
  });
  // eslint-disable-next-line @typescript-eslint/no-unsafe-type-assertion -- tar's Parser is not typed as a stream
  await pipeline(await archiveIn(path), createGunzip(), parser as unknown as NodeJS.WritableStream);
  await Promise.all(reading);
  return { files, snapshotBytes };
}

/** Reads all of the file, so that a damaged one is known before anything depends on it. */
export async function readBackup(path: string): Promise<Backup> {
  try {
    const scanner = new PrefixScanner();
    const { files, snapshotBytes } = await contentsOf(path, scanner);
    const text = files.get(INDEX) ?? '{}';
    const { format } = checkedJson(text, Versioned, INDEX);
    if (format === undefined) throw new Error(`it has no ${INDEX}`);
    if (format > BACKUP_FORMAT)
      throw new InputError({ message: `${path} was written by a newer kprov`, hint: 'upgrade kprov' });
    const index = checkedJson(text, Index, INDEX);
    const record = parseRecord(JSON.stringify(index.record));
    const paths = [...files.keys()].filter((name) => name !== INDEX).map((name) => name.slice('files'.length));
    const missing = SHARED_PKI.find((file) => !paths.includes(file));
    if (snapshotBytes === undefined) throw new Error("etcd's snapshot does not match its checksum");
    if (missing !== undefined) throw new Error(`it lacks ${missing}`);
    if (fingerprint(files.get(`files${CA_CERTIFICATE}`) ?? Buffer.alloc(0)) !== record.ca)
      throw new Error("its CA is not its cluster's");
    const { created, masters } = index;
    // An unused copy may lie among the PKI, which comes last.
    const encryption = paths
      .map((file) => ({ path: file, text: files.get(`files${file}`)?.toString() ?? '' }))
      .find(({ text }) => text.includes('EncryptionConfig') && parseEncryption(text));
    const keys = { config: parseEncryption(encryption?.text) ?? NO_ENCRYPTION, prefixes: scanner.end() };
    return { format: BACKUP_FORMAT, created, record, masters, path, files: paths, snapshotBytes, encryption, keys };
  } catch (error) {
    if (error instanceof InputError) throw error;
    const problem = isSystemError(error) ? 'cannot be read' : 'is damaged, or not a backup that this key opens';
    throw new InputError({ message: `${path} ${problem}: ${messageOf(error)}` });
  }
}
