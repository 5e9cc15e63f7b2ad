import { isIPv4 } from 'node:net';
import { maxUnavailableOf } from '../graph/window.ts';
import { adopt } from './adoption/adopt.ts';
import { unclaimed, withInherited } from './adoption/inheritance.ts';
import { PROXY_ENDPOINT, type Cluster, type ContainerdStep, type Departure, type NodePlan } from './cluster.ts';
import { endpointOf, recordedForm, type ClusterSettings } from './cluster-settings.ts';
import { chooseCniRelease, CNI_SETTINGS, cniOf } from './cni-release.ts';
import { departuresOf } from './departures.ts';
import { classify, commonCa, founder, names, refusal, type Candidate, type KnownNode } from './identity.ts';
import { impossibleChanges } from './live-changes.ts';
import { nodeAddresses, type NodeAddress } from './node-address.ts';
import { isServing, isUp, planNode, type Round } from './node-plan.ts';
import { membersSeenBy, type Member } from './node-state.ts';
import { lineageOf } from './old-masters.ts';
import type { NodeRecord, Restoration } from './record.ts';
import { allowedStep, type ContainerdRound } from './requirements.ts';
import { chooseCourse, type Course } from './upgrade-path.ts';
import type { Settings } from './variables.ts';
import { compareVersions, minorOf, MINORS } from './versions.ts';

export const SURVEY_SETTINGS = [
  'kubernetes_version',
  'kubernetes_allow_pods_on_control_plane',
  'kubernetes_max_unavailable',
  ...CNI_SETTINGS,
] as const;

export interface Survey {
  name: string;
  candidates: Candidate[];
  shared: ClusterSettings;
  settings: Pick<Settings, (typeof SURVEY_SETTINGS)[number]>;
  /** Nodes that a restore cleans, which are planned with its first master so that they can be checked beforehand. */
  rejoining?: readonly string[];
}

/** What the nodes' states say about the cluster as a whole. */
interface Picture {
  candidates: readonly Candidate[];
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
  members: Map<string, Member>;
  joined: KnownNode[];
  departures: Departure[];
}

/** Decides from every node's state what the run is to do, or refuses with all the reasons at once. */
export function decide(survey: Survey): Cluster {
  const { name, settings } = survey;
  const picture = pictureOf(survey);
  const { candidates, nodes, leader, live, serving, members, restoring, departures } = picture;
  const inherited = live?.inherited_settings ? unclaimed(live.inherited_settings, survey.shared) : null;
  const shared = withInherited(survey.shared, inherited);
  const refusals = obstaclesIn(picture, shared);
  const { version, upgrade, behind, postponed } = courseOf(picture, settings.kubernetes_version, refusals);
  const minor = minorOf(version);
  if (!MINORS.includes(minor)) throw refusal([`the cluster runs ${version}, which this kprov does not know`]);
  const cni = cniOf(shared.kubernetes_pod_network);
  const involved = involvedIn(picture, upgrade !== null, survey.rejoining);
  const addresses = nodeAddresses(involved, refusals);
  const workers = candidates.filter(({ works, absent }) => works && !absent);
  const round = {
    ...{ leader, serving, members, version, cni, addresses },
    behind: new Set(behind),
    declared: survey.shared,
    podsOnMasters: settings.kubernetes_allow_pods_on_control_plane,
    hasWorkers: workers.length > 0,
    containerd: containerdRoundOf(picture, involved, { version, upgrade }, cni),
  } satisfies Round;
  const plans = involved.map((node): [string, NodePlan] => [node.name, planNode(node, round, refusals)]);
  const cniRelease = chooseCniRelease(cni, settings, live?.cni_version, refusals);
  if (refusals.length > 0) throw refusal(refusals);

  const maxUnavailable = maxUnavailableOf(settings.kubernetes_max_unavailable, workers.length);
  const down = workers.filter((worker) => members.has(worker.name) && !isUp(members.get(worker.name), cni));
  const joining = plans.flatMap(([node, { action }]) => (action === 'join' ? [node] : []));
  const withStep = (...steps: ContainerdStep[]): string[] =>
    plans.flatMap(([node, { containerd }]) => (steps.includes(containerd.update.step) ? [node] : []));
  const newcomers = nodes.filter(
    ({ role, standing, selected }) => role === 'master' && standing === 'clean' && selected,
  );
  return {
    name,
    ca: live ? picture.ca : null,
    minor,
    version: version === minor ? null : version,
    upgrade,
    containerd_updates: withStep('roll', 'finish', 'roll back'),
    leader: leader.name,
    serving,
    endpoint: endpointOf(shared.kubernetes_api_endpoint ?? PROXY_ENDPOINT),
    proxied: shared.kubernetes_api_endpoint === null,
    masters: masterAddresses(picture, addresses),
    live_masters: picture.masters.map((master) => master.name),
    width: Math.max(1, maxUnavailable - down.length),
    max_unavailable: maxUnavailable,
    cni,
    cni_release: cniRelease,
    nodes: Object.fromEntries(plans),
    bystanders: joining.length > 0 ? involved.filter(({ selected }) => !selected).map((node) => node.name) : [],
    departures: upgrade ? [] : departures,
    replacements: departures.some(({ alive }) => alive) ? joining : [],
    newcomers: live && !restoring ? newcomers.map((node) => node.name) : [],
    adopting: picture.adopting,
    inherited,
    restoring,
    restore: picture.restore ?? null,
    continues: (live !== null && !serving) || postponed || departures.length > 0 || withStep('wait').length > 0,
  };
}

function pictureOf({ name, shared, candidates: listed }: Survey): Picture {
  const refusals: string[] = [];
  const { restore, returned, candidates: current } = lineageOf(listed, name);
  const { candidates, adopting } = adopt(current, name, shared, refusals);
  if (refusals.length > 0) throw refusal(refusals);
  const { nodes, ca } = identify(candidates, name);
  const masters = nodes.filter(({ role, standing }) => role === 'master' && standing === 'joined');
  if (returned.length > 0 && masters.length === 0 && !nodes.some(({ state }) => state.unfinished === 'restore'))
    throw refusal([
      `the cluster was restored without ${names(returned)}, and no restored master could be read: bring one back, or restore again`,
    ]);
  const leader = chooseLeader(candidates, nodes, masters);
  const restoring = leader.state.unfinished === 'restore';
  const view = leader.standing === 'joined' ? membersSeenBy(leader.state) : undefined;
  const members = new Map(Object.entries(view ?? {}));
  return {
    ...{ candidates, adopting, nodes, ca, masters, leader, restoring, restore, members },
    live: leader.standing === 'joined' || restoring ? leader.state.record : null,
    serving: view !== undefined,
    joined: nodes.filter(
      ({ name: host, role, standing }) => standing === 'joined' && (role === 'master' || !view || members.has(host)),
    ),
    departures: departuresOf(candidates, {
      name,
      members,
      etcd: leader.state.etcd?.map((member) => member.name) ?? [],
      outdated: returned.map((host) => host.name),
    }),
  };
}

/** What cannot be done to the cluster as it is, or not within the limit. */
function obstaclesIn({ live, leader, departures, adopting }: Picture, shared: ClusterSettings): string[] {
  const obstacles = live?.settings ? impossibleChanges(live.settings, recordedForm(shared)) : [];
  if (leader.selected) return obstacles;
  const { api } = leader.state;
  if (live && api && 'problem' in api) obstacles.push(`on ${leader.name}, which is outside the limit, ${api.problem}`);
  if (departures.length > 0 || adopting.includes(leader.name))
    obstacles.push(`${departures.length > 0 ? 'removing a node' : 'adopting a cluster'} needs a master in the limit`);
  return obstacles;
}

/** A cluster is adopted, restored and rid of nodes at the version that it has. */
function courseOf(picture: Picture, setting: string | null, refusals: string[]): Course & { postponed: boolean } {
  const { candidates, joined, adopting, departures, live, restoring, serving } = picture;
  const wanted = setting?.replace(/^v/, '');
  const waits = adopting.length > 0 || departures.length > 0;
  const postponed = waits && compareVersions(wanted ?? live?.version ?? '', live?.version ?? '') > 0;
  if (restoring && live) return { version: live.version, upgrade: null, behind: [], postponed };
  const members = serving ? picture.members : undefined;
  const course = chooseCourse({ wanted: postponed ? undefined : wanted, candidates, joined, members }, refusals);
  if (course.upgrade && adopting.length > 0)
    refusals.push(`bring all nodes to ${course.version} before kprov adopts them`);
  return { ...course, postponed };
}

/** containerd is updated before an upgrade begins, but after one that has begun, and after adoptions, removals and repairs. */
function containerdRoundOf(
  { joined, masters, adopting, departures, serving, members }: Picture,
  involved: readonly KnownNode[],
  { version, upgrade }: Pick<Course, 'version' | 'upgrade'>,
  cni: Cluster['cni'],
): ContainerdRound {
  const minor = minorOf(version);
  const hasBegun = masters.some(({ state }) => (state.apiServerVersion ?? state.record?.version) === version);
  const begins = upgrade !== null && !hasBegun;
  const allServe = joined.every((node) => !node.selected || isServing(node, { serving, members, cni }));
  const isCalm = upgrade ? begins : allServe && adopting.length + departures.length === 0;
  const goal = begins && minorOf(upgrade.goal) !== minorOf(upgrade.from) ? minorOf(upgrade.goal) : null;
  const upgrades = begins && minor !== minorOf(upgrade.from);
  return { minor, goal, upgrades, allowed: allowedStep(involved, serving, isCalm) };
}

/** New nodes wait for the round in which the cluster has arrived, and new masters for one in which it answers. */
function involvedIn(
  { restoring, leader, joined, nodes, live, serving }: Picture,
  upgrades: boolean,
  rejoining: readonly string[] = [],
): KnownNode[] {
  if (restoring) return nodes.filter((node) => node === leader || rejoining.includes(node.name));
  const takesPart = ({ selected, standing, role }: KnownNode): boolean =>
    standing === 'joined' || (selected && (role === 'worker' || !live || serving));
  return upgrades ? joined : nodes.filter(takesPart);
}

/** The cluster's Nodes that the inventory does not list. */
export function straysOf({ candidates }: Survey, { leader }: Cluster): string[] {
  const members = membersSeenBy(candidates.find(({ name }) => name === leader)?.state);
  const listed = new Set(candidates.map(({ name }) => name));
  return Object.keys(members ?? {}).filter((name) => !listed.has(name));
}

/** Nothing more can be said about hosts that may belong to someone else, so they end the survey. */
function identify(candidates: readonly Candidate[], name: string): { nodes: KnownNode[]; ca: string | null } {
  const refusals: string[] = [];
  const known = candidates.flatMap((candidate): KnownNode[] => {
    const { state } = candidate;
    const standing = state && classify(candidate, state, name);
    if (typeof standing === 'object') refusals.push(standing.refusal);
    return state && typeof standing === 'string' ? [{ ...candidate, state, standing }] : [];
  });
  const ca = commonCa(known, refusals);
  if (refusals.length > 0) throw refusal(refusals);
  return { nodes: known.filter(({ absent }) => !absent), ca };
}

function chooseLeader(
  candidates: readonly Candidate[],
  nodes: readonly KnownNode[],
  masters: readonly KnownNode[],
): KnownNode {
  const refusals: string[] = [];
  const serving = masters.filter(({ state }) => membersSeenBy(state));
  const eligible = serving.length > 0 ? serving : masters;
  const leader =
    eligible.find(({ selected }) => selected) ??
    eligible[0] ??
    nodes.find(({ state }) => state.unfinished === 'restore') ??
    founder(candidates, nodes, refusals);
  if (!leader) throw refusal(refusals);
  return leader;
}

/**
 * A master that cannot be read stays on the list, so that its outage rewrites nothing on the other nodes.
 * One from before a restore is not on it until it has been cleaned.
 */
function masterAddresses(
  { candidates, members, restore }: Picture,
  known: Map<string, NodeAddress>,
): Cluster['masters'] {
  const old = restore?.old_masters ?? [];
  return candidates.flatMap(({ name, role, address, absent, state }) => {
    const isUsable = !state && isIPv4(address) && !old.some((master) => master.name === name);
    const ip = known.get(name)?.ip ?? members.get(name)?.ip ?? (isUsable ? address : undefined);
    const isCurrent = ip !== undefined && !old.some((master) => master.ip === ip);
    return role === 'master' && !absent && isCurrent ? [{ name, ip }] : [];
  });
}
