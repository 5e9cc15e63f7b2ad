import { fileContent, fileStatus } from '../modules/files/readers.ts';
import type { HostReader } from '../modules/module.ts';
import { unitStatus } from '../modules/system/units.ts';
import { ask } from './api.ts';
import { findSettings, type Found } from './adoption/found.ts';
import { KUBELET_CERTIFICATE, KUBELET_CONF, readCertificates } from './certificates.ts';
import { etcdMembers } from './etcd.ts';
import { observeHost, type HostState, type NodeWishes } from './host-state.ts';
import { internalIp, kubeletVersionOf, NODES, readinessOf, type Node } from './objects.ts';
import {
  API_SERVER_MANIFEST,
  CA_CERTIFICATE,
  ETCD_DATA,
  fingerprint,
  FOUNDING_CA,
  parseRecord,
  RECORD,
  STEPS,
  UNFINISHED,
  type MasterAddress,
  type NodeRecord,
  type Step,
} from './record.ts';

export interface Member {
  ip: string | undefined;
  /** The status of its Ready condition. `Unknown` means that its kubelet is silent. */
  ready: string;
  /** Its kubelet's. */
  version: string;
  taints: string[];
}

/** What is there on one host, whoever put it there. */
export interface NodeState extends HostState {
  record: NodeRecord | null;
  unfinished: Step | null;
  /** The fingerprint of the CA that it trusts. */
  ca: string | null;
  /** That of the CA which kprov's `kubeadm init` made here. */
  foundingCa: string | null;
  has: { ca: boolean; kubeletConf: boolean; apiServer: boolean; etcdData: boolean };
  /** By its manifest, which tells even while it is down. */
  apiServerVersion: string | null;
  kubeletRuns: boolean;
  /** The node's name by its kubelet's certificate, and whether that has expired. */
  credentials: { node: string; expired: boolean } | null;
  /** On a master whose etcd answers: all members. */
  etcd: MasterAddress[] | null;
  /** On a node that has no record. */
  found: Found | null;
  /** On a master: the cluster as its own API server sees it, or why that does not answer. */
  api: { members: Record<string, Member> } | { problem: string } | null;
}

/** Undefined unless the host's own API server answered. */
export function membersSeenBy(state: Pick<NodeState, 'api'> | undefined): Record<string, Member> | undefined {
  return state?.api && 'members' in state.api ? state.api.members : undefined;
}

/** The node that a kubelet's certificate is for. */
export function nodeNameIn({ subject }: { subject: string }): string | undefined {
  return /^CN=system:node:(.*)/m.exec(subject)?.[1];
}

export async function observeNode(host: HostReader, wishes: NodeWishes, isMaster: boolean): Promise<NodeState> {
  const exists = async (path: string): Promise<boolean> => (await host.read(fileStatus, path)) !== undefined;
  const [record, unfinished, ca, foundingCa, kubeletConf, apiServer, etcdData, kubelet, hostState, api, [own], etcd] =
    await Promise.all([
      host.read(fileContent, RECORD),
      host.read(fileContent, UNFINISHED),
      host.read(fileContent, CA_CERTIFICATE),
      host.read(fileContent, FOUNDING_CA),
      exists(KUBELET_CONF),
      host.read(fileContent, API_SERVER_MANIFEST),
      exists(ETCD_DATA),
      host.read(unitStatus, 'kubelet'),
      observeHost(host, wishes),
      isMaster ? viewOfCluster(host) : null,
      readCertificates(host, [KUBELET_CERTIFICATE]),
      isMaster ? etcdMembers(host) : undefined,
    ]);
  const credentials = own ? { node: nodeNameIn(own) ?? '', expired: own.left < 0 } : null;
  const isStranger = !record && !unfinished && ca && kubeletConf && credentials;
  return {
    ...hostState,
    record: record ? parseRecord(record.toString()) : null,
    unfinished: unfinished ? (STEPS.find((step) => step === unfinished.toString()) ?? 'join') : null,
    ca: (ca && fingerprint(ca)) ?? null,
    foundingCa: (foundingCa && fingerprint(foundingCa)) ?? null,
    has: { ca: ca !== undefined, kubeletConf, apiServer: apiServer !== undefined, etcdData },
    apiServerVersion: /image: \S+:v(\d+\.\d+\.\d+)/.exec(apiServer?.toString() ?? '')?.[1] ?? null,
    kubeletRuns: kubelet.active === 'active',
    api,
    credentials,
    etcd: etcd?.map(({ name, ip }) => ({ name, ip })) ?? null,
    found: isStranger ? await findSettings(host, credentials.node, membersSeenBy({ api }) !== undefined) : null,
  };
}

async function viewOfCluster(master: HostReader): Promise<NodeState['api']> {
  const { body, problem } = await ask(master, NODES);
  if (problem !== undefined) return { problem };
  const members = (body as { items: Node[] }).items.map((node): [string, Member] => [
    node.metadata.name,
    {
      ip: internalIp(node),
      ready: readinessOf(node),
      version: kubeletVersionOf(node),
      taints: node.spec.taints?.map(({ key }) => key) ?? [],
    },
  ]);
  return { members: Object.fromEntries(members) };
}
