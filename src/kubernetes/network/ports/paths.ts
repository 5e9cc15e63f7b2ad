import { peerAddressOf } from '../../etcd/member-checks.ts';
import {
  controlPlanes,
  isJoining,
  nodeIps,
  nodeLink,
  sharedAddresses,
  type CheckedHost,
  type ClusterSpec,
  type ClusterState,
} from '../../model/cluster-state.ts';
import { finding, type Cause, type Finding } from '../../model/finding.ts';
import { hostOf } from '../../model/ranges.ts';

export type Protocol = 'tcp' | 'udp';

/** A connection that the cluster needs. */
export interface NetworkPath {
  from: string;
  /** Undefined for the API endpoint, whose name may stand in `ip`. */
  to: string | undefined;
  ip: string;
  port: number;
  protocol: Protocol;
  /** Something listens there, so a refusal can only be a firewall's. */
  answers: boolean;
}

/** `outcome` holds the system's message for a failure. */
export type Trial = NetworkPath & { outcome: 'open' | 'silent' | { error: string } };

export const PORT_BLOCKED: Cause = {
  id: 'port-blocked',
  symptom: 'A join waits for minutes, or all nodes are Ready but pods cannot reach those of other nodes.',
  fix: "Let that port through both hosts' firewalls, and any security group between them.",
};

const API_PORT = 6443;
const ETCD_PORTS = [2379, 2380];
const KUBELET_PORT = 10250;

/** A firewall that the run will turn off, or is refused for, would only hide what else is in the way. */
function canBeTried(host: CheckedHost): boolean {
  const { firewall, skippedChecks } = host.settings;
  const firewallStays = firewall === 'keep' || (firewall === null && skippedChecks.includes('firewall-on'));
  return (
    nodeLink(host) !== undefined && !host.plan?.ip_is_guess && (host.state.firewalls.length === 0 || firewallStays)
  );
}

/** What listens on a half-built node may be gone a moment later. */
function listensOn({ state, stage, ip = '' }: CheckedHost, port: number): boolean {
  const listeners = stage === 'serving' ? state.inspection?.listeners : undefined;
  return listeners?.some((own) => own.port === port && ['*', '0.0.0.0', '::', ip].includes(own.address)) ?? false;
}

/** The UDP port of the pod network's tunnels. Undefined where the user's own manifest or values may have changed it. */
function tunnelPortOf({ plan, network }: ClusterSpec): number | undefined {
  if (plan?.cni === 'calico') return 4789;
  const isUsual = !Object.keys(network?.ciliumValues ?? {}).some((key) => /^(routingMode|tunnel|encryption)/.test(key));
  return (plan?.cni === 'flannel' && network?.flannelIsStock) || (plan?.cni === 'cilium' && isUsual) ? 8472 : undefined;
}

/** Those to or from a host that is to join. Each worker is paired with the masters and one neighbour, not with all. */
export function pathsToTry({ checked, spec }: ClusterState): NetworkPath[] {
  const [{ proxied, endpoint } = {}, tunnelPort] = [spec.plan, tunnelPortOf(spec)];
  const all = checked.filter(({ settings }) => !settings.skippedChecks.includes(PORT_BLOCKED.id));
  const duplicated = sharedAddresses(all);
  const hosts = all.filter((host) => canBeTried(host) && !duplicated.has(host.ip ?? ''));
  const masters = hosts.filter(({ role }) => role === 'master');
  const between = (
    from: CheckedHost | undefined,
    to: CheckedHost,
    port: number,
    protocol: Protocol = 'tcp',
  ): NetworkPath[] => {
    if (!from || from === to || !(isJoining(from) || isJoining(to))) return [];
    const answers = protocol === 'tcp' && listensOn(to, port);
    return [{ from: from.name, to: to.name, ip: to.ip ?? '', port, protocol, answers }];
  };
  // Before the first master is up, a load balancer may rightly drop everything.
  const toEndpoint = (host: CheckedHost): NetworkPath[] => {
    if (spec.isNew || proxied || endpoint === undefined || !isJoining(host)) return [];
    const port = Number(endpoint.split(':').at(-1));
    return [{ from: host.name, to: undefined, ip: hostOf(endpoint), port, protocol: 'tcp', answers: false }];
  };
  return hosts.flatMap((host, index) => [
    // Behind a load balancer, the masters' own port may be closed to workers on purpose.
    ...masters
      .filter(({ ip = '' }) => proxied || host.role === 'master' || endpoint === `${ip}:${API_PORT}`)
      .flatMap((master) => between(host, master, API_PORT)),
    ...masters.flatMap((peer) =>
      host.role === 'master' ? ETCD_PORTS.flatMap((port) => between(host, peer, port)) : [],
    ),
    ...(isJoining(host) ? masters.flatMap((master) => between(master, host, KUBELET_PORT)) : []),
    // On a host that has had pods the kernel holds the tunnel's port, and does not say what arrives.
    ...(tunnelPort !== undefined && host.stage === 'new' ? between(hosts.at(index - 1), host, tunnelPort, 'udp') : []),
    ...toEndpoint(host).filter(({ ip }) => !masters.some((master) => master.ip === ip)),
  ]);
}

function obstacleIn({ outcome, answers, protocol }: Trial): string | undefined {
  if (outcome === 'open') return undefined;
  if (outcome === 'silent')
    return protocol === 'udp' ? 'no datagram arrived' : 'the connection timed out, so packets are dropped';
  if (/refused/i.test(outcome.error))
    return answers ? 'the connection was refused although the port listens, so a firewall rejects it' : undefined;
  // Other errors, such as a name that is unknown, say nothing about the way there.
  return /unreachable|no route|not permitted|denied/i.test(outcome.error)
    ? `the connection failed: ${outcome.error}`
    : undefined;
}

export function blockedPaths(trials: readonly Trial[]): Finding[] {
  return trials.flatMap((trial) => {
    const { from, to, ip, port, protocol } = trial;
    const evidence = obstacleIn(trial);
    if (evidence === undefined) return [];
    const summary = `${from} cannot reach ${to ?? 'the API endpoint'} at ${ip} on ${protocol.toUpperCase()} port ${port}`;
    return finding(PORT_BLOCKED, { hosts: to === undefined ? [from] : [from, to], summary, evidence });
  });
}

/** Those of a live cluster that are known to listen: from each master to its peers' etcd, and from `source` to every kubelet. */
export function livePaths(cluster: ClusterState, source: string): Record<'etcd' | 'kubelets', NetworkPath[]> {
  const listeners = new Map(cluster.checked.map(({ name, state }) => [name, state.inspection?.listeners ?? []]));
  const path = (from: string, to: string, ip: string, port: number): NetworkPath[] => {
    const listens = listeners.get(to)?.some((own) => own.port === port && !own.address.startsWith('127.'));
    return from !== to && listens ? [{ from, to, ip, port, protocol: 'tcp', answers: true }] : [];
  };
  const members = controlPlanes(cluster)
    .map((master) => ({ ...master, ip: peerAddressOf(master) }))
    .filter(({ addresses, ip }) => addresses.includes(ip));
  return {
    etcd: members.flatMap((from) =>
      members.flatMap((to) => ETCD_PORTS.flatMap((port) => path(from.name, to.name, to.ip, port))),
    ),
    kubelets: [...nodeIps(cluster)].flatMap(([name, ip]) => path(source, name, ip, KUBELET_PORT)),
  };
}
