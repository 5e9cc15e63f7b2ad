import { eachHost, eachInspected, faultIf, type Check, type Observation } from '../../model/check.ts';
import { extraArgsOf } from '../../model/cluster-settings.ts';
import {
  ALL_BUT_UPGRADING,
  ALWAYS,
  isJoining,
  nodeLink,
  type CheckedHost,
  type ClusterSpec,
} from '../../model/cluster-state.ts';
import { nodesSeenBy } from '../../model/node-state.ts';
import { isWithin, overlap, prefixOf } from '../../model/ranges.ts';

/** Links that pod networks make, and which rightly lie in the cluster's ranges. */
const POD_LINK = /^(cni|flannel|cali|tunl|vxlan\.calico|cilium|lxc|kube-)/;

const SPARE_RANGES = ['10.244.0.0/16', '172.28.0.0/16', '10.212.0.0/16', '100.80.0.0/16'];

function namedRanges({ podRanges, serviceRanges }: ClusterSpec): { kind: string; cidr: string }[] {
  return [
    ...podRanges.map((cidr) => ({ kind: 'pod', cidr })),
    ...serviceRanges.map((cidr) => ({ kind: 'service', cidr })),
  ];
}

function clashWith(
  host: CheckedHost,
  { kind, cidr }: { kind: string; cidr: string },
  spec: ClusterSpec,
): Observation | undefined {
  const [{ ip = '', stage }, seen] = [host, host.state.inspection];
  const range = `the ${kind} range ${cidr}`;
  const isInside = (address: string): boolean => isWithin(address, cidr);
  if (isInside(ip)) return { summary: `the node address ${ip} lies in ${range}` };
  // Once there is a cluster, a host may be meant to use its DNS.
  const resolver = spec.isNew ? seen?.resolvers?.servers?.find(isInside) : undefined;
  if (resolver !== undefined) return { summary: `the name server ${resolver} lies in ${range}` };
  // A node that has had pods has routes for them, on links of any name.
  const routes = (seen?.routes ?? []).filter(({ link, indirect }) =>
    stage === 'new' ? !POD_LINK.test(link) : !indirect && link === nodeLink(host)?.interface,
  );
  // A wider route through a gateway is much like the default one, and one to the whole range is made for the cluster.
  const route = routes.find((own) => overlap(own.cidr, cidr) && (!own.indirect || prefixOf(own.cidr) > prefixOf(cidr)));
  if (!route || (kind === 'service' && route.cidr === cidr)) return undefined;
  return {
    severity: faultIf(stage === 'new' && !route.indirect && prefixOf(route.cidr) >= prefixOf(cidr)),
    summary: `the ${route.indirect ? 'route to' : 'network'} ${route.cidr} overlaps ${range}`,
    evidence: `ip route has it on ${route.link}`,
  };
}

function spareRange(hosts: readonly CheckedHost[], spec: ClusterSpec): string | undefined {
  const routes = hosts.flatMap(({ state }) => state.inspection?.routes ?? []);
  const taken = [...namedRanges(spec), ...routes].map(({ cidr }) => cidr);
  return SPARE_RANGES.find((spare) => !taken.some((cidr) => overlap(cidr, spare)));
}

const findClashes = eachHost(ALWAYS, (host, spec) =>
  spec.purpose === 'doctor' || isJoining(host)
    ? namedRanges(spec).flatMap((range) => clashWith(host, range, spec) ?? [])
    : [],
);

const rangeOverlap: Check = {
  id: 'range-overlap',
  subject: 'cni',
  symptom: 'Pods time out on their way to the API, to DNS or to the local network.',
  fix: "Choose another kubernetes_pod_network.cidr or kubernetes_service_cidr. A live cluster's ranges cannot change, so there move the host's network.",
  find(cluster) {
    const spare = cluster.spec.isNew ? spareRange(cluster.checked, cluster.spec) : undefined;
    const fix = `Choose another kubernetes_pod_network.cidr or kubernetes_service_cidr. No host has a route into ${spare ?? ''}.`;
    return findClashes(cluster).map((clash) => ({ ...clash, ...(spare && { fix }) }));
  },
};

const podRangeFull: Check = {
  id: 'pod-range-full',
  symptom: 'A later node gets no pod range, and its pod network keeps crashing.',
  fix: 'Choose a wider kubernetes_pod_network.cidr for a new cluster, or a longer node-cidr-mask-size for the controller manager.',
  find({ hosts, checked, spec: { plan, settings, podRanges } }) {
    // The other networks, and a controller manager with settings of its own, may hand out ranges in other ways.
    if (!plan || !settings || 'controllerManager' in settings.kubernetes_config_cluster_configuration) return undefined;
    if (!['flannel', 'bridge'].includes(plan.cni) || !checked.some(({ stage }) => stage === 'new')) return undefined;
    const flags = extraArgsOf(settings, 'kube-controller-manager');
    const prefix = Number(flags.find(({ name }) => /^node-cidr-mask-size(-ipv4)?$/.test(name))?.value ?? 24);
    const registered = nodesSeenBy(hosts.find(({ name }) => name === plan.leader)?.state);
    const nodes = new Set(Object.keys({ ...registered, ...plan.nodes }));
    for (const { name } of plan.removals) nodes.delete(name);
    return podRanges.flatMap((range) => {
      const room = Math.floor(2 ** (prefix - prefixOf(range)));
      const summary = `the pod range ${range} has room for ${room} of ${nodes.size} nodes, each of which takes a /${prefix}`;
      return room < nodes.size ? { hosts: checked.filter(isJoining).map(({ name }) => name), summary } : [];
    });
  },
};

const noDefaultRoute: Check = {
  id: 'no-default-route',
  symptom: 'The pod network crashes, because the host has no way to the address of the API Service.',
  fix: 'Add a default route, or a route for the service range. Its gateway need not lead anywhere.',
  find: eachInspected(ALL_BUT_UPGRADING, ({ routes, hasDefaultRoute }, host, { serviceRanges, plan }) => {
    if (!routes || hasDefaultRoute) return undefined;
    if (routes.some(({ cidr }) => serviceRanges.some((range) => isWithin(range, cidr)))) return undefined;
    return {
      // The agents of these reach the API through its Service, from the host's own network.
      severity: faultIf(isJoining(host) && (plan?.cni === 'flannel' || plan?.cni === 'calico')),
      summary: 'there is no default route, and none for the service range',
      evidence: `ip route has ${routes.map(({ cidr }) => cidr).join(', ') || 'nothing'}`,
    };
  }),
};

export const RANGE_CHECKS = [rangeOverlap, podRangeFull, noDefaultRoute];
