import { get, send } from '../../../kubernetes/api.ts';
import { explainController } from '../../../kubernetes/checks/diagnosis/chains.ts';
import { ofComponents, throughLeader } from '../../../kubernetes/checks/diagnosis/inquiries.ts';
import { clusterOf } from '../../../kubernetes/cluster.ts';
import { membershipRefusals, quorumRefusal } from '../../../kubernetes/departures.ts';
import { findDrainBlockers } from '../../../kubernetes/drain.ts';
import { checkedMembers, removeMember } from '../../../kubernetes/etcd.ts';
import { refusal } from '../../../kubernetes/identity.ts';
import { LEASES, NODES, readinessOf, type Node } from '../../../kubernetes/objects.ts';
import { setting } from '../../../kubernetes/variables.ts';
import { fields, Type } from '../../../schema/types.ts';
import { defineModule, TaskFailure, type Change } from '../../module.ts';
import { deleteOrphan, podsOn } from '../deleted-node.ts';
import { waitFor } from '../waits.ts';

const NODE_PARAMS = fields({ node: Type.String({ description: "The node's name." }) });

export const membershipCheck = defineModule({
  name: 'kubernetes_membership_check',
  summary: 'Refuses to add or remove nodes if etcd would lose its quorum, or a drain is sure to fail.',
  params: fields({}),
  prepare: (_, controller) => ({ cluster: clusterOf(controller), rules: setting(controller, 'kubernetes_drain') }),
  async probe({ cluster, rules }, host) {
    const master = await host.on(cluster.leader);
    const drained = new Set(cluster.departures.filter(({ alive }) => alive).map(({ name }) => name));
    return Promise.all([checkedMembers(master), findDrainBlockers(master, drained, rules)]);
  },
  diff({ cluster }, [members, blockers]) {
    const refusals = [
      ...(members ? membershipRefusals(members, cluster) : []),
      ...blockers.map((blocker) => `by kubernetes_drain, ${blocker}`),
    ];
    if (refusals.length > 0) throw refusal(refusals);
    return {};
  },
});

export const signOfLife = defineModule({
  name: 'kubernetes_sign_of_life',
  summary: "Waits until a node's kubelet renews its lease, or the cluster gives it up. It runs on a master.",
  params: NODE_PARAMS,
  // Clocks differ, so only a second renewal shows that the first was recent.
  prepare: ({ node }, controller) => ({
    node,
    cluster: clusterOf(controller),
    renewals: new Set<string | undefined>(),
  }),
  async probe({ node, renewals }, master) {
    const [object, lease] = await Promise.all([
      get<Node>(master, `${NODES}/${node}`),
      get<{ spec: { renewTime: string } }>(master, `${LEASES}/${node}`),
    ]);
    const isGivenUp = !object || readinessOf(object) === 'Unknown';
    return { isGivenUp, renewed: renewals.add(lease?.spec.renewTime).size > 1 };
  },
  diff({ node, cluster }, { isGivenUp, renewed }) {
    if (isGivenUp || renewed) return { result: { reports: !isGivenUp }, certain: true };
    const inquiry = throughLeader(cluster, (view) => explainController(view, 'kube-controller-manager'));
    return waitFor(`${node} to show whether it is still running`, 180, inquiry);
  },
});

export const leaveEtcd = defineModule({
  name: 'kubernetes_leave_etcd',
  summary: "Removes the etcd member that has a master's name or address. It runs on another master.",
  params: NODE_PARAMS,
  prepare: ({ node }, controller) => ({ node, ip: clusterOf(controller).nodes[node]?.ip }),
  async probe({ node }, master) {
    const members = await checkedMembers(master);
    // Without etcd the API would fail, and hide the cause.
    return { members, pods: members ? await podsOn(master, node) : [] };
  },
  diff({ node, ip }, { members, pods }) {
    if (!members) return waitFor('etcd to answer', 60, ofComponents(['etcd']));
    const outgoing = members.filter((member) => member.name === node || member.ip === ip);
    const staying = members.filter((member) => !outgoing.includes(member));
    // A dead member counts against the quorum for as long as it is listed, so its going can only help.
    const danger = outgoing.some(({ healthy }) => healthy) && quorumRefusal(staying);
    if (danger) throw new TaskFailure(danger);
    const removals = outgoing.map((member): Change => ({
      summary: `remove ${member.name || member.ip} from etcd`,
      apply: (master) => removeMember(master, member),
    }));
    // kubeadm looks for etcd at the addresses that these pods give.
    const mirrors = pods.filter(({ metadata }) => ip !== undefined && metadata.labels?.['tier'] === 'control-plane');
    return { changes: [...removals, ...mirrors.map(deleteOrphan)] };
  },
});

export const deleteNode = defineModule({
  name: 'kubernetes_delete_node',
  summary: 'Deletes a Node and the pods that are left on it. It runs on a master.',
  params: NODE_PARAMS,
  probe: ({ node }, master) => Promise.all([get<Node>(master, `${NODES}/${node}`), podsOn(master, node)]),
  diff({ node }, [existing, pods]) {
    const deletion: Change = {
      summary: `delete the Node ${node}`,
      apply: (master) => send(master, { method: 'DELETE', path: `${NODES}/${node}` }, [404]),
    };
    return { changes: [...(existing ? [deletion] : []), ...pods.map(deleteOrphan)] };
  },
});
