import { isRolledOut, progressOf, updatesItself, type DaemonSetWorkload } from '../addons/workloads.ts';
import { isControlPlane, isSilent, type Node, type Pod } from '../model/objects.ts';
import { awaitedOfPod } from '../model/readiness.ts';

// What must hold before and after a drain. An API server that answers does not yet mean that Services stop sending
// traffic to an evicted pod. Each function says what is still awaited, in words that follow "waiting for", or nothing.

/**
 * The controller manager mirrors a cordon in a taint, which shows that it is at work. After a restart it is idle until
 * its earlier lease has run out, and in that time no Service learns that a pod is going.
 */
export function awaitedOfControllers({ metadata, spec }: Node): string | undefined {
  const isTainted = spec.taints?.some(({ key }) => key === 'node.kubernetes.io/unschedulable') ?? false;
  if (isTainted === (spec.unschedulable ?? false)) return undefined;
  return `the controller manager to notice that ${metadata.name} is ${isTainted ? 'uncordoned' : 'cordoned'}`;
}

/**
 * Takes the pods as the kubelet itself lists them. A new kubelet may hash the manifests differently, and then replaces
 * the control plane some seconds after it has started, while the API still shows the old pods as running.
 */
export function awaitedOfStaticPods(pods: readonly Pod[]): string | undefined {
  const own = pods.filter(
    (pod) => isControlPlane(pod) && pod.metadata.annotations?.['kubernetes.io/config.source'] === 'file',
  );
  if (own.length === 0) return "the kubelet to read the control plane's manifests";
  return own.map((pod) => awaitedOfPod(pod, Infinity)).find(Boolean);
}

/** A node's Service rules stand still while its kube-proxy is replaced. A rolling update cannot end while a node is down. */
export function awaitedOfKubeProxy(set: DaemonSetWorkload | undefined, nodes: readonly Node[]): string | undefined {
  if (!set || !updatesItself(set) || nodes.some(isSilent) || isRolledOut(set)) return undefined;
  const { updated, total } = progressOf(set);
  return `the new kube-proxy, which is on ${updated} of ${total} nodes`;
}
