import type { HostReader } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { RESTARTED_AT, type ConfigMap, type DaemonSet, type Deployment, type Pod } from '../model/objects.ts';

// How far the rolling update of a DaemonSet or Deployment has come.

/** These are read one by one, since the items of a list have no `kind`. */
export type DaemonSetWorkload = DaemonSet & { kind: 'DaemonSet' };
export type DeploymentWorkload = Deployment & { kind: 'Deployment' };
export type Workload = DaemonSetWorkload | DeploymentWorkload;

/** False where its owner has chosen to replace the pods by hand. */
export function updatesItself({ kind, spec }: Workload): boolean {
  return kind === 'DaemonSet' ? spec.updateStrategy?.type !== 'OnDelete' : !spec.paused;
}

/** Merged into a workload's spec, this replaces its pods, as `kubectl rollout restart` does. */
export function restartPatch(stamp = new Date().toISOString()): object {
  return { template: { metadata: { annotations: { [RESTARTED_AT]: stamp } } } };
}

type Progress = { updated: number; total: number; isNew: boolean };

/** How many of its pods are new. None is, until its controller has seen the change. */
export function progressOf({ kind, metadata, spec, status }: Workload): Progress {
  const isSeen = (status.observedGeneration ?? 0) >= (metadata.generation ?? 0);
  const [updated = 0, total] =
    kind === 'DaemonSet'
      ? [status.updatedNumberScheduled, status.desiredNumberScheduled]
      : [status.updatedReplicas, Math.max(spec.replicas ?? 0, status.replicas ?? 0)];
  return { updated: isSeen ? updated : 0, total, isNew: isSeen && updated >= total };
}

export function isRolledOut(set: DaemonSetWorkload): boolean {
  return progressOf(set).isNew && set.status.numberAvailable === set.status.desiredNumberScheduled;
}

/** Until no pod of an earlier template is left, in words that follow "waiting for". */
export function awaitedOfTemplate(workload: Workload): string | undefined {
  const { updated, total, isNew } = progressOf(workload);
  if (!updatesItself(workload) || isNew) return undefined;
  return `the rolling update of ${workload.metadata.name}, where ${updated} of ${total} pods are new`;
}

/**
 * A kubelet takes ConfigMaps from a cache, which lags for up to a minute after an API server has restarted. So this
 * looks at the pod's volume on its node. The kubelet recreates the link `..data` for each update, and the others once.
 */
export async function wasGivenOldData(
  node: HostReader,
  pod: Pod,
  { metadata, data = {} }: ConfigMap,
): Promise<boolean> {
  const files = (pod.spec.volumes ?? []).flatMap(({ name, configMap }) => {
    if (configMap?.name !== metadata.name) return [];
    const items = configMap.items ?? Object.keys(data).map((key) => ({ key, path: key }));
    return items.map(({ key, path }) => ({ volume: name, path, wanted: data[key] }));
  });
  const isOld = async ({ volume, path, wanted }: (typeof files)[number]): Promise<boolean> => {
    const { status, stdout } = await node.query(sh`kubelet=/proc/$(systemctl show --value -p MainPID kubelet)
      root=$(tr '\0' '\n' <"$kubelet/cmdline" | sed -n 's/^--root-dir=//p' | tail -n 1)
      cd "\${root:-/var/lib/kubelet}"/${`pods/${pod.metadata.uid ?? ''}/volumes/kubernetes.io~configmap/${volume}`} || exit
      find ./..data -newer ${`./${path.replace(/\/.*/, '')}`}; cat ${`./${path}`}; true`);
    return status === 0 && wanted !== undefined && stdout.toString() !== wanted;
  };
  return (await Promise.all(files.map(isOld))).includes(true);
}
