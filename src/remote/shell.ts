import { randomBytes } from 'node:crypto';
import { Unreachable, type Link } from './link.ts';
import { ReplyParser, type Reply } from './replies.ts';
import { lines, sh, type Script } from './script.ts';

export interface Request {
  script: Script;
  stdin?: string | Uint8Array | undefined;
  /** Seconds, enforced on the host. */
  timeout: number;
  /** Gets the script's latest line of output now and then, while it runs. */
  onProgress?: ((line: string) => void) | undefined;
  /** Ends the script as its timeout would. */
  signal?: AbortSignal | undefined;
}

export interface Exit {
  status: number;
  timedOut: boolean;
  stdout: Buffer;
  stderr: Buffer;
}

/** Each write is at least one SSH packet, so a request whose input fits in one is written whole. */
const PACKET_BYTES = 32 * 1024;
const HEARTBEAT_MS = 10_000;
const PROGRESS_MS = 2_000;
const PROGRESS_BYTES = 2_000;
/** How long past its timeout a request may stay unanswered before the host counts as stuck. */
const GRACE_SECONDS = 60;
/** What `timeout` exits with after its TERM, and after its KILL. */
const TIMEOUT_STATUSES = [124, 137];

/** The controller's end of the dispatcher: pipelined requests over one link. */
export class Shell {
  readonly #link: Link;
  readonly #boundary = randomBytes(16).toString('hex');
  readonly #pending = new Map<number, PromiseCallbacks>();
  readonly #heartbeat: NodeJS.Timeout;
  #lastId = 0;
  #lost: Unreachable | undefined;

  constructor(link: Link) {
    this.#link = link;
    const parser = new ReplyParser(this.#boundary);
    link.stream.on('data', (chunk: Buffer) => {
      for (const reply of parser.push(chunk)) this.#pending.get(reply.id)?.resolve(reply);
    });
    link.stream.on('error', (error) => this.#lose(`the connection was lost: ${error.message}`));
    link.stream.on('end', () => this.#lose('the connection was lost'));
    link.stream.on('close', () => this.#lose('the connection was lost'));
    this.#heartbeat = setInterval(() => link.stream.write('\n'), HEARTBEAT_MS).unref();
  }

  /** Rejects only with `Unreachable`; a script that fails is an `Exit` like any other. */
  async run({ script, stdin = '', timeout, onProgress, signal }: Request): Promise<Exit> {
    const id = ++this.#lastId;
    const started = performance.now();
    const progress = onProgress && setInterval(() => void this.#report(id, onProgress), PROGRESS_MS);
    // The script's parent is `timeout`, which passes a signal on to the whole job.
    const pidFile = sh`"$KPROV_TMP"/${id}.pid`;
    const job = signal ? lines([sh`echo $PPID >${pidFile}`, script]) : script;
    // A lost link is reported by the request being ended.
    const end = (): void => void this.run({ script: sh`kill "$(cat ${pidFile})"`, timeout: 10 }).catch(() => undefined);
    signal?.addEventListener('abort', end);
    try {
      const { status, stdout, stderr } = await this.#exchange(id, timeout, job, stdin);
      const timedOut = TIMEOUT_STATUSES.includes(status) && performance.now() - started >= timeout * 1000;
      return { status, timedOut, stdout, stderr };
    } finally {
      clearInterval(progress);
      signal?.removeEventListener('abort', end);
    }
  }

  /** Runs a brief script in the dispatcher itself, so that a descriptor it opens lasts as long as the connection. */
  runInline(script: Script): Promise<Reply> {
    return this.#exchange(++this.#lastId, 'inline', script, '');
  }

  close(): void {
    this.#lose('the connection was closed');
  }

  #exchange(id: number, seconds: number | 'inline', script: Script, stdin: string | Uint8Array): Promise<Reply> {
    if (this.#lost) return Promise.reject(this.#lost);
    const limit = (seconds === 'inline' ? 0 : seconds) + GRACE_SECONDS;
    const deadline = setTimeout(() => this.#lose(`the host did not answer for ${limit} s`), limit * 1000);
    const [body, input] = [Buffer.from(script.text), typeof stdin === 'string' ? Buffer.from(stdin) : stdin];
    const header = Buffer.from(`${id} ${seconds} ${body.length} ${input.length} ${this.#boundary}\n`);
    const parts = [header, body, input, Buffer.from(`${this.#boundary}\n`)];
    for (const part of input.length > PACKET_BYTES ? parts : [Buffer.concat(parts)]) this.#link.stream.write(part);
    return new Promise<Reply>((resolve, reject) => this.#pending.set(id, { resolve, reject })).finally(() => {
      clearTimeout(deadline);
      this.#pending.delete(id);
    });
  }

  async #report(id: number, onProgress: (line: string) => void): Promise<void> {
    const script = sh`cd "$KPROV_TMP" &&
      for file in $(ls -t ${id}.out ${id}.err); do [ ! -s "$file" ] || exec tail -c ${PROGRESS_BYTES} "$file"; done`;
    // A lost link is reported by the request being watched.
    const tail = await this.run({ script, timeout: 10 }).catch(() => undefined);
    // Only a whole line is shown: half of a secret would escape redaction.
    const firstWhole = tail?.stdout.length === PROGRESS_BYTES ? 1 : 0;
    const line = tail?.stdout.toString().split('\n').slice(firstWhole, -1).at(-1)?.trim();
    if (line && this.#pending.has(id)) onProgress(line);
  }

  #lose(reason: string): void {
    if (this.#lost) return;
    this.#lost = new Unreachable(reason);
    clearInterval(this.#heartbeat);
    for (const { reject } of this.#pending.values()) reject(this.#lost);
    this.#link.close();
  }
}

interface PromiseCallbacks {
  resolve: (reply: Reply) => void;
  reject: (error: Error) => void;
}
