import { memoize } from '../memoize.ts';
import { messageOf } from '../message-of.ts';
import { fingerprint, KnownHostsFile, type KnownHost, type HostKey } from './known-hosts.ts';
import { Unreachable } from './link.ts';
import type { Questions } from './questions.ts';
import type { SshSettings } from './settings.ts';

export class UnknownHostKey extends Unreachable {
  /** The line to show when asking about the key; undefined if asking is ruled out. */
  readonly question: string | undefined;

  constructor(name: string, offered: string, mayAsk: boolean, hint?: string) {
    super(
      `the host key of ${name} is not known (${offered})`,
      hint ?? 'check the fingerprint and add the key to known_hosts, or set ssh.host_keys to accept-new',
    );
    this.question = mayAsk ? `${name} ${offered}` : undefined;
  }
}

export function changedHostKey(name: string, offered: string, recorded: string, source: string): Unreachable {
  return new Unreachable(
    `the host key of ${name} has changed: it offers ${offered}, but ${source} has ${recorded}`,
    `someone may be intercepting the connection; if the host was rebuilt, run: ssh-keygen -R '${name}' -f '${source.replace(/:\d+$/, '')}'`,
  );
}

/** Decides, as OpenSSH does, whether a key belongs to the host that offers it. Each file is read once. */
export class HostKeys {
  readonly #files = new Map<string, KnownHostsFile>();

  constructor(private readonly questions: Questions) {}

  /** The host has to be asked for one of these, or a key of another type would look like a change. */
  recordedTypes(settings: SshSettings): string[] {
    return this.#find(settings, settings.knownAs).flatMap(({ marker, type }) => (marker ? [] : type));
  }

  hasAuthority(settings: SshSettings): boolean {
    const names = settings.knownAs.startsWith('[') ? [settings.knownAs, settings.host] : [settings.knownAs];
    return names.some((name) => this.#find(settings, name).some(({ marker }) => marker === '@cert-authority'));
  }

  /** Throws `Unreachable` unless the key is on record or may be put there now. */
  verify(settings: SshSettings, key: HostKey): void {
    const { knownAs, host, unknownKeys } = settings;
    const offered = fingerprint(key);
    const entries = this.#find(settings, knownAs);
    if (listAsGood(entries, key, knownAs)) return;
    const recorded = entries.filter(({ marker }) => !marker);
    const other = recorded.find(({ type }) => type === key.type) ?? recorded[0];
    if (other) throw changedHostKey(knownAs, offered, fingerprint(other), other.source);
    // With nothing on record for its port, a host may still match the entry for its bare name.
    if (knownAs.startsWith('[') && listAsGood(this.#find(settings, host), key, knownAs)) return;

    const hint = this.hasAuthority(settings)
      ? "to check it against its certificate authority, install OpenSSH's client and leave ssh.client unset"
      : undefined;
    const unknown = new UnknownHostKey(knownAs, offered, unknownKeys === 'ask', hint);
    if (unknownKeys !== 'accept' && !this.questions.isTrusted(unknown.question ?? '')) throw unknown;
    this.#record(settings, key);
  }

  #record({ knownAs, knownHosts: [path] }: SshSettings, key: HostKey): void {
    if (path === undefined || path === '/dev/null') return;
    try {
      this.#file(path).add(knownAs, key);
    } catch (error) {
      throw new Unreachable(
        `cannot record the host key of ${knownAs}: ${messageOf(error)}`,
        'set ssh.known_hosts to a file that can be written',
      );
    }
  }

  #find({ knownHosts, globalKnownHosts }: SshSettings, name: string): KnownHost[] {
    return [...knownHosts, ...globalKnownHosts].flatMap((path) => this.#file(path).find(name));
  }

  #file(path: string): KnownHostsFile {
    return memoize(this.#files, path, () => new KnownHostsFile(path));
  }
}

/** Whether the entries list the key as good. Throws if any of them revokes it. */
function listAsGood(entries: KnownHost[], key: HostKey, name: string): boolean {
  const same = entries.filter(({ base64 }) => base64 === key.base64);
  const revoked = same.find(({ marker }) => marker === '@revoked');
  if (revoked) throw new Unreachable(`the host key of ${name} (${fingerprint(key)}) is revoked in ${revoked.source}`);
  return same.some(({ marker }) => !marker);
}
