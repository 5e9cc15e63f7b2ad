import { ask } from '../../kubernetes/api.ts';
import { explainController, explainNode, explainPods } from '../../kubernetes/checks/diagnosis/chains.ts';
import { doubted, findingOf, revised } from '../../kubernetes/checks/diagnosis/diagnosis.ts';
import {
  API_COMPONENTS,
  explainComponents,
  ofComponents,
  ofLeadersApi,
  throughLeader,
} from '../../kubernetes/checks/diagnosis/inquiries.ts';
import { servicesOn } from '../../kubernetes/checks/diagnosis/services.ts';
import { failureOf } from '../../kubernetes/checks/finding.ts';
import { clusterOf, planOf } from '../../kubernetes/cluster.ts';
import { clusterSettings, skipsAddon } from '../../kubernetes/cluster-settings.ts';
import { podsOfNetwork } from '../../kubernetes/cni-release.ts';
import { awaitedOfNode, awaitedOfPod, hasReportedSince, stateOfDns, systemPodsAmong } from '../../kubernetes/health.ts';
import {
  CORE_DNS,
  CORE_DNS_PODS,
  LEASES,
  NODES,
  readinessOf,
  type Deployment,
  type Lease,
  type Node,
  type Pod,
} from '../../kubernetes/objects.ts';
import { isUp } from '../../kubernetes/node-plan.ts';
import { awaitedOfTemplate, type Workload } from '../../kubernetes/rollout.ts';
import { fields, Type } from '../../schema/types.ts';
import { timeOn } from '../clock.ts';
import { defineModule, TaskFailure, type HostReader, type Diagnoser, type Verdict } from '../module.ts';
import { VERSION_PARAM } from './cluster-node.ts';

export function waitFor(subject: string | undefined, timeout: number, inquiry: Diagnoser, detail?: string): Verdict {
  return subject === undefined ? {} : { waiting: { for: subject, timeout, inquiry, detail } };
}

/** An API server that is restarting is waited for, like anything else. Objects that do not exist are undefined. */
export async function askAll(
  master: HostReader,
  paths: readonly string[],
): Promise<{ bodies: unknown[]; awaited: string | undefined }> {
  const responses = await Promise.all(paths.map((path) => ask(master, path)));
  const problem = responses.find(({ status, problem }) => problem !== undefined && status !== 404)?.problem;
  return { bodies: responses.map(({ body }) => body), awaited: problem && `${master.name}, where ${problem}` };
}

function itemsOf<Item>(body: unknown): Item[] {
  return (body as { items: Item[] } | undefined)?.items ?? [];
}

export const awaitApi = defineModule({
  name: 'kubernetes_await_api',
  summary: "Waits until the master's own API server is ready.",
  params: fields({}),
  probe: (_, master) => askAll(master, ['/readyz']),
  diff: (_, { awaited }) => waitFor(awaited, 240, ofComponents(API_COMPONENTS)),
});

export const awaitTurn = defineModule({
  name: 'kubernetes_await_turn',
  summary: 'Waits until the cluster can spare the node: those that are down count against the width of a roll.',
  params: fields({}),
  prepare: (_, controller) => ({ cluster: clusterOf(controller), name: controller.hostName }),
  probe: async ({ cluster }, host) => askAll(await host.on(cluster.leader), [NODES]),
  diff({ cluster, name }, { bodies, awaited }) {
    const isMaster = planOf(cluster, name).role === 'master';
    const down = itemsOf<Node>(bodies[0])
      .filter((node) => !isUp({ ready: readinessOf(node) }, cluster.cni))
      .map(({ metadata }) => metadata.name)
      .filter((other) => other !== name && cluster.masters.some((master) => master.name === other) === isMaster);
    const limit = isMaster
      ? 'masters restart one at a time'
      : `kubernetes_max_unavailable allows ${cluster.max_unavailable} down`;
    const blocked = down.length >= (isMaster ? 1 : cluster.max_unavailable);
    if (awaited) return waitFor(awaited, 90, ofLeadersApi(cluster));
    // This run may be mending those nodes at this moment, so none of their faults is certain.
    const inquiry = throughLeader(cluster, async (view) => revised(await explainNode(view, down[0] ?? name), doubted));
    return waitFor(blocked ? `${down.join(', ')} to be Ready, since ${limit}` : undefined, 90, inquiry);
  },
});

/** Long enough for a kubelet that rejects its settings to exit, and for the API to hear of pods that a restart ended. */
const STAYS_UP_MS = 3000;

export const awaitNode = defineModule({
  name: 'kubernetes_await_node',
  summary: 'Waits until the node is Ready at the version, and its system pods run without restarting.',
  params: fields({
    version: VERSION_PARAM,
    restarted: Type.Boolean({
      default: false,
      description: 'Look only at the kubelet and the Node, and fail as soon as the kubelet exits.',
    }),
  }),
  keepsSecrets: true,
  prepare: (params, controller) => ({
    ...params,
    cluster: clusterOf(controller),
    name: controller.hostName,
    hasProxy: !skipsAddon(clusterSettings(controller), 'kube-proxy'),
  }),
  async probe({ cluster, name, restarted }, host) {
    const here = `pods?fieldSelector=spec.nodeName%3D${name}`;
    const namespaces = new Set(['kube-system', podsOfNetwork(cluster.cni)?.namespace ?? 'kube-system']);
    const paths = [
      `${NODES}/${name}`,
      `${LEASES}/${name}`,
      ...[...namespaces].map((namespace) => `/api/v1/namespaces/${namespace}/${here}`),
    ];
    const [services, answers] = await Promise.all([
      servicesOn(host),
      host.on(cluster.leader).then((master) => askAll(master, paths)),
    ]);
    const [exit] = restarted && !services.kubelet.runs ? (await explainComponents(host, [])).diagnoses : [];
    return { ...services, ...answers, exit };
  },
  diff({ cluster, name, version, restarted, hasProxy }, { bodies, awaited, exit, ...services }) {
    const { kubelet, containerd, now, configuredAt } = services;
    if (exit) throw failureOf(findingOf(exit));
    if (!kubelet.runs) return waitFor('the kubelet to stay up', 60, ofComponents([]));
    if (awaited) return waitFor(awaited, restarted ? 180 : 300, ofLeadersApi(cluster));
    const [node, lease, ...podLists] = bodies as [Node | undefined, Lease | undefined, ...unknown[]];
    const reports =
      hasReportedSince(kubelet.startedAt, node, lease) &&
      (!restarted || now - Math.max(kubelet.startedAt, containerd.startedAt) > STAYS_UP_MS);
    const ofNode =
      awaitedOfNode(name, node, version, cluster.cni !== 'none') ??
      (reports ? undefined : 'the kubelet to report to the API server');
    const intoNode = throughLeader(cluster, (view) => explainNode(view, name));
    if (restarted) return waitFor(ofNode, 180, intoNode);

    const { found, missing } = systemPodsAmong(podLists.flatMap(itemsOf<Pod>), cluster.cni, hasProxy);
    // The Node of a wiped host shows its earlier pods as running, until the new kubelet says otherwise.
    const { action, resumes } = planOf(cluster, name);
    const notBefore = action === 'join' && !resumes ? Math.floor(configuredAt / 1000) * 1000 : 0;
    const waiting = found.filter((pod) => awaitedOfPod(pod, now, notBefore));
    const ofPods = waiting.map((pod) => awaitedOfPod(pod, now, notBefore));
    const ofNodeItself = ofNode ?? (missing && `a ${missing} pod on ${name}`);
    const inquiry = ofNodeItself ? intoNode : throughLeader(cluster, (view) => explainPods(view, waiting));
    return waitFor(ofNodeItself ?? ofPods[0], 300, inquiry, ofPods.join('\n'));
  },
});

export const awaitDns = defineModule({
  name: 'kubernetes_await_dns',
  summary: 'Waits until CoreDNS is available, and none of its pods is of an earlier version.',
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => ({
    cluster: clusterOf(controller),
    expected: !skipsAddon(clusterSettings(controller), 'coredns'),
  }),
  async probe({ cluster }, host) {
    const master = await host.on(cluster.leader);
    return Promise.all([askAll(master, [CORE_DNS, CORE_DNS_PODS, NODES]), timeOn(master)]);
  },
  diff({ cluster, expected }, [{ bodies, awaited }, now]) {
    const deployment = bodies[0] as (Deployment & Workload) | undefined;
    if (awaited !== undefined || !expected) return waitFor(awaited, 300, ofLeadersApi(cluster));
    if (!deployment) {
      throw new TaskFailure('the cluster has no CoreDNS Deployment', {
        hint: '"kubeadm init phase addon coredns" on a master makes it again',
      });
    }
    const dns = stateOfDns(deployment, itemsOf(bodies[1]), itemsOf(bodies[2]), now);
    const inquiry = throughLeader(cluster, (view) =>
      dns.pods.length > 0 ? explainPods(view, dns.pods) : explainController(view, 'kube-controller-manager'),
    );
    return waitFor(dns.awaited ?? awaitedOfTemplate(deployment), 300, inquiry);
  },
});
