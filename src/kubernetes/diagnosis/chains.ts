import { get, list } from '../clients/api.ts';
import { quoted } from '../model/log-lines.ts';
import {
  conditionOf,
  CONTROL_PLANE_PODS,
  DAEMON_SETS,
  isReady,
  NODES,
  type DaemonSet,
  type Node,
  type Pod,
} from '../model/objects.ts';
import { componentOf, nameOf, type PodName } from '../model/pod-names.ts';
import { readEvidence } from '../observe/evidence.ts';
import * as causes from './causes.ts';
import { lastEvent, leaseOf, nodePodsOf, onHost, type DiagnosisContext, type NodePods } from './context.ts';
import {
  combined,
  diagnosis,
  explanation,
  leadingTo,
  namingOn,
  revised,
  uncertain,
  type Explanation,
} from './diagnosis.ts';
import { explainEvidence } from './host.ts';
import { pressureOn, refused, unmatched, unschedulable } from './rules/placement.ts';
import { isRunning, statusFault } from './rules/pods.ts';

// Follows what the API shows to the host where its cause is. These reject with `TaskFailure` if the API is down.

/** One look reads only so many hosts, however large the cluster. */
const MAX_FOLLOWED = 3;

/** Why the controller manager or the scheduler does not do its work, if none of its kind runs. */
export async function explainController(view: DiagnosisContext, component: string): Promise<Explanation> {
  const { renewed, isWorking } = await leaseOf(view, component);
  if (isWorking) return explanation();
  const all = await list<Pod>(view.master, CONTROL_PLANE_PODS);
  const pods = all.filter((pod) => componentOf(nameOf(pod)) === component);
  if (pods.some(isRunning)) return explanation();
  if (pods.length > 0) {
    const each = pods.slice(0, MAX_FOLLOWED).map((pod) => explainPlaced(view, pod));
    return combined(await Promise.all(each));
  }
  // The API hears of a static pod late, so the host has the last word.
  const concerns = (name: PodName): boolean => componentOf(name) === component;
  const evidence = await readEvidence(view.master, concerns);
  const since = evidence.now - (view.elapsedMs ?? Infinity);
  if (component in evidence.manifests) return explainEvidence(evidence, { concerns, since, needsNetwork: false });
  return explanation(
    diagnosis(causes.CONTROLLER_ABSENT, view.master.name, {
      summary: ({ node }) => `no ${component} runs: ${node} has no manifest for it`,
      subject: component,
      evidence: renewed && `Its lease was last renewed at ${renewed}.`,
      certainAfter: { seconds: 6 },
    }),
  );
}

/** Why the DaemonSets that every node needs have no pod on this one. */
async function explainAbsentPods(
  view: DiagnosisContext,
  node: Node,
  { networks, agents, proxies }: NodePods,
): Promise<Explanation> {
  const lacksAgent = networks.length > 0 && agents.length === 0;
  if (!lacksAgent && proxies.length > 0) return explanation();
  const mismatches = lacksAgent ? networks.map((set) => unmatched(set, node)) : [undefined];
  if (!mismatches.includes(undefined)) return explanation(...mismatches);
  const matching = lacksAgent ? networks[mismatches.indexOf(undefined)] : undefined;
  const refusal = matching && refused(matching, await lastEvent(view.master, matching));
  const controllers = ['kube-controller-manager', 'kube-scheduler'].map((name) => explainController(view, name));
  return combined([explanation(refusal), ...(await Promise.all(controllers))]);
}

/** Why a node is not registered, not Ready, or without its pod network's agent. */
export async function explainNode(view: DiagnosisContext, name: string): Promise<Explanation> {
  const [node, own] = await Promise.all([get<Node>(view.master, `${NODES}/${name}`), nodePodsOf(view, name)]);
  const [ofHost, ofCluster] = await Promise.all([
    onHost(view, own, [...own.proxies, ...own.agents], view.cni !== 'none'),
    node ? explainAbsentPods(view, node, own) : explainController(view, 'kube-controller-manager'),
  ]);
  // Pressure keeps no node from being Ready, so here it only helps to explain.
  const found = combined([ofCluster, ofHost, revised(explanation(node && pressureOn(node)), uncertain)]);
  if (node && isReady(node)) return revised(found, (each) => (each.pod ? uncertain(each) : each));
  const state = node ? 'NotReady' : 'not registered';
  if (found.diagnoses.length > 0) return leadingTo(`${name} is ${state}`, found);
  const evidence = quoted((node && conditionOf(node, 'Ready')?.message) ?? '') || undefined;
  const silent = diagnosis(causes.NODE_NOT_READY, name, { summary: (named) => `${named.node} is ${state}`, evidence });
  return combined([found, explanation(silent)]);
}

async function explainPending(view: DiagnosisContext, pod: Pod): Promise<Explanation> {
  if (!conditionOf(pod, 'PodScheduled')) return explainController(view, 'kube-scheduler');
  const [nodes, sets] = await Promise.all([list<Node>(view.master, NODES), list<DaemonSet>(view.master, DAEMON_SETS)]);
  const down = nodes.filter((node) => !isReady(node));
  const found =
    down.length > 0
      ? combined(await Promise.all(down.slice(0, MAX_FOLLOWED).map(({ metadata }) => explainNode(view, metadata.name))))
      : explanation(unschedulable(pod, nodes, sets));
  const registered = new Set(nodes.map(({ metadata }) => metadata.name));
  const mayFindRoom = (down.length > 0 && nodes.length > 1) || view.expected?.some((name) => !registered.has(name));
  return leadingTo(`the pod ${pod.metadata.name} is Pending`, mayFindRoom ? revised(found, uncertain) : found);
}

async function explainPlaced(view: DiagnosisContext, pod: Pod): Promise<Explanation> {
  const own = await nodePodsOf(view, pod.spec.nodeName ?? '');
  const needsNetwork = !pod.spec.hostNetwork;
  const others = componentOf(nameOf(pod)) ? [] : [...own.proxies, ...(needsNetwork ? own.agents : [])];
  const found = await onHost(view, own, [pod, ...others], needsNetwork);
  if (found.diagnoses.length === 0)
    return combined([found, explanation(statusFault(pod, await lastEvent(view.master, pod)))]);
  const effect = `the pod ${pod.metadata.name} ${isRunning(pod) ? 'is not ready' : 'does not start'}`;
  const title = namingOn(own.name).pod(nameOf(pod));
  return revised(found, (each) => (each.summary.includes(title) ? each : { ...each, effects: [effect] }));
}

/** Why a pod is not running and ready. */
export function explainPod(view: DiagnosisContext, pod: Pod): Promise<Explanation> {
  return pod.spec.nodeName === undefined ? explainPending(view, pod) : explainPlaced(view, pod);
}

/** The same for the first few of many. */
export async function explainPods(view: DiagnosisContext, pods: readonly Pod[]): Promise<Explanation> {
  return combined(await Promise.all(pods.slice(0, MAX_FOLLOWED).map((pod) => explainPod(view, pod))));
}
