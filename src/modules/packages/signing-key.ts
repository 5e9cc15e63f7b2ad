import { encodeText } from '../files/encoding.ts';
import { changeAttributes, writeTextFile, type TextFile } from '../files/write.ts';
import { TaskFailure, type Change, type HostReader } from '../module.ts';
import { shownUrl } from '../network/curl.ts';
import { fetchSmall } from '../network/fetch-small.ts';
import { withoutCredentials } from '../system/credentials.ts';
import { armor, armoredKey, includesCopy, publicKeys, withHistory, type PublicKey } from './openpgp.ts';

/** Users of the `kubernetes` role cannot set its tasks' parameters, so every failure on its repositories names these. */
const KEY_VARIABLES = new Map([
  ['kubernetes', 'kubernetes_repository_key_url'],
  ['kubernetes-containerd', 'kubernetes_docker_repository_key_url'],
]);

/** What to do about a repository that cannot be verified. `name` is that of its file, or its id in dnf. */
export function keyHint(name: string | undefined, parameter = 'signed_by'): string {
  const variable = KEY_VARIABLES.get(name ?? '');
  return variable === undefined
    ? `point ${parameter} at the current key of the repository`
    : `set ${variable} to the URL of the repository's current key`;
}

export interface KeySource {
  /** The repository's name, and its address for messages. */
  name: string;
  repository: string;
  /** Says which keys the repository has. */
  url: string;
  /** Finds further copies, of which only those with a known fingerprint count. */
  search?: ((fetch: (url: string) => Promise<PublicKey[]>) => Promise<PublicKey[]>) | undefined;
}

export interface SigningKeys {
  keys: PublicKey[];
  /** Armored. */
  text: string;
  /** Why the host's keyring stays, although the URL was of no use. */
  keptSince?: string;
}

export function isValid({ expires, revoked }: PublicKey): boolean {
  return !revoked && expires > Date.now();
}

export function keysInFile({ text = '' }: TextFile): PublicKey[] {
  return publicKeys(encodeText(text));
}

/** A revocation is final. Otherwise the copy that lasts longest wins, and the host's stays unless it lacks something. */
function bestCopy(key: PublicKey, onHost: readonly PublicKey[], others: readonly PublicKey[] = []): PublicKey {
  const copies = [key, ...others, ...onHost].filter(({ fingerprint }) => fingerprint === key.fingerprint);
  const best = copies.reduce((longest, copy) => (copy.expires > longest.expires ? copy : longest));
  return (
    copies.find(({ revoked }) => revoked) ??
    onHost.find((copy) => copy.expires === best.expires && includesCopy(copy, best)) ??
    withHistory(best, copies)
  );
}

export function keyringOf(keys: PublicKey[]): SigningKeys {
  return { keys, text: keys.map(({ packets }) => armor(packets)).join('') };
}

function areSame(keys: PublicKey[], others: PublicKey[]): boolean {
  return keyringOf(keys).text === keyringOf(others).text;
}

async function fetchKeyring(
  host: HostReader,
  url: string,
  optional: boolean,
): Promise<SigningKeys | { problem: string }> {
  const answer = await fetchSmall(host, url, { optional });
  if ('problem' in answer) return answer;
  const keys = publicKeys(answer.content);
  if (keys.length === 0) return { problem: 'what it serves is not an OpenPGP public key' };
  return { keys, text: armoredKey(answer.content) ?? '' };
}

function describeInvalid({ fingerprint, expires, revoked }: PublicKey, repository: string): string {
  const state = revoked ? 'has been revoked' : `expired on ${new Date(expires).toISOString().slice(0, 10)}`;
  return `the signing key ${fingerprint} of ${withoutCredentials(repository)} ${state}`;
}

/**
 * The keys that the URL serves, each in the best copy among the URL's, the host's and those that a search finds.
 * `installed` is the repository's keyring on the host, and `imported` holds the host's other copies.
 * While the host has a valid copy this makes one request. It fails rather than return no valid key.
 */
export async function chooseKeyring(
  host: HostReader,
  { name, repository, url, search }: KeySource,
  installed: readonly PublicKey[] = [],
  imported: readonly PublicKey[] = [],
): Promise<SigningKeys> {
  const served = await fetchKeyring(host, url, installed.some(isValid));
  const wanted = 'keys' in served ? served.keys : installed;
  const onHost = [...installed, ...imported];
  let keys = wanted.map((key) => bestCopy(key, onHost));
  const isInstalled = ({ fingerprint }: PublicKey): boolean =>
    installed.some((key) => key.fingerprint === fingerprint && isValid(key));
  if (search && !keys.some(isInstalled) && keys.some(({ expires }) => expires < Infinity)) {
    const optional = keys.some(isValid);
    const copies = await search(async (other) => {
      const found = await fetchKeyring(host, other, optional);
      return 'keys' in found ? found.keys : [];
    });
    keys = wanted.map((key) => bestCopy(key, onHost, copies));
  }

  const unfetched = 'problem' in served ? `the key at ${shownUrl(url)} cannot be fetched: ${served.problem}` : '';
  if (keys.some(isValid)) {
    if ('keys' in served) return areSame(keys, served.keys) ? served : keyringOf(keys);
    return { ...keyringOf(keys), ...(keys.some(isInstalled) && { keptSince: unfetched }) };
  }
  const problem = [keys[0] && describeInvalid(keys[0], repository), unfetched].filter(Boolean).join(', and ');
  // A key that someone put there by hand, after the repository changed to another.
  const own = installed.map((key) => bestCopy(key, installed, keys));
  if (own.some(isValid)) return { ...keyringOf(own), keptSince: problem };
  throw new TaskFailure(problem, { hint: keyHint(name) });
}

/** A file that holds the same keys stays as it is, however it is armored. */
export function writeKeyring(file: TextFile, { keys, text }: SigningKeys): Change[] {
  const isSame = keys.length > 0 && file.text?.includes('-----BEGIN PGP') && areSame(keysInFile(file), keys);
  return isSame ? changeAttributes(file, { mode: '0644' }) : writeTextFile(file, text, { mode: '0644', parents: true });
}

export function keptMessage({ path }: TextFile, { keptSince }: SigningKeys): string | undefined {
  return keptSince && `keeping ${path}, since ${keptSince}`;
}
