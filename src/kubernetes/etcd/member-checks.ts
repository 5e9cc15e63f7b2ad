import { groupsOf } from '../../groups-of.ts';
import { each, type Check, type Observation } from '../model/check.ts';
import { controlPlanes, hasAddress, knowsAllMasters, type ClusterState } from '../model/cluster-state.ts';
import type { ControlPlane } from '../model/components.ts';
import { names } from '../model/inventory-host.ts';
import { hostOf } from '../model/ranges.ts';
import { flagOf } from '../model/static-pod.ts';

type SeenMember = NonNullable<ControlPlane['etcd']>[number];

const DEFAULT_QUOTA_BYTES = 2 ** 31;
const NEARLY_FULL = 0.8;

const hasLeader = (members: readonly SeenMember[]): boolean => members.some(({ status }) => status?.hasLeader);

/** A member counts as up if any master hears from it. A master without a leader may hold an old list. */
function mergedMembers(planes: readonly ControlPlane[]): SeenMember[] {
  const views = planes.flatMap(({ etcd }) => (etcd ? [etcd] : []));
  const current = views.filter(hasLeader);
  return [...groupsOf((current.length > 0 ? current : views).flat(), ({ id }) => id).values()].map(
    (same) => same.find(({ status }) => status) ?? same[0],
  );
}

/** etcdctl takes an id in hex. */
function describeMember({ id, name, ip }: SeenMember): string {
  return `member ${BigInt(id).toString(16)}, ${name || 'never started'}, at ${ip}`;
}

type Master = ReturnType<typeof controlPlanes>[number];

function etcdMasters(cluster: ClusterState): Master[] {
  return controlPlanes(cluster).filter(({ plane }) => plane.pods.etcd);
}

export function peerAddressOf({ plane }: Master): string {
  return hostOf(flagOf(plane.pods.etcd, 'initial-advertise-peer-urls') ?? '');
}

/** Masters whose lists have no member in common run different clusters. */
function splitOf(cluster: ClusterState): Observation | undefined {
  const views = etcdMasters(cluster).flatMap(({ name, plane: { etcd } }) => (etcd ? [{ name, etcd }] : []));
  const [first] = views;
  const others = views.filter(({ etcd }) => !etcd.some(({ id }) => first?.etcd.some((member) => member.id === id)));
  if (!first || others.length === 0) return undefined;
  return {
    summary: `the etcd of ${names(others)} is another cluster than that of ${first.name}`,
    evidence: views.map(({ name, etcd }) => `${name} knows ${etcd.map(describeMember).join('; ')}`).join('\n'),
  };
}

type PlacedMember = SeenMember & {
  /** Its host, if that is known. */
  hosts: string[];
  /** No master runs it any more. */
  isOrphaned: boolean;
};

/** For a check of the members, which means nothing while the masters run different clusters. */
function ofMembers(look: (members: PlacedMember[], cluster: ClusterState) => ReturnType<Check['find']>): Check['find'] {
  return (cluster) => {
    const masters = etcdMasters(cluster);
    const placed = (member: SeenMember): PlacedMember => {
      const { ip, name } = member;
      const host =
        masters.find((master) => peerAddressOf(master) === ip) ??
        cluster.hosts.find((one) => hasAddress(one, ip) ?? (one.address === ip || one.name === name));
      const hasNode = cluster.objects?.nodes.some(({ metadata }) => metadata.name === name);
      const isGone = host ? host.state?.components?.stage === 'bare' : knowsAllMasters(cluster) && !hasNode;
      return { ...member, hosts: host ? [host.name] : [], isOrphaned: member.votes && !member.status && isGone };
    };
    return !splitOf(cluster) && look(mergedMembers(masters.map(({ plane }) => plane)).map(placed), cluster);
  };
}

function about(member: PlacedMember, summary: string): Observation {
  return { hosts: member.hosts, summary, evidence: describeMember(member) };
}

const split: Check = {
  id: 'etcd-split',
  subject: 'quorum',
  symptom: 'After a restore, masters that missed it serve the cluster as it was before.',
  fix: "Reset the masters that were not restored, and join them again; on kprov's clusters, run kprov apply.",
  find: splitOf,
};

const memberDown: Check = {
  id: 'etcd-member-down',
  subject: 'etcd',
  symptom: 'One more failure may stop the cluster, and new masters cannot join.',
  fix: 'Read its log in /var/log/pods, and see that ports 2379 and 2380 are open between the masters.',
  find: ofMembers((members, cluster) => {
    const listed = new Set(members.flatMap(({ hosts }) => hosts));
    const silent = { summary: 'etcd does not answer', evidence: 'nothing answers on its port 2379' };
    const voters = members.filter(({ votes, isOrphaned }) => votes && !isOrphaned);
    return [
      ...each(etcdMasters(cluster), ({ name, plane }) => !plane.etcd && !listed.has(name) && silent),
      ...voters
        .filter(({ status }) => !status || (hasLeader(members) && !status.hasLeader))
        .map((member) => about(member, member.status ? 'etcd is cut off from its leader' : silent.summary)),
    ];
  }),
};

const memberOrphaned: Check = {
  id: 'etcd-member-orphaned',
  subject: 'etcd',
  symptom: "A replacement master fails kubeadm's check of etcd.",
  fix: 'If that machine is gone for good, run etcdctl member remove.',
  find: ofMembers((members) =>
    members
      .filter(({ isOrphaned }) => isOrphaned)
      .map((member) =>
        about(member, `etcd still counts ${member.name || member.ip} as a member, but no master runs it`),
      ),
  ),
};

const learner: Check = {
  id: 'etcd-learner',
  symptom: 'A master cannot join, since an earlier join left a learner.',
  fix: 'Unless a join is under way, run etcdctl member remove, check port 2380 in both directions, and join again.',
  find: ofMembers((members) =>
    members.filter(({ votes }) => !votes).map((member) => about(member, 'etcd has a learner that was never promoted')),
  ),
};

const noQuorum: Check = {
  id: 'etcd-no-quorum',
  subject: 'quorum',
  symptom: 'The API times out on every master.',
  fix: 'Bring the missing members back; if most are lost for good, restore a snapshot.',
  find: ofMembers((members) => {
    const voters = members.filter(({ votes }) => votes);
    const [up, needed] = [voters.filter(({ status }) => status).length, Math.floor(voters.length / 2) + 1];
    if (up === 0 || hasLeader(members)) return undefined;
    return {
      summary: `etcd has no leader: ${up} of its ${voters.length} members answer, and it needs ${needed}`,
      evidence: voters.map((member) => `${describeMember(member)}: ${member.status ? 'answers' : 'silent'}`).join('\n'),
      ...(up >= needed && { fix: 'See that port 2380 is open between the masters, in both directions.' }),
    };
  }),
};

function databaseOf(
  members: readonly SeenMember[],
  cluster: ClusterState,
): { share: number; evidence: string; alarms: string[] } {
  const mebibytes = (bytes: number): string => `${Math.round(bytes / 2 ** 20)} MiB`;
  const quotas = etcdMasters(cluster).map(({ plane }) => Number(flagOf(plane.pods.etcd, 'quota-backend-bytes')));
  const quota = Math.min(...quotas.map((bytes) => bytes || DEFAULT_QUOTA_BYTES));
  const size = Math.max(0, ...members.map(({ status }) => status?.bytes ?? 0));
  return {
    share: size / quota,
    evidence: `the database has ${mebibytes(size)}, and its quota is ${mebibytes(quota)}`,
    alarms: [...new Set(members.flatMap(({ status }) => status?.alarms ?? []))],
  };
}

const alarm: Check = {
  id: 'etcd-alarm',
  subject: 'quorum',
  symptom: 'Every write to the cluster is refused.',
  fix: 'Compact and defragment each member, or raise quota-backend-bytes; then run etcdctl alarm disarm.',
  find: ofMembers((members, cluster) => {
    const { alarms, evidence } = databaseOf(members, cluster);
    const fix = 'Take the member whose data differs out of the cluster and join it again, or restore a snapshot.';
    return alarms.map((name) => ({
      summary: `etcd has raised the alarm ${name}, and refuses writes`,
      ...(name === 'NOSPACE' ? { evidence } : { fix }),
    }));
  }),
};

const nearlyFull: Check = {
  id: 'etcd-nearly-full',
  symptom: 'None yet: the database has passed 80% of its quota.',
  fix: 'Compact and defragment each member, or raise quota-backend-bytes.',
  find: ofMembers((members, cluster) => {
    const { alarms, evidence, share } = databaseOf(members, cluster);
    return (
      alarms.length === 0 &&
      share > NEARLY_FULL && { severity: 'warning', summary: "etcd's database is nearly full", evidence }
    );
  }),
};

export const MEMBER_CHECKS = [split, memberDown, memberOrphaned, learner, noQuorum, alarm, nearlyFull];
