import { connect, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { asDuplex } from '../connection.ts';
import { Dropped, onlyHungUp } from '../handshakes.ts';
import { Unreachable } from '../link.ts';
import { startProcess } from '../local-process.ts';
import type { SshSettings } from '../settings.ts';

const FAILURES: Record<string, [cause: string, hint: string]> = {
  ECONNREFUSED: ['connection refused', 'check that sshd is running, and ssh.port'],
  EHOSTUNREACH: ['no route to host', 'check the address, and that the host is up'],
  ENETUNREACH: ['the network is unreachable', 'check the address, or set ssh.jump'],
  ENOTFOUND: ['the name does not resolve', 'check its spelling, or give an address'],
  EAI_AGAIN: ['the name does not resolve', "check the controller's DNS, or give an address"],
  EMFILE: ['too many open files', 'raise the limit with `ulimit -n`'],
};

/** Bytes to and from a host's sshd, by TCP or through its ProxyCommand. Destroying the stream releases either. */
export function openRoute({ host, port, proxyCommand, options }: SshSettings): Duplex {
  const family = { inet: 4, inet6: 6 }[options.addressfamily?.[0] ?? ''] ?? 0;
  if (proxyCommand === undefined)
    return gathering(connect({ host, port, family, noDelay: true, autoSelectFamilyAttemptTimeout: 1000 }));
  const proxy = startProcess('/bin/sh', ['-c', `exec ${proxyCommand}`]);
  return asDuplex(proxy).on('close', proxy.stop);
}

/** Sends what is written in one tick together. ssh2 writes a packet in three parts, each of which would travel alone. */
function gathering(socket: Socket): Socket {
  // eslint-disable-next-line @typescript-eslint/no-unsafe-type-assertion -- it passes on each overload's arguments
  const write = socket.write.bind(socket) as (...args: unknown[]) => boolean;
  socket.write = (...args: unknown[]) => {
    if (socket.writableCorked === 0) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    return write(...args);
  };
  return socket;
}

/** Explains a route that failed, or merely closed, before the key exchange. */
export function routeFailure({ endpoint, proxyCommand }: SshSettings, error?: NodeJS.ErrnoException): Unreachable {
  if (!error || /^(ECONNRESET|EPIPE)$/.test(error.code ?? '') || onlyHungUp(error.message)) {
    return new Dropped(endpoint);
  }
  if (proxyCommand !== undefined) return new Unreachable(`the ProxyCommand for ${endpoint} failed: ${error.message}`);
  const [cause, hint] = FAILURES[error.code ?? ''] ?? [error.message || error.code];
  return new Unreachable(`cannot connect to ${endpoint}: ${cause ?? 'unknown error'}`, hint);
}
