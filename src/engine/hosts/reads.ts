import { randomUUID } from 'node:crypto';
import PQueue from 'p-queue';
import { memoize } from '../../memoize.ts';
import { TaskFailure, type Reader } from '../../modules/module.ts';
import { lines, Script, sh } from '../../remote/script.ts';
import type { Exit } from '../../remote/shell.ts';
import { commandFailure } from './command-failure.ts';

export type AnyReader = Reader<unknown, unknown>;

export interface CachedRead {
  value: Promise<unknown>;
  /** When the read was sent or queued, by `performance.now()`; infinite until then. */
  askedAt: number;
}

interface Queued {
  key: unknown;
  onSent: (at: number) => void;
  resolve: (value: unknown) => void;
  reject: (error: unknown) => void;
}

/** One command of a request. */
interface Section {
  reader: AnyReader;
  requests: Queued[];
}

/** Keeps a command's arguments far below the kernel's limit. */
const MAX_KEYS_PER_COMMAND = 500;
/** Reading ahead through a long loop would otherwise start all of its programs at once. */
const MAX_SLOW_REQUESTS = 64;

function queryReader(slow: boolean): Reader<string, Exit> {
  return { script: ([text = '']) => new Script(text), parse: (output) => [output], slow };
}

/** Their key is the script itself, and any status is an answer. */
export const QUERY = queryReader(false);
export const SLOW_QUERY = queryReader(true);

/** Batches one identity's reads of one host, and remembers the answers. */
export class Reads {
  readonly #answers = new Map<AnyReader, Map<string, CachedRead>>();
  readonly #slow = new PQueue({ concurrency: MAX_SLOW_REQUESTS });
  #unsent = new Map<AnyReader, Queued[]>();

  constructor(private readonly send: (script: Script) => Promise<Exit>) {}

  /** An answer from before `notBefore` is asked for again. */
  ask(reader: AnyReader, key: unknown, notBefore: number): CachedRead {
    const name = JSON.stringify([key]);
    const answers = memoize(this.#answers, reader, () => new Map<string, CachedRead>());
    const known = answers.get(name);
    if (known && known.askedAt >= notBefore) return known;
    if (this.#unsent.size === 0) setImmediate(() => this.#flush());
    const value = new Promise((resolve, reject) => {
      memoize(this.#unsent, reader, () => []).push({ key, resolve, reject, onSent: (at) => (answer.askedAt = at) });
    });
    const answer = { value, askedAt: Infinity };
    answers.set(name, answer);
    return answer;
  }

  /** Whoever asks this next gets an answer of their own. */
  forget(reader: AnyReader, key: unknown): void {
    this.#answers.get(reader)?.delete(JSON.stringify([key]));
  }

  #flush(): void {
    const sections: Section[] = [];
    for (const [reader, requests] of this.#unsent) {
      for (const { onSent } of requests) onSent(performance.now());
      const size = isQuery(reader) ? 1 : MAX_KEYS_PER_COMMAND;
      for (let i = 0; i < requests.length; i += size) sections.push({ reader, requests: requests.slice(i, i + size) });
    }
    this.#unsent = new Map();
    const quick = sections.filter(({ reader }) => !reader.slow);
    if (quick.length > 0) void this.#settle(quick);
    for (const section of sections) if (section.reader.slow) void this.#slow.add(() => this.#settle([section]));
  }

  #settle(sections: Section[]): Promise<void> {
    return this.#request(sections).catch((error: unknown) => {
      for (const { reject } of sections.flatMap(({ requests }) => requests)) reject(error);
    });
  }

  async #request(sections: Section[]): Promise<void> {
    const boundary = randomUUID();
    const scripts = sections.map(({ reader, requests }) => reader.script(requests.map(({ key }) => key)));
    const end = sh`printf '%s%03d' ${boundary} $?; printf '%s000' ${boundary} >&2`;
    const output = await this.send(lines(scripts.flatMap((script) => [sh`(`, script, sh`)`, end])));
    const [stdouts, stderrs] = [split(output.stdout, boundary), split(output.stderr, boundary)];
    for (const [index, section] of sections.entries()) {
      const [stdout, stderr] = [stdouts[index], stderrs[index]];
      if (!stdout || !stderr) throw readFailure(output);
      answer(section, { status: stdout.status, timedOut: false, stdout: stdout.bytes, stderr: stderr.bytes });
    }
  }
}

export function isQuery(reader: AnyReader): boolean {
  return reader === QUERY || reader === SLOW_QUERY;
}

/** The stdout is left out, since it may be the content of a private file. */
function readFailure(output: Exit): TaskFailure {
  return commandFailure('reading the host', { ...output, stdout: Buffer.alloc(0) });
}

function answer({ reader, requests }: Section, output: Exit): void {
  try {
    if (output.status !== 0 && !isQuery(reader)) throw readFailure(output);
    const values = reader.parse(
      output,
      requests.map(({ key }) => key),
    );
    if (values.length !== requests.length) throw new TaskFailure('the host gave an incomplete answer');
    for (const [index, { resolve, reject }] of requests.entries())
      (values[index] instanceof TaskFailure ? reject : resolve)(values[index]);
  } catch (error) {
    for (const { reject } of requests) reject(error);
  }
}

function split(output: Buffer, boundary: string): { bytes: Buffer; status: number }[] {
  const parts = [];
  for (let start = 0, end; (end = output.indexOf(boundary, start)) >= 0;) {
    const statusAt = end + boundary.length;
    parts.push({
      bytes: output.subarray(start, end),
      status: Number(output.toString('latin1', statusAt, statusAt + 3)),
    });
    start = statusAt + 3;
  }
  return parts;
}
