import { TaskFailure } from '../../modules/module.ts';
import type { Exit } from '../../remote/shell.ts';

const DETAIL_LINES = 30;

/** Starts with the last line of the command's stderr, which is usually the fatal one. */
export function commandFailure(
  what: string,
  { status, timedOut, stdout, stderr }: Exit,
  seconds?: number,
): TaskFailure {
  const [said, complaints] = [linesOf(stdout), linesOf(stderr)];
  const all = [...said, ...complaints].slice(-DETAIL_LINES);
  if (timedOut) {
    const message = `${what} did not finish ${seconds === undefined ? 'in time' : `in ${seconds} s`}, and was stopped`;
    return new TaskFailure(message, { detail: all.join('\n') || undefined, hint: "the task's timeout sets the limit" });
  }
  const cause = complaints.at(-1);
  return new TaskFailure(`${what} failed${cause === undefined ? ` with status ${status}` : `: ${cause}`}`, {
    detail: all.length > (cause === undefined ? 0 : 1) ? all.join('\n') : undefined,
  });
}

function linesOf(output: Buffer): string[] {
  return output
    .toString()
    .split('\n')
    .filter((line) => line.trim() !== '');
}
