import { isIPv4 } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { outcomeOf } from '../../engine/run/task/outcome.ts';
import { TaskFailure, type HostReader } from '../../modules/module.ts';
import { explainNode, explainPod, type DiagnosisContext } from '../diagnosis/cluster.ts';
import { combined, type Diagnosis } from '../diagnosis/diagnosis.ts';
import { diagnoseHost } from '../diagnosis/host.ts';
import { pressureOn } from '../diagnosis/rules/objects.ts';
import {
  apiServerImage,
  controlPlanes,
  examinedHosts,
  isJoining,
  nodeIps,
  nodesOf,
  servesApi,
  type CheckedHost,
  type ClusterSpec,
  type ClusterState,
} from '../model/cluster-state.ts';
import type { ClusterObjects } from '../model/components.ts';
import { finding, type Finding } from '../model/finding.ts';
import type { Component } from '../model/flags.ts';
import type { InventoryHost } from '../model/inventory-host.ts';
import { isReady } from '../model/objects.ts';
import { unhealthyPods } from '../model/readiness.ts';
import { flagOf } from '../model/static-pod.ts';
import { tryPaths } from '../network/ports/connections.ts';
import { livePaths } from '../network/ports/paths.ts';
import { inspectHost } from '../observe/inspection.ts';
import { observeNode } from '../observe/node.ts';
import { readObjects } from '../observe/objects.ts';
import { CHECK_INCOMPLETE, HOST_UNREACHABLE, runChecks } from './checks.ts';

export const HOSTS_AT_ONCE = 64;

/** Stops waiting for a read. Whatever it started on the host ends by its own time limit. */
export function within<Value>(seconds: number, reading: Promise<Value>): Promise<Value> {
  const expiry = sleep(seconds * 1000, undefined, { ref: false });
  return Promise.race([reading, expiry.then(() => Promise.reject(new TaskFailure(`no answer within ${seconds} s`)))]);
}

/** A host that is merely slow must not be reported as stuck. */
const SECONDS = { host: 60, cluster: 60, unreadyCluster: 3 };
/** Each host is diagnosed by itself anyway. This bounds only the diagnoses that start at the API. */
const MAX_FROM_API = 20;

export interface Target {
  host: InventoryHost;
  /** Undefined for a host that is to be left unread. Rejects with `Unreachable`. */
  open: (() => Promise<HostReader>) | undefined;
}

export interface Examination {
  cluster: ClusterState;
  findings: Finding[];
  /** Of the hosts that were reached. */
  readers: ReadonlyMap<string, HostReader>;
}

/** Runs a read of a host. If that fails or takes too long, it becomes a finding, and the rest goes on. */
type Attempt = <Value>(host: string, seconds: number, read: () => Promise<Value>) => Promise<Value | undefined>;

function findingFor(host: string, error: unknown): Finding {
  const { status, message, detail, hint } = outcomeOf(error);
  const about = { hosts: [host], evidence: [message, detail].filter(Boolean).join('\n'), ...(hint && { fix: hint }) };
  return status === 'unreachable'
    ? finding(HOST_UNREACHABLE, { ...about, summary: 'the host cannot be reached' })
    : finding(CHECK_INCOMPLETE, { ...about, summary: 'some checks could not be made' });
}

/** Only reads. It rejects for no fault of a host or of the cluster. */
export async function examine(targets: readonly Target[]): Promise<Examination> {
  const failedReads = new Map<string, Finding>();
  const readers = new Map<string, HostReader>();
  const queue = new PQueue({ concurrency: HOSTS_AT_ONCE });
  const note = (host: string) => (error: unknown) => void failedReads.set(host, findingFor(host, error));
  const attempt: Attempt = (host, seconds, read) => queue.add(() => within(seconds, read())).catch(note(host));
  const hosts = await Promise.all(
    targets.map(async ({ host, open }): Promise<InventoryHost> => {
      const reader = await open?.().catch(note(host.name));
      if (reader) readers.set(host.name, reader);
      const state = reader && (await attempt(host.name, SECONDS.host, () => observeNode(reader, host.role, 'doctor')));
      return { ...host, state };
    }),
  );
  const apiIsUp = servesApi({ hosts });
  const objects = await objectsOf({ hosts }, readers, attempt);
  const fromHosts = await Promise.all(
    examinedHosts({ hosts }).map(async ({ name, stage, state }) => {
      const [reader, joined] = [readers.get(name), stage !== 'bare'];
      if (!reader) return [];
      const [diagnoses = []] = await Promise.all([
        joined ? attempt(name, SECONDS.host, () => diagnoseHost(reader, { apiIsUp })) : [],
        attempt(name, SECONDS.host, async () => (state.inspection = await inspectHost(reader, { joined }))),
      ]);
      return diagnoses.map((diagnosis) => inGeneralWords(diagnosis));
    }),
  );
  const cluster = liveCluster({ hosts, objects });
  const master = readers.get(objects?.source ?? controlPlanes(cluster)[0]?.name ?? '');
  const [fromApi = [], ports = []] = await Promise.all([
    master && apiIsUp ? attempt(master.name, SECONDS.host, () => diagnoseFromApi(cluster, readers)) : [],
    master && attempt(master.name, SECONDS.cluster, () => checkPorts(cluster, master)),
  ]);
  const unread = hosts.flatMap(({ name }) => failedReads.get(name) ?? []);
  return { cluster, readers, findings: [...unread, ...runChecks(cluster), ...ports, ...fromHosts.flat(), ...fromApi] };
}

/** The cluster with the settings that its control plane really runs with, which needs no API. */
export function liveCluster(observed: Pick<ClusterState, 'hosts' | 'objects'>): ClusterState {
  const [planes, ips] = [controlPlanes(observed).map(({ plane }) => plane), nodeIps(observed)];
  const ranges = (component: Component, flag: string): string[] => {
    const values = planes.map(({ pods }) => flagOf(pods[component], flag));
    return values.find(Boolean)?.split(',') ?? [];
  };
  const checked = examinedHosts(observed).flatMap((host): CheckedHost[] => {
    const isBare = host.stage === 'bare';
    const ip = ips.get(host.name) ?? (isBare && host.addresses.includes(host.address) ? host.address : '');
    return host.state.inspection
      ? [{ ...host, stage: isBare ? 'new' : 'serving', ip: isIPv4(ip) ? ip : undefined }]
      : [];
  });
  const spec: ClusterSpec = {
    purpose: 'doctor',
    isNew: checked.every(isJoining),
    version: planes.map((plane) => apiServerImage(plane).version).find(Boolean),
    podRanges: ranges('kube-controller-manager', 'cluster-cidr'),
    serviceRanges: ranges('kube-apiserver', 'service-cluster-ip-range'),
  };
  return { ...observed, checked, spec };
}

/** A server that is not ready may still answer from its cache. It is already reported, so no answer is no further finding. */
async function objectsOf(
  observed: Pick<ClusterState, 'hosts'>,
  readers: ReadonlyMap<string, HostReader>,
  attempt: Attempt,
): Promise<ClusterObjects | undefined> {
  const planes = controlPlanes(observed);
  const ready = planes.find(({ plane }) => plane.api.problem === undefined);
  const master = readers.get((ready ?? planes.find(({ plane }) => plane.api.status >= 500))?.name ?? '');
  if (!master) return undefined;
  if (ready) return attempt(master.name, SECONDS.cluster, () => readObjects(master));
  return within(SECONDS.unreadyCluster, readObjects(master)).catch(() => undefined);
}

async function checkPorts(cluster: ClusterState, master: HostReader): Promise<Finding[]> {
  const { etcd, kubelets } = livePaths(cluster, master.name);
  const [etcdFindings, kubeletFindings] = await Promise.all([tryPaths(master, etcd), tryPaths(master, kubelets)]);
  return [...etcdFindings.map((found) => ({ ...found, subject: 'etcd' })), ...kubeletFindings];
}

/** So that the same fault on many hosts is printed once. */
export function inGeneralWords(diagnosis: Diagnosis, hostOf: (name: string) => string = (name) => name): Finding {
  const { id, severity, hosts, subject, general, evidence, fix } = diagnosis;
  return { id, severity, hosts: hosts.map(hostOf), subject, summary: general, evidence, fix };
}

/** Follows each Node that is not Ready, and each system pod that does not run, to its cause, as a wait of `apply` does. */
async function diagnoseFromApi(cluster: ClusterState, readers: ReadonlyMap<string, HostReader>): Promise<Finding[]> {
  const { objects } = cluster;
  const master = objects && readers.get(objects.source);
  if (!master) return [];
  const hosts = new Map(nodesOf(cluster).map(({ node, host }) => [node.metadata.name, host]));
  const readerOf = (node: string): HostReader | undefined =>
    hosts.get(node)?.state && readers.get(hosts.get(node)?.name ?? '');
  const context: DiagnosisContext = { master, hostOf: (node) => Promise.resolve(readerOf(node)) };
  const down = objects.nodes.filter((node) => !isReady(node) && readerOf(node.metadata.name));
  const pods = unhealthyPods(objects).filter(({ spec }) => spec.nodeName === undefined || readerOf(spec.nodeName));
  const explanations = await Promise.all([
    ...down.slice(0, MAX_FROM_API).map(({ metadata }) => explainNode(context, metadata.name)),
    ...pods.slice(0, MAX_FROM_API).map((pod) => explainPod(context, pod)),
  ]);
  // The checks already say of every Node and pod that it is not ready.
  const causes = combined(explanations).diagnoses.filter(({ id }) => id !== 'node-silent' && id !== 'pod-not-ready');
  return [...objects.nodes.flatMap((node) => pressureOn(node) ?? []), ...causes].map((diagnosis) =>
    inGeneralWords(diagnosis, (name) => hosts.get(name)?.name ?? name),
  );
}
