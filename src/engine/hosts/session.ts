import { memoize } from '../../memoize.ts';
import { FACTS_SCRIPT, parseFacts, type Facts } from '../../modules/facts.ts';
import { TaskFailure, type ProtectedFile } from '../../modules/module.ts';
import { DISPATCHER, MAX_OUTPUT_BYTES } from '../../remote/dispatcher.ts';
import type { Link } from '../../remote/link.ts';
import { LOCK_HOLDER, LockFault, waitForLock, takeLock, type Claim } from '../../remote/lock.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import { Shell, type Exit, type Request } from '../../remote/shell.ts';
import { asUser, withEnvironment } from '../../remote/wrappers.ts';
import { commandFailure } from './command-failure.ts';
import { PathLocks } from './path-locks.ts';
import { PendingStore, READ_PENDING } from './pending-store.ts';
import { PlannedChanges } from './planned-changes.ts';
import { Reads } from './reads.ts';

/** Whom a task runs as, and with what. */
export interface Identity {
  user: string;
  environment?: Readonly<Record<string, string>> | undefined;
}

export const ROOT: Identity = { user: 'root' };

/** Another writer is at work on the host. */
export class Locked extends TaskFailure {}

/** The paths of the files that hold secrets, each between two NULs, so that one which was cut short does not corrupt the next. */
const SECRET_FILES = sh`"$KPROV_STATE/secret-files-v1"`;
/**
 * Exists from the first change in a block with `drain` until the tasks after the block have succeeded. Without it, a
 * later run that finds nothing to change in the block would never run those tasks.
 */
const DRAINED = sh`"$KPROV_STATE/drained-v1"`;
const READ_SECONDS = 120;

/** A run that takes the host's lock. */
export interface LockRequest {
  claim: Claim;
  onWait: (reason: string) => void;
}

interface OpenShell {
  link: Link;
  shell: Shell;
  facts: Facts;
  /** The output of the login's script. */
  records: string;
  secretFiles: Set<string>;
  /** Who holds the lock, as seen by a run that takes none. */
  writer: string | undefined;
}

/** A run's one connection to a host. */
export class Session {
  /** Reads from before this moment, by `performance.now()`, may be out of date. */
  changedAt = 0;
  /** Stays empty outside a plan. */
  readonly planned = new PlannedChanges();
  readonly locks = new PathLocks();
  protects: readonly ProtectedFile[] = [];
  readonly pending: PendingStore;
  isDrained: boolean;
  readonly #reads = new Map<string, Reads>();

  private constructor(
    readonly name: string,
    private login: OpenShell,
    private readonly logIn: () => Promise<OpenShell>,
  ) {
    const write = (script: Script, stdin: Buffer): Promise<void> =>
      this.#record('which handlers are pending', script, stdin);
    this.pending = new PendingStore(login.records, write);
    this.isDrained = /^drained$/m.test(login.records);
  }

  /** For a `writer`, takes the host's lock. Rejects with `Unreachable`, `Locked` or `TaskFailure`. */
  static async open(
    name: string,
    start: (program: Script) => Promise<Link>,
    writer: LockRequest | undefined,
  ): Promise<Session> {
    const logIn = async (): Promise<OpenShell> => initialise(await start(DISPATCHER), writer);
    return new Session(name, await logIn(), logIn);
  }

  get facts(): Facts {
    return this.login.facts;
  }

  get writer(): string | undefined {
    return this.login.writer;
  }

  /** False once the connection is known to be lost. */
  get isConnected(): boolean {
    return this.login.link.stream.readable;
  }

  async reconnect(): Promise<void> {
    this.close();
    this.login = await this.logIn();
  }

  async run(identity: Identity, request: Request): Promise<Exit> {
    const { link, shell } = this.login;
    const current = link.notRoot === undefined ? 'root' : link.user;
    if (identity.user !== current && link.notRoot !== undefined) throw new TaskFailure(link.notRoot);
    const script = withEnvironment(identity.environment ?? {}, request.script);
    const exit = await shell.run({
      ...request,
      script: identity.user === current ? script : asUser(identity.user, script),
    });
    if (Math.max(exit.stdout.length, exit.stderr.length) <= MAX_OUTPUT_BYTES) return exit;
    throw new TaskFailure(`the host's answer is larger than ${MAX_OUTPUT_BYTES / 2 ** 20} MiB`);
  }

  reads(identity: Identity): Reads {
    const send = (script: Script): Promise<Exit> => this.run(identity, { script, timeout: READ_SECONDS });
    return memoize(this.#reads, JSON.stringify(identity), () => new Reads(send));
  }

  /** The files that tasks of this run or an earlier one have written a secret into. */
  get secretFiles(): ReadonlySet<string> {
    return this.login.secretFiles;
  }

  async addSecretFiles(paths: readonly string[]): Promise<void> {
    const script = sh`set -e; mkdir -p "$KPROV_STATE"; umask 077
      printf '\0%s\0' ${paths} >>${SECRET_FILES}; sync -d ${SECRET_FILES} "$KPROV_STATE"`;
    await this.#record('which files hold secrets', script);
    for (const path of paths) this.login.secretFiles.add(path);
  }

  async markDrained(): Promise<void> {
    const script = sh`mkdir -p "$KPROV_STATE" && : >${DRAINED} && sync -d ${DRAINED} "$KPROV_STATE"`;
    if (!this.isDrained) await this.#record('that the host is drained', script);
    this.isDrained = true;
  }

  /** A plan only forgets the mark. If it cannot be removed, the next run drains the host once more. */
  async unmarkDrained(isApply: boolean): Promise<void> {
    if (this.isDrained && isApply)
      await this.#record('the end of the drain', sh`rm -f ${DRAINED}`).catch(() => undefined);
    this.isDrained = false;
  }

  /** Writes to kprov's own folder on the host. */
  async #record(what: string, script: Script, stdin?: Buffer): Promise<void> {
    const exit = await this.login.shell.run({ script, stdin, timeout: READ_SECONDS });
    if (exit.status !== 0) throw commandFailure(`recording ${what}`, exit);
  }

  close(): void {
    this.login.shell.close();
  }
}

async function initialise(link: Link, writer: LockRequest | undefined): Promise<OpenShell> {
  const shell = new Shell(link);
  const script = lines([
    FACTS_SCRIPT,
    READ_PENDING,
    sh`[ ! -e ${DRAINED} ] || echo drained`,
    sh`[ ! -s ${SECRET_FILES} ] || echo "secret-files $(base64 -w 0 <${SECRET_FILES})"`,
    !writer && lines([sh`printf 'writer '`, LOCK_HOLDER, sh`echo`]),
  ]);
  const read = (): Promise<Exit> => shell.run({ script, timeout: READ_SECONDS });
  try {
    // Both are sent at once, and the dispatcher takes the lock before it reads the second.
    const [holder, early] = await Promise.all([writer && takeLock(shell, writer.claim), read()]);
    const winner = writer && holder && (await waitForLock(shell, writer.claim, holder, writer.onWait));
    if (winner) {
      throw new Locked(`another run holds the lock: ${winner.name}`, {
        hint: 'it frees itself once that run and its commands have ended',
      });
    }
    const exit = holder ? await read() : early;
    if (exit.status !== 0) throw commandFailure('gathering facts', exit);
    const output = exit.stdout.toString();
    const secretFiles = Buffer.from(/^secret-files (.+)/m.exec(output)?.[1] ?? '', 'base64').toString();
    return {
      link,
      shell,
      facts: parseFacts(output, { user: link.user, ssh_address: link.serverAddress ?? null }),
      records: output,
      secretFiles: new Set(secretFiles.match(/[^\0]+/g)),
      writer: /^writer (.+)/m.exec(output)?.[1],
    };
  } catch (error) {
    shell.close();
    throw error instanceof LockFault ? new TaskFailure(`cannot take the host's lock: ${error.message}`) : error;
  }
}
