import { structuredPatch } from 'diff';

const MAX_DIFF_LINES = 2000;
const CONTEXT_LINES = 2;

/** The hunks that lead from one text to the other; undefined if they are the same. */
export function unifiedDiff(before: string, after: string): string | undefined {
  const skipped = linesBeforeAppending(before, after);
  const [oldLines, newLines] = [before.slice(skipped.length).split('\n'), after.slice(skipped.length).split('\n')];
  // The library is slow on a long text, so it sees only the part that differs, with enough lines around it.
  const shorter = Math.min(oldLines.length, newLines.length);
  const sameAtStart = countWhile(shorter, (i) => oldLines[i] === newLines[i]);
  const sameAtEnd = countWhile(shorter - sameAtStart, (i) => oldLines.at(-1 - i) === newLines.at(-1 - i));
  const [head = 0, tail = 0] = [sameAtStart, sameAtEnd].map((same) => Math.max(0, same - CONTEXT_LINES - 2));
  const middle = (all: string[]): string => all.slice(head, all.length - tail).join('\n') + (tail > 0 ? '\n' : '');
  const patch = structuredPatch('', '', middle(oldLines), middle(newLines), '', '', {
    context: CONTEXT_LINES,
    maxEditLength: MAX_DIFF_LINES,
  });
  if (!patch) return `(more than ${MAX_DIFF_LINES} lines differ)`;
  const hunks = patch.hunks.map((hunk) => {
    const above = skipped.count + head;
    const ranges = `-${above + hunk.oldStart},${hunk.oldLines} +${above + hunk.newStart},${hunk.newLines}`;
    return [`@@ ${ranges} @@`, ...hunk.lines].join('\n');
  });
  return hunks.join('\n') || undefined;
}

/** The lines that need no splitting when text is only appended, as a loop may do thousands of times. */
function linesBeforeAppending(before: string, after: string): { count: number; length: number } {
  // On a long text this is many times faster than startsWith.
  const start = after.slice(0, before.length);
  if (start !== before) return { count: 0, length: 0 };
  let end = before.length;
  for (let kept = 0; kept < CONTEXT_LINES + 3 && end > 0; kept++) end = before.lastIndexOf('\n', end - 1);
  if (end <= 0) return { count: 0, length: 0 };
  let count = 0;
  for (let at = -1; at < end; count++) at = before.indexOf('\n', at + 1);
  return { count, length: end + 1 };
}

function countWhile(most: number, holds: (index: number) => boolean): number {
  let count = 0;
  while (count < most && holds(count)) count++;
  return count;
}
