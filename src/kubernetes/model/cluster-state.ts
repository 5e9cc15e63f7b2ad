import { groupsOf } from '../../groups-of.ts';
import type { Address } from '../../modules/facts.ts';
import type { ClusterPlan, NodePlan } from './cluster-plan.ts';
import type { ClusterSettings, Ranges, RecordedSettings } from './cluster-settings.ts';
import type { ClusterObjects, Components, ControlPlane } from './components.ts';
import { isRead, type InventoryHost, type ReadHost } from './inventory-host.ts';
import { ownAddresses } from './node-state.ts';
import { internalIp, type Node } from './objects.ts';
import { VIRTUAL_LINK } from './ranges.ts';

/** Such as `registry.k8s.io` and `1.34.3`. */
export function apiServerImage({ pods }: ControlPlane): { repository?: string; version?: string } {
  const image = pods['kube-apiserver']?.spec.containers[0].image ?? '';
  return /^(?<repository>.+)\/[^/]+:v(?<version>\d+\.\d+\.\d+)/.exec(image)?.groups ?? {};
}

/** `resuming` is to join with what kprov left on it earlier. `serving` stays as it is. */
export type Stage = 'new' | 'resuming' | 'upgrading' | 'serving';

export const JOINING: readonly Stage[] = ['new', 'resuming'];
export const CHANGING: readonly Stage[] = [...JOINING, 'upgrading'];
export const ALL_BUT_UPGRADING: readonly Stage[] = [...JOINING, 'serving'];
export const ALWAYS: readonly Stage[] = [...CHANGING, 'serving'];

/** A host that is a node or is to become one, with what the checks need to know of its part. */
export interface CheckedHost extends ReadHost {
  stage: Stage;
  /** Its primary node address. */
  ip: string | undefined;
  /** Only `apply` has one. */
  plan?: NodePlan;
}

export function isJoining({ stage }: CheckedHost): boolean {
  return JOINING.includes(stage);
}

/** What the cluster is to have, by the inventory, or what it has, as far as `doctor` can tell. */
export interface ClusterSpec extends Ranges {
  /** `apply` fixes much by itself, which `doctor` must report. */
  purpose: 'apply' | 'doctor';
  /** Whether there is no cluster yet. */
  isNew: boolean;
  /** Exact, or a minor. */
  version?: string | undefined;
  // Only `apply` knows the rest.
  plan?: ClusterPlan;
  settings?: ClusterSettings;
  /** The settings that an upgrade will find. */
  applied?: RecordedSettings | undefined;
  /** What may have moved the pod network's ports. */
  network?: { flannelIsStock: boolean; ciliumValues: Record<string, unknown> };
  today?: Date;
}

/** All that was read of a cluster. Every check is a pure function of it. */
export interface ClusterState {
  /** Every host of `masters` and `workers`. */
  hosts: readonly InventoryHost[];
  checked: readonly CheckedHost[];
  spec: ClusterSpec;
  /** Only `doctor` reads them, and only if an API server answers. */
  objects?: ClusterObjects | undefined;
}

type HostsAndObjects = Pick<ClusterState, 'hosts' | 'objects'>;

export type ExaminedHost = ReadHost & Components & { addresses: string[] };

/** The hosts whose components were read. */
export function examinedHosts({ hosts }: HostsAndObjects): ExaminedHost[] {
  return hosts.filter(isRead).flatMap((host) => {
    const { components, facts } = host.state;
    return components ? { ...host, ...components, addresses: facts.addresses.map(({ address }) => address) } : [];
  });
}

/** The hosts that run a control plane, whichever group lists them. */
export function controlPlanes(cluster: HostsAndObjects): (ExaminedHost & { plane: ControlPlane })[] {
  return examinedHosts(cluster).flatMap((host) => (host.controlPlane ? { ...host, plane: host.controlPlane } : []));
}

/** Whether every master could be read. */
export function knowsAllMasters({ hosts }: HostsAndObjects): boolean {
  return hosts.every(({ role, state }) => role !== 'master' || state);
}

export function hasAddress({ state }: InventoryHost, ip: string): boolean | undefined {
  return state?.facts.addresses.some(({ address }) => address === ip);
}

/** Each Node, with its host if the inventory has one, and the name by which findings refer to it. */
export function nodesOf({ hosts, objects }: HostsAndObjects): { node: Node; name: string; host?: InventoryHost }[] {
  const nodeName = ({ state }: InventoryHost): string | undefined =>
    state?.components?.stage === 'bare' ? undefined : state?.components?.nodeName;
  // A host that was not read is known only by its name and address.
  const others = hosts.filter((host) => nodeName(host) === undefined);
  const named = new Map([
    ...others.map((host) => [host.name, host] as const),
    ...hosts.map((host) => [nodeName(host), host] as const),
  ]);
  const addressed = new Map(others.map((host) => [host.address, host]));
  return (objects?.nodes ?? []).map((node) => {
    const host = named.get(node.metadata.name) ?? addressed.get(internalIp(node) ?? '');
    return { node, name: host?.name ?? node.metadata.name, host };
  });
}

export function servesApi(cluster: HostsAndObjects): boolean {
  return controlPlanes(cluster).some(({ plane }) => plane.api.problem === undefined);
}

/** The entry of the host's node address. */
export function nodeLink({ state, ip }: CheckedHost): Address | undefined {
  return ownAddresses(state).find(({ address }) => address === ip);
}

/** The node addresses that more than one host has, each with those hosts. */
export function sharedAddresses(hosts: readonly CheckedHost[]): Map<string, CheckedHost[]> {
  const chosen = new Set(hosts.flatMap(({ ip, plan }) => (plan?.ip_is_guess ? [] : ip)));
  const held = hosts.flatMap((host) => ownAddresses(host.state).map((entry) => ({ ...entry, host })));
  const real = held.filter((entry) => chosen.has(entry.address) && !VIRTUAL_LINK.test(entry.interface));
  return new Map(
    [...groupsOf(real, ({ address }) => address)]
      .map(([address, entries]): [string, CheckedHost[]] => [address, [...new Set(entries.map(({ host }) => host))]])
      .filter(([, holders]) => holders.length > 1),
  );
}

/** Each Node's address by its host's name, where the host has it. Checks speak of those that it lacks. */
export function nodeIps(cluster: HostsAndObjects): Map<string, string> {
  return new Map(
    nodesOf(cluster).flatMap(({ node, name, host }) => {
      const ip = internalIp(node);
      return ip !== undefined && host && hasAddress(host, ip) ? [[name, ip] as const] : [];
    }),
  );
}
