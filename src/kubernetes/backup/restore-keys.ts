import { fileContent } from '../../modules/files/readers.ts';
import { readTarget, writeBytes } from '../../modules/files/write.ts';
import { TaskFailure, type HostReader } from '../../modules/module.ts';
import { staticPodOf } from '../clients/kubeadm.ts';
import type { ClusterNode } from '../model/cluster-plan.ts';
import { RESTORE_STAGE } from '../model/paths.ts';
import { encryptionConfigOf, parseStaticPod } from '../model/static-pod.ts';
import { declaredSettings } from '../role/cluster-settings.ts';
import { step } from '../role/module.ts';
import { plannedEncryptionConfig, unreadableIn, type BackupKeys } from './keys.ts';
import { restoredSettings, restoreRequest } from './restore-plan.ts';

// The user's own roles run between the backup's files and its API server, and may write another encryption config.
// These two steps stand before and after those roles in a plan that precedes the restore.

/** Lets the plan see the backup's encryption config on the master. */
export const assumeKeys = step({
  variables: { request: restoreRequest },
  probe: ({ request: { backup } }, master) => backup.encryption && readTarget(master, backup.encryption.path),
  diff: ({ request: { backup } }, target) => ({
    changes:
      backup.encryption && target
        ? [writeBytes(target, Buffer.from(backup.encryption.text), { mode: '0600', parents: true })]
        : [],
  }),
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

/** For what no plan can foresee, such as a command that writes the config. */
export async function assertStagedReadable(node: ClusterNode, master: HostReader): Promise<void> {
  const [keys, manifest] = await Promise.all([
    master.read(fileContent, STAGED_KEYS),
    staticPodOf(node, master, 'kube-apiserver'),
  ]);
  if (!keys) return;
  const path = encryptionConfigOf(parseStaticPod(manifest));
  const content = path === undefined ? undefined : await master.read(fileContent, path);
  const problem = unreadableIn(JSON.parse(keys.toString()) as BackupKeys, path, content);
  if (problem !== undefined)
    throw new TaskFailure(problem, {
      hint: `then apply, which finishes the restore. The backup's own files are in ${RESTORE_STAGE}/files`,
    });
}
