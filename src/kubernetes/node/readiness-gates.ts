import type { Verdict } from '../../modules/module.ts';
import { Type } from '../../schema/types.ts';
import { isRolledOut, progressOf, updatesItself, type Workload } from '../addons/workloads.ts';
import { ask, list, problemIn } from '../clients/api.ts';
import { Etcd } from '../clients/etcd.ts';
import { explainPods } from '../diagnosis/cluster.ts';
import {
  API_COMPONENTS,
  neverCertain,
  ofComponentOn,
  ofComponents,
  ofControllerManager,
  ofNode,
  throughLeader,
} from '../diagnosis/diagnosers.ts';
import { COMPONENTS } from '../model/flags.ts';
import {
  isControlPlane,
  isSilent,
  itemsOf,
  KUBE_PROXY,
  KUBE_PROXY_PODS,
  NODES,
  readinessOf,
  type List,
  type Node,
  type Pod,
} from '../model/objects.ts';
import { awaitedOfPod, isUp } from '../model/readiness.ts';
import { step } from '../role/module.ts';
import { clusterPlan, nodePlan } from '../role/variables.ts';
import { waitFor, waitForApi } from '../role/waiting.ts';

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
export function awaitedOfKubeProxy(
  set: (Workload & { kind: 'DaemonSet' }) | undefined,
  nodes: readonly Node[],
): string | undefined {
  if (!set || !updatesItself(set) || nodes.some(isSilent) || isRolledOut(set)) return undefined;
  const { updated, total } = progressOf(set);
  return `the new kube-proxy, which is on ${updated} of ${total} nodes`;
}

const TIMEOUT_SECONDS = 240;
const SECONDS_PER_PROXY = 30;

function waitForOwnApi(problem: string): Verdict<never> {
  return waitFor(`the cluster, where ${problem}`, TIMEOUT_SECONDS, ofComponents(API_COMPONENTS));
}

/** Until the controller manager has followed the node's cordon or uncordon. It runs on a master. */
export const controllerManager = step({
  params: { node: Type.String() },
  variables: { cluster: clusterPlan },
  probe: ({ node }, master) => ask<Node>(master, `${NODES}/${node}`),
  diff({ cluster }, response) {
    const problem = problemIn(response);
    if (problem !== undefined) return waitForOwnApi(problem);
    return waitFor(response.body && awaitedOfControllers(response.body), TIMEOUT_SECONDS, ofControllerManager(cluster));
  },
});

/** Until kubeadm's new kube-proxy runs on every node. It runs on a master. */
export const newKubeProxy = step({
  variables: { cluster: clusterPlan },
  probe: (_, master) =>
    Promise.all([ask<Workload & { kind: 'DaemonSet' }>(master, KUBE_PROXY), ask<List<Node>>(master, NODES)]),
  diff({ cluster }, [set, listed]) {
    const [problem, nodes] = [problemIn(listed, set), itemsOf(listed.body)];
    if (problem !== undefined) return waitForOwnApi(problem);
    const diagnoser = throughLeader(cluster, async (view) => {
      const pods = await list<Pod>(view.master, KUBE_PROXY_PODS);
      return explainPods(
        view,
        pods.filter((pod) => awaitedOfPod(pod, Infinity)),
      );
    });
    return waitFor(awaitedOfKubeProxy(set.body, nodes), TIMEOUT_SECONDS + SECONDS_PER_PROXY * nodes.length, diagnoser);
  },
});

/** Until a master's new kubelet runs the control plane, and its API server is ready. */
export const staticPods = step({
  probe: ({ name }, master) =>
    Promise.all([ask<List<Pod>>(master, `${NODES}/${name}/proxy/pods`), ask(master, '/readyz')]),
  diff(_, [pods, readiness]) {
    const problem = readiness.problem ?? (pods.status === 0 ? pods.problem : undefined);
    if (problem !== undefined) return waitForOwnApi(problem);
    // Not every cluster lets its API server reach the kubelets.
    if (pods.problem !== undefined) return {};
    return waitFor(awaitedOfStaticPods(itemsOf(pods.body)), TIMEOUT_SECONDS, ofComponents(COMPONENTS));
  },
});

/** Until every other master's etcd is healthy. */
export const etcdPeers = step({
  variables: { cluster: clusterPlan },
  probe: async ({ cluster }, host) => new Etcd(await host.on(cluster.leader)).unhealthyVoters(),
  diff({ cluster, name }, unhealthy) {
    const down = unhealthy.filter((member) => member !== name);
    const listed = down.find((member) => Object.hasOwn(cluster.nodes, member));
    const diagnoser = listed === undefined ? undefined : neverCertain(ofComponentOn(listed, 'etcd'));
    return down.length > 0 ? waitFor(`etcd on ${down.join(', ')} to be healthy`, 120, diagnoser) : {};
  },
});

/** Until the cluster can spare the node. Those that are down already count as unavailable. */
export const maxUnavailable = step({
  variables: { cluster: clusterPlan, plan: nodePlan },
  probe: async ({ cluster }, host) => ask<List<Node>>(await host.on(cluster.leader), NODES),
  diff({ cluster, plan, name }, { body, problem }) {
    if (problem !== undefined) return waitForApi(cluster, problem, 90);
    const isMaster = plan.role === 'master';
    const down = itemsOf(body)
      .filter((node) => !isUp({ ready: readinessOf(node) }, cluster.cni))
      .map(({ metadata }) => metadata.name)
      .filter((other) => other !== name && cluster.masters.some((master) => master.name === other) === isMaster);
    if (down.length < (isMaster ? 1 : cluster.max_unavailable)) return {};
    const limit = isMaster
      ? 'masters restart one at a time'
      : `kubernetes_max_unavailable allows ${cluster.max_unavailable} down`;
    // This run may be repairing those nodes at this moment, so none of their faults is certain.
    return waitFor(
      `${down.join(', ')} to be Ready, since ${limit}`,
      90,
      neverCertain(ofNode(cluster, down[0] ?? name)),
    );
  },
});
