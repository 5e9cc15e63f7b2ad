import {
  isBlank,
  names,
  whyForeign,
  type InventoryHost,
  type KnownNode,
  type Membership,
} from '../model/inventory-host.ts';
import type { NodeState } from '../model/node-state.ts';

/** Says whether the host is clean, half built or part of the cluster `name`; or else why it must be left alone. */
export function classify(entry: InventoryHost, state: NodeState, name: string): Membership | { refusal: string } {
  const [{ name: host, role, absent }, { record, has, unfinished }] = [entry, state];
  const refuse = (reason: string): { refusal: string } => ({ refusal: `${host} ${reason}` });
  const foreign = whyForeign(entry, state, name);
  if (foreign !== undefined) return { refusal: foreign };
  if (unfinished === 'clean' && !absent)
    return refuse('was left half cleaned: run the reset, restore or removal again');
  if (!record || isBlank(entry, state)) return 'clean';
  if (record.node !== host) return refuse(`is the node "${record.node}", and a node cannot be renamed`);
  if (record.role !== role) return refuse(`joined as a ${record.role}, and cannot become a ${role}`);
  if (unfinished) return 'unfinished';
  // A worker gets new credentials by joining again, which ends none of its pods.
  if (role === 'worker') return has.ca && has.kubeletConf && !state.credentials?.expired ? 'joined' : 'unfinished';
  if (has.ca && has.kubeletConf) return 'joined';
  if (absent) return 'unfinished';
  return refuse(
    `is a master that has lost ${has.ca ? '/etc/kubernetes/kubelet.conf' : 'its CA'}; kprov will not rebuild it over its etcd`,
  );
}

/** Two clusters may well have the same name, so their CAs must agree too. */
export function commonCa(nodes: readonly KnownNode[], refusals: string[]): string | null {
  const members = nodes.filter(({ membership }) => membership !== 'clean');
  const byCa = new Map(members.toReversed().map(({ name, state }) => [state.record?.ca ?? state.ca, name]));
  byCa.delete(null);
  if (byCa.size > 1)
    refusals.push(`${[...byCa.values()].sort().join(' and ')} belong to different clusters: their CAs differ`);
  return [...byCa.keys()][0] ?? null;
}

/** The master that is to run `kubeadm init`, if it is certain that there is no cluster yet. */
export function firstMaster(
  hosts: readonly InventoryHost[],
  nodes: readonly KnownNode[],
  refusals: string[],
): KnownNode | undefined {
  const unread = hosts.filter(({ role, state, absent }) => role === 'master' && !state && !absent);
  const members = nodes.filter(
    ({ membership, state }) => membership === 'joined' || (membership === 'unfinished' && state.unfinished !== 'init'),
  );
  const masters = nodes.filter(({ role }) => role === 'master');
  const chosen =
    masters.find(({ membership }) => membership === 'unfinished') ?? masters.find(({ selected }) => selected);
  const leaving = hosts.filter(({ role, absent, state }) => role === 'master' && absent && state?.has.etcdData);
  if (leaving.length > 0)
    refusals.push(`no master would be left without ${names(leaving)}: add the new one first, or use kprov reset`);
  else if (unread.length > 0)
    refusals.push(`the master ${names(unread)} could not be read, and no other master has the cluster`);
  else if (members.length > 0)
    refusals.push(
      `no master has the cluster that ${names(members)} joined, and kprov will not start a new one over it: restore a backup, or reset`,
    );
  else if (!chosen?.selected)
    refusals.push(`there is no cluster yet, so the limit must include ${chosen?.name ?? 'a master'}`);
  else return chosen;
  return undefined;
}
