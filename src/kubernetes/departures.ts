import type { Cluster, Departure } from './cluster.ts';
import type { CheckedMember } from './etcd.ts';
import { holdsCluster, names, type Candidate } from './identity.ts';
import type { Member } from './node-state.ts';

/** The absent hosts of which something is left, in the cluster or on the host, and the masters from before a restore. */
export function departuresOf(
  candidates: readonly Candidate[],
  cluster: { name: string; members: ReadonlyMap<string, Member>; etcd: readonly string[]; outdated: readonly string[] },
): Departure[] {
  return candidates.flatMap((candidate): Departure[] => {
    const { name, role, absent, selected } = candidate;
    const [member, cleans] = [cluster.members.get(name), holdsCluster(candidate, cluster.name)];
    if (selected && cluster.outdated.includes(name))
      return [{ name, role, cleans: true, alive: false, outdated: true }];
    if (!absent || !selected || !(cleans || member || cluster.etcd.includes(name))) return [];
    return [
      {
        name,
        role,
        cleans,
        alive: candidate.state !== undefined && member !== undefined && member.ready !== 'Unknown',
        outdated: false,
      },
    ];
  });
}

/** Whether the member is that of a master which leaves, or of one whose host starts afresh. */
function isOutgoing(member: CheckedMember, { departures, newcomers, nodes }: Cluster): boolean {
  return [...departures.map(({ name }) => name), ...newcomers].some(
    (name) => name === member.name || nodes[name]?.ip === member.ip,
  );
}

/** Why etcd would have no quorum once it has only these members. */
export function quorumRefusal(staying: readonly CheckedMember[]): string | undefined {
  const voters = staying.filter(({ votes }) => votes);
  const down = voters.filter(({ healthy }) => !healthy);
  return down.length * 2 < voters.length
    ? undefined
    : `etcd would be left without a quorum, since ${names(down)} is down`;
}

/** Why etcd cannot follow the masters that leave and join. */
export function membershipRefusals(members: readonly CheckedMember[], cluster: Cluster): string[] {
  const voters = members.filter(({ votes }) => votes);
  const staying = voters.filter((member) => !isOutgoing(member, cluster));
  const lost = voters.filter(
    (member) =>
      !staying.includes(member) && !cluster.departures.some(({ name, cleans }) => cleans && name === member.name),
  );
  if (!cluster.serving) {
    return lost.length * 2 < voters.length
      ? []
      : [`etcd has lost its quorum for good with ${names(lost)}: run kprov backup, then kprov restore`];
  }
  const unread = staying.filter(({ name, healthy }) => !healthy && !cluster.nodes[name]);
  const blocksJoin = cluster.newcomers.length > 0 && unread.length > 0;
  return [
    ...(staying.length < voters.length ? [quorumRefusal(staying) ?? []].flat() : []),
    ...(blocksJoin ? [`no master can join while ${names(unread)} is down: bring it back, or mark it absent`] : []),
  ];
}
