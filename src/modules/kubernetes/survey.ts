import { Problems } from '../../diagnostics/diagnostic.ts';
import type { Cluster } from '../../kubernetes/cluster.ts';
import { declaredSettings } from '../../kubernetes/cluster-settings.ts';
import { floatingIpOf } from '../../kubernetes/floating-ip.ts';
import { wishesOf } from '../../kubernetes/host-state.ts';
import { names, type Candidate } from '../../kubernetes/identity.ts';
import { observeNode, type NodeState } from '../../kubernetes/node-state.ts';
import { decide, straysOf, SURVEY_SETTINGS, type Survey } from '../../kubernetes/survey.ts';
import { settings } from '../../kubernetes/variables.ts';
import { fields } from '../../schema/types.ts';
import { defineModule, type Controller } from '../module.ts';

const NODE_NAME = /^(?=.{1,63}$)[a-z\d]+([.-]+[a-z\d]+)*$/;

export const nodeState = defineModule({
  name: 'kubernetes_node_state',
  summary: 'Reads what Kubernetes has left on a host.',
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => ({
    isMaster: (controller.variable('group_names') as string[]).includes('masters'),
    wishes: wishesOf(controller),
  }),
  probe: ({ wishes, isMaster }, host) => observeNode(host, wishes, isMaster),
  diff: (_, state) => ({ result: { state } }),
});

/** Every host of the two groups, or those that are named, with what `kubernetes_node_state` found there. */
export function candidatesOf(controller: Controller, only?: readonly string[]): Candidate[] {
  return controller
    .peers('kubernetes_found', only)
    .filter(({ groups }) => groups.includes('masters') || groups.includes('workers'))
    .map(({ groups, value, ...peer }) => ({
      ...peer,
      role: groups.includes('masters') ? 'master' : 'worker',
      works: groups.includes('workers'),
      state: (value as { state?: NodeState } | undefined)?.state,
    }));
}

/** The version comes last, and is asked about in the round that moves it. */
function irreversibleIn({ name, upgrade, departures, adopting }: Cluster): string | undefined {
  const outdated = departures.filter((node) => node.outdated);
  const leaving = departures.filter((node) => !node.outdated);
  const actions = [
    adopting.length > 0 && `adopt ${adopting.join(', ')} as the cluster ${name}`,
    leaving.length > 0 && `remove ${names(leaving)} from the cluster ${name}`,
    outdated.length > 0 && `clean ${names(outdated)}, which the restore of the cluster ${name} left out`,
    upgrade && `upgrade the cluster ${name} to ${upgrade.goal}`,
  ];
  return actions.filter(Boolean).join(', and ') || undefined;
}

export function surveyOf(controller: Controller): Survey {
  return {
    name: controller.inventoryName,
    candidates: candidatesOf(controller),
    shared: declaredSettings(controller),
    settings: settings(controller, SURVEY_SETTINGS),
  };
}

export const survey = defineModule({
  name: 'kubernetes_survey',
  summary: "Decides from all nodes' states what to do with each, or refuses.",
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => surveyOf(controller),
  probe: () => undefined,
  diff(wanted) {
    const cluster = decide(wanted);
    const strays = straysOf(wanted, cluster).join(', ');
    const message =
      strays && `left alone, since the inventory does not list them: ${strays}. "state: absent" removes a node`;
    return { result: { ...cluster }, irreversible: irreversibleIn(cluster), message: message || undefined };
  },
});

export const inventoryCheck = defineModule({
  name: 'kubernetes_inventory_check',
  summary: 'Checks that the inventory describes a cluster, which needs no host.',
  params: fields({}),
  keepsSecrets: true,
  prepare(_, controller) {
    const { masters = [], workers = [] } = controller.variable('groups') as Record<string, string[] | undefined>;
    const problems = new Problems();
    if (masters.length === 0) {
      const message = 'the kubernetes role needs a group "masters" with at least one host';
      problems.add({ message, about: 'inventory', missing: 'masters' });
    }
    for (const host of [...masters, ...workers].filter((name) => !NODE_NAME.test(name))) {
      const hint = 'use up to 63 lower-case letters, digits, dashes and dots';
      problems.add({ message: `"${host}" cannot name a Kubernetes node`, hint, about: { host } });
    }
    problems.throwIfAny();
    declaredSettings(controller);
    floatingIpOf(controller);
  },
  probe: () => undefined,
  diff: () => ({}),
});
