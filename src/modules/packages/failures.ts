import type { Exit } from '../../remote/shell.ts';
import { TaskFailure } from '../module.ts';

const LINES_SHOWN = 25;
const VERSIONS_SHOWN = 12;

export function outputOf({ stdout, stderr }: Exit): string {
  return `${stdout.toString()}${stderr.toString()}`;
}

/** The end of what a package manager printed, where its errors are. */
export function outputTail(exit: Exit): string {
  return outputOf(exit).trim().split('\n').slice(-LINES_SHOWN).join('\n');
}

export function noSuchPackage(name: string, exit: Exit): TaskFailure {
  return new TaskFailure(`no repository offers the package ${name}`, { detail: outputTail(exit) });
}

export function noSuchVersion(name: string, version: string, offered: readonly string[]): TaskFailure {
  const newestFirst = [...new Set(offered)].sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
  const shown = newestFirst.slice(0, VERSIONS_SHOWN).join(', ') || 'none';
  const more = newestFirst.length > VERSIONS_SHOWN ? ' and older ones' : '';
  return new TaskFailure(`no repository offers ${name} ${version}; on offer: ${shown}${more}`);
}
