import type { InventoryHost } from '../model/inventory-host.ts';
import { nodesSeenBy, type NodeSummary } from '../model/node-state.ts';
import { latestRestore, predates, type NodeRecord } from '../model/record.ts';

export interface NodeStatus {
  name: string;
  role: string;
  status: string;
  address?: string | undefined;
  version?: string | undefined;
  runtime?: string | undefined;
  certificatesExpire?: string | undefined;
}

function outdatedIn(cluster: string, hosts: readonly InventoryHost[]): InventoryHost[] {
  const own = hosts.filter(({ state }) => state?.record?.cluster === cluster);
  const restore = latestRestore(own.map(({ state }) => state?.record));
  return own.filter(({ state }) => predates(state?.record, restore));
}

/** The masters that are seen to hold the cluster as it was before a restore. */
export function splitOff(cluster: string, hosts: readonly InventoryHost[]): string[] {
  const outdated = outdatedIn(cluster, hosts);
  const unlisted = hosts.flatMap((host) => (outdated.includes(host) ? [] : (host.state?.splitOff ?? [])));
  return [...new Set([...outdated.map(({ name }) => name), ...unlisted])];
}

function healthOf({ ready, pressures, cordoned }: NodeSummary): string {
  return [ready === 'True' ? 'Ready' : 'NotReady', ...pressures, ...(cordoned ? ['cordoned'] : [])].join(', ');
}

function detailsOf(node: NodeSummary | undefined, record?: NodeRecord | null): Partial<NodeStatus> {
  const { ip: address, version } = node ?? record ?? {};
  return { address, version, runtime: node?.runtime.replace('://', ' ') };
}

/** One row for each host, then one for each Node that the inventory lacks. */
export function statusRows(cluster: string, hosts: readonly InventoryHost[]): NodeStatus[] {
  const outdated = outdatedIn(cluster, hosts);
  const current = hosts.filter((host) => !outdated.includes(host) && host.state?.record?.cluster === cluster);
  const view = current.map(({ state }) => nodesSeenBy(state)).find(Boolean);
  const nodes = new Map(Object.entries(view ?? {}));
  const listed = hosts.map((host): NodeStatus => {
    const { name, role, state } = host;
    const { record, unfinished, certificates = [] } = state ?? {};
    if (record && record.cluster !== cluster) return { name, role, status: `in the cluster ${record.cluster}` };
    if (outdated.includes(host))
      return { name, role, status: 'from before the restore', ...detailsOf(undefined, record) };
    const node = nodes.get(name);
    const notes = [
      node ? healthOf(node) : view || (state && !record) ? 'not joined' : 'unknown',
      ...(state ? [] : ['unreachable']),
      ...(unfinished ? ['half built'] : []),
      ...(record && role === 'master' && !nodesSeenBy(state) ? ['API down'] : []),
    ];
    const [expires] = certificates.map(({ ends }) => new Date(ends).toISOString().slice(0, 10)).sort();
    return { name, role, status: notes.join(', '), ...detailsOf(node, record), certificatesExpire: expires };
  });
  for (const { name } of hosts) nodes.delete(name);
  const unlisted = [...nodes].map(([name, node]) => ({
    name,
    role: '',
    status: `${healthOf(node)}, not in the inventory`,
    ...detailsOf(node),
  }));
  return [...listed, ...unlisted];
}
