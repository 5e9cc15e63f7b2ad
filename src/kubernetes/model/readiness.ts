import type { ClusterPlan } from './cluster-plan.ts';
import type { Cni } from './cluster-settings.ts';
import type { ClusterObjects } from './components.ts';
import type { NodeSummary } from './node-state.ts';
import {
  conditionOf,
  containersOf,
  hasEnded,
  isControlPlane,
  type ContainerStatus,
  type Lease,
  type Node,
  type Pod,
} from './objects.ts';
import { podsOfNetwork } from './pod-networks.ts';

/** A container that has restarted counts as settled once it has run this long. */
const SETTLED_SECONDS = 10;

// Each function says what is still awaited, in words that follow "waiting for", or nothing if all is well.

export function awaitedOfNode(
  name: string,
  node: Node | undefined,
  version: string,
  needsReady: boolean,
): string | undefined {
  if (!node) return `the Node ${name} to be registered`;
  const running = node.status.nodeInfo.kubeletVersion;
  if (running !== `v${version}`) return `${name} to run v${version}, not ${running}`;
  const ready = conditionOf(node, 'Ready');
  if (ready?.status === 'True' || (!needsReady && ready?.status === 'False')) return undefined;
  return `${name} to be Ready${ready?.message ? `: ${ready.message}` : ''}`;
}

/**
 * Whether the kubelet has been heard from since then, by its own clock. A Node stays Ready for most of a minute after
 * its kubelet has gone. One that has just joined gets its lease only ten seconds later, so its status counts too.
 */
export function hasReportedSince(time: number, node: Node | undefined, lease: Lease | undefined): boolean {
  const signs = [lease?.spec.renewTime, node && conditionOf(node, 'Ready')?.lastHeartbeatTime];
  return signs.some((sign) => Date.parse(sign ?? '') >= time);
}

/** Times are by the clock of the pod's node, in milliseconds. A container that started before `notBefore` is gone. */
export function awaitedOfPod(pod: Pod, now: number, notBefore = 0): string | undefined {
  const { metadata, status } = pod;
  const name = `the pod ${metadata.name}`;
  const containers = status.containerStatuses ?? [];
  const stuck = containersOf(pod).find(({ state }) => state?.waiting)?.state?.waiting;
  if (stuck) return `${name} to start: ${[stuck.reason, stuck.message].filter(Boolean).join(': ')}`;
  const unscheduled = conditionOf(pod, 'PodScheduled');
  if (unscheduled?.status === 'False') return `${name} to be scheduled: ${unscheduled.message ?? ''}`;
  if (
    containers.length === 0 ||
    containers.some(({ state }) => !state?.running || Date.parse(state.running.startedAt ?? '') < notBefore)
  )
    return `${name} to start`;
  const fresh = containers.find((container) => restartedLately(container, now));
  if (fresh)
    return `${name} to stay up: it has restarted ${fresh.restartCount} times, last with status ${fresh.lastState?.terminated?.exitCode ?? 'unknown'}`;
  // The control plane's own probes start late, and its health shows sooner in the answers of the API.
  return isControlPlane(pod) || containers.every(({ ready }) => ready) ? undefined : `${name} to be ready`;
}

/** Of one node's pods, those that the cluster needs to work, and the first kind that every node has but this one lacks. */
export function systemPodsAmong(
  pods: readonly Pod[],
  cni: Cni,
  hasKubeProxy: boolean,
): { found: Pod[]; missing: string | undefined } {
  const network = podsOfNetwork(cni);
  const everywhere = [...(hasKubeProxy ? ['kube-proxy'] : []), ...(network ? [network.agent] : [])];
  const kinds = [...everywhere, ...(network?.helpers ?? []), 'control-plane', ...(cni === 'none' ? [] : ['kube-dns'])];
  const found = pods.filter((pod) => kinds.includes(kindOf(pod)) && isLive(pod));
  return { found, missing: everywhere.find((kind) => !found.some((pod) => kindOf(pod) === kind)) };
}

function kindOf({ metadata: { labels } }: Pod): string {
  return labels?.['k8s-app'] ?? labels?.['app'] ?? labels?.['tier'] ?? labels?.['name'] ?? '';
}

export function isLive(pod: Pod): boolean {
  return !pod.metadata.deletionTimestamp && !hasEnded(pod);
}

function restartedLately({ restartCount, state }: ContainerStatus, now: number): boolean {
  return restartCount > 0 && now - Date.parse(state?.running?.startedAt ?? '') < SETTLED_SECONDS * 1000;
}

/** Without a pod network no node is Ready, so then it is enough that its kubelet reports. */
export function isUp(member: Pick<NodeSummary, 'ready'> | undefined, cni: ClusterPlan['cni']): boolean {
  return member?.ready === 'True' || (cni === 'none' && member?.ready === 'False');
}

/** How long a pod or container may take to come up before it is reported. */
const STARTING_SECONDS = 60;
const ON_ITS_WAY = ['ContainerCreating', 'PodInitializing'];

/** The control plane is left out, since it is asked itself. So are jobs, and pods that have ended or are ending. */
export function unhealthyPods({ pods, now }: ClusterObjects): Pod[] {
  const isRecent = (time: string | undefined): boolean => now - Date.parse(time ?? '') < STARTING_SECONDS * 1000;
  const isStarting = (pod: Pod): boolean => {
    const isFailing = containersOf(pod).some(
      ({ state, ready, restartCount }) =>
        (state?.waiting && !ON_ITS_WAY.includes(state.waiting.reason ?? '')) ||
        (!ready && !state?.running && restartCount > 0),
    );
    const times = [pod.metadata.creationTimestamp, ...containersOf(pod).map(({ state }) => state?.running?.startedAt)];
    return !isFailing && times.some(isRecent);
  };
  const isJob = ({ metadata }: Pod): boolean => metadata.ownerReferences?.some(({ kind }) => kind === 'Job') ?? false;
  return pods.filter(
    (pod) => !isControlPlane(pod) && isLive(pod) && !isJob(pod) && awaitedOfPod(pod, now) && !isStarting(pod),
  );
}
