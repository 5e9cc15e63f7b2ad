import { memoize } from '../memoize.ts';
import { asBoolean, asNumber, asText, describe, isList, isMap, ValueError } from './values.ts';

const VERSION = /^v?(\d+(?:\.\d+)*)([^+]*)/;
const PLAIN_VERSION = /^v?\d+(\.\d+)*$/;
const INTEGER = /^\s*[-+]?\d+\s*$/;
const PRERELEASE = /^[-.]?(alpha|beta|rc|pre|dev)|^~/i;

function parseVersion(text: string): { parts: number[]; suffix: string; stage: number } {
  const [, digits, suffix = ''] = VERSION.exec(text.trim()) ?? [];
  if (digits === undefined) throw new ValueError('a version must start with a number, as in 1.34.3 or v1.34');
  const stage = PRERELEASE.test(suffix) ? -1 : Math.sign(suffix.length);
  return { parts: digits.split('.').map(Number), suffix, stage };
}

/** Missing parts are 0. `-rc.1` comes before its release, a revision such as `-91-generic` after it. */
export function compareVersions(left: string, right: string): number {
  const [a, b] = [parseVersion(left), parseVersion(right)];
  for (let i = 0; i < Math.max(a.parts.length, b.parts.length); i++) {
    const difference = (a.parts[i] ?? 0) - (b.parts[i] ?? 0);
    if (difference !== 0) return Math.sign(difference);
  }
  if (a.suffix === b.suffix) return 0;
  return Math.sign(a.stage - b.stage) || a.suffix.localeCompare(b.suffix, 'en', { numeric: true });
}

/** -1, 0 or 1. Numerals and versions are ordered by value, other strings by character. */
export function compare(left: unknown, right: unknown): number {
  if (typeof left === 'number' && typeof right === 'number') return Math.sign(left - right);
  const [a, b] = [asText(left) ?? '', asText(right) ?? ''];
  if (INTEGER.test(a) && INTEGER.test(b)) return Math.sign(Number(BigInt(a) - BigInt(b)));
  const asVersions = PLAIN_VERSION.test(a) && PLAIN_VERSION.test(b) ? compareVersions(a, b) : undefined;
  const [x, y] = [asNumber(left), asNumber(right)];
  const asNumbers = x === undefined || y === undefined ? undefined : Math.sign(x - y);
  if (asVersions !== undefined && asNumbers !== undefined && asVersions !== asNumbers) {
    throw new ValueError(
      'these values compare differently as numbers and as versions',
      'compare versions with "version", or convert both sides with "float"',
    );
  }
  const order = asNumbers ?? asVersions;
  if (order !== undefined) return order;
  if (typeof left === 'string' && typeof right === 'string') return Number(left > right) - Number(left < right);
  throw new ValueError(`cannot order ${describe(left)} against ${describe(right)}`);
}

/** Deep equality, in which a string also equals the number or boolean that it spells. */
export function equal(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (isList(left) && isList(right)) {
    return left.length === right.length && left.every((item, i) => equal(item, right[i]));
  }
  if (isMap(left) && isMap(right)) {
    const keys = Object.keys(left);
    const agree = (key: string): boolean => Object.hasOwn(right, key) && equal(left[key], right[key]);
    return keys.length === Object.keys(right).length && keys.every(agree);
  }
  const [text, other] = typeof left === 'string' ? [left, right] : [right, left];
  if (typeof text !== 'string') return false;
  if (typeof other === 'boolean') return asBoolean(text) === other;
  return typeof other === 'number' && asNumber(text) === other && compare(text, other) === 0;
}

/** The same for any two values that are `equal`, and for few others. */
function fingerprint(value: unknown): string {
  if (isList(value)) return `[${value.map(fingerprint).join()}]`;
  if (!isMap(value))
    return String(asNumber(asBoolean(value) === undefined ? value : Number(asBoolean(value))) ?? value);
  const entries = Object.entries(value).map(([key, part]) => `${key}:${fingerprint(part)}`);
  return `{${entries.sort().join()}}`;
}

/** Searches a list many times, without going through all of it each time. Gives the first item that is `equal`. */
export function finderIn(list: readonly unknown[]): (wanted: unknown) => unknown {
  const alike = new Map<string, unknown[]>();
  for (const item of list) memoize(alike, fingerprint(item), () => []).push(item);
  return (wanted) => alike.get(fingerprint(wanted))?.find((item) => equal(item, wanted));
}
