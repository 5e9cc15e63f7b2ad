import { execFile, spawnSync, type ChildProcess } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { unlessThrown } from '../unless-thrown.ts';

/** Between TERM and KILL. */
const TERM_MS = 200;

const running = new Set<ChildProcess>();

/**
 * Runs a program on the controller, with no input, and rejects as `execFile` does. At its timeout, or when kprov exits,
 * it is ended with its descendants. It stays in kprov's process group, so that it can ask for a password at the terminal.
 */
export async function runProgram(
  program: string,
  args: readonly string[],
  { seconds, cwd }: { seconds: number; cwd?: string },
): Promise<{ stdout: string; stderr: string }> {
  const output = promisify(execFile)(program, args, { cwd });
  const { child } = output;
  child.stdin?.end();
  const timer = setTimeout(() => end([child]), seconds * 1000);
  if (running.add(child).size === 1) process.on('exit', endAll);
  try {
    return await output;
  } finally {
    clearTimeout(timer);
    running.delete(child);
    if (running.size === 0) process.off('exit', endAll);
  }
}

function endAll(): void {
  end([...running]);
}

/** It blocks, since nothing else can wait while the process exits. */
function end(children: ChildProcess[]): void {
  const alive = children.filter(({ exitCode, signalCode }) => exitCode === null && signalCode === null);
  const pids = new Set(alive.flatMap(({ pid }) => pid ?? []));
  const table = processTable();
  for (const known of pids) for (const [pid = 0, parent] of table) if (parent === known) pids.add(pid);
  signalAll(pids, 'SIGTERM');
  if (pids.size > 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, TERM_MS);
  signalAll(pids, 'SIGKILL');
  for (const child of children) {
    child.kill('SIGKILL');
    child.stdout?.destroy();
    child.stderr?.destroy();
  }
}

function signalAll(pids: Iterable<number>, signal: NodeJS.Signals): void {
  for (const pid of pids) unlessThrown(() => process.kill(pid, signal));
}

/** Each process with its parent. A container may have no ps, and macOS has no /proc. */
function processTable(): number[][] {
  if (process.platform !== 'linux') {
    const listing = spawnSync('ps', ['-A', '-o', 'pid=', '-o', 'ppid=']).stdout;
    return [...String(listing).matchAll(/(\d+) +(\d+)/g)].map((row) => row.slice(1).map(Number));
  }
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  return pids.flatMap((pid) => {
    const parent = /^PPid:\s*(\d+)/m.exec(unlessThrown(() => readFileSync(`/proc/${pid}/status`, 'utf8')) ?? '')?.[1];
    return parent === undefined ? [] : [[Number(pid), Number(parent)]];
  });
}
