import PQueue from 'p-queue';
import { memoize } from '../memoize.ts';
import { Backoff } from './backoff.ts';
import { UnknownHostKey } from './host-keys.ts';
import { Unreachable } from './link.ts';
import type { Questions } from './questions.ts';
import type { SshSettings } from './settings.ts';

/** sshd's default MaxStartups begins to drop connections when ten have yet to authenticate. */
const PER_SERVER = 8;
/** Retries are few and far apart, so they must not crowd each other out of a server with a lower limit. */
const RETRIES_PER_SERVER = 2;
/** More would only wait for the controller's processor, with their deadlines running. */
const IN_ALL = 100;
const RETRIES = 4;

/** Whether OpenSSH, run by kprov or as a ProxyCommand, has nothing to report but that the server hung up. */
export function onlyHungUp(summary: string): boolean {
  return summary
    .split('; ')
    .every((line) => /^(\w+_identification: (read: )?)?Connection (closed|reset) by /.test(line));
}

/** The server hung up without having refused anything, so another try may well succeed. */
export class Dropped extends Unreachable {
  constructor(endpoint: string) {
    super(
      `${endpoint} closed the connection before the login`,
      'check that sshd listens there, and look in its log for MaxStartups, PerSourcePenalties or a ban',
    );
  }
}

/** Paces every login, and repeats those that a busy server dropped or that stopped at an unknown host key. */
export class Handshakes {
  readonly #all = new PQueue({ concurrency: IN_ALL });
  readonly #byServer = new Map<string, { logins: PQueue; retries: PQueue }>();
  readonly #backoffs = new WeakMap<SshSettings, Backoff>();

  constructor(private readonly questions: Questions) {}

  /** `server` is any name for the sshd that `attempt` will occupy. The backoff carries over to calls with the same `settings`. */
  async run<T>(settings: SshSettings, server: string, attempt: () => Promise<T>): Promise<T> {
    const { logins, retries } = memoize(this.#byServer, server, () => ({
      logins: new PQueue({ concurrency: PER_SERVER }),
      retries: new PQueue({ concurrency: RETRIES_PER_SERVER }),
    }));
    const backoff = memoize(this.#backoffs, settings, () => new Backoff());
    const queued = (): Promise<T> => logins.add(() => this.#all.add(() => backoff.track(attempt)));
    for (let drops = 0; ;) {
      await backoff.wait();
      try {
        return await (drops > 0 ? retries.add(queued) : queued());
      } catch (error) {
        const triesAgain = error instanceof Dropped ? drops++ < RETRIES : await this.#becomesTrusted(error);
        if (!triesAgain) throw error;
      }
    }
  }

  /** Asked with the connection closed and its slot released, so that every new host can join the same question. */
  async #becomesTrusted(error: unknown): Promise<boolean> {
    if (!(error instanceof UnknownHostKey) || error.question === undefined || !this.questions.canAsk) return false;
    return this.questions.askToTrust(error.question);
  }
}
