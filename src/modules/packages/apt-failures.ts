import { posix } from 'node:path';
import { sh } from '../../remote/script.ts';
import type { Exit } from '../../remote/shell.ts';
import { TaskFailure, type HostReader } from '../module.ts';
import { transientCause } from '../network/retry.ts';
import { aptSources, plainUri } from './apt-sources.ts';
import { outputTail, noSuchPackage, noSuchVersion, outputOf } from './failures.ts';
import { keyHint } from './signing-key.ts';

function firstError(text: string): string {
  return /^(?:E|dpkg: error): (.*)/m.exec(text)?.[1] ?? 'apt failed';
}

/** Whether newer lists might make the same transaction succeed. They do not help while the server is down. */
export function blamesLists(exit: Exit): boolean {
  const errors = exit.stderr.toString();
  if (/was not found|Unable to locate|no installation candidate|unexpected size/.test(errors)) return true;
  return errors.includes('Failed to fetch') && transientCause(aptDownloadErrors(exit)) === undefined;
}

/** What apt says of its downloads, without the output of the packages' own scripts. */
export function aptDownloadErrors(exit: Exit): string {
  return (
    outputOf(exit)
      .match(/^Err:\d+ .*(\n +.*)+|^[EW]: Failed to fetch .*/gm)
      ?.join('\n') ?? ''
  );
}

export interface RepositoryFault {
  uri: string;
  problem: string;
  blamesKey: boolean;
}

/** The reason is indented below an `Err:` entry. Only those count that apt repeats at the end: it can do without others. */
export function parseRepositoryFault(output: string): RepositoryFault | undefined {
  const summary = (output.match(/^[EW]: .*/gm) ?? []).join('\n');
  const entries = [...output.matchAll(/^Err:\d+ (\S+) .*((?:\n +.*)+)/gm)];
  const [, uri, reason = ''] = entries.find(([, entryUri = '']) => summary.includes(entryUri)) ?? [];
  if (uri === undefined) return undefined;
  if (/EXPKEYSIG|KEYEXPIRED|Expired on|is not live/.test(reason)) {
    return { uri, problem: `the signing key of ${uri} has expired`, blamesKey: true };
  }
  if (/NO_PUBKEY|Missing key/.test(reason)) {
    return { uri, problem: `${uri} is signed with a key that the host does not have`, blamesKey: true };
  }
  if (/signature|sqv/i.test(reason)) return { uri, problem: `apt rejects the signature of ${uri}`, blamesKey: true };
  const problem = `the repository ${uri} cannot be fetched: ${reason.replace(/\s+/g, ' ').trim()}`;
  return { uri, problem, blamesKey: false };
}

export async function refreshFailure(host: HostReader, exit: Exit): Promise<TaskFailure> {
  const output = exit.stderr.toString();
  const fault = parseRepositoryFault(output);
  if (!fault) return new TaskFailure(firstError(output), { detail: outputTail(exit) });
  const source = (await aptSources(host)).find(({ uri }) => uri === plainUri(fault.uri));
  const where = source ? ` (listed in ${source.file})` : '';
  const hint = fault.blamesKey
    ? keyHint(source && posix.parse(source.file).name)
    : 'correct or remove it, or check the way from the host to it';
  return new TaskFailure(`${fault.problem}${where}`, { hint, detail: outputTail(exit) });
}

export async function transactionFailure(host: HostReader, exit: Exit): Promise<TaskFailure> {
  const errors = exit.stderr.toString();
  const [, version = '', name] = /Version '(.*)' for '(.*)' was not found/.exec(errors) ?? [];
  if (name !== undefined) {
    const { stdout } = await host.query(sh`apt-cache madison ${name}`, { slow: true });
    const offered = [...stdout.toString().matchAll(/\| *(\S+) *\|/g)].map(([, offer = '']) => offer);
    return noSuchVersion(name, version, offered);
  }
  const [, unknown, withoutCandidate] =
    /Unable to locate package (\S+)|Package '(.*)' has no installation candidate/.exec(errors) ?? [];
  const missing = unknown ?? withoutCandidate;
  if (missing !== undefined) return noSuchPackage(missing, exit);
  const broken = /^dpkg: error processing (?:package|archive) (\S+).*\n (.*)/m.exec(outputTail(exit));
  const cause = broken ? `dpkg failed on ${broken[1] ?? ''}: ${broken[2] ?? ''}` : firstError(errors);
  return new TaskFailure(cause, { detail: outputTail(exit) });
}
