import { fileContent } from '../../modules/files/readers.ts';
import type { HostReader } from '../../modules/module.ts';
import { PROXY_FILE } from '../../modules/network/proxy.ts';
import { unitStatus } from '../../modules/system/units.ts';
import { ask } from '../clients/api.ts';
import { Etcd } from '../clients/etcd.ts';
import { fingerprint, nodeNameIn } from '../model/certificates.ts';
import type { NodeState, NodeSummary } from '../model/node-state.ts';
import { internalIp, itemsOf, kubeletVersionOf, NODES, readinessOf, type List, type Node } from '../model/objects.ts';
import {
  API_SERVER_MANIFEST,
  AUTHORITIES,
  CA_CERTIFICATE,
  CONTAINERD_PROXY_DROP_IN,
  CONTAINERD_PROXY_FILE,
  ETCD_DATA,
  FOUNDING_CA,
  KUBELET_CERTIFICATE,
  KUBELET_CONF,
  LEAVES,
  ROOT_KUBECONFIG,
  UNFINISHED,
} from '../model/paths.ts';
import { Operation, type MasterAddress, type NodeRole } from '../model/record.ts';
import { observeComponents } from './components.ts';
import { readCertificates, readRecord } from './files.ts';
import { observePlatform } from './platform.ts';
import { anyExists, awaitAll, textOf } from './reads.ts';
import { CONTAINERD_REPOSITORIES, installedContainerd, readUpdateStage, writtenRegistries } from './runtime.ts';

/** How much to read. `apply` and `plan` need the least, and each depth includes the one before. */
type Depth = 'plan' | 'status' | 'doctor';

/** Only reads. It throws `TaskFailure` for a record that it cannot understand, except for `doctor`, which needs none. */
export async function observeNode(host: HostReader, role: NodeRole, depth: Depth = 'plan'): Promise<NodeState> {
  const local = observeFiles(host, depth);
  // Health checks have short timeouts, which doctor's many reads could use up on a slow host.
  if (depth === 'doctor') await local;
  const isMaster = role === 'master';
  const [state, api, etcd, components] = await Promise.all([
    local,
    isMaster ? listNodes(host) : null,
    isMaster ? new Etcd(host).members() : undefined,
    depth === 'doctor' ? local.then((known) => observeComponents(host, role, known)) : undefined,
  ]);
  const oldMasters = isMaster && depth === 'status' ? state.record?.restore?.old_masters : undefined;
  const splitOff = oldMasters?.length ? await otherClusters(new Etcd(host), oldMasters) : undefined;
  return { ...state, api, etcd: etcd?.map(({ name, ip }) => ({ name, ip })) ?? null, components, splitOff };
}

const CERTIFICATES: Record<Depth, string[]> = {
  plan: [KUBELET_CERTIFICATE],
  status: [KUBELET_CERTIFICATE, ...AUTHORITIES, ...LEAVES],
  doctor: [...AUTHORITIES, ...LEAVES, KUBELET_CONF, KUBELET_CERTIFICATE, ROOT_KUBECONFIG],
};

async function observeFiles(host: HostReader, depth: Depth): Promise<Omit<NodeState, 'api' | 'etcd'>> {
  const isActive = async (unit: string): Promise<boolean> => (await host.read(unitStatus, unit)).active === 'active';
  const { record, unfinished, ca, foundingCa, kubeletConf, apiServer, etcdData, platform, ...rest } = await awaitAll({
    record: depth === 'doctor' ? undefined : readRecord(host),
    unfinished: textOf(host, UNFINISHED),
    ca: host.read(fileContent, CA_CERTIFICATE),
    foundingCa: host.read(fileContent, FOUNDING_CA),
    kubeletConf: anyExists(host, KUBELET_CONF),
    apiServer: textOf(host, API_SERVER_MANIFEST),
    etcdData: anyExists(host, ETCD_DATA),
    kubeletRuns: isActive('kubelet'),
    platform: observePlatform(host),
    containerd: installedContainerd(host),
    containerdRuns: isActive('containerd'),
    containerdUpdate: readUpdateStage(host),
    hasContainerdRepository: anyExists(host, ...CONTAINERD_REPOSITORIES),
    hasProxy: anyExists(host, PROXY_FILE, CONTAINERD_PROXY_FILE, CONTAINERD_PROXY_DROP_IN),
    hasRegistries: host.read(writtenRegistries, null).then(({ length }) => length > 0),
    certificates: readCertificates(host, CERTIFICATES[depth]),
  });
  const own = rest.certificates.find(({ path }) => path === KUBELET_CERTIFICATE);
  return {
    facts: host.facts,
    ...platform,
    ...rest,
    record: record ?? null,
    unfinished: unfinished === undefined ? null : (Operation.enum.find((name) => name === unfinished) ?? 'join'),
    ca: (ca && fingerprint(ca)) ?? null,
    foundingCa: (foundingCa && fingerprint(foundingCa)) ?? null,
    has: { ca: ca !== undefined, kubeletConf, apiServer: apiServer !== undefined, etcdData },
    apiServerVersion: /image: \S+:v(\d+\.\d+\.\d+)/.exec(apiServer ?? '')?.[1] ?? null,
    credentials: own ? { node: nodeNameIn(own) ?? '', expired: own.left < 0 } : null,
  };
}

async function listNodes(master: HostReader): Promise<NodeState['api']> {
  const { body, problem } = await ask<List<Node>>(master, NODES);
  if (problem !== undefined) return { problem };
  return { nodes: Object.fromEntries(itemsOf(body).map((node) => [node.metadata.name, summaryOf(node)])) };
}

function summaryOf(node: Node): NodeSummary {
  const { spec, status } = node;
  return {
    ip: internalIp(node),
    ready: readinessOf(node),
    version: kubeletVersionOf(node),
    runtime: status.nodeInfo.containerRuntimeVersion,
    taints: spec.taints?.map(({ key }) => key) ?? [],
    pressures:
      status.conditions?.flatMap(({ type, status }) => (type !== 'Ready' && status === 'True' ? type : [])) ?? [],
    cordoned: spec.unschedulable ?? false,
  };
}

/** The names of those whose etcd answers as another cluster than this master's. */
async function otherClusters(etcd: Etcd, masters: readonly MasterAddress[]): Promise<string[]> {
  const [own, ...ids] = await Promise.all([etcd.clusterId(), ...masters.map(({ ip }) => etcd.clusterId(ip))]);
  return masters.filter((_, index) => ids[index] !== undefined && ids[index] !== own).map(({ name }) => name);
}
