import { TaskFailure, type Peer } from '../../modules/module.ts';
import { fields } from '../../schema/types.ts';
import { NodeState, type ContainerdSource } from './node-state.ts';
import type { NodeRole } from './record.ts';
import { opaque } from './schemas.ts';

/** What the inventory asks of one host. */
export interface NodeSettings {
  /** Empty leaves the choice to kprov. */
  ips: string[];
  containerdSource: ContainerdSource | null;
  containerdVersion: string | null;
  kubeletFlags: string[];
  /** kubeadm's checks, for any node and for `kubeadm init`. */
  ignoredChecks: string[];
  ignoredAtInit: string[];
  /** kprov's checks. */
  skippedChecks: string[];
  selinux: 'permissive' | 'keep' | null;
  firewall: 'disabled' | 'keep' | null;
  allowsReboot: boolean;
  hasBundle: boolean;
  /** The inventory says how images get to the host: through a proxy, a mirror or a bundle. */
  hasImageRoute: boolean;
}

/** For a host that was not read, and for commands that work without the role. */
export const NO_SETTINGS: NodeSettings = {
  ...{ ips: [], containerdSource: null, containerdVersion: null, kubeletFlags: [] },
  ...{ ignoredChecks: [], ignoredAtInit: [], skippedChecks: [], selinux: null, firewall: null },
  ...{ allowsReboot: false, hasBundle: false, hasImageRoute: false },
};

/** What the role registers on each host as `kubernetes_found`. */
export const NodeReport = fields({ state: NodeState, settings: opaque<NodeSettings>() });

/** A host of the `masters` or `workers` group. */
export interface InventoryHost {
  name: string;
  address: string;
  role: NodeRole;
  /** Whether it is in `workers`, perhaps as well as in `masters`. */
  works: boolean;
  selected: boolean;
  absent: boolean;
  settings: NodeSettings;
  /** Undefined if it was not read. */
  state: NodeState | undefined;
}

export type ReadHost = InventoryHost & { state: NodeState };

/** How far a host has come in joining the cluster. */
export type Membership = 'clean' | 'unfinished' | 'joined';

/** A host that is known to belong to no other cluster. */
export type KnownNode = ReadHost & { membership: Membership };

/** Undefined for a host that is in neither group. */
export function inventoryHost(
  { name, address, groups, selected, absent }: Omit<Peer, 'value'>,
  settings: NodeSettings,
  state?: NodeState,
): InventoryHost | undefined {
  const [isMaster, works] = [groups.includes('masters'), groups.includes('workers')];
  const role = isMaster ? 'master' : 'worker';
  return isMaster || works ? { name, address, role, works, selected, absent, settings, state } : undefined;
}

export function isRead(host: InventoryHost): host is ReadHost {
  return host.state !== undefined;
}

export function names(hosts: readonly { name: string }[]): string {
  return hosts.map(({ name }) => name).join(', ');
}

export function refusal(reasons: readonly string[]): TaskFailure {
  return new TaskFailure(['refusing to go on:', ...new Set(reasons)].join('\n- '));
}

export function isBlank({ role }: InventoryHost, { has }: NodeState): boolean {
  return !has.ca && !has.kubeletConf && !has.apiServer && !(role === 'master' && has.etcdData);
}

/** Why the host must be left alone by whatever acts on the cluster `name`. */
export function whyForeign(host: InventoryHost, state: NodeState, name: string): string | undefined {
  const { record, ca } = state;
  if (isBlank(host, state)) return undefined;
  if (!record) return `${host.name} holds a Kubernetes cluster, or what is left of one, that kprov did not build`;
  if (record.cluster !== name)
    return `${host.name} belongs to the cluster "${record.cluster}", but this inventory is "${name}"`;
  // An init may have died between making its CA and noting it.
  const isUnused = state.unfinished === 'init' && !state.foundingCa && !state.has.kubeletConf && !state.has.apiServer;
  if (ca && !isUnused && ca !== (record.ca ?? state.foundingCa))
    return `${host.name} has another CA than kprov gave it, so it was joined to another cluster since`;
  return undefined;
}

/** Why these hosts are not all of one cluster called `name`, or blank. */
export function foreignHosts(hosts: readonly InventoryHost[], name: string): string[] {
  const cas = new Set(hosts.flatMap(({ state }) => state?.ca ?? []));
  return [
    ...hosts.flatMap((host) => (host.state && whyForeign(host, host.state, name)) ?? []),
    ...(cas.size > 1 ? ['the hosts belong to different clusters: their CAs differ'] : []),
  ];
}

/** Whether cleaning the host would find anything of the cluster `name`. */
export function holdsCluster({ state }: InventoryHost, name: string): boolean {
  return state?.record?.cluster === name || state?.unfinished === 'clean';
}
