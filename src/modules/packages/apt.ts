import { lines, sh, type Part, type Script } from '../../remote/script.ts';
import { USE_PROXY } from '../network/proxy.ts';
import defineApt from './apt.sh';
import type { BulkStep } from './request.ts';

/** Seconds for which lists serve without being fetched again, unless a source or key changes. */
export const DEFAULT_LIST_AGE = 24 * 3600;
export const DEFAULT_LOCK_TIMEOUT = 300;
/** The status of a script whose lists could not all be fetched. */
export const REFRESH_FAILED = 90;

export const APT_LISTS = '/var/lib/apt/lists';
/** A change to one of these outdates the lists. */
export const LIST_SOURCES = ['/etc/apt', '/usr/share/keyrings', '/var/lib/dpkg/arch'].map((path) => ({
  path,
  input: true,
}));

/** kprov's retries start apt anew, which asks every repository again, so apt itself repeats a single request once. */
export const APT_NETWORK = sh`-o Acquire::Retries=1 -o Acquire::http::Timeout=20 -o Acquire::https::Timeout=20`;

/** Without the error mode, apt only warns of a repository that it cannot reach or verify, and exits with 0. */
export const UPDATE_OPTIONS = sh`-o APT::Update::Error-Mode=any -o Acquire::Languages=none ${APT_NETWORK}`;

/** Defines the functions of apt.sh, which documents what the scripts below do. */
export function prelude(lockTimeout = DEFAULT_LOCK_TIMEOUT): Script {
  return lines([USE_PROXY, defineApt(lockTimeout, APT_NETWORK.text, UPDATE_OPTIONS.text, REFRESH_FAILED)]);
}

/** Prints `fresh` or nothing. */
export function askListsFresh(maxAge: number): Script {
  return sh`${prelude()}; if lists_are_fresh ${maxAge}; then echo fresh; fi`;
}

export function refreshLists(maxAge: number, lockTimeout: number): Script {
  return sh`${prelude(lockTimeout)}; retry_if_locked refresh_lists ${maxAge} >&2 || exit ${REFRESH_FAILED}`;
}

export function transaction(args: Part, keepHeld: readonly string[], lockTimeout: number): Script {
  return sh`${prelude(lockTimeout)}; transaction ${keepHeld.join(' ')} ${args}`;
}

export function setHolds(names: readonly string[], held: boolean, lockTimeout: number): Script {
  return sh`${prelude(lockTimeout)}; retry_if_locked set_selection ${held ? 'hold' : 'install'} ${names.join(' ')}`;
}

export function simulation(args: Part, maxAge: number | undefined): Script {
  return sh`${prelude()}; simulate ${maxAge ?? ''} ${args}`;
}

export function parseSimulation(output: string): BulkStep[] {
  return [...output.matchAll(/^(Inst|Remv|Purg) (\S+)(?: \[\S+\])?(?: \((\S+))?/gm)].map(
    ([, action, name = '', version]) => ({ action: action === 'Inst' ? 'install' : 'remove', name, version }),
  );
}
