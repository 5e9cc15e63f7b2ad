import { groupsOf } from '../../../groups-of.ts';
import { distinct, each, eachHost, matters, type Check } from '../../model/check.ts';
import {
  ALWAYS,
  examinedHosts,
  isJoining,
  nodeLink,
  nodesOf,
  sharedAddresses,
  type CheckedHost,
  type ClusterState,
} from '../../model/cluster-state.ts';
import { ownAddresses } from '../../model/node-state.ts';
import { internalIp } from '../../model/objects.ts';
import { hostOf, isLoopback } from '../../model/ranges.ts';
import { flagOf } from '../../model/static-pod.ts';

function addressList({ state }: CheckedHost): string {
  const addresses = ownAddresses(state).map(({ address }) => address);
  return addresses.join(', ') || 'no IPv4 address';
}

const addressUnclear: Check = {
  id: 'node-address-unclear',
  symptom: 'A join hangs, or logs and exec fail, because a node gave an address that the others cannot reach.',
  fix: 'Set kubernetes_node_ip for the host. If all have the same NAT address, give them a network in common first.',
  find: eachHost(ALWAYS, (host) => {
    const summary = 'cannot tell on which address the other nodes reach the host';
    return host.plan?.ip_is_guess && { summary, evidence: `it has ${addressList(host)}` };
  }),
};

const addressMissing: Check = {
  id: 'node-address-missing',
  symptom: 'After a reboot or a new DHCP lease, etcd cannot bind or the node is NotReady.',
  fix: 'Give the host that address for good. To use another, remove the node and add it again.',
  find: eachHost(ALWAYS, (host) => {
    if (host.ip === undefined || nodeLink(host)) return undefined;
    return {
      summary: `the host does not have its node address ${host.ip}`,
      evidence: `it has ${addressList(host)}`,
      ...(isJoining(host) && { fix: 'Set kubernetes_node_ip to an address that the host has.' }),
    };
  }),
};

const duplicateAddress: Check = {
  id: 'duplicate-address',
  subject: 'network',
  symptom: 'A join hangs on Vagrant machines, which all have the same NAT address.',
  fix: 'Set kubernetes_node_ip to an address that only one host has.',
  find: ({ checked, spec }) =>
    [...sharedAddresses(checked)]
      .filter(([, holders]) => matters(holders, spec))
      .map(([address, holders]) => ({
        hosts: holders.map(({ name }) => name),
        summary: `several hosts have the node address ${address}, so it leads to none of them`,
      })),
};

const duplicateName: Check = {
  id: 'duplicate-node-name',
  symptom: 'A node that has joined never appears, and another keeps changing its address.',
  fix: 'Reset all but one of these hosts, and join them under other names.',
  find: distinct(
    ({ state, stage }) => (stage === 'serving' && state.inspection ? state.credentials?.node : undefined),
    (name) => ({ summary: `several hosts act as the node ${name}` }),
  ),
};

export const ADDRESS_CHECKS = [addressUnclear, addressMissing, duplicateAddress, duplicateName];

const addressChanged: Check = {
  id: 'address-changed',
  subject: 'host',
  symptom: 'After a reboot etcd cannot bind, or the kubelet rejects its own address.',
  fix: 'Give the host its old address back, and make that static: certificates and manifests hold it.',
  // Only addresses that must be the host's own count: the one that the API server advertises may be a NAT's.
  find: (cluster) =>
    each(examinedHosts(cluster), ({ addresses, controlPlane, kubelet, stage }) => {
      const peers = flagOf(controlPlane?.pods.etcd, 'listen-peer-urls')?.split(',').map(hostOf) ?? [];
      const uses = [
        ...peers.map((ip) => ({ ip, where: 'etcd.yaml listens on' })),
        ...kubelet.nodeIps.map((ip) => ({ ip, where: "the kubelet's --node-ip is" })),
      ];
      const lost = uses.filter(
        ({ ip }) => !/^(|0\.0\.0\.0|::)$/.test(ip) && !isLoopback(ip) && !addresses.includes(ip),
      );
      if (!lost[0] || stage === 'bare' || addresses.length === 0) return undefined;
      return {
        summary: `the node was set up for ${lost[0].ip}, an address that the host no longer has`,
        evidence: [...lost.map(({ where, ip }) => `${where} ${ip}`), `the host has ${addresses.join(', ')}`].join('\n'),
      };
    }),
};

/** The inventory's Nodes, by their InternalIP. */
function byInternalIp(cluster: ClusterState): [string, ReturnType<typeof nodesOf>][] {
  return [...groupsOf(nodesOf(cluster), ({ node, host }) => host && internalIp(node))];
}

const nodeIpDuplicate: Check = {
  id: 'node-ip-duplicate',
  subject: 'network',
  symptom: 'Nodes are Ready, but logs, exec and traffic between them fail.',
  fix: 'Give each kubelet a --node-ip that the other nodes reach it on.',
  find: (cluster) =>
    byInternalIp(cluster)
      .filter(([, sharing]) => sharing.length > 1)
      .map(([ip, sharing]) => ({
        hosts: sharing.map(({ name }) => name),
        summary: `several Nodes have the InternalIP ${ip}`,
        evidence: `the Nodes: ${sharing.map(({ node }) => node.metadata.name).join(', ')}`,
      })),
};

const nodeIpWrong: Check = {
  id: 'node-ip-wrong',
  subject: 'network',
  symptom: 'Logs and exec fail for the pods of one node.',
  fix: 'Give its kubelet a --node-ip that the other nodes reach it on.',
  find: (cluster) =>
    byInternalIp(cluster).flatMap(([ip, sharing]) =>
      each(sharing.length > 1 ? [] : sharing, ({ host }) => {
        const addresses = host?.state?.facts.addresses.map(({ address }) => address) ?? [];
        if (addresses.length === 0 || addresses.includes(ip)) return undefined;
        const summary = `the Node's InternalIP, ${ip}, is not an address of its host`;
        return { summary, evidence: `the host has ${addresses.join(', ')}` };
      }),
    ),
};

export const LIVE_ADDRESS_CHECKS = [addressChanged, nodeIpDuplicate, nodeIpWrong];
