import { createHash } from 'node:crypto';
import { parse } from 'yaml';
import { isMap } from '../../schema/types.ts';

/** Shorter texts turn up by chance, and masking them would only garble the output. */
const SHORTEST_FORM = 4;
const SHORTEST_BASE64 = 6;
const SECRET_KEY = /pass|pwd|secret|token|key|auth|credential|^pin$/i;

/** Whether the text looks made by a machine, as a token or digest does, and unlike a word. */
export function isOpaque(text: string): boolean {
  return text.length >= 8 && /^[\w+/=-]+$/.test(text) && /\d[a-z]|[a-z]\d/i.test(text);
}

/** The passwords and tokens in a secret that is JSON, YAML, lines of `NAME=value`, or a URL. */
export function partsOf(secret: string): string[] {
  const fields: (readonly [string, string])[] = [
    ...fieldsIn(parsed(secret), '', new Set()),
    ...[...secret.matchAll(/^(?:export )?([\w.-]+) ?= ?(["']?)(.+)\2$/gm)].map(
      ([, key = '', , value = '']) => [key, value] as const,
    ),
    ...[...secret.matchAll(/:\/\/[^\s:/@]*:([^\s/@]+)@/g)].map(([, value = '']) => ['password', value] as const),
  ];
  return fields
    .filter(([key, value]) => (SECRET_KEY.test(key) ? isPossibleSecret(value) : isOpaque(value)))
    .map(([, value]) => value);
}

/** What templates and programs commonly make of a secret, other than base64. */
export function spellingsOf(secret: string): string[] {
  if (secret.length < SHORTEST_FORM) return [];
  const bytes = Buffer.from(secret);
  const digests = ['sha1', 'sha256'].map((algorithm) => createHash(algorithm).update(bytes).digest('hex'));
  if (secret.includes('\n')) return digests;
  const cases = [secret.toUpperCase(), secret.toLowerCase()];
  const quoted = ["''", `'\\''`, `'"'"'`].map((quote) => secret.replaceAll("'", quote));
  return [...digests, ...cases, ...quoted, encodeURIComponent(bytes.toString()), bytes.toString('hex')];
}

/** What the secret leaves in the base64 of any text that holds it, for each of the three places where it can start. */
export function base64Of(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const inner = [0, 1, 2].map((shift) =>
    Buffer.concat([Buffer.alloc(shift), bytes])
      .toString('base64')
      .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
  );
  return [...inner, bytes.toString('base64')].filter((form) => form.length >= SHORTEST_BASE64);
}

function isPossibleSecret(value: string): boolean {
  return value.length >= SHORTEST_FORM && !/^(true|false|null|none)$/i.test(value);
}

function parsed(secret: string): unknown {
  try {
    if (/^\s*[[{]/.test(secret)) return JSON.parse(secret);
    return /^[\s-]*[\w.-]+:\s/.test(secret.replace(/^#.*/gm, '')) ? parse(secret, { logLevel: 'error' }) : undefined;
  } catch {
    return undefined;
  }
}

/** Each scalar with the nearest key above it. YAML's aliases can lead in a circle, hence `seen`. */
function fieldsIn(value: unknown, key: string, seen: Set<unknown>): [string, string][] {
  if (typeof value === 'string' || typeof value === 'number') return [[key, String(value)]];
  if (seen.has(value)) return [];
  seen.add(value);
  if (Array.isArray(value)) return value.flatMap((item) => fieldsIn(item, key, seen));
  return isMap(value) ? Object.entries(value).flatMap(([name, item]) => fieldsIn(item, name, seen)) : [];
}
