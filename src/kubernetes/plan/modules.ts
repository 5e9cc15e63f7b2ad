import { Problems } from '../../diagnostics/diagnostic.ts';
import { fields } from '../../schema/types.ts';
import { afterCleaning, restorePlan, restoreRequest } from '../backup/restore-plan.ts';
import { ClusterPlan } from '../model/cluster-plan.ts';
import { foreignHosts, holdsCluster, names, refusal } from '../model/inventory-host.ts';
import { Names } from '../model/schemas.ts';
import { floatingIpOf } from '../network/floating-ip/address.ts';
import { declaredSettings } from '../role/cluster-settings.ts';
import { oneOf, roleModule, step } from '../role/module.ts';
import { clusterName, groupOf, inventoryHosts, variables, type Variable } from '../role/variables.ts';
import { PLAN_SETTINGS, planCluster, unlistedNodes, type PlanInput } from './cluster.ts';
import { readNode } from './read-node.ts';

const NODE_NAME = /^(?=.{1,63}$)[a-z\d]+([.-]+[a-z\d]+)*$/;

const nodeNames: Variable<string[]> = (controller) => {
  const [masters, problems] = [groupOf('masters')(controller), new Problems()];
  const all = [...masters, ...groupOf('workers')(controller)];
  if (masters.length === 0) {
    const message = 'the kubernetes role needs a group "masters" with at least one host';
    problems.add({ message, about: 'inventory', missing: 'masters' });
  }
  for (const host of all.filter((name) => !NODE_NAME.test(name))) {
    const hint = 'use up to 63 lower-case letters, digits, dashes and dots';
    problems.add({ message: `"${host}" cannot name a Kubernetes node`, hint, about: { host } });
  }
  problems.throwIfAny();
  return all;
};

/** Reading these variables is the whole check, so `validate` makes it too. */
const inventoryCheck = roleModule(
  { name: 'kubernetes_inventory_check', summary: 'Checks that the inventory describes a cluster.', keepsSecrets: true },
  step({ variables: { nodeNames, declaredSettings, floatingIpOf }, diff: () => ({}) }),
);

const planInput: Variable<PlanInput> = (controller) => ({
  name: controller.inventoryName,
  hosts: inventoryHosts(controller),
  settings: declaredSettings(controller),
  others: variables(PLAN_SETTINGS)(controller),
});

/** The version comes last, and is asked about in the round that moves it. */
function irreversibleIn({ name, upgrade, removals, adopting }: ClusterPlan): string | undefined {
  const outdated = removals.filter((node) => node.outdated);
  const leaving = removals.filter((node) => !node.outdated);
  const actions = [
    adopting.length > 0 && `adopt ${adopting.join(', ')} as the cluster ${name}`,
    leaving.length > 0 && `remove ${names(leaving)} from the cluster ${name}`,
    outdated.length > 0 && `clean ${names(outdated)}, which the restore of the cluster ${name} left out`,
    upgrade && `upgrade the cluster ${name} to ${upgrade.goal}`,
  ];
  return actions.filter(Boolean).join(', and ') || undefined;
}

const forApply = step({
  variables: { input: planInput },
  result: ClusterPlan,
  diff({ input }) {
    const cluster = planCluster(input);
    const unlisted = unlistedNodes(input, cluster).join(', ');
    const message = `left alone, since the inventory does not list them: ${unlisted}. "state: absent" removes a node`;
    return { result: cluster, irreversible: irreversibleIn(cluster), message: unlisted ? message : undefined };
  },
});

/** Plans for the hosts as they will be once a restore has cleaned them, so that a refusal comes before that. */
const afterRestore = step({
  variables: { input: planInput, request: restoreRequest, plan: restorePlan },
  result: ClusterPlan,
  diff: ({ input, request, plan }) => ({
    result: planCluster({
      ...input,
      hosts: afterCleaning(input.hosts, plan, request.backup),
      rejoining: plan.rejoining,
    }),
  }),
});

const planModule = roleModule(
  {
    name: 'kubernetes_plan',
    summary: "Decides from all nodes' states what to do with each, or refuses.",
    keepsSecrets: true,
  },
  oneOf('for', { apply: forApply, restore: afterRestore }),
);

const planReset = roleModule(
  {
    name: 'kubernetes_plan_reset',
    summary: 'Finds the hosts that a reset is to clean, or refuses.',
    keepsSecrets: true,
  },
  step({
    variables: { cluster: clusterName, hosts: inventoryHosts },
    result: fields({ hosts: Names }),
    diff({ cluster, hosts }) {
      const refusals = foreignHosts(hosts, cluster);
      if (refusals.length > 0) throw refusal(refusals);
      const nodes = hosts.filter((entry) => holdsCluster(entry, cluster));
      return {
        result: { hosts: nodes.map(({ name }) => name) },
        irreversible: nodes.length > 0 ? `destroy the cluster ${cluster} on ${names(nodes)}` : undefined,
      };
    },
  }),
);

export const PLAN_MODULES = [inventoryCheck, readNode, planModule, planReset];
