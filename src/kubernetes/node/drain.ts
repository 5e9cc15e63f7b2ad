import { TaskFailure, type Change, type HostReader, type HostWriter } from '../../modules/module.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { deleteOrphan, deletion, get, KUBECTL, list, mergePatch } from '../clients/api.ts';
import { Etcd } from '../clients/etcd.ts';
import { membershipRefusals } from '../etcd/remove-member.ts';
import { refusal } from '../model/inventory-host.ts';
import {
  allowsNoEviction,
  BUDGETS,
  hasEnded,
  isMet,
  keyOf,
  NODES,
  OUR_CORDON,
  podsOnPath,
  selectorsFor,
  type Budget,
  type Node,
  type Pod,
} from '../model/objects.ts';
import type { Values } from '../model/schemas.ts';
import { oneOf, roleModule, step, type Step } from '../role/module.ts';
import { clusterPlan, type Variable } from '../role/variables.ts';
import drain from './drain.sh';
import { NODE_VARIABLES } from './variables.ts';

/** The mark and the cordon change together, so a run that dies leaves no cordon that the next cannot tell is its own. */
function setCordon(node: string, cordoned: boolean): Change {
  const body = {
    metadata: { annotations: { [OUR_CORDON]: cordoned ? 'true' : null } },
    spec: { unschedulable: cordoned },
  };
  return {
    summary: `${cordoned ? 'cordon' : 'uncordon'} ${node}`,
    apply: (master) => mergePatch(master, `${NODES}/${node}`, body),
  };
}

const NODE = { node: Type.String() };
const RULES = { rules: fields(NODE_VARIABLES.kubernetes_drain.properties) };

function readNode({ node }: Values<typeof NODE>, master: HostReader): Promise<Node | undefined> {
  return get<Node>(master, `${NODES}/${node}`);
}

/** Someone else's cordon is left as it is. */
const cordoned = step({
  params: NODE,
  probe: readNode,
  diff: ({ node }, found) => ({ changes: found?.spec.unschedulable ? [] : [setCordon(node, true)] }),
});

const uncordoned = step({
  params: NODE,
  probe: readNode,
  diff: ({ node }, found) => ({ changes: found?.metadata.annotations?.[OUR_CORDON] ? [setCordon(node, false)] : [] }),
});

const drained = step({
  params: { ...NODE, ...RULES },
  diff({ node, rules }) {
    const overrides = [rules.delete_unmanaged_pods, rules.delete_emptydir_data, rules.ignore_disruption_budgets];
    const apply = async (master: HostWriter): Promise<undefined> => {
      await master.run(drain(node, rules.timeout, overrides, KUBECTL), { timeout: rules.timeout + 60 });
    };
    return { changes: [{ summary: `drain ${node}`, disruption: 'drain', apply }] };
  },
});

/** Deletes the Node if it is there, and the pods that are left on it, as the controller manager would within a minute. */
const absent = step({
  params: NODE,
  probe: (input, master) => Promise.all([readNode(input, master), list<Pod>(master, podsOnPath(input.node))]),
  diff: ({ node }, [found, pods]) => ({
    changes: [...(found ? [deletion(`delete the Node ${node}`, `${NODES}/${node}`)] : []), ...pods.map(deleteOrphan)],
  }),
});

/** For a Node that someone has deleted, and that may register again at any moment. */
const withoutPods = step({
  params: NODE,
  probe: ({ node }, master) => list<Pod>(master, podsOnPath(node)),
  diff: (_, pods) => ({ changes: pods.map(deleteOrphan) }),
});

export const nodeObject = roleModule(
  { name: 'kubernetes_node', summary: 'Cordons, drains, uncordons or deletes a Node. It runs on a master.' },
  oneOf('state', { cordoned, drained, uncordoned, absent, without_pods: withoutPods }),
);

/** `what` completes "refusing to". */
function beforeRollingUpdate(what: string, nodes: Variable<string[]>): Step {
  return step({
    params: RULES,
    variables: { cluster: clusterPlan, nodes },
    probe: async ({ cluster, nodes, rules }, host) =>
      findDrainBlockers(await host.on(cluster.leader), new Set(nodes), rules),
    diff(_, blockers) {
      if (blockers.length === 0) return {};
      const hint = 'move or change these, or set the key in brackets to true in kubernetes_drain';
      throw new TaskFailure([`refusing to ${what}, since the nodes could not be drained:`, ...blockers].join('\n- '), {
        hint,
      });
    },
  });
}

const updatedNodes: Variable<string[]> = (controller) =>
  Object.entries(clusterPlan(controller).nodes).flatMap(([name, { upgrades, containerd }]) =>
    upgrades || containerd.update.step === 'drain and replace' ? name : [],
  );

const maintainedNodes: Variable<string[]> = (controller) =>
  controller.peers('kubernetes_to_drain').flatMap(({ name, value }) => (value ? name : []));

/** etcd must also keep its quorum while masters leave and join. */
const beforeScaling = step({
  params: RULES,
  variables: { cluster: clusterPlan },
  async probe({ cluster, rules }, host) {
    const master = await host.on(cluster.leader);
    const leaving = new Set(cluster.removals.filter(({ alive }) => alive).map(({ name }) => name));
    return Promise.all([new Etcd(master).membersWithHealth(), findDrainBlockers(master, leaving, rules)]);
  },
  diff({ cluster }, [members, blockers]) {
    const drainRefusals = blockers.map((blocker) => `by kubernetes_drain, ${blocker}`);
    const refusals = [...(members ? membershipRefusals(members, cluster) : []), ...drainRefusals];
    if (refusals.length > 0) throw refusal(refusals);
    return {};
  },
});

export const disruptionCheck = roleModule(
  {
    name: 'kubernetes_disruption_check',
    summary: 'Refuses work whose drains are sure to fail, or that would cost etcd its quorum.',
  },
  oneOf('before', {
    upgrade: beforeRollingUpdate('upgrade', updatedNodes),
    containerd: beforeRollingUpdate('update containerd', updatedNodes),
    maintenance: beforeRollingUpdate('go on', maintainedNodes),
    scaling: beforeScaling,
  }),
);

export type DrainRules = Static<typeof NODE_VARIABLES.kubernetes_drain>;

function covers({ metadata, spec: { selector } }: Budget, { metadata: { namespace, labels = {} } }: Pod): boolean {
  if (!selector || metadata.namespace !== namespace) return false;
  return [...selectorsFor(selector.matchLabels), ...(selector.matchExpressions ?? [])].every((one) =>
    isMet(one, labels),
  );
}

/** What would stop a drain of these nodes, by the rules of `kubectl drain`. */
export function drainBlockers(
  nodes: ReadonlySet<string>,
  pods: readonly Pod[],
  budgets: readonly Budget[],
  rules: DrainRules,
): string[] {
  const evicted = pods.filter((pod) => {
    const stays = pod.metadata.ownerReferences?.some(({ kind }) => kind === 'DaemonSet' || kind === 'Node');
    return nodes.has(pod.spec.nodeName ?? '') && !stays && !hasEnded(pod);
  });
  const unmanaged = rules.delete_unmanaged_pods
    ? []
    : evicted.filter(({ metadata }) => !metadata.ownerReferences?.some(({ controller }) => controller));
  const withData = rules.delete_emptydir_data
    ? []
    : evicted.filter(({ spec }) => spec.volumes?.some((volume) => 'emptyDir' in volume));
  const immovable = rules.ignore_disruption_budgets
    ? []
    : budgets.filter(allowsNoEviction).filter((budget) => evicted.some((pod) => covers(budget, pod)));
  return [
    ...unmanaged.map((pod) => `nothing would bring the pod ${keyOf(pod)} back (delete_unmanaged_pods)`),
    ...withData.map((pod) => `the pod ${keyOf(pod)} would lose its emptyDir data (delete_emptydir_data)`),
    ...immovable.map(
      (budget) => `the disruption budget ${keyOf(budget)} allows no eviction (ignore_disruption_budgets)`,
    ),
  ];
}

/** It asks nothing if there is no node to drain. */
async function findDrainBlockers(master: HostReader, nodes: ReadonlySet<string>, rules: DrainRules): Promise<string[]> {
  if (nodes.size === 0) return [];
  const [pods, budgets] = await Promise.all([list<Pod>(master, '/api/v1/pods'), list<Budget>(master, BUDGETS)]);
  return drainBlockers(nodes, pods, budgets, rules);
}
