import { spawn } from 'node:child_process';
import { Writable } from 'node:stream';
import type { SshSession } from './connection.ts';
import { Unreachable } from './link.ts';

export interface LocalProcess extends SshSession {
  /** For the process to read from its own stderr, which works because Node makes a child's pipes of socket pairs. */
  toStderr: Writable;
  /** Ends the process without waiting for it. */
  stop: () => void;
}

/** Runs a program on the controller. `failure` says which of its exit statuses mean a failed connection. */
export function startProcess(
  program: string,
  args: readonly string[],
  env: NodeJS.ProcessEnv = {},
  failure: (status: number | null) => Unreachable | undefined = () => undefined,
): LocalProcess {
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  const ended = new Promise<Unreachable | undefined>((resolve) => {
    child.on('error', (error) => resolve(new Unreachable(`cannot run ${program}: ${error.message}`)));
    child.on('close', (status) => resolve(failure(status)));
  });
  const { stdin, stdout, stderr } = child;
  // Out of descriptors, Node makes no pipes at all.
  if (!(stderr instanceof Writable)) {
    throw new Unreachable(`cannot run ${program}: too many open files`, 'raise the limit with `ulimit -n`');
  }
  for (const pipe of [stdin, stdout, stderr]) pipe.on('error', () => undefined);
  const stop = (): void => {
    for (const pipe of [stdin, stdout, stderr]) pipe.destroy();
    child.kill();
    child.unref();
  };
  return { stdin, stdout, stderr, toStderr: stderr, ended, stop };
}
