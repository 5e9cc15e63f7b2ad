import { valueAt } from '../../schema/types.ts';
import { lostKeys, NO_ENCRYPTION, parseEncryption, type Encryption } from '../control-plane/encryption/config.ts';
import { extraArgsOf, type ClusterSettings } from '../model/cluster-settings.ts';
import { encryptionConfigOf } from '../model/static-pod.ts';

// Whether an API server with the inventory's encryption config could read what a backup holds.

/** It holds no key's secret. */
export interface BackupKeys {
  /** What the backup's API server could read. */
  config: Encryption;
  /** How the encrypted values in its snapshot begin, as far as that names the key. */
  prefixes: string[];
}

const ENCRYPTED = 'k8s:enc:';
const PREFIX = /^k8s:enc:\w+:v\d+:[^:]*:?/;
const PREFIX_BYTES = 96;

/** Notes the prefixes in a stream of etcd's data. Deleted values may linger there, so it can only find too many. */
export class PrefixScanner {
  readonly #found = new Set<string>();
  #tail = Buffer.alloc(0);

  add(chunk: Buffer): void {
    const bytes = Buffer.concat([this.#tail, chunk]);
    this.#scan(bytes, bytes.length - PREFIX_BYTES);
    this.#tail = bytes.subarray(-PREFIX_BYTES);
  }

  end(): string[] {
    this.#scan(this.#tail, this.#tail.length);
    return [...this.#found];
  }

  #scan(bytes: Buffer, limit: number): void {
    for (let at = bytes.indexOf(ENCRYPTED); at >= 0 && at < limit; at = bytes.indexOf(ENCRYPTED, at + 1)) {
      const [prefix] = PREFIX.exec(bytes.toString('latin1', at, at + PREFIX_BYTES)) ?? [];
      if (prefix !== undefined) this.#found.add(prefix);
    }
  }
}

/** Why the backup would be unreadable with the config at `path`, or with none. A config that does not parse is no verdict. */
export function unreadableIn(keys: BackupKeys, path: string | undefined, content?: Buffer): string | undefined {
  const wanted = path === undefined ? NO_ENCRYPTION : parseEncryption(content);
  const isUsed = (prefix: string): boolean =>
    prefix === '' || keys.prefixes.some((found) => Buffer.from(prefix).toString('latin1').startsWith(found));
  const lost = wanted ? lostKeys(keys.config, wanted).filter(({ key }) => isUsed(key.prefix)) : [];
  if (lost.length === 0) return undefined;
  const needs = `the backup's ${listed(lost.map(({ resource }) => resource))} need ${listed(lost.map(({ key }) => key.label))}`;
  return path === undefined
    ? `${needs}, but the API server would have no encryption-provider-config. Set that flag`
    : `${needs}, which your roles leave out of ${path}. Add that to the providers, as the backup has it`;
}

function listed(words: readonly string[]): string {
  return [...new Set(words)].join(' and ');
}

/** Where a master will have its encryption config, as far as that shows without kubeadm. */
export function plannedEncryptionConfig(shared: ClusterSettings, ofBackup: string | undefined): string | undefined {
  const freeForm = (key: string): unknown =>
    valueAt(shared.kubernetes_config_cluster_configuration, ['apiServer', key]);
  const entries = (list: unknown, keys: string[]): string[][] =>
    [list].flat().map((entry) => keys.map((key) => String(valueAt(entry, [key]))));
  const flags = entries(freeForm('extraArgs') ?? extraArgsOf(shared, 'kube-apiserver'), ['name', 'value']);
  const extraVolumes = entries(freeForm('extraVolumes') ?? shared.kubernetes_apiserver_extra_volumes, [
    'hostPath',
    'mountPath',
  ]);
  // kubeadm's own mounts have the same path on the host.
  const mounts = [...extraVolumes, []].map(([path = '/', mountPath = '/']) => ({
    name: mountPath,
    mountPath,
    hostPath: { path },
  }));
  const container = { name: '', command: flags.map((flag) => `--${flag.join('=')}`), volumeMounts: mounts };
  const path = encryptionConfigOf({ spec: { containers: [container], volumes: mounts } });
  return path ?? ('patches' in shared.kubernetes_config_init_configuration ? ofBackup : undefined);
}
