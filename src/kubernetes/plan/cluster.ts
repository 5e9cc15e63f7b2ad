import { isIPv4 } from 'node:net';
import { maxUnavailableOf } from '../../graph/window.ts';
import { adopt } from '../adoption/adopt.ts';
import { restoreHistoryOf } from '../backup/old-masters.ts';
import { impossibleChanges } from '../control-plane/immutable-settings.ts';
import {
  PROXY_ENDPOINT,
  type ClusterPlan,
  type ContainerdStep,
  type NodePlan,
  type Removal,
} from '../model/cluster-plan.ts';
import { cniOf, endpointOf, recordedForm, type ClusterSettings } from '../model/cluster-settings.ts';
import { unclaimed, withInherited } from '../model/inheritance.ts';
import { holdsCluster, names, refusal, type InventoryHost, type KnownNode } from '../model/inventory-host.ts';
import { nodesSeenBy, type NodeSummary } from '../model/node-state.ts';
import { isUp } from '../model/readiness.ts';
import type { NodeRecord, Restoration } from '../model/record.ts';
import { pick, type Values } from '../model/schemas.ts';
import { compareVersions, minorOf, MINORS, VERSION_VARIABLE, withoutV } from '../model/versions.ts';
import { chooseCniRelease } from '../network/release.ts';
import { CNI_VARIABLES } from '../network/variables.ts';
import { NODE_VARIABLES } from '../node/variables.ts';
import { allowedStep, type ContainerdRound } from '../runtime/choose-package.ts';
import { planUpgrade, type UpgradePlan } from '../upgrade/upgrade-path.ts';
import { nodeAddresses, type NodeAddress } from './addresses.ts';
import { classify, commonCa, firstMaster } from './membership.ts';
import { isServing, planNode, type Round } from './node.ts';

export const PLAN_SETTINGS = {
  ...VERSION_VARIABLE,
  ...pick(NODE_VARIABLES, 'kubernetes_allow_pods_on_control_plane', 'kubernetes_max_unavailable'),
  ...CNI_VARIABLES,
};

export interface PlanInput {
  name: string;
  hosts: InventoryHost[];
  settings: ClusterSettings;
  others: Values<typeof PLAN_SETTINGS>;
  /** Nodes that a restore cleans, which are planned with its first master so that they can be checked beforehand. */
  rejoining?: readonly string[];
}

/** What the nodes' states say about the cluster as a whole. */
interface Discovery {
  hosts: readonly InventoryHost[];
  adopting: string[];
  nodes: KnownNode[];
  ca: string | null;
  /** Those that have joined. */
  masters: KnownNode[];
  leader: KnownNode;
  restoring: boolean;
  restore: Restoration | undefined;
  /** The leader's record, if there is a cluster. */
  live: NodeRecord | null;
  /** Whether the leader's API server answers. If not, there are no members. */
  serving: boolean;
  members: Map<string, NodeSummary>;
  joined: KnownNode[];
  removals: Removal[];
}

/** Decides from every node's state what the run is to do, or refuses with all the reasons at once. */
export function planCluster(input: PlanInput): ClusterPlan {
  const { name, others } = input;
  const discovery = discover(input);
  const { hosts, nodes, leader, live, serving, members, restoring, removals } = discovery;
  const inherited = live?.inherited_settings ? unclaimed(live.inherited_settings, input.settings) : null;
  const settings = withInherited(input.settings, inherited);
  const refusals = obstaclesIn(discovery, settings);
  const { version, upgrade, behind, postponed } = upgradePlanOf(discovery, others.kubernetes_version, refusals);
  const minor = minorOf(version);
  if (!MINORS.includes(minor)) throw refusal([`the cluster runs ${version}, which this kprov does not know`]);
  const cni = cniOf(settings.kubernetes_pod_network);
  const involved = involvedIn(discovery, upgrade !== null, input.rejoining);
  const addresses = nodeAddresses(involved, refusals);
  const workers = hosts.filter(({ works, absent }) => works && !absent);
  const round = {
    ...{ leader, serving, members, version, cni, addresses },
    behind: new Set(behind),
    declared: input.settings,
    podsOnMasters: others.kubernetes_allow_pods_on_control_plane,
    hasWorkers: workers.length > 0,
    containerd: containerdRoundOf(discovery, involved, { version, upgrade }, cni),
  } satisfies Round;
  const plans = involved.map((node): [string, NodePlan] => [node.name, planNode(node, round, refusals)]);
  const cniRelease = chooseCniRelease(cni, others, live?.cni_version, refusals);
  if (refusals.length > 0) throw refusal(refusals);

  const maxUnavailable = maxUnavailableOf(others.kubernetes_max_unavailable, workers.length);
  const down = workers.filter((worker) => members.has(worker.name) && !isUp(members.get(worker.name), cni));
  const joining = plans.flatMap(([node, { action }]) => (action === 'join' ? [node] : []));
  const withStep = (...steps: ContainerdStep[]): string[] =>
    plans.flatMap(([node, { containerd }]) => (steps.includes(containerd.update.step) ? [node] : []));
  const newMasters = nodes.filter(
    ({ role, membership, selected }) => role === 'master' && membership === 'clean' && selected,
  );
  return {
    name,
    ca: live ? discovery.ca : null,
    minor,
    version: version === minor ? null : version,
    upgrade,
    containerd_updates: withStep('drain and replace', 'finish', 'roll back'),
    leader: leader.name,
    serving,
    endpoint: endpointOf(settings.kubernetes_api_endpoint ?? PROXY_ENDPOINT),
    proxied: settings.kubernetes_api_endpoint === null,
    masters: masterAddresses(discovery, addresses),
    live_masters: discovery.masters.map((master) => master.name),
    batch_size: Math.max(1, maxUnavailable - down.length),
    max_unavailable: maxUnavailable,
    cni,
    cni_release: cniRelease,
    nodes: Object.fromEntries(plans),
    outside_limit: joining.length > 0 ? involved.filter(({ selected }) => !selected).map((node) => node.name) : [],
    removals: upgrade ? [] : removals,
    replacements: removals.some(({ alive }) => alive) ? joining : [],
    new_masters: live && !restoring ? newMasters.map((node) => node.name) : [],
    adopting: discovery.adopting,
    inherited,
    restoring,
    restore: discovery.restore ?? null,
    continues: (live !== null && !serving) || postponed || removals.length > 0 || withStep('wait').length > 0,
  };
}

function discover({ name, settings, hosts: listed }: PlanInput): Discovery {
  const refusals: string[] = [];
  const { restore, returned, hosts: current } = restoreHistoryOf(listed, name);
  const { hosts, adopting } = adopt(current, name, settings, refusals);
  if (refusals.length > 0) throw refusal(refusals);
  const { nodes, ca } = identify(hosts, name);
  const masters = nodes.filter(({ role, membership }) => role === 'master' && membership === 'joined');
  if (returned.length > 0 && masters.length === 0 && !nodes.some(({ state }) => state.unfinished === 'restore'))
    throw refusal([
      `the cluster was restored without ${names(returned)}, and no restored master could be read: bring one back, or restore again`,
    ]);
  const leader = chooseLeader(hosts, nodes, masters);
  const restoring = leader.state.unfinished === 'restore';
  const view = leader.membership === 'joined' ? nodesSeenBy(leader.state) : undefined;
  const members = new Map(Object.entries(view ?? {}));
  return {
    ...{ hosts, adopting, nodes, ca, masters, leader, restoring, restore, members },
    live: leader.membership === 'joined' || restoring ? leader.state.record : null,
    serving: view !== undefined,
    joined: nodes.filter(
      ({ name: host, role, membership }) =>
        membership === 'joined' && (role === 'master' || !view || members.has(host)),
    ),
    removals: removalsOf(hosts, {
      name,
      members,
      etcd: leader.state.etcd?.map((member) => member.name) ?? [],
      outdated: returned.map((host) => host.name),
    }),
  };
}

/** What cannot be done to the cluster as it is, or not within the limit. */
function obstaclesIn({ live, leader, removals, adopting }: Discovery, settings: ClusterSettings): string[] {
  const obstacles = live?.settings ? impossibleChanges(live.settings, recordedForm(settings)) : [];
  if (leader.selected) return obstacles;
  const { api } = leader.state;
  if (live && api && 'problem' in api) obstacles.push(`on ${leader.name}, which is outside the limit, ${api.problem}`);
  if (removals.length > 0 || adopting.includes(leader.name))
    obstacles.push(`${removals.length > 0 ? 'removing a node' : 'adopting a cluster'} needs a master in the limit`);
  return obstacles;
}

/** An adoption, a restore and removals all come before any upgrade. */
function upgradePlanOf(
  discovery: Discovery,
  setting: string | null,
  refusals: string[],
): UpgradePlan & { postponed: boolean } {
  const { hosts, joined, adopting, removals, live, restoring, serving } = discovery;
  const wanted = withoutV(setting);
  const waits = adopting.length > 0 || removals.length > 0;
  const postponed = waits && compareVersions(wanted ?? live?.version ?? '', live?.version ?? '') > 0;
  if (restoring && live) return { version: live.version, upgrade: null, behind: [], postponed };
  const members = serving ? discovery.members : undefined;
  const planned = planUpgrade({ wanted: postponed ? undefined : wanted, hosts, joined, members }, refusals);
  if (planned.upgrade && adopting.length > 0)
    refusals.push(`bring all nodes to ${planned.version} before kprov adopts them`);
  return { ...planned, postponed };
}

/** containerd is updated before an upgrade begins, but after one that has begun, and after adoptions, removals and repairs. */
function containerdRoundOf(
  { joined, masters, adopting, removals, serving, members }: Discovery,
  involved: readonly KnownNode[],
  { version, upgrade }: Pick<UpgradePlan, 'version' | 'upgrade'>,
  cni: ClusterPlan['cni'],
): ContainerdRound {
  const minor = minorOf(version);
  const hasBegun = masters.some(({ state }) => (state.apiServerVersion ?? state.record?.version) === version);
  const begins = upgrade !== null && !hasBegun;
  const allServe = joined.every((node) => !node.selected || isServing(node, { serving, members, cni }));
  const isStable = upgrade ? begins : allServe && adopting.length + removals.length === 0;
  const goal = begins && minorOf(upgrade.goal) !== minorOf(upgrade.from) ? minorOf(upgrade.goal) : null;
  const upgrades = begins && minor !== minorOf(upgrade.from);
  return { minor, goal, upgrades, allowed: allowedStep(involved, serving, isStable) };
}

/** New nodes join after an upgrade, and new masters only once the API server answers. */
function involvedIn(
  { restoring, leader, joined, nodes, live, serving }: Discovery,
  upgrades: boolean,
  rejoining: readonly string[] = [],
): KnownNode[] {
  if (restoring) return nodes.filter((node) => node === leader || rejoining.includes(node.name));
  const takesPart = ({ selected, membership, role }: KnownNode): boolean =>
    membership === 'joined' || (selected && (role === 'worker' || !live || serving));
  return upgrades ? joined : nodes.filter(takesPart);
}

/** The cluster's Nodes that the inventory does not list. */
export function unlistedNodes({ hosts }: PlanInput, { leader }: ClusterPlan): string[] {
  const members = nodesSeenBy(hosts.find(({ name }) => name === leader)?.state);
  const listed = new Set(hosts.map(({ name }) => name));
  return Object.keys(members ?? {}).filter((name) => !listed.has(name));
}

/** Nothing more can be said about hosts that may belong to someone else, so they end the planning. */
function identify(hosts: readonly InventoryHost[], name: string): { nodes: KnownNode[]; ca: string | null } {
  const refusals: string[] = [];
  const known = hosts.flatMap((entry): KnownNode[] => {
    const { state } = entry;
    const membership = state && classify(entry, state, name);
    if (typeof membership === 'object') refusals.push(membership.refusal);
    return state && typeof membership === 'string' ? [{ ...entry, state, membership }] : [];
  });
  const ca = commonCa(known, refusals);
  if (refusals.length > 0) throw refusal(refusals);
  return { nodes: known.filter(({ absent }) => !absent), ca };
}

function chooseLeader(
  hosts: readonly InventoryHost[],
  nodes: readonly KnownNode[],
  masters: readonly KnownNode[],
): KnownNode {
  const refusals: string[] = [];
  const serving = masters.filter(({ state }) => nodesSeenBy(state));
  const eligible = serving.length > 0 ? serving : masters;
  const leader =
    eligible.find(({ selected }) => selected) ??
    eligible[0] ??
    nodes.find(({ state }) => state.unfinished === 'restore') ??
    firstMaster(hosts, nodes, refusals);
  if (!leader) throw refusal(refusals);
  return leader;
}

/**
 * A master that cannot be read stays on the list, so that its outage rewrites nothing on the other nodes.
 * One from before a restore is not on it until it has been cleaned.
 */
function masterAddresses(
  { hosts, members, restore }: Discovery,
  known: Map<string, NodeAddress>,
): ClusterPlan['masters'] {
  const old = restore?.old_masters ?? [];
  return hosts.flatMap(({ name, role, address, absent, state }) => {
    const isUsable = !state && isIPv4(address) && !old.some((master) => master.name === name);
    const ip = known.get(name)?.ips[0] ?? members.get(name)?.ip ?? (isUsable ? address : undefined);
    const isCurrent = ip !== undefined && !old.some((master) => master.ip === ip);
    return role === 'master' && !absent && isCurrent ? [{ name, ip }] : [];
  });
}

/** The absent hosts of which something is left, in the cluster or on the host, and the masters from before a restore. */
function removalsOf(
  hosts: readonly InventoryHost[],
  cluster: {
    name: string;
    members: ReadonlyMap<string, NodeSummary>;
    etcd: readonly string[];
    outdated: readonly string[];
  },
): Removal[] {
  return hosts.flatMap((entry): Removal[] => {
    const { name, role, absent, selected } = entry;
    const [member, cleans] = [cluster.members.get(name), holdsCluster(entry, cluster.name)];
    if (selected && cluster.outdated.includes(name))
      return [{ name, role, cleans: true, alive: false, outdated: true }];
    if (!absent || !selected || !(cleans || member || cluster.etcd.includes(name))) return [];
    return [
      {
        name,
        role,
        cleans,
        alive: entry.state !== undefined && member !== undefined && member.ready !== 'Unknown',
        outdated: false,
      },
    ];
  });
}
