import type { Duplex } from 'node:stream';
import ssh2, { type Client, type ClientErrorExtensions } from 'ssh2';
import { asError } from '../../message-of.ts';
import { Deadline } from '../deadline.ts';
import { Dropped } from '../handshakes.ts';
import type { HostKeys } from '../host-keys.ts';
import { hostKey } from '../known-hosts.ts';
import { Unreachable } from '../link.ts';
import { KEEPALIVE_SECONDS, LOGIN_SECONDS, loginStalled, NeedsOpenSsh } from '../login.ts';
import type { Questions } from '../questions.ts';
import type { SshSettings } from '../settings.ts';
import { printable } from '../transcript.ts';
import { allowedAlgorithms, checkKeySize } from './algorithms.ts';
import { Authentication } from './authentication.ts';
import type { Keyring } from './keyring.ts';
import type { Limits } from './limits.ts';
import { routeFailure } from './routes.ts';

export interface Credentials {
  hostKeys: HostKeys;
  keyring: Keyring;
  limits: Limits;
  questions: Questions;
}

interface LoggedIn {
  client: Client;
  route: Duplex;
}

/** Logs in over a stream that `open` provides, and destroys the stream if that fails. */
export async function handshake(
  settings: SshSettings,
  open: () => Duplex | Promise<Duplex>,
  { hostKeys, keyring, limits, questions }: Credentials,
): Promise<LoggedIn> {
  const deadline = new Deadline();
  const authentication = new Authentication(settings, keyring, limits, questions, deadline);
  for (;;) {
    try {
      return await attempt(settings, open, hostKeys, authentication, deadline);
    } catch (error) {
      await authentication.recoverFrom(error);
    }
  }
}

async function attempt(
  settings: SshSettings,
  open: () => Duplex | Promise<Duplex>,
  hostKeys: HostKeys,
  authentication: Authentication,
  deadline: Deadline,
): Promise<LoggedIn> {
  const { endpoint, user, connectSeconds } = settings;
  const algorithms = allowedAlgorithms(settings, hostKeys.recordedTypes(settings));
  const client = new ssh2.Client();
  const opening = Promise.resolve(open());
  let exchanged = false;

  const ready = new Promise<void>((resolve, reject: (error: Error) => void) => {
    deadline.set(connectSeconds, () => reject(noAnswer(settings)));
    const interrupted = (error?: Error): Unreachable => {
      if (!exchanged) return routeFailure(settings, error);
      // sshd's LoginGraceTime ran out on a question, whose answer will serve the next attempt.
      if (deadline.paused) return new Dropped(endpoint);
      return authentication.refusal(error ? printable(error.message) : 'it closed the connection');
    };
    client.on('ready', resolve).on('close', () => reject(interrupted()));
    client.on('handshake', () => {
      if (!exchanged) deadline.set(LOGIN_SECONDS, () => reject(loginStalled(settings, LOGIN_SECONDS)));
      exchanged = true;
    });
    client.on('change password', () => {
      reject(new Unreachable(`the password of ${user} at ${endpoint} has expired`, 'log in with ssh and change it'));
    });
    client.on('error', (error: Error & ClientErrorExtensions) => {
      // After a key that cannot sign, ssh2 goes on to the next.
      if (error.level === 'agent') return;
      if (exchanged || error.level === 'client-socket') reject(interrupted(error));
      else reject(error.message === 'Connection lost before handshake' ? interrupted() : noAgreement(settings, error));
    });
    // ssh2 accepts the key on any result but `false`, a promise included.
    const hostVerifier = (blob: Buffer): boolean => {
      try {
        checkKeySize(settings, blob);
        hostKeys.verify(settings, hostKey(blob));
        return true;
      } catch (error) {
        reject(asError(error));
        return false;
      }
    };
    const connect = (sock: Duplex): void => {
      client.connect({
        sock,
        username: user,
        algorithms,
        hostVerifier,
        authHandler: (accepted, partial, next) => void authentication.next(accepted, partial).then(next).catch(reject),
        readyTimeout: 0,
        keepaliveInterval: KEEPALIVE_SECONDS * 1000,
        // Silence is judged by the connection, which counts any data as a sign of life.
        keepaliveCountMax: Infinity,
      });
    };
    opening.then(connect).catch(reject);
  });

  try {
    await ready;
    return { client, route: await opening };
  } catch (error) {
    opening.then((route) => route.destroy()).catch(() => undefined);
    throw error;
  } finally {
    deadline.clear();
  }
}

function noAnswer({ endpoint, connectSeconds }: SshSettings): Unreachable {
  return new Unreachable(
    `no answer from an SSH server at ${endpoint} within ${connectSeconds} s`,
    'check the address and port, that the host is up, and any firewall on the way',
  );
}

function noAgreement(settings: SshSettings, { message }: Error): Unreachable {
  const [, missing] = /no matching (.+)/.exec(message) ?? [];
  if (missing) return new NeedsOpenSsh(settings, `any ${missing} that the host offers and the configuration allows`);
  return new Unreachable(`${settings.endpoint}: ${printable(message)}`, 'if ssh gets in, set ssh.client to openssh');
}
