import { fileContent } from '../../modules/files/readers.ts';
import { readTarget, writeBytes } from '../../modules/files/write.ts';
import { TaskFailure, type HostReader } from '../../modules/module.ts';
import { checkedJson } from '../../modules/outside-data.ts';
import { Type, valueAt } from '../../schema/types.ts';
import { initObjects } from '../clients/kubeadm-config.ts';
import { staticPodOf } from '../clients/kubeadm.ts';
import { Key, lostKeys, NO_ENCRYPTION, parseEncryption } from '../control-plane/encryption/config.ts';
import type { ClusterNode } from '../model/cluster-plan.ts';
import { extraArgsOf, type ClusterSettings } from '../model/cluster-settings.ts';
import { RESTORE_STAGE } from '../model/paths.ts';
import { Names } from '../model/schemas.ts';
import { encryptionConfigOf, parseStaticPod } from '../model/static-pod.ts';
import { declaredSettings } from '../role/cluster-settings.ts';
import { step } from '../role/module.ts';
import type { BackupKeys } from './format.ts';
import { restoredSettings, restoreRequest } from './restore-plan.ts';

// The user's own roles run between the backup's files and its API server, and may write an encryption config that cannot
// read the backup. The two steps here stand before and after those roles in a plan that precedes the restore.

/** Why the backup would be unreadable with the config at `path`, or with none. Undefined too if the config does not parse. */
export function unreadableIn(keys: BackupKeys, path: string | undefined, content?: Buffer): string | undefined {
  const wanted = path === undefined ? NO_ENCRYPTION : parseEncryption(content);
  const isUsed = (prefix: string): boolean =>
    prefix === '' || keys.prefixes.some((found) => Buffer.from(prefix).toString('latin1').startsWith(found));
  const lost = wanted ? lostKeys(keys.config, wanted).filter(({ key }) => isUsed(key.prefix)) : [];
  if (lost.length === 0) return undefined;
  const listed = (words: string[]): string => [...new Set(words)].join(' and ');
  const needs = `the backup's ${listed(lost.map(({ resource }) => resource))} need ${listed(lost.map(({ key }) => key.label))}`;
  return path === undefined
    ? `${needs}, but the API server would have no encryption-provider-config. Set that flag`
    : `${needs}, which your roles leave out of ${path}. Add that to the providers, as the backup has it`;
}

/** Where a master will have its encryption config, as far as that shows without kubeadm. */
export function plannedEncryptionConfig(settings: ClusterSettings, ofBackup: string | undefined): string | undefined {
  const freeForm = (key: string): unknown =>
    valueAt(settings.kubernetes_config_cluster_configuration, ['apiServer', key]);
  const entries = (list: unknown, keys: string[]): string[][] =>
    [list].flat().map((entry) => keys.map((key) => String(valueAt(entry, [key]))));
  const flags = entries(freeForm('extraArgs') ?? extraArgsOf(settings, 'kube-apiserver'), ['name', 'value']);
  const extraVolumes = entries(freeForm('extraVolumes') ?? settings.kubernetes_apiserver_extra_volumes, [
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
  return path ?? ('patches' in settings.kubernetes_config_init_configuration ? ofBackup : undefined);
}

/** Lets the plan see the backup's encryption config on the master. */
export const assumeKeys = step({
  variables: { request: restoreRequest },
  probe: ({ request: { backup } }, master) => backup.encryption && readTarget(master, backup.encryption.path),
  diff({ request: { backup } }, target) {
    if (!backup.encryption || !target) return { changes: [] };
    return { changes: [writeBytes(target, Buffer.from(backup.encryption.text), { mode: '0600', parents: true })] };
  },
});

/** Says why the encryption config, as the plan leaves it, could not read the backup. */
export const checkKeys = step({
  variables: { request: restoreRequest, declared: declaredSettings },
  async probe({ request: { backup }, declared }, master) {
    const path = plannedEncryptionConfig(restoredSettings(backup.record, declared), backup.encryption?.path);
    return { path, content: path === undefined ? undefined : await master.read(fileContent, path) };
  },
  diff: ({ request }, { path, content }) => ({
    message: unreadableIn(request.backup.keys, path, content),
    certain: true,
  }),
});

export const STAGED_KEYS = `${RESTORE_STAGE}/keys-v1.json`;
const StagedKeys = Type.Object({
  config: Type.Array(Type.Object({ resources: Names, keys: Type.Array(Key) })),
  prefixes: Names,
});

/** For what no plan can foresee, such as a command that writes the config. */
export async function assertStagedReadable(node: ClusterNode, master: HostReader): Promise<void> {
  const [keys, manifest] = await Promise.all([
    master.read(fileContent, STAGED_KEYS),
    staticPodOf(initObjects(node), master, 'kube-apiserver'),
  ]);
  if (!keys) return;
  const path = encryptionConfigOf(parseStaticPod(manifest));
  const content = path === undefined ? undefined : await master.read(fileContent, path);
  const problem = unreadableIn(checkedJson(keys, StagedKeys, STAGED_KEYS), path, content);
  if (problem !== undefined)
    throw new TaskFailure(problem, {
      hint: `then apply, which finishes the restore. The backup's own files are in ${RESTORE_STAGE}/files`,
    });
}
