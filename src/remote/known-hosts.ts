import { createHash, createHmac } from 'node:crypto';
import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { memoize } from '../memoize.ts';
import { readIfPresent } from './local-files.ts';
import { isLiteral, patternList } from './patterns.ts';

export interface HostKey {
  type: string;
  base64: string;
}

export interface KnownHost extends HostKey {
  /** `@revoked` or `@cert-authority`. */
  marker: string | undefined;
  /** `file:line` */
  source: string;
}

/** `blob` is a public key as SSH sends it, which begins with its type. */
export function hostKey(blob: Buffer): HostKey {
  return { type: blob.toString('latin1', 4, 4 + blob.readUInt32BE()), base64: blob.toString('base64') };
}

export function fingerprint({ type, base64 }: HostKey): string {
  return `${type} SHA256:${createHash('sha256').update(base64, 'base64').digest('base64').replace(/=+$/, '')}`;
}

/** One file in the format of sshd(8), SSH_KNOWN_HOSTS FILE FORMAT. Like OpenSSH, it skips lines it cannot read. */
export class KnownHostsFile {
  readonly #byName = new Map<string, KnownHost[]>();
  /** Hashed names and patterns, which no index can find. */
  readonly #unindexed: { matches: (name: string) => boolean; entry: KnownHost }[] = [];
  readonly #searched = new Map<string, KnownHost[]>();
  readonly #lines: string[];

  constructor(readonly path: string) {
    this.#lines = (readIfPresent(path) ?? '').split('\n');
    this.#lines.forEach((line, index) => this.#index(line, index + 1));
  }

  /** `name` is in lower case, and is `[host]:port` for a port other than 22. */
  find(name: string): KnownHost[] {
    const searched = memoize(this.#searched, name, () =>
      this.#unindexed.filter(({ matches }) => matches(name)).map(({ entry }) => entry),
    );
    return [...(this.#byName.get(name) ?? []), ...searched];
  }

  /** The entry at `line`, which counts from 1. */
  at(line: number): HostKey | undefined {
    return parse(this.#lines[line - 1] ?? '');
  }

  add(name: string, { type, base64 }: HostKey): void {
    const line = `${name} ${type} ${base64}`;
    const unfinished = this.#lines.at(-1) !== '';
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    appendFileSync(this.path, `${unfinished ? '\n' : ''}${line}\n`, { mode: 0o600 });
    if (!unfinished) this.#lines.pop();
    this.#index(line, this.#lines.push(line));
    this.#lines.push('');
  }

  #index(line: string, number: number): void {
    const parsed = parse(line);
    if (!parsed) return;
    const { hosts, ...fields } = parsed;
    const entry = { ...fields, source: `${this.path}:${number}` };
    const names = hosts.toLowerCase().split(',');
    if (hosts.startsWith('|1|')) this.#unindexed.push({ matches: hashedName(hosts), entry });
    else if (!names.every(isLiteral)) this.#unindexed.push({ matches: patternList(names), entry });
    else for (const name of names) memoize(this.#byName, name, () => []).push(entry);
  }
}

function parse(line: string): (Omit<KnownHost, 'source'> & { hosts: string }) | undefined {
  const words = line.trim().split(/\s+/);
  const marker = words[0]?.startsWith('@') ? words.shift() : undefined;
  const [hosts, type, base64] = words;
  return hosts && type && base64?.startsWith('AAAA') && !hosts.startsWith('#')
    ? { marker, hosts, type, base64 }
    : undefined;
}

function hashedName(hosts: string): (name: string) => boolean {
  const [, , salt = '', hash] = hosts.split('|');
  const key = Buffer.from(salt, 'base64');
  return (name) => createHmac('sha1', key).update(name).digest('base64') === hash;
}
