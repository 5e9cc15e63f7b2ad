import type { InventoryHost, KnownNode } from '../model/inventory-host.ts';
import type { NodeSummary } from '../model/node-state.ts';
import { compareVersions, DEFAULT_MINOR, minorOf, MINORS } from '../model/versions.ts';

/** Where this round takes the cluster. A version is exact, or a minor that stands for its newest patch. */
export interface UpgradePlan {
  version: string;
  /** Null when every node is at `version` and that is what the inventory asks for. */
  upgrade: { from: string; goal: string } | null;
  /** The nodes that are not at `version` yet. */
  behind: string[];
}

interface Situation {
  wanted: string | undefined;
  hosts: readonly InventoryHost[];
  joined: readonly KnownNode[];
  /** Undefined while no API server answers. */
  members: ReadonlyMap<string, NodeSummary> | undefined;
}

/** An upgrade that was begun is finished first. After that the cluster moves by one minor at most in each round. */
export function planUpgrade({ wanted, hosts, joined, members }: Situation, refusals: string[]): UpgradePlan {
  const controlPlane = ({ state }: KnownNode): string => state.apiServerVersion ?? state.record?.version ?? '';
  const oldestPart = (node: KnownNode): string => {
    const kubelet = members?.get(node.name)?.version ?? node.state.record?.version ?? '';
    return node.role === 'master' && compareVersions(controlPlane(node), kubelet) < 0 ? controlPlane(node) : kubelet;
  };
  const live = joined
    .filter(({ role }) => role === 'master')
    .map(controlPlane)
    .sort(compareVersions)
    .at(-1);
  if (live === undefined) return { version: wanted ?? DEFAULT_MINOR, upgrade: null, behind: [] };

  const stay = { version: live, upgrade: null, behind: [] };
  const direction = compareVersions(wanted ?? live, live);
  if (direction < 0) {
    refusals.push(`the cluster runs ${live}, and cannot go back to ${wanted ?? ''}: set kubernetes_version to ${live}`);
    return stay;
  }
  const lagging = joined.filter((node) => node.state.record?.upgrading ?? compareVersions(oldestPart(node), live) < 0);
  if (direction === 0 && lagging.length === 0) return stay;
  // A cluster that is down is brought up first, at the one version that it has. The next round can upgrade it.
  if (!members && lagging.length === 0) return stay;

  const goal = direction > 0 && wanted !== undefined ? wanted : live;
  const missing = hosts.filter(({ state, selected, absent }) => !absent && (!state || !selected));
  if (missing.length > 0) {
    refusals.push(
      `moving to ${goal} takes every node, but this run leaves out ${missing.map(({ name }) => name).join(', ')}`,
    );
  }
  const from = lagging.map(oldestPart).sort(compareVersions)[0];
  if (from !== undefined) return { version: live, upgrade: { from, goal }, behind: lagging.map(({ name }) => name) };
  const silent = joined.filter(({ name }) => members?.get(name)?.ready === 'Unknown').map(({ name }) => name);
  if (silent.length > 0)
    refusals.push(`repair ${silent.join(', ')} before an upgrade, by applying with kubernetes_version at ${live}`);
  const next = MINORS[MINORS.indexOf(minorOf(live)) + 1] ?? goal;
  const version = compareVersions(goal, next) <= 0 ? goal : next;
  return { version, upgrade: { from: live, goal }, behind: joined.map(({ name }) => name) };
}
