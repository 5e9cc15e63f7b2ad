import { fileContent } from '../modules/files/readers.ts';
import type { HostReader } from '../modules/module.ts';
import { ask } from './api.ts';
import { AUTHORITIES, KUBELET_CERTIFICATE, LEAVES, readCertificates } from './certificates.ts';
import { etcdClusterId } from './etcd.ts';
import { internalIp, isReady, kubeletVersionOf, NODES, type Node } from './objects.ts';
import { latestRestore, predates } from './old-masters.ts';
import { parseRecord, RECORD, UNFINISHED, type MasterAddress, type NodeRecord } from './record.ts';

/** What one host says of itself, and on a master of the cluster. */
export interface Report {
  record: NodeRecord | undefined;
  unfinished: boolean;
  /** When the first of its certificates expires. */
  expires: Date | undefined;
  nodes: Node[] | undefined;
  /** On a restored master: the masters from before, listed or not, whose etcd answers as another cluster. */
  rivals: string[];
}

interface ReportedHost {
  name: string;
  role: string;
  report: Report | undefined;
}

export interface NodeStatus {
  name: string;
  role: string;
  status: string;
  address?: string | undefined;
  version?: string | undefined;
  runtime?: string | undefined;
  certificatesExpire?: string | undefined;
}

export async function reportOf(host: HostReader, isMaster: boolean): Promise<Report> {
  const [recorded, unfinished, certificates, nodes] = await Promise.all([
    host.read(fileContent, RECORD),
    host.read(fileContent, UNFINISHED),
    readCertificates(host, [...AUTHORITIES, ...LEAVES, KUBELET_CERTIFICATE]),
    isMaster ? ask(host, NODES) : undefined,
  ]);
  const ends = certificates.map((certificate) => certificate.ends);
  const record = recorded && parseRecord(recorded.toString());
  return {
    record,
    rivals: isMaster ? await rivalsOf(host, record?.restore?.old_masters ?? []) : [],
    unfinished: unfinished !== undefined,
    expires: ends.length > 0 ? new Date(Math.min(...ends)) : undefined,
    nodes: (nodes?.body as { items: Node[] } | undefined)?.items,
  };
}

async function rivalsOf(master: HostReader, old: readonly MasterAddress[]): Promise<string[]> {
  if (old.length === 0) return [];
  const [own, ...ids] = await Promise.all(
    ['127.0.0.1', ...old.map(({ ip }) => ip)].map((ip) => etcdClusterId(master, ip)),
  );
  return old.filter((_, index) => ids[index] !== undefined && ids[index] !== own).map(({ name }) => name);
}

function outdatedIn(cluster: string, hosts: readonly ReportedHost[]): ReportedHost[] {
  const own = hosts.filter(({ report }) => report?.record?.cluster === cluster);
  const restore = latestRestore(own.map(({ report }) => report?.record));
  return own.filter(({ report }) => predates(report?.record, restore));
}

/** The masters that are seen to hold the cluster as it was before a restore. */
export function splitOff(cluster: string, hosts: readonly ReportedHost[]): string[] {
  const outdated = outdatedIn(cluster, hosts);
  const rivals = hosts.flatMap((host) => (outdated.includes(host) ? [] : (host.report?.rivals ?? [])));
  return [...new Set([...outdated.map(({ name }) => name), ...rivals])];
}

function healthOf(node: Node): string {
  const ready = isReady(node) ? 'Ready' : 'NotReady';
  const pressures = node.status.conditions?.filter(({ type, status }) => type !== 'Ready' && status === 'True') ?? [];
  return [ready, ...pressures.map(({ type }) => type), ...(node.spec.unschedulable ? ['cordoned'] : [])].join(', ');
}

/** One row for each host, then one for each Node that the inventory lacks. A report is missing where a host could not be read. */
export function statusRows(cluster: string, hosts: readonly ReportedHost[]): NodeStatus[] {
  const outdated = new Set(outdatedIn(cluster, hosts).map(({ name }) => name));
  const view = hosts
    .filter(({ name }) => !outdated.has(name))
    .find(({ report }) => report?.record?.cluster === cluster && report.nodes)?.report?.nodes;
  const nodes = new Map(view?.map((node) => [node.metadata.name, node]));
  const details = (node: Node | undefined, record?: NodeRecord): Partial<NodeStatus> => ({
    address: node ? internalIp(node) : record?.ip,
    version: node ? kubeletVersionOf(node) : record?.version,
    runtime: node?.status.nodeInfo.containerRuntimeVersion.replace('://', ' '),
  });
  const listed = hosts.map(({ name, role, report }): NodeStatus => {
    const { record, unfinished, expires, nodes: ownView } = report ?? {};
    if (record && record.cluster !== cluster) return { name, role, status: `in the cluster ${record.cluster}` };
    if (outdated.has(name)) return { name, role, status: 'from before the restore', ...details(undefined, record) };
    const node = nodes.get(name);
    const notes = [
      node ? healthOf(node) : view || (report && !record) ? 'not joined' : 'unknown',
      ...(report ? [] : ['unreachable']),
      ...(unfinished ? ['half built'] : []),
      ...(record && role === 'master' && !ownView ? ['API down'] : []),
    ];
    return {
      name,
      role,
      status: notes.join(', '),
      ...details(node, record),
      certificatesExpire: expires?.toISOString().slice(0, 10),
    };
  });
  const names = new Set(hosts.map(({ name }) => name));
  const strays = [...nodes].filter(([name]) => !names.has(name));
  return [
    ...listed,
    ...strays.map(([name, node]) => ({
      name,
      role: '',
      status: `${healthOf(node)}, not in the inventory`,
      ...details(node),
    })),
  ];
}
