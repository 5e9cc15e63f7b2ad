import type { HostReader } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { isMap } from '../../schema/types.ts';
import type { ApiObject } from '../clients/server-side-apply.ts';
import {
  conditionOf,
  containersOf,
  hasEnded,
  isSilent,
  namesOf,
  RESTARTED_AT,
  type ConfigMap,
  type DaemonSet,
  type Deployment,
  type Node,
  type Pod,
} from '../model/objects.ts';
import { awaitedOfPod } from '../model/readiness.ts';

// Whether every pod of a DaemonSet or Deployment runs its present template, with its ConfigMaps as they are now.

export type Workload = DaemonSet | Deployment;

/** Where the API has the DaemonSets and Deployments among these objects. */
export function workloadPaths(objects: readonly { object: ApiObject; path: string | undefined }[]): string[] {
  return objects.flatMap(({ object, path }) => (path && ['DaemonSet', 'Deployment'].includes(object.kind) ? path : []));
}

export function podsPath({ metadata, spec }: Workload): string {
  const selector = Object.entries(spec.selector.matchLabels ?? {}).map((label) => label.join('='));
  return `/api/v1/namespaces/${metadata.namespace ?? ''}/pods?labelSelector=${encodeURIComponent(selector.join())}`;
}

export function isOwnedBy({ kind, metadata }: Workload, pod: Pod): boolean {
  const owner = pod.metadata.ownerReferences?.find(({ controller }) => controller)?.name ?? '';
  return !hasEnded(pod) && (kind === 'DaemonSet' ? owner : owner.replace(/-\w+$/, '')) === metadata.name;
}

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

export function isRolledOut(set: DaemonSet): boolean {
  return progressOf(set).isNew && set.status.numberAvailable === set.status.desiredNumberScheduled;
}

/** Until no pod of an earlier template is left, in words that follow "waiting for". */
export function awaitedOfTemplate(workload: Workload): string | undefined {
  const { updated, total, isNew } = progressOf(workload);
  if (!updatesItself(workload) || isNew) return undefined;
  return `the rolling update of ${workload.metadata.name}, where ${updated} of ${total} pods are new`;
}

/** A pod that has no room, or is on a node that is down, must be new but need not run. `pods` are those that are waited for. */
export function stateOfRollout(
  workload: Workload,
  pods: readonly Pod[],
  nodes: readonly Node[],
): { awaited: string | undefined; pods: Pod[] } {
  const down = namesOf(nodes.filter(isSilent));
  const awaitedOf = (pod: Pod): string | undefined =>
    pod.metadata.deletionTimestamp ? `the pod ${pod.metadata.name} to end` : awaitedOfPod(pod, Infinity);
  const canRun = (pod: Pod): boolean =>
    !down.includes(pod.spec.nodeName ?? '') && conditionOf(pod, 'PodScheduled')?.status !== 'False';
  const waiting = pods.filter((pod) => canRun(pod) && awaitedOf(pod));
  const awaitedTemplate = awaitedOfTemplate(workload);
  const stall = down.length > 0 ? `, while ${down.join(', ')} is down` : '';
  return { awaited: awaitedTemplate ? awaitedTemplate + stall : waiting[0] && awaitedOf(waiting[0]), pods: waiting };
}

/** The ConfigMaps that a pod template mounts, or takes variables from. */
export function configMapsIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  const names = Object.entries(value).flatMap(([key, part]: [string, unknown]) =>
    /^configMap(Ref|KeyRef)?$/.test(key) && isMap(part) ? String(part['name']) : configMapsIn(part),
  );
  return [...new Set(names)];
}

/** When its data was last written, in milliseconds. Undefined if that was at its creation. */
export function changedAt({ metadata }: ConfigMap): number | undefined {
  const writes = (metadata.managedFields ?? []).filter(({ fieldsV1 = {} }) => 'f:data' in fieldsV1);
  const last = Math.max(...writes.map(({ time }) => Date.parse(time ?? '')));
  return last > Date.parse(metadata.creationTimestamp ?? '') ? last : undefined;
}

/** A reboot starts all containers again, so the pod's age alone does not tell. */
export function startedBefore(pod: Pod, time: number): boolean {
  const starts = containersOf(pod).map(({ state }) =>
    Date.parse((state?.running ?? state?.terminated)?.startedAt ?? ''),
  );
  return Date.parse(pod.metadata.creationTimestamp ?? '') < time && starts.some((start) => start < time);
}

/**
 * A kubelet takes ConfigMaps from a cache, which lags for up to a minute after an API server has restarted. So this
 * looks at the pod's volume on its node. The kubelet makes the link `..data` anew for each update, and the others once.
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
