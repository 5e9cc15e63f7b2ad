import { createHash } from 'node:crypto';
import { parse } from 'yaml';
import { isMap, Type, valueAt, type Static } from '../../../schema/types.ts';
import type { Resource } from '../../clients/etcd-keys.ts';

// What an API server can read and will write with an EncryptionConfiguration. Nothing here holds a key's secret.

export const Key = Type.Object({
  /** Every value that is stored with the key starts with this. Empty for `identity`. */
  prefix: Type.String(),
  /** Tells two keys of one name apart. */
  digest: Type.String(),
  /** For messages. */
  label: Type.String(),
});
export type Key = Static<typeof Key>;

/** The first key of a rule is the one that writes. */
export type Encryption = readonly { resources: readonly string[]; keys: readonly Key[] }[];

export interface KeyUse {
  resource: Resource;
  key: Key;
}

/** That of an API server without the flag. */
export const NO_ENCRYPTION: Encryption = [];

const IDENTITY: Key = { prefix: '', digest: '', label: 'the provider identity' };

function listIn(value: unknown, key: string): unknown[] {
  const list = valueAt(value, [key]);
  return Array.isArray(list) ? list : [];
}

function keysOfProvider(provider: unknown): Key[] {
  return Object.entries(isMap(provider) ? provider : {}).flatMap(([type, settings]) => {
    if (!isMap(settings)) return [];
    if (type === 'identity') return [IDENTITY];
    if (type === 'kms') {
      const [name, version] = [String(settings['name']), settings['apiVersion'] === 'v2' ? 'v2' : 'v1'];
      return [{ prefix: `k8s:enc:kms:${version}:${name}:`, digest: '', label: `the KMS provider "${name}"` }];
    }
    return listIn(settings, 'keys').map((key) => {
      const [name, secret] = [String(valueAt(key, ['name'])), String(valueAt(key, ['secret']))];
      const digest = createHash('sha256').update(Buffer.from(secret, 'base64')).digest('hex');
      return { prefix: `k8s:enc:${type}:v1:${name}:`, digest, label: `the ${type} key "${name}"` };
    });
  });
}

/** Undefined for what no API server would start with. The parser's errors are dropped, since they quote the text. */
export function parseEncryption(content: Buffer | string | undefined): Encryption | undefined {
  try {
    const config: unknown = parse(content?.toString() ?? '', { schema: 'failsafe', logLevel: 'error' });
    const rules = listIn(config, 'resources').map((rule) => ({
      resources: listIn(rule, 'resources').map(String),
      keys: listIn(rule, 'providers').flatMap(keysOfProvider),
    }));
    return rules.length > 0 && rules.every(({ keys }) => keys.length > 0) ? rules : undefined;
  } catch {
    return undefined;
  }
}

function keysIn(config: Encryption): Key[] {
  return config.flatMap(({ keys }) => keys);
}

export function keysFor(config: Encryption, resource: Resource): Key[] {
  const group = resource.split('.').slice(1).join('.');
  const matching = [resource, `*.${group}`, '*.*'].map((name) =>
    keysIn(config.filter(({ resources }) => resources.includes(name))),
  );
  return matching.find((keys) => keys.length > 0) ?? [IDENTITY];
}

function isSameKey(one: Key, other: Key): boolean {
  return one.prefix === other.prefix && one.digest === other.digest;
}

export function reads(config: Encryption, { resource, key }: KeyUse): boolean {
  return keysFor(config, resource).some((own) => isSameKey(own, key));
}

export function writes(config: Encryption, { resource, key }: KeyUse): boolean {
  return keysFor(config, resource).findIndex((own) => isSameKey(own, key)) === 0;
}

/** What an API server with `before` can read, and one with `after` cannot. */
export function lostKeys(before: Encryption, after: Encryption): KeyUse[] {
  const named = new Set([...before, ...after].flatMap(({ resources }) => resources));
  return [...named]
    .flatMap((resource) => keysFor(before, resource).map((key) => ({ resource, key })))
    .filter((use) => !reads(after, use));
}

/** What an API server with `writer` writes, and one with `reader` cannot read. */
export function unreadableWrites(writer: Encryption, reader: Encryption): KeyUse[] {
  return lostKeys(writer, reader).filter((use) => writes(writer, use));
}
