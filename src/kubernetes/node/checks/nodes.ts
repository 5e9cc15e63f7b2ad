import { WAIT_CAUSES } from '../../diagnosis/causes.ts';
import { each, type Check } from '../../model/check.ts';
import {
  apiServerImage,
  controlPlanes,
  examinedHosts,
  nodesOf,
  type ClusterState,
  type ExaminedHost,
} from '../../model/cluster-state.ts';
import type { Components } from '../../model/components.ts';
import { conditionOf, internalIp, isReady, isSilent, OUR_CORDON } from '../../model/objects.ts';
import { KUBELET_CONF } from '../../model/paths.ts';
import { minorsBetween } from '../../model/versions.ts';

/** By how many minor versions a kubelet may trail an API server. */
const MAX_LAG = 3;

/** Without the hosts on which a run of kprov has stopped halfway. */
function atStage(cluster: ClusterState, stage: Components['stage']): ExaminedHost[] {
  return examinedHosts(cluster).filter((host) => host.stage === stage && !host.state.unfinished);
}

const runUnfinished: Check = {
  id: 'run-unfinished',
  subject: 'membership',
  symptom: 'A run of kprov stopped halfway through building a node.',
  fix: 'Run the same kprov command again.',
  find: (cluster) =>
    each(
      examinedHosts(cluster),
      ({ state: { unfinished } }) => unfinished !== null && { summary: `kprov has not finished its ${unfinished}` },
    ),
};

const joinUnfinished: Check = {
  id: 'join-unfinished',
  subject: 'membership',
  symptom: 'An init or join began, but the kubelet never got its credentials.',
  fix: 'Fix what stopped it, then run it again; on a worker, after kubeadm reset.',
  find: (cluster) =>
    each(atStage(cluster, 'begun'), () => ({
      summary: 'kubeadm began to set the node up, and did not finish',
      evidence: '/etc/kubernetes holds its files, but no kubelet.conf',
    })),
};

const notJoined: Check = {
  id: 'node-not-joined',
  subject: 'membership',
  symptom: 'A host of the inventory is missing from kubectl get nodes.',
  fix: 'Join it, or take it out of the inventory.',
  find(cluster) {
    const hasCluster = examinedHosts(cluster).some(({ stage }) => stage === 'joined');
    const summary = 'the host is not part of the cluster';
    return hasCluster && each(atStage(cluster, 'bare'), () => ({ summary, evidence: `there is no ${KUBELET_CONF}` }));
  },
};

const notRegistered: Check = {
  id: 'node-not-registered',
  subject: 'membership',
  symptom: 'A host that has joined is missing from kubectl get nodes.',
  fix: 'Restart its kubelet, which registers a deleted Node again.',
  find(cluster) {
    const registered = new Set(nodesOf(cluster).map(({ host }) => host?.name));
    const summary = 'the host has joined, but the cluster has no Node for it';
    const missing = atStage(cluster, 'joined').filter(({ name }) => !registered.has(name));
    return cluster.objects && each(missing, ({ nodeName }) => ({ summary, evidence: `its kubelet is ${nodeName}` }));
  },
};

const notInInventory: Check = {
  id: 'node-not-in-inventory',
  symptom: 'The cluster has a Node that no host of the inventory is.',
  fix: 'Add its host to the inventory; if the machine is gone or was renamed, run kubectl delete node.',
  find(cluster) {
    const nodes = nodesOf(cluster);
    const registered = new Set(nodes.map(({ host }) => host?.name));
    // A host that was not read may be any Node.
    const knowsAll = cluster.hosts.every(({ name, state }) => state ?? registered.has(name));
    const summary = 'the cluster has a Node that the inventory lacks, so its host was not checked';
    return each(nodes, ({ node, host }) => {
      const evidence = `its address is ${internalIp(node) ?? 'unknown'}`;
      return knowsAll && !host && { severity: 'warning', summary, evidence };
    });
  },
};

const notReady: Check = {
  ...WAIT_CAUSES['node-silent'],
  find: (cluster) =>
    each(nodesOf(cluster), ({ node }) => {
      const summary = isSilent(node) ? 'the Node is NotReady: its kubelet is silent' : 'the Node is NotReady';
      return !isReady(node) && { summary, evidence: conditionOf(node, 'Ready')?.message };
    }),
};

const unsupportedSkew: Check = {
  id: 'unsupported-skew',
  symptom: 'A node is denied what it asks for, or fails in odd ways, after its packages were upgraded.',
  fix: "Install a kubelet of the API server's minor version or up to three older, and hold the package.",
  find(cluster) {
    const servers = controlPlanes(cluster).flatMap(({ plane }) => apiServerImage(plane).version ?? []);
    return each(nodesOf(cluster), ({ node }) => {
      const { kubeletVersion } = node.status.nodeInfo;
      const lag = (server: string): number => minorsBetween(kubeletVersion, server);
      const server = servers.find((version) => lag(version) < 0 || lag(version) > MAX_LAG);
      if (server === undefined) return undefined;
      const relation = lag(server) < 0 ? 'newer than' : `${lag(server)} minor versions behind`;
      return { summary: `the kubelet, ${kubeletVersion}, is ${relation} the API server, v${server}` };
    });
  },
};

/** Anybody else's cordon is intended. */
const cordonLeft: Check = {
  id: 'cordon-left',
  symptom: 'A node takes no pods after an interrupted upgrade or drain.',
  fix: 'Run kprov apply again, which ends the work and lifts the cordon.',
  find: (cluster) =>
    each(nodesOf(cluster), ({ node: { metadata, spec } }) => {
      if (!spec.unschedulable || !metadata.annotations?.[OUR_CORDON]) return undefined;
      const evidence = `the Node has the annotation ${OUR_CORDON}`;
      return { summary: 'kprov cordoned the node, and has not lifted that', evidence };
    }),
};

export const NODE_CHECKS = [
  runUnfinished,
  joinUnfinished,
  notJoined,
  notRegistered,
  notInInventory,
  notReady,
  unsupportedSkew,
  cordonLeft,
];
