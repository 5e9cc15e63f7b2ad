// Numbers as they were written, which a double may not give back: 1.0, 1.30, 1234567890123456789.
import { randomBytes } from 'node:crypto';
import { positionOf } from '../diagnostics/diagnostic.ts';
import { memoize } from '../memoize.ts';
import type { Lookup } from './lookup.ts';
import { ValueError } from './values.ts';

const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?$/;
const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Carries a numeral through a parser or writer as a string. No input can hold it. */
const MARK = `number${randomBytes(12).toString('hex')}x`;
const MARKED = new RegExp(`"?${MARK}([\\w.+-]+)"?`, 'g');

/** For each parsed list or map, how those of its numbers were written that would be written back otherwise. */
const spellings = new WeakMap<object, Map<string, string>>();
/** The parsed numbers that are held as text, to keep their digits. */
const heldAsText = new Set<string>();

/** Whether JSON reads the text as a number, which JavaScript would write back otherwise. */
export function isFragileNumeral(text: string): boolean {
  return JSON_NUMBER.test(text) && String(Number(text)) !== text;
}

/** Whether a double would change the numeral's value, and not only its spelling. */
export function losesDigits(numeral: string): boolean {
  const digits = (text: string): string => /[1-9](?:\d*[1-9])?/.exec(text.replace(/\.|e.*/gi, ''))?.[0] ?? '';
  if (/^0[xo]/.test(numeral)) return !Number.isSafeInteger(Number(numeral));
  return digits(numeral) !== digits(String(Number(numeral)));
}

/** What a parser is to yield for a number, so that `revive` can remember its spelling. */
export function marked(numeral: string): string {
  return MARK + numeral;
}

export function revive(this: object, key: unknown, value: unknown): unknown {
  if (typeof value !== 'string' || !value.startsWith(MARK)) return value;
  const numeral = value.slice(MARK.length);
  memoize(spellings, this, () => new Map<string, string>()).set(String(key), numeral);
  if (!losesDigits(numeral)) return Number(numeral);
  heldAsText.add(numeral);
  return numeral;
}

/** As `JSON.parse`, except that a number stays text if it would lose digits. */
export function parseJson(text: string): unknown {
  const plain: unknown = JSON.parse(text);
  const withMarks = text.replace(JSON_TOKEN, (token) => (isFragileNumeral(token) ? `"${marked(token)}"` : token));
  return withMarks === text ? plain : JSON.parse(withMarks, revive);
}

export type Replacer = (this: object, key: unknown, value: unknown) => unknown;

/** Calls a writer of JSON or YAML so that parsed numbers keep their spelling. `name` is the key of the whole value. */
export function writeExactly(
  format: 'JSON' | 'YAML',
  { lookup, name }: { lookup: Lookup; name: string },
  write: (replacer: Replacer) => string,
): string {
  const text = write(function (key, value) {
    const numeral = spellings.get(this)?.get(String(key));
    if (numeral !== undefined && (format === 'YAML' || JSON_NUMBER.test(numeral))) return marked(numeral);
    if (format === 'JSON' && typeof value === 'number' && !Number.isFinite(value))
      throw new ValueError('JSON has no way to write an infinite or undefined number');
    return refuseNumberAsText(value, String(key) || name, lookup);
  });
  return text.replace(MARKED, '$1');
}

/** Returns the value, unless it is text that was written as a number, which a writer would put in quotes. */
export function refuseNumberAsText(value: unknown, key: string, lookup: Lookup): unknown {
  if (typeof value !== 'string') return value;
  if (heldAsText.has(value)) {
    const hint = 'write it into the text with a mustache of its own, inside quotes if it is to be text';
    throw new ValueError('a number has too many digits to be copied into other data', hint);
  }
  const at = isFragileNumeral(value) ? lookup.unquotedAt?.(value, key) : undefined;
  if (at) throw ambiguous(`the value at ${positionOf(at)}`, value);
  return value;
}

export function ambiguous(subject: string, numeral: string): ValueError {
  const asNumber = losesDigits(numeral)
    ? 'write it into the text with a mustache of its own'
    : 'write it in its shortest form, as 1 for 1.0';
  return new ValueError(
    `${subject} could be a number or text`,
    `put it in quotes if it is text; if it is a number, ${asNumber}`,
  );
}
