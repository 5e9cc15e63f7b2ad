import { text } from '../schemas.ts';
import { lineMatches } from './editing.ts';
import { assertNotBoth } from './params.ts';
import { isMultiline, pythonRegex } from './python-regex.ts';

export const PLACEMENT_PARAMS = {
  insertafter: text(
    'Add new text after the last line that matches this expression. If omitted, `EOF` or without a match, the text goes at the end.',
  ),
  insertbefore: text(
    'Add new text before the last line that matches this expression. `BOF` means the start of the file. Without a match, the text goes at the end.',
  ),
};

/** Gives the index of the line before which new text goes. */
export type InsertionPoint = (lines: readonly string[]) => number;

export function placement(
  params: { insertafter?: string; insertbefore?: string },
  { firstMatch = false, acrossLines = false }: { firstMatch?: boolean; acrossLines?: boolean },
): InsertionPoint {
  assertNotBoth(params, 'insertafter', 'insertbefore');
  const pattern = params.insertafter ?? params.insertbefore;
  const isAfter = params.insertafter !== undefined;
  if (pattern === 'BOF') return () => 0;
  if (pattern === undefined || pattern === '' || (isAfter && pattern === 'EOF')) return (lines) => lines.length;

  const regex = pythonRegex(pattern);
  const findAnchor = (lines: readonly string[]): number => {
    if (!acrossLines || !isMultiline(pattern)) return findLine(lines, (line) => lineMatches(line, regex), firstMatch);
    const match = regex.exec(lines.join(''));
    return match ? match.input.slice(0, match.index + (isAfter ? match[0].length : 0)).split('\n').length - 1 : -1;
  };
  return (lines) => {
    const anchor = findAnchor(lines);
    return anchor === -1 ? lines.length : anchor + (isAfter ? 1 : 0);
  };
}

export function findLine(lines: readonly string[], matches: (line: string) => boolean, first: boolean): number {
  return first ? lines.findIndex(matches) : lines.findLastIndex(matches);
}
