import { inspect } from 'node:util';
import { digest } from '../../digest.ts';
import type { Invocation } from '../../evaluate/invocation.ts';
import type { PendingRecord } from '../../hosts/pending-store.ts';
import { stopsHost } from '../task/outcome.ts';
import type { IterationResult } from '../task/results.ts';
import type { DueHandler } from './pending-handlers.ts';

const WHOLE = { depth: null, maxArrayLength: null, maxStringLength: null };

/** Whether a handler has just made the same call for another run's notification. */
export type Repeats = (invocation: Invocation) => boolean;

export interface HandlerRun {
  name: string;
  readsResults: boolean;
  /** Runs it with the results that `records` hold, or without any with the present ones. */
  run: (records: readonly PendingRecord[], repeats: Repeats | undefined) => Promise<IterationResult[]>;
  /** What a plan shows if it cannot tell whether the handler is notified. */
  unknown: () => IterationResult;
  notice: (message: string) => void;
}

/** A handler runs for each run that notified it, with that run's results, but repeats no call of the one before. */
export async function runHandler({ own, earlier }: DueHandler, handler: HandlerRun): Promise<IterationResult[]> {
  const { name, readsResults, run, unknown, notice } = handler;
  const records = readsResults ? earlier : earlier.slice(-1);
  let iterations: IterationResult[] = [];
  let [before, calls] = [new Set<string>(), new Set<string>()];
  const repeats: Repeats = ({ params, settings, wanted }) => {
    const call = digest(inspect([params, settings, wanted], WHOLE));
    calls.add(call);
    return before.has(call);
  };
  for (const [index, record] of records.entries()) {
    const ran = await run(readsResults ? records.slice(index) : [], repeats);
    if (calls.size === 0 && ran.every(({ outcome }) => outcome.status === 'skipped')) notice(skippedNotice(name));
    if (readsResults && ran.some(({ outcome }) => stopsHost(outcome))) notice(failedNotice(name, record));
    iterations = iterations.concat(ran);
    [before, calls] = [calls, new Set()];
  }
  if (!own || (records.length > 0 && !readsResults)) return iterations;
  return iterations.concat(own === 'perhaps' ? [unknown()] : await run([], before.size > 0 ? repeats : undefined));
}

export function unmatchedNotice({ entries, path, file }: PendingRecord): string {
  const name = entries[0]?.handler;
  const subject = name === undefined ? 'a handler' : `the handler "${name}"`;
  const cause = 'this run has no such handler, or no longer has its role with the same parameters';
  return `${subject} is pending from an earlier run, but ${cause}; if it is not needed, remove ${path ?? file} on the host`;
}

function skippedNotice(handler: string): string {
  return `the handler "${handler}" was pending from an earlier run, and is dropped because its when or loop rules it out`;
}

function failedNotice(handler: string, { path, file }: PendingRecord): string {
  const remedy = `if those are the cause, remove ${path ?? file} on the host`;
  return `the handler "${handler}" stays pending, with the results of an earlier run; ${remedy}`;
}
