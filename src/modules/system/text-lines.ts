/** An absent file has no lines. */
export function splitLines(text: string | undefined): string[] {
  return text === undefined || text === '' ? [] : text.replace(/\n$/, '').split('\n');
}

export function joinLines(lines: readonly string[]): string {
  return lines.map((line) => `${line}\n`).join('');
}

/**
 * Puts `entry` in place of the first line that `isEntry`, or else at the end, and drops the other such lines.
 * An undefined entry drops them all.
 */
export function withEntry(text: string | undefined, isEntry: (line: string) => boolean, entry?: string): string {
  const lines = splitLines(text);
  const first = lines.findIndex(isEntry);
  const others = lines.filter((line) => !isEntry(line));
  return joinLines(entry === undefined ? others : others.toSpliced(first < 0 ? others.length : first, 0, entry));
}

export function commentOut(text: string | undefined, isEntry: (line: string) => boolean): string {
  return joinLines(splitLines(text).map((line) => (isEntry(line) ? `#${line}` : line)));
}
