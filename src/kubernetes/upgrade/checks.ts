import { textsIn, valueAt } from '../../schema/types.ts';
import { pinnedEtcdTag } from '../etcd/preflight-checks.ts';
import { eachHost, ofRelease, type Check } from '../model/check.ts';
import { recordedForm, type RecordedSettings } from '../model/cluster-settings.ts';
import { COMPONENTS, FLAG_VARIABLE_OF, type Component } from '../model/flags.ts';
import { allowsNoEviction, keyOf } from '../model/objects.ts';
import { endOfLifeNotice, flagRemovedIn, minorOf, MINORS, releaseOf } from '../model/versions.ts';

const APPLY_FIRST =
  "An upgrade uses the settings that the cluster has. Apply once with kubernetes_version at the cluster's present version.";

const endOfLife: Check = {
  id: 'end-of-life',
  symptom: 'Known vulnerabilities of Kubernetes stay unfixed.',
  fix: 'Raise kubernetes_version, or add this check to kubernetes_skip_checks.',
  find: ofRelease((version, { today }) => {
    const summary = today && endOfLifeNotice(version, today);
    return summary !== undefined && { severity: 'warning', summary };
  }),
};

/** Each component's place in the ClusterConfiguration. */
const SECTIONS: Record<Component, string[]> = {
  etcd: ['etcd', 'local'],
  'kube-apiserver': ['apiServer'],
  'kube-controller-manager': ['controllerManager'],
  'kube-scheduler': ['scheduler'],
};

function flagNames(settings: RecordedSettings | undefined, component: Component): string[] {
  const freeForm = valueAt(settings, ['kubernetes_config_cluster_configuration', ...SECTIONS[component], 'extraArgs']);
  return [settings?.[FLAG_VARIABLE_OF[component]], freeForm].flat().flatMap((flag) => textsIn(valueAt(flag, ['name'])));
}

const removedFlag: Check = {
  id: 'control-plane-flag-removed',
  symptom: 'etcd or a component of the control plane exits at once over an unknown flag, often during an upgrade.',
  fix: "Take the flag out of the inventory. Before an upgrade, apply that at the cluster's present version.",
  find: ofRelease((version, spec) =>
    COMPONENTS.filter((component) => component !== 'etcd' || pinnedEtcdTag(spec) === undefined).flatMap((component) => {
      const wanted = flagNames(spec.settings && recordedForm(spec.settings), component);
      return [...new Set([...wanted, ...flagNames(spec.applied, component)])].flatMap((flag) => {
        const since = flagRemovedIn(component, flag, version);
        if (since === undefined) return [];
        const summary = `${component} has the flag ${flag}, which it lacks since Kubernetes ${since}`;
        return { summary, ...(!wanted.includes(flag) && { fix: APPLY_FIRST }) };
      });
    }),
  ),
};

const FAIL_CGROUP_V1 = ['kubernetes_config_kubelet_configuration', 'failCgroupV1'];

/** Apart from the check cgroup-v1, which is skipped by those who stay on cgroup v1. */
const cgroupOptOut: Check = {
  id: 'cgroup-v1-not-applied',
  subject: 'kubelet',
  symptom: 'After an upgrade to 1.35 the kubelet refuses cgroup v1, although the inventory allows it.',
  fix: APPLY_FIRST,
  find: eachHost(['upgrading'], ({ state }, { plan, settings, applied }) => {
    const goal = plan?.upgrade?.goal ?? '';
    const isRefused = !state.cgroupV2 && MINORS.includes(minorOf(goal)) && !releaseOf(goal).cgroupV1;
    const isPending = valueAt(settings, FAIL_CGROUP_V1) === false && valueAt(applied, FAIL_CGROUP_V1) !== false;
    return isRefused && isPending && { summary: 'failCgroupV1: false is in the inventory, but not yet in the cluster' };
  }),
};

export const RELEASE_CHECKS = [endOfLife, removedFlag, cgroupOptOut];

export const budgetBlocksDrain: Check = {
  id: 'budget-blocks-drain',
  symptom: 'An upgrade or drain waits for ever on one eviction.',
  fix: 'Add a replica, or loosen the budget, before the next drain.',
  find: ({ objects }) =>
    objects?.budgets.filter(allowsNoEviction).map((budget) => ({
      severity: 'warning',
      summary: `the disruption budget ${keyOf(budget)} never allows an eviction`,
      evidence: `it wants ${budget.status.desiredHealthy} of ${budget.status.expectedPods} pods healthy`,
    })),
};
