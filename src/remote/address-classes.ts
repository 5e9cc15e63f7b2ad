import { readFileSync } from 'node:fs';
import { isIPv4, isIPv6, SocketAddress } from 'node:net';
import { unlessThrown } from '../unless-thrown.ts';
import { isLiteral, patternList } from './patterns.ts';

/** Names the class of an address. Undefined for an address that may be in a class of its own. */
export type Classify = (address: string) => string | undefined;

/**
 * Sorts addresses into classes, so that the same lines of these SSH configuration files apply to all in a class.
 * It interprets nothing: every word on a `Host` or `Match` line is taken for a pattern, and addresses that match the same
 * words cannot be told apart by those lines. A word too many only makes the classes smaller.
 *
 * Undefined if a file cannot be read, or if a token may hand the address to `Match exec` or `Include`.
 */
export function addressClasses(files: readonly string[]): Classify | undefined {
  const text = unlessThrown(() => files.map((file) => readFileSync(file, 'latin1').replace(/["']/g, '')).join('\n'));
  if (text === undefined) return undefined;
  const lines = (keywords: string): string[] =>
    text.split('\n').filter((line) => RegExp(`^[\\s=]*(${keywords})\\b`, 'i').test(line));
  if (lines('match|include').some((line) => line.includes('%'))) return undefined;
  // `Host` minds the case of a pattern, and `Match host` does not.
  const words = new Set(lines('host|match').flatMap((line) => `${line} ${line.toLowerCase()}`.split(/[\s,=!]+/)));
  const wildcards = [...words].filter((word) => !isLiteral(word)).map((word) => patternList([word]));
  return (address) =>
    isCanonical(address) && !words.has(address) ? wildcards.map((matches) => +matches(address)).join('') : undefined;
}

/** Whether ssh leaves the address as it is. It would make `10.1` into `10.0.0.1`, and `Node` into `node`. */
function isCanonical(address: string): boolean {
  if (isIPv6(address)) return new SocketAddress({ address, family: 'ipv6' }).address === address;
  return isIPv4(address) || /^[a-z][a-z\d._-]*$/.test(address);
}
