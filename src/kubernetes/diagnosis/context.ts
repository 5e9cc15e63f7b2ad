import { timeOn } from '../../modules/clock.ts';
import { TaskFailure, type HostReader } from '../../modules/module.ts';
import { Unreachable } from '../../remote/link.ts';
import { get, list } from '../clients/api.ts';
import type { Cni } from '../model/cluster-settings.ts';
import {
  DAEMON_SETS,
  isReady,
  podsOnPath,
  type ApiEvent,
  type DaemonSet,
  type Lease,
  type Node,
  type Pod,
} from '../model/objects.ts';
import { nameOf, type PodName } from '../model/pod-names.ts';
import { contactFrom, readEvidence } from '../observe/evidence.ts';
import * as causes from './causes.ts';
import { explanation, revised, uncertain, type Explanation } from './diagnosis.ts';
import { explainEvidence } from './host.ts';
import { setsUpNetwork } from './rules/placement.ts';
import { networkSince } from './rules/pods.ts';

// Reads what a master, and through it the host of a node, can tell.

export interface DiagnosisContext {
  master: HostReader;
  /** The host of a Node. Without this, it is the one that has the Node's name. */
  hostOf?: (node: string) => Promise<HostReader | undefined>;
  /** How long the wait has lasted. Older evidence is never certain. */
  elapsedMs?: number;
  /** The nodes that this run is to bring up. While one is missing, a pod may yet find room. */
  expected?: readonly string[];
  /** The pod network that the run sets up. */
  cni?: Cni;
}
const SYSTEM_LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases';
/** A leader renews its lease every two seconds. */
const LEASE_RENEWED_MS = 6000;

function isOwnedBy(pod: Pod, { metadata }: DaemonSet): boolean {
  return (
    pod.metadata.namespace === metadata.namespace &&
    (pod.metadata.ownerReferences ?? []).some(({ name }) => name === metadata.name)
  );
}

/** The message of the object's last event that matches the field selector. */
export async function lastEvent(
  master: HostReader,
  { metadata }: Pod | DaemonSet | Node,
  kind = 'type=Warning',
): Promise<string | undefined> {
  const selector = encodeURIComponent(`${kind},involvedObject.name=${metadata.name}`);
  const path = `/api/v1/namespaces/${metadata.namespace ?? 'default'}/events?fieldSelector=${selector}`;
  const events = await list<ApiEvent>(master, path);
  return events.sort((a, b) => (a.lastTimestamp ?? '').localeCompare(b.lastTimestamp ?? '')).at(-1)?.message;
}

export interface NodePods {
  name: string;
  /** The DaemonSets of the pod network and kube-proxy, and their pods on the node. */
  networks: DaemonSet[];
  agents: Pod[];
  proxies: Pod[];
}

export async function nodePodsOf({ master, cni }: DiagnosisContext, name: string): Promise<NodePods> {
  const [sets, all] = await Promise.all([list<DaemonSet>(master, DAEMON_SETS), list<Pod>(master, podsOnPath(name))]);
  const pods = all.filter(({ metadata }) => !metadata.deletionTimestamp);
  const networks = cni === 'none' ? [] : sets.filter(setsUpNetwork);
  return {
    name,
    networks,
    agents: pods.filter((pod) => networks.some((set) => isOwnedBy(pod, set))),
    proxies: pods.filter(({ metadata }) => metadata.labels?.['k8s-app'] === 'kube-proxy'),
  };
}

/** What the host says of itself and of these pods. Of a host that cannot be read, there is nothing. */
export async function onHost(
  view: DiagnosisContext,
  own: NodePods,
  pods: readonly Pod[],
  needsNetwork: boolean,
): Promise<Explanation> {
  const { master, hostOf = (node: string) => master.on(node), elapsedMs = Infinity, cni } = view;
  const names = pods.map(nameOf);
  const concerns = (name: PodName): boolean =>
    names.some(({ namespace, pod }) => namespace === name.namespace && pod === name.pod);
  try {
    const host = await hostOf(own.name);
    if (!host) return explanation();
    const evidence = await readEvidence(host, concerns);
    const unready = pods
      .filter((pod) => !pod.spec.hostNetwork && !isReady(pod))
      .flatMap(
        ({ metadata }) => evidence.runs.find(({ pod, state }) => pod === metadata.name && state === 'running') ?? [],
      );
    const found = explainEvidence(evidence, {
      concerns,
      since: evidence.now - elapsedMs,
      needsNetwork,
      networkSince: cni === 'bridge' ? 0 : networkSince(own.agents),
      apiIsUp: true,
      unready: await Promise.all(unready.map(async (run) => [run, await contactFrom(host, run.id)] as const)),
    });
    return await allowingForHandover(view, found);
  } catch (error) {
    if (error instanceof TaskFailure || error instanceof Unreachable) return explanation();
    throw error;
  }
}

/** Times are by the clocks of the masters. */
export async function leaseOf(
  { master }: DiagnosisContext,
  component: string,
): Promise<{ acquiredAt: number; renewed: string | undefined; isWorking: boolean }> {
  const [lease, now] = await Promise.all([get<Lease>(master, `${SYSTEM_LEASES}/${component}`), timeOn(master)]);
  const { acquireTime = '', renewTime: renewed } = lease?.spec ?? {};
  const isWorking = now - Date.parse(renewed ?? '') < LEASE_RENEWED_MS;
  return { acquiredAt: Date.parse(acquireTime), renewed, isWorking };
}

/** A controller manager that is just taking over may be about to give the node its range. */
async function allowingForHandover(view: DiagnosisContext, found: Explanation): Promise<Explanation> {
  if (!found.diagnoses.some(({ id }) => id === causes.POD_RANGE.id)) return found;
  const { acquiredAt, isWorking } = await leaseOf(view, 'kube-controller-manager');
  return revised(found, (each) =>
    each.id !== causes.POD_RANGE.id || (isWorking && (each.at ?? 0) > acquiredAt + LEASE_RENEWED_MS)
      ? each
      : uncertain(each),
  );
}
