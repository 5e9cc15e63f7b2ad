import { WAIT_CAUSES } from '../../diagnosis/causes.ts';
import type { Check } from '../../model/check.ts';
import { nodesOf, type ClusterState } from '../../model/cluster-state.ts';
import { keyOf, podNetworkOf, type DaemonSet } from '../../model/objects.ts';
import { isWithin } from '../../model/ranges.ts';

function runningAgents({ objects }: ClusterState): DaemonSet[] {
  return objects?.daemonSets.filter((set) => podNetworkOf(set) && set.status.desiredNumberScheduled > 0) ?? [];
}

function networksOf(cluster: ClusterState): (string | undefined)[] {
  return [...new Set(runningAgents(cluster).map(podNetworkOf))];
}

/** The other networks hand out addresses from pools of their own. */
function onlyFlannelRuns(cluster: ClusterState): boolean {
  return networksOf(cluster).join() === 'flannel';
}

const twoNetworks: Check = {
  id: 'two-pod-networks',
  subject: 'cni',
  symptom: 'Pods get addresses from the wrong range, and cannot reach each other.',
  fix: 'Delete one, remove its files from /etc/cni/net.d on every node, and recreate the pods.',
  find: (cluster) =>
    networksOf(cluster).length > 1 && {
      summary: `${networksOf(cluster).join(' and ')} are both installed, and each node uses the one whose file sorts first`,
      evidence: runningAgents(cluster)
        .map((set) => `DaemonSet ${keyOf(set)}`)
        .join('\n'),
    },
};

const flannelRange: Check = {
  ...WAIT_CAUSES['pod-range-mismatch'],
  find(cluster) {
    if (!cluster.objects || !onlyFlannelRuns(cluster)) return undefined;
    const [{ flannelNetwork: network, nodes }, podRanges] = [cluster.objects, cluster.spec.podRanges.join()];
    if (podRanges === '' && nodes.some(({ spec }) => spec.podCIDR === undefined)) {
      return {
        summary: 'the cluster was made without a pod range, which flannel needs',
        evidence: 'kube-controller-manager has no --cluster-cidr',
        fix: `Add --allocate-node-cidrs=true and --cluster-cidr=${network ?? 'RANGE'} to each kube-controller-manager.yaml, and podSubnet to kubeadm-config.`,
      };
    }
    const outside = nodes.find(
      ({ spec: { podCIDR } }) => network && podCIDR?.includes('.') && !isWithin(podCIDR, network),
    );
    if (!outside) return undefined;
    return {
      summary: `flannel's network, ${network ?? ''}, does not hold the pod ranges of the Nodes`,
      evidence: `the cluster's pod range is ${podRanges || 'not set'}\nthe Node ${outside.metadata.name} has ${outside.spec.podCIDR ?? ''}`,
      fix:
        network === podRanges
          ? "A Node's range cannot change: delete the Node and restart its kubelet."
          : "Set Network in the ConfigMap kube-flannel-cfg to the cluster's pod range, and restart flannel's pods.",
    };
  },
};

const podOutsideRange: Check = {
  id: 'pod-outside-range',
  subject: 'cni',
  symptom: 'Some pods cannot be reached from other nodes.',
  fix: 'Remove any stray file from /etc/cni/net.d, then delete the pod so that it gets a new address.',
  find(cluster) {
    if (!cluster.objects || !onlyFlannelRuns(cluster)) return undefined;
    const nodes = new Map(nodesOf(cluster).map((entry) => [entry.node.metadata.name, entry]));
    return cluster.objects.pods.flatMap(({ metadata, spec, status: { podIP, phase } }) => {
      const on = nodes.get(spec.nodeName ?? '');
      const range = on?.node.spec.podCIDR;
      if (!on || !range || !podIP || spec.hostNetwork || phase !== 'Running' || isWithin(podIP, range)) return [];
      const evidence = `${metadata.name} has ${podIP}, and the range is ${range}`;
      return { hosts: [on.name], summary: "pods have addresses outside their Node's range", evidence };
    });
  },
};

export const POD_NETWORK_CHECKS = [twoNetworks, flannelRange, podOutsideRange];
