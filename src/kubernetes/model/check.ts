import { groupsOf } from '../../groups-of.ts';
import { isJoining, type CheckedHost, type ClusterSpec, type ClusterState, type Stage } from './cluster-state.ts';
import { finding, type Cause, type Finding } from './finding.ts';
import type { Inspection } from './inspection.ts';
import { minorOf, MINORS } from './versions.ts';

export function faultIf(isCertain: boolean): Finding['severity'] {
  return isCertain ? 'fault' : 'warning';
}

/** What a check says of one fault. The rest of the finding comes from the check itself. */
export type Observation = Pick<Finding, 'summary'> & Partial<Omit<Finding, 'id'>>;

export interface Check extends Cause {
  /** kubeadm's own checks of the same thing, which skipping this one skips too. */
  kubeadm?: readonly string[];
  /** An observation without `hosts` is about the cluster as a whole. */
  find: (cluster: ClusterState) => Found;
}

type Found = Observation | readonly Observation[] | false | undefined;

export function findingsOf(check: Check, cluster: ClusterState): Finding[] {
  return [check.find(cluster) || []].flat().map((found) => finding(check, { hosts: [], ...found }));
}

/** The observations about each of these, which concern the host of its name. */
export function each<Item extends { name: string }>(
  items: readonly Item[],
  look: (item: Item) => Found,
): Observation[] {
  return items.flatMap((item) => [look(item) || []].flat().map((found) => ({ ...found, hosts: [item.name] })));
}

/** For a check that looks at one host at a time, in these stages. */
export function eachHost(
  stages: readonly Stage[],
  look: (host: CheckedHost, spec: ClusterSpec) => Found,
): (cluster: ClusterState) => Observation[] {
  return ({ checked, spec }) => each(checked, (host) => stages.includes(host.stage) && look(host, spec));
}

/** The same for a check that needs the inspection. `apply` inspects no host that stays as it is. */
export function eachInspected(
  stages: readonly Stage[],
  look: (inspection: Inspection, host: CheckedHost, spec: ClusterSpec) => Found,
): (cluster: ClusterState) => Observation[] {
  return eachHost(stages, (host, spec) => {
    const counts = host.stage !== 'serving' || spec.purpose === 'doctor';
    return counts && host.state.inspection && look(host.state.inspection, host, spec);
  });
}

/** Whether the inventory has kubeadm ignore this check of its own. */
export function ignores({ settings }: CheckedHost, name: string): boolean {
  const ignored = [...settings.ignoredChecks, ...settings.ignoredAtInit].map((one) => one.toLowerCase());
  return ignored.includes('all') || ignored.includes(name.toLowerCase());
}

/** `apply` ignores what two serving nodes have in common. */
export function matters(hosts: readonly CheckedHost[], { purpose }: ClusterSpec): boolean {
  return hosts.length > 1 && (purpose === 'doctor' || hosts.some(isJoining));
}

/** For a check that no two hosts have the same key. */
export function distinct(
  keyOf: (host: CheckedHost) => string | undefined,
  describe: (key: string) => Observation,
): (cluster: ClusterState) => Observation[] {
  return ({ checked, spec }) =>
    [...groupsOf(checked, keyOf)]
      .filter(([, group]) => matters(group, spec))
      .map(([key, group]) => ({ ...describe(key), hosts: group.map(({ name }) => name) }));
}

/** For a check of the settings against the release at which the run ends. Its findings name the first master. */
export function ofRelease(look: (version: string, spec: ClusterSpec) => Found): Check['find'] {
  return ({ checked, spec }) => {
    const version = targetVersion(spec) ?? '';
    const master = checked.filter(({ role }) => role === 'master').slice(0, 1);
    return MINORS.includes(minorOf(version)) && each(master, () => look(version, spec));
  };
}

/** Where an upgrade ends, or else the cluster's version. */
export function targetVersion({ plan, version }: ClusterSpec): string | undefined {
  return plan?.upgrade?.goal ?? version;
}
