import { kubeadmChecksToIgnore } from '../health/checks.ts';
import type { ClusterPlan, NodePlan } from '../model/cluster-plan.ts';
import type { ClusterSettings } from '../model/cluster-settings.ts';
import { unclaimedOnNode } from '../model/inheritance.ts';
import type { KnownNode } from '../model/inventory-host.ts';
import type { NodeSummary } from '../model/node-state.ts';
import { KUBEADM_FLAGS } from '../model/paths.ts';
import { isUp } from '../model/readiness.ts';
import { planContainerd, type ContainerdRound } from '../runtime/choose-package.ts';
import type { NodeAddress } from './addresses.ts';

/** What has been decided for the cluster as a whole. */
export interface Round extends Pick<ClusterPlan, 'serving' | 'cni'> {
  leader: KnownNode;
  members: ReadonlyMap<string, NodeSummary>;
  version: string;
  addresses: ReadonlyMap<string, NodeAddress>;
  /** The nodes that are to be upgraded. */
  behind: ReadonlySet<string>;
  declared: ClusterSettings;
  podsOnMasters: boolean | null;
  hasWorkers: boolean;
  containerd: ContainerdRound;
}

export function planNode(node: KnownNode, round: Round, refusals: string[]): NodePlan {
  const { name, role, membership } = node;
  const { serving, version } = round;
  const { ips = [''], isGuess = false } = round.addresses.get(name) ?? {};
  const member = round.members.get(name);
  const action = actionFor(node, node === round.leader, serving && !member);
  if (action === 'join' && member?.ready === 'True' && member.ip !== ips[0])
    refusals.push(`the cluster already has a working node named ${name}, at ${member.ip ?? 'another address'}`);
  const [{ record, containerdRuns }, { settings }] = [node.state, node];
  const inService = action === 'keep' && isServing(node, round);
  const isOut = action !== 'keep' || (!inService && !containerdRuns && round.behind.size === 0);
  const current = action === 'keep' && record?.version === version ? record : undefined;
  const own = membership === 'clean' ? undefined : record?.inherited;
  return {
    role,
    ips,
    ip_is_guess: isGuess,
    action,
    resumes: action !== 'keep' && membership !== 'clean',
    registered: !serving || member !== undefined,
    in_service: inService,
    upgrades: round.behind.has(name),
    schedulable: role === 'worker' || (round.podsOnMasters ?? own?.schedulable ?? (node.works || !round.hasWorkers)),
    ignored_checks: kubeadmChecksToIgnore(settings.ignoredChecks, settings.skippedChecks),
    containerd: planContainerd(node, isOut, round.containerd, refusals),
    kubeadm_flags: current?.files[KUBEADM_FLAGS] ?? null,
    pause_image: current?.pause ?? null,
    inherited: own ? unclaimedOnNode(own, round.declared, settings.kubeletFlags) : null,
  };
}

export function isServing(
  { name, role, state }: KnownNode,
  { serving, members, cni }: Pick<Round, 'serving' | 'members' | 'cni'>,
): boolean {
  return (
    state.kubeletRuns && !state.credentials?.expired && (serving ? isUp(members.get(name), cni) : role === 'worker')
  );
}

function actionFor(
  { membership, role, selected }: KnownNode,
  isLeader: boolean,
  nodeWasDeleted: boolean,
): NodePlan['action'] {
  if (membership !== 'joined') return isLeader ? 'init' : 'join';
  return nodeWasDeleted && role === 'worker' && selected ? 'join' : 'keep';
}
