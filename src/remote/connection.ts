import { Duplex, type Readable, type Writable } from 'node:stream';
import { Unreachable } from './link.ts';
import type { SshSettings } from './settings.ts';
import { Transcript } from './transcript.ts';

export interface SshClient {
  /** Rejects with `Unreachable`. */
  connect(settings: SshSettings): Connection | Promise<Connection>;
  /** Releases what connections share. */
  close(): void;
}

/** A way to run commands on one host, whichever SSH client provides it. */
export interface Connection {
  /** Hands `command` to the account's login shell. Rejects with `Unreachable`. */
  run(command: string): Promise<SshSession>;
  /** Drops everything at once, leaving nothing that keeps the process alive. */
  close(): void;
}

export interface SshSession {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Resolves once the output has been read: with the cause if the connection failed, and without if the command ended. */
  ended: Promise<Unreachable | undefined>;
}

/** The command's stdin and stdout. What it wrote to stderr becomes the stream's error when it ends. */
export function asDuplex({ stdin, stdout, stderr, ended }: SshSession): Duplex {
  const errors = new Transcript();
  const stream = new Duplex({
    read: () => stdout.resume(),
    // Why a write failed is told by `ended`.
    write: (chunk: Buffer, _encoding, done) => stdin.write(chunk, () => done()),
    final: (done) => stdin.end(() => done()),
  });
  stdout.on('data', (chunk: Buffer) => stream.push(chunk) || stdout.pause());
  stderr.on('data', (chunk: Buffer) => errors.add(chunk));
  // The command may end before the stream's owner listens.
  stream.on('error', () => undefined).on('end', () => stream.destroy());
  void ended.then((lost) => {
    if (lost ?? errors.summary) stream.destroy(lost ?? new Unreachable(errors.summary));
    else stream.push(null);
  });
  return stream;
}
