import { withinMatchLimit } from '../../diagnostics/match-limit.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { TaskFailure, type HostReader, type Verdict } from '../module.ts';
import type { WriteOptions } from './atomic.ts';
import { UNSUPPORTED_ATTRIBUTES } from './params.ts';
import { BackupResult } from './results.ts';
import { readTextFile, writeTextFile, type TextFile } from './write.ts';

export const PATH_ALIASES = { dest: 'path', destfile: 'path', name: 'path' };

export const EditResult = fields({ msg: Type.String({ description: 'What was done.' }), ...BackupResult.properties });

/** The parts that `lineinfile`, `blockinfile` and `replace` have in common. */
export const EDITING = {
  unsupported: {
    ...UNSUPPORTED_ATTRIBUTES,
    encoding: 'remove it: new text is written as UTF-8, and all other bytes stay as they are',
    follow: 'remove it: links are always followed',
  },
  probe: ({ params }: Edit, host: HostReader) => readTextFile(host, params.path),
  diff: editFile,
};

/** What `lineinfile`, `blockinfile` and `replace` each want of a file. */
export interface Edit {
  params: WriteOptions & { path: string; state?: 'present' | 'absent'; create?: boolean };
  /** The edit is about carriage returns, so it must see them. */
  raw?: boolean;
  /** The user's regular expressions that `apply` runs. It must have no effects, since it may be cut off. */
  patterns: (string | undefined)[];
  apply(text: string): { text: string; result: { msg: string; found?: number; rc?: number } };
}

const BYTE_ORDER_MARK = '\ufeff';
/** How UTF-16 and UTF-32 start, as `decodeText` gives them: with their byte order mark, or with ASCII between NULs. */
const WIDE_ENCODING = /^(\udcff\udcfe|(\0\0)?\udcfe\udcff|([\t-~]\0){2}|(\0[\t-~]){2})/u;

/**
 * A file whose lines all end in CRLF is edited as if they ended in LF, and new lines get CRLF too.
 * A byte order mark is no part of the first line, and stays at the start, unless a pattern names it.
 */
function editFile(edit: Edit, file: TextFile): Verdict<Static<typeof EditResult>> {
  const { state, create } = edit.params;
  if (file.text === undefined && state === 'absent') return { result: { msg: 'file not present' } };
  if (file.text === undefined && !create) {
    const hint = create === false ? 'add `create: true` to make it' : undefined;
    throw new TaskFailure(`${file.path} does not exist`, { hint });
  }
  const whole = file.text ?? '';
  if (WIDE_ENCODING.test(whole)) {
    throw new TaskFailure(`${file.path} is in UTF-16 or UTF-32, which cannot be edited as UTF-8`, {
      hint: 'convert it with iconv, or replace it with `copy`',
    });
  }
  const namesMark = edit.patterns.some((pattern) => /\ufeff|\\ufeff/i.test(pattern ?? ''));
  const mark = !namesMark && whole.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '';
  const before = whole.slice(mark.length);
  const isCrlf = edit.raw !== true && before.includes('\r\n') && !/(?<!\r)\n/.test(before);
  const { text, result } = withinMatchLimit(edit.patterns, before.length, () =>
    edit.apply(isCrlf ? before.replaceAll('\r\n', '\n') : before),
  );
  if (file.text === undefined && text === '') return { result };
  const after = mark + (isCrlf ? text.replaceAll('\n', '\r\n') : text);
  return { changes: writeTextFile(file, after, { ...edit.params, parents: true }), result };
}

/** Each line keeps its ending. */
export function wholeLines(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

export function withoutEnding(line: string): string {
  return line.endsWith('\n') ? line.slice(0, line.endsWith('\r\n') ? -2 : -1) : line;
}

/** With an ending on its last line, if it has any. */
export function ended(text: string): string {
  return text === '' || text.endsWith('\n') ? text : `${text}\n`;
}

/** The line as a pattern sees it. */
export function withPlainEnding(line: string): string {
  return line.endsWith('\r\n') ? `${withoutEnding(line)}\n` : line;
}

export function lineMatches(line: string, regex: RegExp): boolean {
  return regex.test(withPlainEnding(line));
}

/** Puts whole lines before the one at `index`, ending the line above them if need be. */
export function insertLines(lines: readonly string[], index: number, added: readonly string[]): string {
  return (
    ended(lines.slice(0, index).join('')) + added.map((line) => `${line}\n`).join('') + lines.slice(index).join('')
  );
}
