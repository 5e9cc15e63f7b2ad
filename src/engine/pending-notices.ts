import type { PendingRecord } from './pending-store.ts';

export function unmatchedNotice({ entries, path, file }: PendingRecord): string {
  const name = entries[0]?.handler;
  const subject = name === undefined ? 'a handler' : `the handler "${name}"`;
  const cause = 'this run has no such handler, or no longer has its role with the same parameters';
  return `${subject} is pending from an earlier run, but ${cause}; if it is not needed, remove ${path ?? file} on the host`;
}

export function skippedNotice(handler: string): string {
  return `the handler "${handler}" was pending from an earlier run, and is dropped because its when or loop rules it out`;
}

export function failedNotice(handler: string, { path, file }: PendingRecord): string {
  const remedy = `if those are the cause, remove ${path ?? file} on the host`;
  return `the handler "${handler}" stays pending, with the results of an earlier run; ${remedy}`;
}
