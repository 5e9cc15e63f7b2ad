import type { V1Taint } from '@kubernetes/client-node';
import type { HostWriter } from '../../modules/module.ts';
import { textsIn, Type, valueAt } from '../../schema/types.ts';
import { get, mergePatch } from '../clients/api.ts';
import { nodeDiagnoser } from '../diagnosis/diagnosers.ts';
import type { NodePlan } from '../model/cluster-plan.ts';
import { NODES, STARTING, type Json, type Node } from '../model/objects.ts';
import type { Values } from '../model/schemas.ts';
import { roleModule, step } from '../role/module.ts';
import { clusterPlan, nodePlan } from '../role/variables.ts';
import { waitFor } from '../role/waiting.ts';
import { NODE_VARIABLES } from './variables.ts';

export type Taint = Json<V1Taint>;

/** Lists the labels and taints that kprov set, so that it removes only those. The name carries the format's version. */
const OWNED = 'kprov/owned-v1';

const CONTROL_PLANE_TAINT: Taint = { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' };

export const TAINTS_PARAM = { taints: NODE_VARIABLES.kubernetes_node_taints };

export function wantedTaints(written: Values<typeof TAINTS_PARAM>['taints'], { schedulable }: NodePlan): Taint[] {
  const parsed = written.map((taint): Taint => {
    if (typeof taint !== 'string') return taint;
    const [, key = '', value, effect = ''] = /^([^=:]+)(?:=([^:]*))?:(.+)$/.exec(taint) ?? [];
    return { key, ...(value && { value }), effect };
  });
  const all = [...(schedulable ? [] : [CONTROL_PLANE_TAINT]), ...parsed];
  return [...new Map(all.map((taint) => [identityOf(taint), taint])).values()];
}

function identityOf({ key, effect }: Taint): string {
  return `${key}:${effect}`;
}

function formatTaint({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ''}:${effect}`;
}

interface WantedMetadata {
  labels: Record<string, string>;
  taints: readonly Taint[];
  isMaster: boolean;
  networkRuns: boolean;
}

/** The merge patch that gives the Node its labels and taints, and what it does in words; undefined if it has them. */
function metadataPatch(
  node: Node,
  { labels, taints, isMaster, networkRuns }: WantedMetadata,
): { patch: object; steps: string[] } | undefined {
  const { labels: liveLabels = {}, annotations = {}, resourceVersion } = node.metadata;
  const liveTaints = node.spec.taints ?? [];
  const noted: unknown = JSON.parse(annotations[OWNED] ?? '{}');
  const owned = { labels: textsIn(valueAt(noted, ['labels'])), taints: textsIn(valueAt(noted, ['taints'])) };
  const ownTaints = taints.map(identityOf).filter((id) => id !== identityOf(CONTROL_PLANE_TAINT));
  const owning = { labels: Object.keys(labels).sort(), taints: ownTaints.sort() };

  // kubeadm sets the role's label, but a Node that registers itself again comes without it.
  const role = isMaster && !(CONTROL_PLANE_TAINT.key in liveLabels) ? { [CONTROL_PLANE_TAINT.key]: '' } : {};
  const labelsSet = Object.entries({ ...role, ...labels }).filter(([key, value]) => liveLabels[key] !== value);
  const labelsGone = owned.labels.filter((key) => !Object.hasOwn(labels, key) && Object.hasOwn(liveLabels, key));
  const ours = new Set([
    ...owned.taints,
    ...[CONTROL_PLANE_TAINT, ...(networkRuns ? [STARTING] : []), ...taints].map(identityOf),
  ]);
  const taintsSet = taints.filter((taint) => !liveTaints.some((live) => formatTaint(live) === formatTaint(taint)));
  const taintsGone = liveTaints.filter(
    (live) => ours.has(identityOf(live)) && !taints.some((taint) => formatTaint(taint) === formatTaint(live)),
  );
  const steps = [
    ...labelsSet.map(([key, value]) => `label ${key}=${value}`),
    ...labelsGone.map((key) => `remove the label ${key}`),
    ...taintsGone.map((taint) => `remove the taint ${formatTaint(taint)}`),
    ...taintsSet.map((taint) => `taint ${formatTaint(taint)}`),
  ];
  if (steps.length === 0 && JSON.stringify(owned) === JSON.stringify(owning)) return undefined;
  const patch = {
    metadata: {
      // The taints are one list that controllers edit too, so the patch holds only for this very version of the Node.
      resourceVersion,
      labels: { ...Object.fromEntries(labelsSet), ...Object.fromEntries(labelsGone.map((key) => [key, null])) },
      annotations: { [OWNED]: JSON.stringify(owning) },
    },
    spec: { taints: [...liveTaints.filter((live) => !taintsGone.includes(live)), ...taintsSet] },
  };
  return { patch, steps: steps.length > 0 ? steps : ['note which labels and taints the inventory sets'] };
}

const CONFLICT = 409;

export const nodeMetadata = roleModule(
  { name: 'kubernetes_node_metadata', summary: "Sets the labels and taints of the host's Node. It runs on a master." },
  step({
    /** `network_runs` also lets pods onto a new node. */
    params: {
      labels: NODE_VARIABLES.kubernetes_node_labels,
      ...TAINTS_PARAM,
      network_runs: Type.Boolean({ default: false }),
    },
    variables: { cluster: clusterPlan, plan: nodePlan },
    probe: ({ name }, master) => get<Node>(master, `${NODES}/${name}`),
    diff({ cluster, plan, name, labels, taints, network_runs: networkRuns }, node) {
      if (!node) return waitFor(`the Node ${name} to be registered`, 120, nodeDiagnoser(cluster, name));
      const isMaster = plan.role === 'master';
      const change = metadataPatch(node, { labels, taints: wantedTaints(taints, plan), isMaster, networkRuns });
      if (!change) return {};
      const apply = (master: HostWriter): Promise<undefined> =>
        mergePatch(master, `${NODES}/${name}`, change.patch, [CONFLICT]);
      return { changes: [{ summary: change.steps.join(', '), apply }], again: true };
    },
  }),
);
