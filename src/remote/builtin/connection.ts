import type { Duplex } from 'node:stream';
import type { Client, ClientCallback, ClientChannel } from 'ssh2';
import { messageOf } from '../../message-of.ts';
import type { Connection, SshSession } from '../connection.ts';
import { Unreachable } from '../link.ts';
import { LOGIN_SECONDS } from '../login.ts';
import type { SshSettings } from '../settings.ts';
import { printable } from '../transcript.ts';

/** Any data counts, because on a slow link the answer to a keepalive queues behind an upload. */
const SILENCE_SECONDS = 28;

/** An ssh2 client that has logged in. */
export class BuiltinConnection implements Connection {
  /** Resolves with the cause when the connection has gone, whoever ended it. */
  readonly lost: Promise<Unreachable>;
  readonly #client: Client;
  #drop: (reason: string) => void = () => undefined;

  constructor(client: Client, route: Duplex) {
    this.#client = client;
    const silence = setTimeout(() => this.#drop(`nothing came back for ${SILENCE_SECONDS} s`), SILENCE_SECONDS * 1000);
    const onData = (): void => void silence.refresh();
    this.lost = new Promise((resolve) => {
      this.#drop = (reason) => {
        resolve(new Unreachable(reason));
        clearTimeout(silence);
        route.off('data', onData).destroy();
      };
    });
    route.on('data', onData);
    client.on('error', (error) => this.#drop(printable(error.message)));
    client.on('end', () => this.#drop('the host closed it')).on('close', () => this.#drop('the host closed it'));
  }

  async run(command: string): Promise<SshSession> {
    const stall = setTimeout(() => this.#drop(`no session within ${LOGIN_SECONDS} s`), LOGIN_SECONDS * 1000);
    const exec = (): Promise<ClientChannel> => this.#open((done) => this.#client.exec(command, done));
    const channel = await exec()
      // sshd may still count the session before against MaxSessions.
      .catch(exec)
      .catch((error: unknown) => {
        const message = `logged in, but cannot run a command: ${printable(messageOf(error))}`;
        throw new Unreachable(message, "check MaxSessions in the host's sshd_config");
      })
      .finally(() => clearTimeout(stall));
    // ssh2 may close a channel before its stderr has been read.
    const events = [
      new Promise((resolve) => channel.once('close', resolve)),
      new Promise((resolve) => channel.stderr.once('end', resolve)),
    ];
    const ended = Promise.race([this.lost, Promise.all(events).then(() => undefined)]);
    return { stdin: channel, stdout: channel, stderr: channel.stderr, ended };
  }

  /** A TCP connection from this host to another. */
  async forward({ host, port, endpoint, jump }: SshSettings): Promise<Duplex> {
    try {
      return await this.#open((done) => this.#client.forwardOut('127.0.0.1', 0, host, port, done));
    } catch (error) {
      const through = `the jump host ${jump?.endpoint ?? ''}`;
      // SSH_OPEN_ADMINISTRATIVELY_PROHIBITED
      if (error instanceof Error && 'reason' in error && error.reason === 1) {
        throw new Unreachable(
          `${through} does not forward to ${endpoint}`,
          'check its AllowTcpForwarding and PermitOpen',
        );
      }
      const cause = printable(messageOf(error).replace(/.*failure: /, ''));
      throw new Unreachable(`${through} cannot reach ${endpoint}: ${cause}`);
    }
  }

  close(): void {
    this.#client.end();
    this.#drop('it was closed');
  }

  #open(request: (done: ClientCallback) => void): Promise<ClientChannel> {
    const opened = new Promise<ClientChannel>((resolve, reject) => {
      request((error, channel) => {
        if (error) reject(error);
        // A write to a channel that has closed is no news.
        else resolve(channel.on('error', () => undefined));
      });
    });
    return Promise.race([opened, this.lost.then((cause) => Promise.reject(cause))]);
  }
}
