import { memoize } from '../memoize.ts';
import { bootstrap } from './bootstrap.ts';
import type { Connection, SshClient } from './connection.ts';
import { Handshakes } from './handshakes.ts';
import { Unreachable, type Link, type Prompter, type Target } from './link.ts';
import { NeedsOpenSsh } from './login.ts';
import { Questions } from './questions.ts';
import type { Script } from './script.ts';
import { resolveSettings, type SshSettings } from './settings.ts';
import { SshConfig } from './ssh-config.ts';

type ClientName = NonNullable<Target['client']>;

/** Starts programs on hosts over SSH. Hosts share its configuration, keys, answers and jump hosts. */
export class Connector {
  readonly #questions: Questions;
  readonly #handshakes: Handshakes;
  readonly #config = new SshConfig();
  /** How each target was last reached, so that connecting again starts from there. */
  readonly #known = new WeakMap<Target, { settings: SshSettings; client: ClientName }>();
  readonly #clients = new Map<ClientName, Promise<SshClient>>();

  /** Without a prompter there is no terminal, and nothing is asked. */
  constructor({ prompter }: { prompter?: Prompter | undefined }) {
    this.#questions = new Questions(prompter);
    this.#handshakes = new Handshakes(this.#questions);
  }

  /**
   * Runs `program` under `/bin/sh`: as root if possible, and else as the account that logged in.
   * Rejects with `Unreachable`.
   */
  async start(target: Target, program: Script): Promise<Link> {
    // A second line would be read as the next attempt, or as the program.
    if ([target.password, target.sudoPassword, target.passphrase].some((secret) => secret?.includes('\n'))) {
      throw new Unreachable('a password or passphrase holds a line break', 'remove it from the secret');
    }
    const connection = await this.#connect(target);
    try {
      const ask = (user: string): Promise<string | undefined> => this.#questions.secret(`sudo password for ${user}`);
      return await bootstrap(connection, program, target.sudoPassword, ask);
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  /** Drops the connections to jump hosts, and with them any link that still runs through one. */
  close(): void {
    for (const client of this.#clients.values()) client.then((loaded) => loaded.close()).catch(() => undefined);
    this.#config.close();
  }

  async #connect(target: Target): Promise<Connection> {
    const known = this.#known.get(target);
    const name = known?.client ?? target.client ?? 'builtin';
    const [settings, client] = await Promise.all([
      known?.settings ?? resolveSettings(target, this.#config),
      memoize(this.#clients, name, () => this.#load(name)),
    ]);
    this.#known.set(target, { settings, client: name });
    try {
      return await client.connect(settings);
    } catch (error) {
      if (!(error instanceof NeedsOpenSsh && settings.mayUseOpenSsh)) throw error;
      const keyOnly = settings.keyOnly && !(error.afterRefusal && error.settings === settings);
      this.#known.set(target, { settings: { ...settings, keyOnly }, client: 'openssh' });
      return this.#connect(target);
    }
  }

  async #load(name: ClientName): Promise<SshClient> {
    const Client =
      name === 'builtin'
        ? (await import('./builtin/client.ts')).BuiltinClient
        : (await import('./openssh/client.ts')).OpenSshClient;
    return new Client(this.#questions, this.#handshakes, this.#config);
  }
}
