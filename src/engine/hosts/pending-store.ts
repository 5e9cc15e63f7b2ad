import { lines, sh, type Script } from '../../remote/script.ts';
import { isMap } from '../../schema/types.ts';
import type { Gap } from '../../template/provenance.ts';
import { jsonIn } from '../../unless-thrown.ts';
import { digest } from '../digest.ts';

/** The name of each folder carries its format's version. In the first, a file is empty and named by `digest(handler)`. */
const FIRST_FOLDER = 'owed-v1';
const FOLDER = 'pending-v2';

/** Part of the login's script, where root's $KPROV_STATE is /var/lib/kprov. It starts no program unless one is pending. */
export const READ_PENDING = sh`for file in "$KPROV_STATE"/${FIRST_FOLDER}/* "$KPROV_STATE"/${FOLDER}/*; do
  [ ! -e "$file" ] || { printf 'pending %s ' "$file" && base64 -w0 "$file" && echo; } || exit
done`;

export interface StoredValue {
  value: unknown;
  secret: boolean;
  gaps?: [string, Gap][];
  /** Texts in it that the output masked, and must mask again. */
  masked?: string[];
}

/** One line of a record. `task` is the id of a `Setter`. */
export interface RecordEntry {
  /** The handler, as `role/name`. */
  handler?: string;
  /** Its role's other instances on the host. A use is one entry or include of a role, with its parameters. */
  otherUses?: string[];
  /** The `set_fact` tasks that the tags chose. */
  factTasks?: string[];
  /** How many of the handler's flushes came before the task that notified it. */
  turn?: number;
  task?: string;
  /** What the task set, once it has ended. */
  variables?: Record<string, StoredValue>;
  /** Until then: the result of an item that is being changed, or has been. */
  change?: StoredValue;
}

/** One run's notification of one handler. It is a file of JSON lines, to which only that run appends. */
export interface PendingRecord {
  /** Below kprov's folder on the host. */
  file: string;
  /** For messages, if the record was found at login. */
  path?: string;
  handlerDigest: string;
  /** Undefined in the first format, which tells nothing but the handler. */
  use: string | undefined;
  entries: RecordEntry[];
  /** The user has been told that no handler matches it. */
  isReported?: boolean;
}

/** The records of pending handlers on one host, in a folder that only its owner can enter. */
export class PendingStore {
  /** Those on the host, the oldest first. */
  readonly records = new Set<PendingRecord>();
  #lastNumber = 0;

  /** `listing` holds the output of `READ_PENDING`. */
  constructor(
    listing: string,
    private readonly run: (script: Script, stdin: Buffer) => Promise<void>,
  ) {
    const found = [...listing.matchAll(/^pending (.*\/([\w-]+\/(\w{64})(?:\.(\w+)\.(\d+))?)) (.*)$/gm)];
    for (const match of found.sort((a, b) => Number(a[5] ?? 0) - Number(b[5] ?? 0))) {
      const [, path, file = '', handlerDigest = '', use, number = 0, content = ''] = match;
      this.records.add({ file, path, handlerDigest, use, entries: entriesIn(content) });
      this.#lastNumber = Number(number);
    }
  }

  /** It is on the host once something has been appended to it. */
  newRecord(handler: string, use: string): PendingRecord {
    const handlerDigest = digest(handler);
    return { file: `${FOLDER}/${handlerDigest}.${use}.${++this.#lastNumber}`, handlerDigest, use, entries: [] };
  }

  /** What is appended is on the disk before anything is removed. Values travel on stdin, and so in no process list. */
  async write(appended: ReadonlyMap<PendingRecord, RecordEntry[]>, removed: readonly PendingRecord[]): Promise<void> {
    if (appended.size + removed.length === 0) return;
    // Each part starts a line, in case that a full disk cut off the one before.
    const parts = [...appended].map(([{ file }, entries]) => ({
      file,
      text: Buffer.from(entries.map((entry) => `\n${JSON.stringify(entry)}`).join('')),
    }));
    const script = lines([
      sh`set -e; mkdir -p "$KPROV_STATE"; cd "$KPROV_STATE"; umask 077`,
      parts.length > 0 && sh`mkdir -p ${FOLDER}`,
      ...parts.map(
        ({ file, text }) => sh`dd bs=64K iflag=fullblock,count_bytes count=${text.length} status=none >>${file}`,
      ),
      parts.length > 0 && sh`sync -d ${parts.map(({ file }) => file)} ${FOLDER} . ..`,
      removed.length > 0 && sh`rm -f ${removed.map(({ file }) => file)}`,
    ]);
    for (const record of appended.keys()) this.records.add(record);
    await this.run(script, Buffer.concat(parts.map(({ text }) => text)));
    for (const [record, entries] of appended) for (const entry of entries) record.entries.push(entry);
    for (const record of removed) this.records.delete(record);
  }
}

/** A line that a power cut or a full disk cut off was never confirmed, so no change relied on it. */
function entriesIn(base64: string): RecordEntry[] {
  return Buffer.from(base64, 'base64').toString().split('\n').map(jsonIn).filter(isMap);
}
