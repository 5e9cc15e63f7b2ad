import type { Verdict } from '../../modules/module.ts';
import { Type } from '../../schema/types.ts';
import { coreDns } from '../addons/dns.ts';
import type { DaemonSetWorkload } from '../addons/workloads.ts';
import { ask, list, problemIn } from '../clients/api.ts';
import { Etcd } from '../clients/etcd.ts';
import { explainPods } from '../diagnosis/cluster.ts';
import {
  API_COMPONENTS,
  componentDiagnoserOn,
  componentsDiagnoser,
  controllerManagerDiagnoser,
  neverCertain,
  nodeDiagnoser,
  podsDiagnoser,
  throughLeader,
} from '../diagnosis/diagnosers.ts';
import { findingOf } from '../diagnosis/diagnosis.ts';
import { explainComponents } from '../diagnosis/host.ts';
import { planOf } from '../model/cluster-plan.ts';
import { skipsAddon } from '../model/cluster-settings.ts';
import { failureOf } from '../model/finding.ts';
import { COMPONENTS } from '../model/flags.ts';
import {
  itemsOf,
  KUBE_PROXY,
  KUBE_PROXY_PODS,
  LEASES,
  namesOf,
  NODES,
  podsOnPath,
  readinessOf,
  type Lease,
  type List,
  type Node,
  type Pod,
} from '../model/objects.ts';
import { podsOfNetwork } from '../model/pod-networks.ts';
import { awaitedOfNode, awaitedOfPod, hasReportedSince, isUp, systemPodsAmong } from '../model/readiness.ts';
import { servicesOn } from '../observe/services.ts';
import { clusterSettings } from '../role/cluster-settings.ts';
import { oneOf, roleModule, step } from '../role/module.ts';
import { clusterPlan, nodePlan } from '../role/variables.ts';
import { waitFor, waitForApi } from '../role/waiting.ts';
import { awaitedOfControllers, awaitedOfKubeProxy, awaitedOfStaticPods } from './readiness-gates.ts';
import { heartbeat, rebootReported } from './status.ts';

/** Long enough for a kubelet that rejects its settings to exit, and for the API to hear of pods that a restart ended. */
const STAYS_UP_MS = 3000;

/** Until the master's own API server is ready. */
const apiServer = step({
  probe: (_, master) => ask(master, '/readyz'),
  diff: ({ name }, { problem }) =>
    waitFor(problem && `${name}, where ${problem}`, 240, componentsDiagnoser(API_COMPONENTS)),
});

/** Until the node is Ready at the version, and its system pods run without restarting. */
export const nodeReady = step({
  /** With `restarted` it looks only at the kubelet and the Node, and fails as soon as the kubelet exits. */
  params: { version: Type.String(), restarted: Type.Boolean({ default: false }) },
  variables: { cluster: clusterPlan, settings: clusterSettings },
  async probe({ cluster, name, restarted }, host) {
    const master = await host.on(cluster.leader);
    const namespaces = new Set(['kube-system', podsOfNetwork(cluster.cni)?.namespace ?? 'kube-system']);
    const [services, node, lease, ...lists] = await Promise.all([
      servicesOn(host),
      ask<Node>(master, `${NODES}/${name}`),
      ask<Lease>(master, `${LEASES}/${name}`),
      ...[...namespaces].map((namespace) => ask<List<Pod>>(master, podsOnPath(name, namespace))),
    ]);
    const [exit] = restarted && !services.kubelet.runs ? (await explainComponents(host, [])).diagnoses : [];
    const pods = lists.flatMap(({ body }) => itemsOf(body));
    return { ...services, node: node.body, lease: lease.body, pods, problem: problemIn(node, lease, ...lists), exit };
  },
  diff({ cluster, settings, name, version, restarted }, { node, lease, pods, problem, exit, ...services }) {
    const { kubelet, containerd, now, configuredAt } = services;
    if (exit) throw failureOf(findingOf(exit));
    if (!kubelet.runs) return waitFor('the kubelet to stay up', 60, componentsDiagnoser([]));
    if (problem !== undefined) return waitForApi(cluster, problem, restarted ? 180 : 300);
    const reports =
      hasReportedSince(kubelet.startedAt, node, lease) &&
      (!restarted || now - Math.max(kubelet.startedAt, containerd.startedAt) > STAYS_UP_MS);
    const awaited =
      awaitedOfNode(name, node, version, cluster.cni !== 'none') ??
      (reports ? undefined : 'the kubelet to report to the API server');
    if (restarted) return waitFor(awaited, 180, nodeDiagnoser(cluster, name));
    const { found, missing } = systemPodsAmong(pods, cluster.cni, !skipsAddon(settings, 'kube-proxy'));
    // The Node of a wiped host shows its earlier pods as running, until the new kubelet says otherwise.
    const { action, resumes } = planOf(cluster, name);
    const notBefore = action === 'join' && !resumes ? Math.floor(configuredAt / 1000) * 1000 : 0;
    const waiting = found.filter((pod) => awaitedOfPod(pod, now, notBefore));
    const awaitedPods = waiting.map((pod) => awaitedOfPod(pod, now, notBefore));
    const awaitedNode = awaited ?? (missing && `a ${missing} pod on ${name}`);
    const diagnoser = awaitedNode ? nodeDiagnoser(cluster, name) : podsDiagnoser(cluster, waiting);
    return waitFor(awaitedNode ?? awaitedPods[0], 300, diagnoser, awaitedPods.join('\n'));
  },
});

const TIMEOUT_SECONDS = 240;
const SECONDS_PER_PROXY = 30;

function waitForOwnApi(problem: string): Verdict<never> {
  return waitFor(`the cluster, where ${problem}`, TIMEOUT_SECONDS, componentsDiagnoser(API_COMPONENTS));
}

/** Until the controller manager has followed the node's cordon or uncordon. It runs on a master. */
const controllerManager = step({
  params: { node: Type.String() },
  variables: { cluster: clusterPlan },
  probe: ({ node }, master) => ask<Node>(master, `${NODES}/${node}`),
  diff({ cluster }, response) {
    const problem = problemIn(response);
    if (problem !== undefined) return waitForOwnApi(problem);
    return waitFor(
      response.body && awaitedOfControllers(response.body),
      TIMEOUT_SECONDS,
      controllerManagerDiagnoser(cluster),
    );
  },
});

/** Until kubeadm's new kube-proxy runs on every node. It runs on a master. */
const newKubeProxy = step({
  variables: { cluster: clusterPlan },
  probe: (_, master) => Promise.all([ask<DaemonSetWorkload>(master, KUBE_PROXY), ask<List<Node>>(master, NODES)]),
  diff({ cluster }, [set, listed]) {
    const [problem, nodes] = [problemIn(listed, set), itemsOf(listed.body)];
    if (problem !== undefined) return waitForOwnApi(problem);
    const diagnoser = throughLeader(cluster, async (context) => {
      const pods = (await list<Pod>(context.master, KUBE_PROXY_PODS)).filter((pod) => awaitedOfPod(pod, Infinity));
      return explainPods(context, pods);
    });
    return waitFor(awaitedOfKubeProxy(set.body, nodes), TIMEOUT_SECONDS + SECONDS_PER_PROXY * nodes.length, diagnoser);
  },
});

/** Until a master's new kubelet runs the control plane, and its API server is ready. */
const staticPods = step({
  probe: ({ name }, master) =>
    Promise.all([ask<List<Pod>>(master, `${NODES}/${name}/proxy/pods`), ask(master, '/readyz')]),
  diff(_, [pods, readiness]) {
    const problem = readiness.problem ?? (pods.status === 0 ? pods.problem : undefined);
    if (problem !== undefined) return waitForOwnApi(problem);
    // Not every cluster lets its API server reach the kubelets.
    if (pods.problem !== undefined) return {};
    return waitFor(awaitedOfStaticPods(itemsOf(pods.body)), TIMEOUT_SECONDS, componentsDiagnoser(COMPONENTS));
  },
});

/** Until every other master's etcd is healthy. */
const etcdPeers = step({
  variables: { cluster: clusterPlan },
  probe: async ({ cluster }, host) => new Etcd(await host.on(cluster.leader)).unhealthyVoters(),
  diff({ cluster, name }, unhealthy) {
    const down = unhealthy.filter((member) => member !== name);
    const listed = down.find((member) => Object.hasOwn(cluster.nodes, member));
    const diagnoser = listed === undefined ? undefined : neverCertain(componentDiagnoserOn(listed, 'etcd'));
    return down.length > 0 ? waitFor(`etcd on ${down.join(', ')} to be healthy`, 120, diagnoser) : {};
  },
});

/** Until the cluster can spare the node. Those that are down already count as unavailable. */
const maxUnavailable = step({
  variables: { cluster: clusterPlan, plan: nodePlan },
  probe: async ({ cluster }, host) => ask<List<Node>>(await host.on(cluster.leader), NODES),
  diff({ cluster, plan, name }, { body, problem }) {
    if (problem !== undefined) return waitForApi(cluster, problem, 90);
    const isMaster = plan.role === 'master';
    const down = namesOf(itemsOf(body).filter((node) => !isUp({ ready: readinessOf(node) }, cluster.cni))).filter(
      (other) => other !== name && cluster.masters.some((master) => master.name === other) === isMaster,
    );
    if (down.length < (isMaster ? 1 : cluster.max_unavailable)) return {};
    const limit = isMaster
      ? 'masters restart one at a time'
      : `kubernetes_max_unavailable allows ${cluster.max_unavailable} down`;
    // This run may be repairing those nodes at this moment, so none of their faults is certain.
    const diagnoser = neverCertain(nodeDiagnoser(cluster, down[0] ?? name));
    return waitFor(`${down.join(', ')} to be Ready, since ${limit}`, 90, diagnoser);
  },
});

export const waits = roleModule(
  {
    name: 'kubernetes_wait',
    summary: 'Waits for a part of the cluster, and names the cause if that takes too long.',
    keepsSecrets: true,
  },
  oneOf('for', {
    api_server: apiServer,
    node: nodeReady,
    dns: coreDns,
    max_unavailable: maxUnavailable,
    etcd_peers: etcdPeers,
    static_pods: staticPods,
    controller_manager: controllerManager,
    new_kube_proxy: newKubeProxy,
    reboot: rebootReported,
    heartbeat,
  }),
);
