import { memoize } from '../../memoize.ts';
import type { Connection, SshClient } from '../connection.ts';
import type { Handshakes } from '../handshakes.ts';
import { HostKeys } from '../host-keys.ts';
import { Unreachable } from '../link.ts';
import { NeedsOpenSsh } from '../login.ts';
import type { Questions } from '../questions.ts';
import { hops, type SshSettings } from '../settings.ts';
import type { SshConfig } from '../ssh-config.ts';
import { BuiltinConnection } from './connection.ts';
import { handshake, type Credentials } from './handshake.ts';
import { Keyring } from './keyring.ts';
import { Limits } from './limits.ts';
import { openRoute } from './routes.ts';

/** SSH inside this process, with ssh2. Hosts behind the same jump host share one connection to it. */
export class BuiltinClient implements SshClient {
  readonly #jumps = new Map<string, Promise<BuiltinConnection>>();
  /** One object for each jump host, so that all hosts behind it share its backoff. */
  readonly #jumpSettings = new Map<string, SshSettings>();
  readonly #handshakes: Handshakes;
  readonly #credentials: Credentials;

  constructor(questions: Questions, handshakes: Handshakes, config: SshConfig) {
    this.#handshakes = handshakes;
    const [hostKeys, keyring] = [new HostKeys(questions), new Keyring(questions)];
    this.#credentials = { questions, hostKeys, keyring, limits: new Limits(hostKeys, keyring, config) };
  }

  /** Rejects with `NeedsOpenSsh` where OpenSSH can do more. */
  async connect(settings: SshSettings): Promise<Connection> {
    for (const hop of hops(settings)) await this.#credentials.limits.checkBeforeLogin(hop);
    return this.#logIn(settings);
  }

  close(): void {
    for (const jump of this.#jumps.values()) jump.then((connection) => connection.close()).catch(() => undefined);
    this.#jumps.clear();
  }

  async #logIn(settings: SshSettings): Promise<BuiltinConnection> {
    const { jump, endpoint, proxyCommand } = settings;
    const through = jump && (await this.#shared(jump));
    // Proxy commands most often lead through one bastion, each with a login of its own.
    const server = proxyCommand === undefined ? `${jump?.endpoint ?? ''} ${endpoint}` : 'proxy';
    return this.#handshakes.run(settings, server, async () => {
      const { client, route } = await handshake(
        settings,
        () => through?.forward(settings) ?? openRoute(settings),
        this.#credentials,
      );
      return new BuiltinConnection(client, route);
    });
  }

  /** A jump host that failed or was lost is forgotten, so that a later host tries it again, unless it needs OpenSSH. */
  #shared(jump: SshSettings): Promise<BuiltinConnection> {
    const id = JSON.stringify(jump);
    const known = this.#jumps.get(id);
    if (known) return known;
    const connection = this.#logIn(memoize(this.#jumpSettings, id, () => jump)).catch((error: unknown) => {
      if (error instanceof NeedsOpenSsh) throw error;
      throw error instanceof Unreachable ? new Unreachable(`jump host: ${error.message}`, error.hint) : error;
    });
    this.#jumps.set(id, connection);
    const forget = (cause: unknown): unknown =>
      !(cause instanceof NeedsOpenSsh) && this.#jumps.get(id) === connection && this.#jumps.delete(id);
    connection.then(({ lost }) => lost).then(forget, forget);
    return connection;
  }
}
