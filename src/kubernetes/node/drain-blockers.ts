import type { HostReader } from '../../modules/module.ts';
import type { Static } from '../../schema/types.ts';
import { list } from '../clients/api.ts';
import {
  allowsNoEviction,
  BUDGETS,
  hasEnded,
  isMet,
  keyOf,
  selectorsFor,
  type Budget,
  type Pod,
} from '../model/objects.ts';
import type { NODE_VARIABLES } from './variables.ts';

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
export async function findDrainBlockers(
  master: HostReader,
  nodes: ReadonlySet<string>,
  rules: DrainRules,
): Promise<string[]> {
  if (nodes.size === 0) return [];
  const [pods, budgets] = await Promise.all([list<Pod>(master, '/api/v1/pods'), list<Budget>(master, BUDGETS)]);
  return drainBlockers(nodes, pods, budgets, rules);
}
