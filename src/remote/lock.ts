import { setTimeout as sleep } from 'node:timers/promises';
import lockHolder from './lock-holder.sh';
import { sh } from './script.ts';
import type { Shell } from './shell.ts';
import tryLock from './take-lock.sh';

/** A run that wants to write. */
export interface Claim {
  /** One line that tells people whose run it is. */
  name: string;
  /** When it began, in milliseconds. It only ranks runs, so the controllers' clocks need not agree. */
  since: number;
}

export interface Holder extends Claim {
  /** A `silent` one has missed a heartbeat. One that has `ended` holds the lock through its `commands`. */
  state: 'working' | 'silent' | 'ended';
  commands: string[];
}

/** How long a later run gets to meet a lock of this one's, and give way. */
const CONTEST_MS = 20_000;
const RETRY_MS = 200;

/** Prints who holds the host's lock, if anyone does. */
export const LOCK_HOLDER = sh`(${lockHolder()}; print_holder)`;

/** Prints the name in which this connection, or a job that has outlived it, holds the lock. Otherwise it fails. */
export const OWN_LOCK = sh`(${lockHolder()}; grep -qsF " $KPROV_TMP" "$lock" && print_holder | grep .)`;

/** The processes that every job has, which are not worth naming. */
const JOB_WRAPPERS = new Set(['', 'sh', 'timeout']);
const HELD = 75;

/** The lock could not be tried, as on a full disk. */
export class LockFault extends Error {}

/** Takes the host's lock until the connection and its last job have ended, or else returns its holder. */
export async function takeLock(shell: Shell, claim: Claim): Promise<Holder | undefined> {
  const { status, stdout, stderr } = await shell.runInline(tryLock(claim.name, claim.since, HELD));
  if (status === 0) return undefined;
  if (status !== HELD) throw new LockFault(stderr.toString().trim());
  const [name = '', stateLine = '', ...processes] = stdout.toString().split('\n');
  const [since, state] = stateLine.split(' ');
  return {
    name,
    since: Number(since),
    state: state === 'ended' || state === 'silent' ? state : 'working',
    commands: [...new Set(processes)].filter((process) => !JOB_WRAPPERS.has(process)),
  };
}

/**
 * Why the claim should wait for this holder, or undefined if it must give way. Of two runs that each hold some hosts,
 * the later gives way at once and the earlier waits for that, so that one of them gets all.
 */
export function reasonToWait(claim: Claim, holder: Holder, contestedMs: number): string | undefined {
  if (holder.state === 'ended') {
    const commands = holder.commands.length > 0 ? `: ${holder.commands.join(', ')}` : '';
    return `the run of ${holder.name} has ended; waiting for what it left running${commands}`;
  }
  if (holder.state === 'silent') return `the run of ${holder.name} has fallen silent; waiting for its lock to lapse`;
  const isEarlier = claim.since === holder.since ? claim.name <= holder.name : claim.since < holder.since;
  return isEarlier && contestedMs < CONTEST_MS ? `waiting for ${holder.name} to give way` : undefined;
}

/** Goes on trying a lock that `first` holds while there is reason to. Returns the holder that it gave way to. */
export async function waitForLock(
  shell: Shell,
  claim: Claim,
  first: Holder,
  onWait: (reason: string) => void,
): Promise<Holder | undefined> {
  let contestedSince = performance.now();
  for (let holder: Holder | undefined = first; holder; holder = await takeLock(shell, claim)) {
    if (holder.state !== 'working') contestedSince = performance.now();
    const reason = reasonToWait(claim, holder, performance.now() - contestedSince);
    if (reason === undefined) return holder;
    onWait(reason);
    await sleep(RETRY_MS);
  }
  return undefined;
}
