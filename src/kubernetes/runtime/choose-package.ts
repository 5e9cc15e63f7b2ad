import type { ContainerdPlan, ContainerdStep } from '../model/cluster-plan.ts';
import type { KnownNode, ReadHost } from '../model/inventory-host.ts';
import {
  CONTAINERD_PACKAGES,
  type ContainerdSource,
  type InstalledContainerd,
  type NodeState,
} from '../model/node-state.ts';
import { compareVersions, DISTRIBUTION_CONTAINERD, minorOf, releaseIn, releaseOf } from '../model/versions.ts';

type RuntimeHost = Pick<ReadHost, 'state' | 'settings'>;

/** The members of the RHEL family whose own repositories have containerd. */
const RPM_WITH_CONTAINERD = ['fedora', 'amzn'];

function isOlder(version: string | undefined, than: string): boolean {
  return version !== undefined && compareVersions(version, than) < 0;
}

/** The inventory names a minor, a release, or the whole version of a package. */
function hasWantedVersion(installed: InstalledContainerd, wanted: string | null): boolean {
  if (wanted === null) return true;
  if (wanted === releaseIn(wanted)) return compareVersions(installed.version, wanted) === 0;
  return installed.packageVersion.replace(/^\d+:/, '') === wanted;
}

interface TargetPackage {
  source: ContainerdSource;
  /** Where it is known before the download. */
  version: string | undefined;
  /** The host has another containerd. */
  differs: boolean;
}

/** What a host has stays, unless the inventory asks for another or `upgrades` needs a newer one for `minor`. */
export function targetOf(host: RuntimeHost, minor: string, upgrades = false): TargetPackage {
  const [{ containerd: installed, facts }, settings] = [host.state, host.settings];
  const needed = releaseOf(minor).containerd;
  const wanted = settings.containerdVersion === null ? undefined : releaseIn(settings.containerdVersion);
  const keepsSource = (settings.containerdSource ?? installed?.source) === installed?.source;
  const isTooOld = upgrades && isOlder(installed?.version, needed);
  if (installed && keepsSource && hasWantedVersion(installed, settings.containerdVersion) && !isTooOld)
    return { source: installed.source, version: installed.version, differs: false };
  const shipped = DISTRIBUTION_CONTAINERD[`${facts.os.id} ${facts.os.version}`];
  const lacks = facts.os.family === 'redhat' && !RPM_WITH_CONTAINERD.includes(facts.os.id);
  const usual = installed?.source ?? (lacks ? 'docker' : 'distribution');
  const lags = isOlder(shipped, wanted ?? needed) || (!installed && isOlder(shipped, needed));
  const source = settings.containerdSource ?? (lags ? 'docker' : usual);
  return { source, version: wanted ?? (source === 'distribution' ? shipped : undefined), differs: installed !== null };
}

function packageOf(state: NodeState, source: ContainerdSource, wanted: string | null): Omit<ContainerdPlan, 'update'> {
  const { os } = state.facts;
  // Debian repacks the source, as in 1.7.24~ds1-6; the others follow the version with a dash.
  const afterPatch = source === 'distribution' && os.family === 'debian' && os.id !== 'ubuntu' ? '~*' : '-*';
  const rest = wanted !== releaseIn(wanted ?? '') ? '' : wanted.split('.').length === 3 ? afterPatch : '.*';
  const { [source]: name } = CONTAINERD_PACKAGES;
  // Whoever installed Docker's package before kprov came has a repository for it already.
  const addsRepository = source === 'docker' && (state.containerd?.source !== source || state.hasContainerdRepository);
  return { package: name, pin: wanted === null ? name : `${name}=${wanted}${rest}`, adds_repository: addsRepository };
}

/** The package for a host that has no containerd. */
export function chooseContainerd(host: RuntimeHost, minor: string): Omit<ContainerdPlan, 'update'> {
  return packageOf(host.state, targetOf(host, minor).source, host.settings.containerdVersion);
}

/** What has been decided about the round, as far as it bears on containerd. */
export interface ContainerdRound {
  minor: string;
  /** The minor that the cluster is on the way to, unless it is there. */
  goal: string | null;
  /** Whether this round is to take it to `minor`. */
  upgrades: boolean;
  /** The one kind of step that nodes may take in this round. */
  allowed: ContainerdStep | null;
}

/** An interrupted update is dealt with before any other. A new one needs a cluster that `isStable`. */
export function allowedStep(nodes: readonly KnownNode[], serving: boolean, isStable: boolean): ContainerdStep | null {
  const pending = nodes.map(pendingStep);
  if (pending.includes('roll back')) return 'roll back';
  if (!serving) return null;
  if (pending.includes('finish')) return 'finish';
  return isStable ? 'drain and replace' : null;
}

function pendingStep({ state, selected, membership }: KnownNode): ContainerdStep | undefined {
  if (selected && state.containerdUpdate === 'installing') return 'roll back';
  return selected && membership === 'joined' && state.containerdUpdate === 'installed' ? 'finish' : undefined;
}

/** Why the inventory's containerd does not go with Kubernetes `minor`. */
function tooOldFor(minor: string, node: KnownNode): string[] {
  const needed = releaseOf(minor).containerd;
  const { version } = targetOf(node, minor, true);
  if (!isOlder(version, needed)) return [];
  const variable = `kubernetes_containerd_${node.settings.containerdVersion === null ? 'source' : 'version'}`;
  return [
    `Kubernetes ${minor} needs containerd ${needed} or later, but ${variable} gives ${node.name} ${minorOf(version ?? '')}: change or remove it`,
  ];
}

/** `isOut` is a node that has no pods to lose: it has yet to join, or is down with its runtime. */
export function planContainerd(
  node: KnownNode,
  isOut: boolean,
  { minor, goal, upgrades, allowed }: ContainerdRound,
  refusals: string[],
): ContainerdPlan {
  const { state, selected, membership, settings } = node;
  const { containerd: installed } = state;
  const { source, version, differs } = targetOf(node, minor, upgrades);
  const needed = releaseOf(minor).containerd;
  // A node that is below the recommended version already may still get its patches.
  const minimum = upgrades || !isOlder(installed?.version, needed) ? needed : null;
  const mustFit = goal ?? (differs && minimum !== null ? minor : null);
  if (mustFit !== null && membership === 'joined' && selected) refusals.push(...tooOldFor(mustFit, node));

  const wanted = packageOf(state, source, settings.containerdVersion);
  const present = installed ? packageOf(state, installed.source, null) : wanted;
  // On a host that has yet to join, the package task moves the version.
  const needsUpdate = differs && (membership === 'joined' || source !== installed?.source);
  const due = pendingStep(node) ?? (needsUpdate && selected ? (isOut ? 'replace' : 'drain and replace') : undefined);
  if (due === undefined) return { ...(needsUpdate ? present : wanted), update: { step: 'none' } };
  const step = due === 'replace' || due === allowed ? due : 'wait';
  return step === 'drain and replace' || step === 'replace'
    ? { ...wanted, update: { step, version: settings.containerdVersion ?? version, minimum } }
    : { ...present, update: { step } };
}
