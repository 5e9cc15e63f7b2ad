import { TaskFailure } from '../../modules/module.ts';
import { Type } from '../../schema/types.ts';
import { deleteOrphan, list } from '../clients/api.ts';
import { Etcd, type CheckedMember } from '../clients/etcd.ts';
import { componentsDiagnoser } from '../diagnosis/diagnosers.ts';
import type { ClusterPlan } from '../model/cluster-plan.ts';
import { names } from '../model/inventory-host.ts';
import { isControlPlane, podsOnPath, type Pod } from '../model/objects.ts';
import { roleModule, step } from '../role/module.ts';
import { clusterPlan } from '../role/variables.ts';
import { waitFor } from '../role/waiting.ts';

/** Whether the member is that of a master which leaves, or of one whose host starts afresh. */
function isOutgoing(member: CheckedMember, { removals, new_masters, nodes }: ClusterPlan): boolean {
  return [...removals.map(({ name }) => name), ...new_masters].some(
    (name) => name === member.name || nodes[name]?.ips.includes(member.ip),
  );
}

/** Why etcd would have no quorum once it has only these members. */
function quorumRefusal(staying: readonly CheckedMember[]): string | undefined {
  const voters = staying.filter(({ votes }) => votes);
  const down = voters.filter(({ healthy }) => !healthy);
  if (down.length * 2 < voters.length) return undefined;
  return `etcd would be left without a quorum, since ${names(down)} is down`;
}

/** Why etcd cannot follow the masters that leave and join. */
export function membershipRefusals(members: readonly CheckedMember[], cluster: ClusterPlan): string[] {
  const voters = members.filter(({ votes }) => votes);
  const staying = voters.filter((member) => !isOutgoing(member, cluster));
  const lost = voters.filter(
    (member) =>
      !staying.includes(member) && !cluster.removals.some(({ name, cleans }) => cleans && name === member.name),
  );
  if (!cluster.serving) {
    return lost.length * 2 < voters.length
      ? []
      : [`etcd has lost its quorum for good with ${names(lost)}: run kprov backup, then kprov restore`];
  }
  const unread = staying.filter(({ name, healthy }) => !healthy && !cluster.nodes[name]);
  const blocksJoin = cluster.new_masters.length > 0 && unread.length > 0;
  return [
    ...(staying.length < voters.length ? [quorumRefusal(staying) ?? []].flat() : []),
    ...(blocksJoin ? [`no master can join while ${names(unread)} is down: bring it back, or mark it absent`] : []),
  ];
}

export const removeEtcdMember = roleModule(
  {
    name: 'etcd_remove_member',
    summary: "Removes the etcd member that has a master's name or address. It runs on another master.",
  },
  step({
    params: { node: Type.String() },
    variables: { cluster: clusterPlan },
    async probe({ node }, master) {
      const etcd = new Etcd(master);
      const members = await etcd.membersWithHealth();
      // Without etcd the API would fail, and hide the cause.
      return { etcd, members, pods: members ? await list<Pod>(master, podsOnPath(node)) : [] };
    },
    diff({ node, cluster }, { etcd, members, pods }) {
      if (!members) return waitFor('etcd to answer', 60, componentsDiagnoser(['etcd']));
      const ips = cluster.nodes[node]?.ips;
      const outgoing = members.filter((member) => member.name === node || ips?.includes(member.ip));
      const staying = members.filter((member) => !outgoing.includes(member));
      // A dead member counts against the quorum for as long as it is listed, so its going can only help.
      const danger = outgoing.some(({ healthy }) => healthy) && quorumRefusal(staying);
      if (danger) throw new TaskFailure(danger);
      const removals = outgoing.map((member) => ({
        summary: `remove ${member.name || member.ip} from etcd`,
        apply: etcd.removal(member),
      }));
      // kubeadm looks for etcd at the addresses that these pods give.
      return { changes: [...removals, ...(ips ? pods.filter(isControlPlane).map(deleteOrphan) : [])] };
    },
  }),
);
