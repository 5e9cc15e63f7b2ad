import { Type } from '../../schema/types.ts';
import { coreDns } from '../addons/dns.ts';
import { ask, problemIn } from '../clients/api.ts';
import { API_COMPONENTS, ofComponents, ofNode, ofPods } from '../diagnosis/diagnosers.ts';
import { findingOf } from '../diagnosis/diagnosis.ts';
import { explainComponents } from '../diagnosis/host.ts';
import { planOf } from '../model/cluster-plan.ts';
import { skipsAddon } from '../model/cluster-settings.ts';
import { failureOf } from '../model/finding.ts';
import { itemsOf, LEASES, NODES, podsOnPath, type Lease, type List, type Node, type Pod } from '../model/objects.ts';
import { podsOfNetwork } from '../model/pod-networks.ts';
import { awaitedOfNode, awaitedOfPod, hasReportedSince, systemPodsAmong } from '../model/readiness.ts';
import { servicesOn } from '../observe/services.ts';
import { clusterSettings } from '../role/cluster-settings.ts';
import { oneOf, roleModule, step } from '../role/module.ts';
import { clusterPlan } from '../role/variables.ts';
import { waitFor, waitForApi } from '../role/waiting.ts';
import { controllerManager, etcdPeers, maxUnavailable, newKubeProxy, staticPods } from './readiness-gates.ts';
import { heartbeat, rebootReported } from './status.ts';

/** Long enough for a kubelet that rejects its settings to exit, and for the API to hear of pods that a restart ended. */
const STAYS_UP_MS = 3000;

/** Until the master's own API server is ready. */
const apiServer = step({
  probe: (_, master) => ask(master, '/readyz'),
  diff: ({ name }, { problem }) => waitFor(problem && `${name}, where ${problem}`, 240, ofComponents(API_COMPONENTS)),
});

/** Until the node is Ready at the version, and its system pods run without restarting. */
export const nodeReady = step({
  /** With `restarted` it looks only at the kubelet and the Node, and fails as soon as the kubelet exits. */
  params: { version: Type.String(), restarted: Type.Boolean({ default: false }) },
  variables: { cluster: clusterPlan, shared: clusterSettings },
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
  diff({ cluster, shared, name, version, restarted }, { node, lease, pods, problem, exit, ...services }) {
    const { kubelet, containerd, now, configuredAt } = services;
    if (exit) throw failureOf(findingOf(exit));
    if (!kubelet.runs) return waitFor('the kubelet to stay up', 60, ofComponents([]));
    if (problem !== undefined) return waitForApi(cluster, problem, restarted ? 180 : 300);
    const reports =
      hasReportedSince(kubelet.startedAt, node, lease) &&
      (!restarted || now - Math.max(kubelet.startedAt, containerd.startedAt) > STAYS_UP_MS);
    const awaited =
      awaitedOfNode(name, node, version, cluster.cni !== 'none') ??
      (reports ? undefined : 'the kubelet to report to the API server');
    if (restarted) return waitFor(awaited, 180, ofNode(cluster, name));
    const { found, missing } = systemPodsAmong(pods, cluster.cni, !skipsAddon(shared, 'kube-proxy'));
    // The Node of a wiped host shows its earlier pods as running, until the new kubelet says otherwise.
    const { action, resumes } = planOf(cluster, name);
    const notBefore = action === 'join' && !resumes ? Math.floor(configuredAt / 1000) * 1000 : 0;
    const waiting = found.filter((pod) => awaitedOfPod(pod, now, notBefore));
    const ofWaiting = waiting.map((pod) => awaitedOfPod(pod, now, notBefore));
    const ofItself = awaited ?? (missing && `a ${missing} pod on ${name}`);
    const diagnoser = ofItself ? ofNode(cluster, name) : ofPods(cluster, waiting);
    return waitFor(ofItself ?? ofWaiting[0], 300, diagnoser, ofWaiting.join('\n'));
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
