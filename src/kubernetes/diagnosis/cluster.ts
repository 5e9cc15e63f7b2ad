import { timeOn } from '../../modules/clock.ts';
import { TaskFailure, type HostReader } from '../../modules/module.ts';
import { Unreachable } from '../../remote/link.ts';
import { get, list } from '../clients/api.ts';
import type { Cni } from '../model/cluster-settings.ts';
import { quoted } from '../model/log-lines.ts';
import {
  conditionOf,
  CONTROL_PLANE_PODS,
  DAEMON_SETS,
  internalIp,
  isReady,
  isRunning,
  NODES,
  podsOnPath,
  setsUpNetwork,
  type ApiEvent,
  type DaemonSet,
  type Lease,
  type Node,
  type Pod,
} from '../model/objects.ts';
import { componentOf, nameOf, type PodName } from '../model/pod-names.ts';
import { flagOf } from '../model/static-pod.ts';
import { contactFrom, readEvidence } from '../observe/evidence.ts';
import { readStaticPod } from '../observe/files.ts';
import {
  combined,
  diagnosis,
  explanation,
  inPod,
  leadingTo,
  namingOn,
  revised,
  uncertain,
  uncertainIf,
  type Explanation,
} from './diagnosis.ts';
import { explainEvidence } from './host.ts';
import { faultInStatus, networkSince, pressureOn, refused, unmatched, unschedulable } from './rules/objects.ts';

// Follows what the API shows to the host where its cause is. These reject with `TaskFailure` if the API is down.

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

/** One diagnosis reads only so many hosts, however large the cluster. */
const MAX_FOLLOWED = 3;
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
async function lastEvent(
  master: HostReader,
  { metadata }: Pod | DaemonSet | Node,
  kind = 'type=Warning',
): Promise<string | undefined> {
  const selector = encodeURIComponent(`${kind},involvedObject.name=${metadata.name}`);
  const path = `/api/v1/namespaces/${metadata.namespace ?? 'default'}/events?fieldSelector=${selector}`;
  const events = await list<ApiEvent>(master, path);
  return events.sort((a, b) => (a.lastTimestamp ?? '').localeCompare(b.lastTimestamp ?? '')).at(-1)?.message;
}

interface NodePods {
  name: string;
  /** The DaemonSets of the pod network and kube-proxy, and their pods on the node. */
  networks: DaemonSet[];
  agents: Pod[];
  proxies: Pod[];
}

async function nodePodsOf({ master, cni }: DiagnosisContext, name: string): Promise<NodePods> {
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
async function onHost(
  context: DiagnosisContext,
  own: NodePods,
  pods: readonly Pod[],
  needsNetwork: boolean,
): Promise<Explanation> {
  const { master, hostOf = (node: string) => master.on(node), elapsedMs = Infinity, cni } = context;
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
    if (!found.diagnoses.some(({ id }) => id === 'pod-range-mismatch')) return found;
    // A controller manager that is just taking over may be about to give the node its range.
    const { acquiredAt, isWorking } = await leaseOf(context, 'kube-controller-manager');
    const hadTime = (at = 0): boolean => isWorking && at > acquiredAt + LEASE_RENEWED_MS;
    return uncertainIf(found, ({ id, at }) => id === 'pod-range-mismatch' && !hadTime(at));
  } catch (error) {
    if (error instanceof TaskFailure || error instanceof Unreachable) return explanation();
    throw error;
  }
}

/** Times are by the clocks of the masters. */
async function leaseOf(
  { master }: DiagnosisContext,
  component: string,
): Promise<{ acquiredAt: number; renewed: string | undefined; isWorking: boolean }> {
  const [lease, now] = await Promise.all([get<Lease>(master, `${SYSTEM_LEASES}/${component}`), timeOn(master)]);
  const { acquireTime = '', renewTime: renewed } = lease?.spec ?? {};
  const isWorking = now - Date.parse(renewed ?? '') < LEASE_RENEWED_MS;
  return { acquiredAt: Date.parse(acquireTime), renewed, isWorking };
}

async function explainFirst<Item>(
  items: readonly Item[],
  explain: (item: Item) => Promise<Explanation>,
): Promise<Explanation> {
  return combined(await Promise.all(items.slice(0, MAX_FOLLOWED).map(explain)));
}

/** Why the controller manager or the scheduler does not do its work, if none of its kind runs. */
export async function explainController(context: DiagnosisContext, component: string): Promise<Explanation> {
  const { renewed, isWorking } = await leaseOf(context, component);
  if (isWorking) return explanation();
  const all = await list<Pod>(context.master, CONTROL_PLANE_PODS);
  const pods = all.filter((pod) => componentOf(nameOf(pod)) === component);
  if (pods.some(isRunning)) return explanation();
  if (pods.length > 0) return explainFirst(pods, (pod) => explainPlaced(context, pod));
  // The API hears of a static pod late, so the host itself is asked.
  const concerns = (name: PodName): boolean => componentOf(name) === component;
  const evidence = await readEvidence(context.master, concerns);
  const since = evidence.now - (context.elapsedMs ?? Infinity);
  if (component in evidence.manifests) return explainEvidence(evidence, { concerns, since });
  return explanation(
    diagnosis('controller-absent', context.master.name, {
      summary: ({ node }) => `no ${component} runs: ${node} has no manifest for it`,
      subject: component,
      evidence: renewed && `Its lease was last renewed at ${renewed}.`,
      certainAfter: { seconds: 6 },
    }),
  );
}

/** Why the DaemonSets that every node needs have no pod on this one. */
async function explainAbsentPods(
  context: DiagnosisContext,
  node: Node,
  { networks, agents, proxies }: NodePods,
): Promise<Explanation> {
  const lacksAgent = networks.length > 0 && agents.length === 0;
  if (!lacksAgent && proxies.length > 0) return explanation();
  const mismatches = lacksAgent ? networks.map((set) => unmatched(set, node)) : [undefined];
  if (!mismatches.includes(undefined)) return explanation(...mismatches);
  const matching = lacksAgent ? networks[mismatches.indexOf(undefined)] : undefined;
  const refusal = matching && refused(matching, await lastEvent(context.master, matching));
  const controllers = ['kube-controller-manager', 'kube-scheduler'].map((name) => explainController(context, name));
  return combined([explanation(refusal), ...(await Promise.all(controllers))]);
}

/** Why a node is not registered, not Ready, or without its pod network's agent. */
export async function explainNode(context: DiagnosisContext, name: string): Promise<Explanation> {
  const [node, own] = await Promise.all([get<Node>(context.master, `${NODES}/${name}`), nodePodsOf(context, name)]);
  const [fromHost, fromCluster] = await Promise.all([
    onHost(context, own, [...own.proxies, ...own.agents], context.cni !== 'none'),
    node ? explainAbsentPods(context, node, own) : explainController(context, 'kube-controller-manager'),
  ]);
  // Pressure keeps no node from being Ready, so here it only helps to explain.
  const found = combined([fromCluster, fromHost, revised(explanation(node && pressureOn(node)), uncertain)]);
  if (node && isReady(node)) return uncertainIf(found, ({ pod }) => pod);
  const state = node ? 'NotReady' : 'not registered';
  if (found.diagnoses.length > 0) return leadingTo(`${name} is ${state}`, found);
  const evidence = quoted((node && conditionOf(node, 'Ready')?.message) ?? '') || undefined;
  const silent = diagnosis('node-silent', name, { summary: (named) => `${named.node} is ${state}`, evidence });
  return combined([found, explanation(silent)]);
}

async function explainPending(context: DiagnosisContext, pod: Pod): Promise<Explanation> {
  if (!conditionOf(pod, 'PodScheduled')) return explainController(context, 'kube-scheduler');
  const [nodes, sets] = await Promise.all([
    list<Node>(context.master, NODES),
    list<DaemonSet>(context.master, DAEMON_SETS),
  ]);
  const down = nodes.filter((node) => !isReady(node));
  const found =
    down.length > 0
      ? await explainFirst(down, ({ metadata }) => explainNode(context, metadata.name))
      : explanation(unschedulable(pod, nodes, sets));
  const registered = new Set(nodes.map(({ metadata }) => metadata.name));
  const mayFindRoom = (down.length > 0 && nodes.length > 1) || context.expected?.some((name) => !registered.has(name));
  return leadingTo(`the pod ${pod.metadata.name} is Pending`, mayFindRoom ? revised(found, uncertain) : found);
}

async function explainPlaced(context: DiagnosisContext, pod: Pod): Promise<Explanation> {
  const own = await nodePodsOf(context, pod.spec.nodeName ?? '');
  const needsNetwork = !pod.spec.hostNetwork;
  const others = componentOf(nameOf(pod)) ? [] : [...own.proxies, ...(needsNetwork ? own.agents : [])];
  const found = await onHost(context, own, [pod, ...others], needsNetwork);
  if (found.diagnoses.length === 0) {
    // A status may be old, so it is never certain.
    const fault = uncertain(inPod(nameOf(pod), faultInStatus(pod, await lastEvent(context.master, pod))));
    return combined([found, explanation(fault)]);
  }
  const effect = `the pod ${pod.metadata.name} ${isRunning(pod) ? 'is not ready' : 'does not start'}`;
  const title = namingOn(own.name).pod(nameOf(pod));
  return revised(found, (each) => (each.summary.includes(title) ? each : { ...each, effects: [effect] }));
}

/** Why a pod is not running and ready. */
export function explainPod(context: DiagnosisContext, pod: Pod): Promise<Explanation> {
  return pod.spec.nodeName === undefined ? explainPending(context, pod) : explainPlaced(context, pod);
}

/** The same for the first few of many. */
export function explainPods(context: DiagnosisContext, pods: readonly Pod[]): Promise<Explanation> {
  return explainFirst(pods, (pod) => explainPod(context, pod));
}

/** Why a node has not been given its part of the pod range. */
export async function explainPodRange(context: DiagnosisContext, name: string): Promise<Explanation> {
  const { master } = context;
  const node = await get<Node>(master, `${NODES}/${name}`);
  if (!node || !internalIp(node)) return explainNode(context, name);
  const [fromController, pod, exhausted] = await Promise.all([
    explainController(context, 'kube-controller-manager'),
    readStaticPod(master, 'kube-controller-manager'),
    lastEvent(master, node, 'reason=CIDRNotAvailable'),
  ]);
  const allocates = flagOf(pod, 'allocate-node-cidrs') !== 'false';
  if (fromController.diagnoses.length > 0 || !pod || (allocates && exhausted === undefined))
    return leadingTo(`${name} has no pod range`, fromController);
  const fault = diagnosis('pod-range-mismatch', name, {
    summary: (named) => `kube-controller-manager gives ${named.node} no pod range`,
    evidence: allocates ? quoted(exhausted ?? '') : `It has --allocate-node-cidrs=false on ${master.name}.`,
    // A Node that is leaving may be about to free its range.
    certainAfter: allocates ? undefined : { seconds: 10 },
  });
  return explanation(fault);
}
