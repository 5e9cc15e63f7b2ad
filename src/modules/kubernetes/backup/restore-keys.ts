import { plannedEncryptionConfig, unreadableIn, type BackupKeys } from '../../../kubernetes/backup-keys.ts';
import { declaredSettings } from '../../../kubernetes/cluster-settings.ts';
import { staticPodOf } from '../../../kubernetes/generator.ts';
import type { ClusterNode } from '../../../kubernetes/kubeadm-config.ts';
import { RESTORE_STAGE } from '../../../kubernetes/record.ts';
import { restoredSettings, type RestoreRequest } from '../../../kubernetes/restore-plan.ts';
import { encryptionConfigOf, parseStaticPod } from '../../../kubernetes/static-pod.ts';
import { fields } from '../../../schema/types.ts';
import { fileContent } from '../../files/readers.ts';
import { readTarget, writeBytes } from '../../files/write.ts';
import { defineModule, TaskFailure, type Controller, type HostReader } from '../../module.ts';

// The user's own roles run between the backup's files and its API server, and may write another encryption config.
// These two modules stand before and after those roles in a plan that precedes the restore.

export function requestOf(controller: Controller): RestoreRequest {
  return controller.variable('kprov_command') as RestoreRequest;
}

export const assumeBackupKeys = defineModule({
  name: 'kubernetes_assume_backup_keys',
  summary: "Lets a plan see the backup's encryption config on the master.",
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => requestOf(controller).backup.encryption,
  probe: (encryption, master) => encryption && readTarget(master, encryption.path),
  diff: (encryption, target) => ({
    changes:
      encryption && target ? [writeBytes(target, Buffer.from(encryption.text), { mode: '0600', parents: true })] : [],
  }),
});

export const previewKeys = defineModule({
  name: 'kubernetes_preview_keys',
  summary: 'Says why the encryption config, as the plan leaves it, could not read the backup.',
  params: fields({}),
  keepsSecrets: true,
  prepare(_, controller) {
    const { record, encryption, keys } = requestOf(controller).backup;
    const path = plannedEncryptionConfig(restoredSettings(record, declaredSettings(controller)), encryption?.path);
    return { keys, path };
  },
  probe: ({ path }, master) => (path === undefined ? undefined : master.read(fileContent, path)),
  diff: ({ keys, path }, content) => ({ message: unreadableIn(keys, path, content), certain: true }),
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
