import type { Change, Diagnoser, HostReader } from '../../modules/module.ts';
import { isMap } from '../../schema/types.ts';
import { ask, get, list, mergePatch, problemIn } from '../clients/api.ts';
import { podsDiagnoser } from '../diagnosis/diagnosers.ts';
import type { ClusterPlan } from '../model/cluster-plan.ts';
import {
  conditionOf,
  containersOf,
  hasEnded,
  isSilent,
  itemsOf,
  KUBE_PROXY,
  namesOf,
  NODES,
  type ConfigMap,
  type List,
  type Node,
  type Pod,
} from '../model/objects.ts';
import { podsOfNetwork } from '../model/pod-networks.ts';
import { awaitedOfPod } from '../model/readiness.ts';
import { Names } from '../model/schemas.ts';
import { roleModule, step } from '../role/module.ts';
import { clusterPlan } from '../role/variables.ts';
import { waitFor, waitForApi } from '../role/waiting.ts';
import { awaitedOfTemplate, restartPatch, updatesItself, wasGivenOldData, type Workload } from './workloads.ts';

const STALL_SECONDS = 300;
/** A pod that is made this long after a ConfigMap's change is safe from its kubelet's cache. */
const CACHE_LAG_MS = 120_000;

interface Rollout {
  path: string;
  name: string;
  awaited: string | undefined;
  pods: Pod[];
  /** The ConfigMaps whose present data some pod lacks. */
  outdated: string[];
}

function podsPath({ metadata, spec }: Workload): string {
  const selector = Object.entries(spec.selector.matchLabels ?? {}).map((label) => label.join('='));
  return `/api/v1/namespaces/${metadata.namespace ?? ''}/pods?labelSelector=${encodeURIComponent(selector.join())}`;
}

function isOwnedBy({ kind, metadata }: Workload, pod: Pod): boolean {
  const owner = pod.metadata.ownerReferences?.find(({ controller }) => controller)?.name ?? '';
  return !hasEnded(pod) && (kind === 'DaemonSet' ? owner : owner.replace(/-\w+$/, '')) === metadata.name;
}

/** A pod that has no room, or is on a node that is down, must be new but need not run. `pods` are those that are waited for. */
export function stateOfRollout(
  workload: Workload,
  pods: readonly Pod[],
  nodes: readonly Node[],
): { awaited: string | undefined; pods: Pod[] } {
  const down = namesOf(nodes.filter(isSilent));
  const awaitedOf = (pod: Pod): string | undefined =>
    pod.metadata.deletionTimestamp ? `the pod ${pod.metadata.name} to end` : awaitedOfPod(pod, Infinity);
  const canRun = (pod: Pod): boolean =>
    !down.includes(pod.spec.nodeName ?? '') && conditionOf(pod, 'PodScheduled')?.status !== 'False';
  const waiting = pods.filter((pod) => canRun(pod) && awaitedOf(pod));
  const awaitedTemplate = awaitedOfTemplate(workload);
  const stall = down.length > 0 ? `, while ${down.join(', ')} is down` : '';
  return { awaited: awaitedTemplate ? awaitedTemplate + stall : waiting[0] && awaitedOf(waiting[0]), pods: waiting };
}

/** The ConfigMaps that a pod template mounts, or takes variables from. */
export function configMapsIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  const names = Object.entries(value).flatMap(([key, part]: [string, unknown]) =>
    /^configMap(Ref|KeyRef)?$/.test(key) && isMap(part) ? String(part['name']) : configMapsIn(part),
  );
  return [...new Set(names)];
}

/** When its data was last written, in milliseconds. Undefined if that was at its creation. */
export function changedAt({ metadata }: ConfigMap): number | undefined {
  const writes = (metadata.managedFields ?? []).filter(({ fieldsV1 = {} }) => 'f:data' in fieldsV1);
  const last = Math.max(...writes.map(({ time }) => Date.parse(time ?? '')));
  return last > Date.parse(metadata.creationTimestamp ?? '') ? last : undefined;
}

/** A reboot starts all containers again, so the pod's age alone does not tell. */
function startedBefore(pod: Pod, time: number): boolean {
  const starts = containersOf(pod).map(({ state }) =>
    Date.parse((state?.running ?? state?.terminated)?.startedAt ?? ''),
  );
  return Date.parse(pod.metadata.creationTimestamp ?? '') < time && starts.some((start) => start < time);
}

async function lacksData(cluster: ClusterPlan, master: HostReader, pod: Pod, map: ConfigMap): Promise<boolean> {
  const [time = NaN, node = ''] = [changedAt(map), pod.spec.nodeName];
  const delay = Date.parse(pod.metadata.creationTimestamp ?? '') - time;
  if (delay < 0) return startedBefore(pod, time);
  return delay < CACHE_LAG_MS && Object.hasOwn(cluster.nodes, node) && wasGivenOldData(await master.on(node), pod, map);
}

/** Undefined for a workload that is updated by hand, or is as it was created. The wait for each node covers its pods. */
async function rolloutOf(
  { cluster, master, nodes }: { cluster: ClusterPlan; master: HostReader; nodes: readonly Node[] },
  path: string,
  workload: Workload,
): Promise<Rollout | undefined> {
  if (!updatesItself(workload)) return undefined;
  const { name, namespace = '', generation } = workload.metadata;
  // kube-proxy's own task sees to its configuration.
  const names = path === KUBE_PROXY ? [] : configMapsIn(workload.spec.template);
  const [listed, ...maps] = await Promise.all([
    list<Pod>(master, podsPath(workload)),
    ...names.map((map) => get<ConfigMap>(master, `/api/v1/namespaces/${namespace}/configmaps/${map}`)),
  ]);
  const changed = maps.filter((map) => map !== undefined).filter(changedAt);
  if (generation === 1 && changed.length === 0) return undefined;
  const pods = listed.filter((pod) => isOwnedBy(workload, pod));
  const state = stateOfRollout(workload, pods, nodes);
  const up = new Set(namesOf(nodes.filter((node) => !isSilent(node))));
  const running = state.awaited ? [] : pods.filter(({ spec }) => up.has(spec.nodeName ?? ''));
  const lacking = await Promise.all(
    changed.map((map) => Promise.all(running.map((pod) => lacksData(cluster, master, pod, map)))),
  );
  const outdated = namesOf(changed.filter((_, index) => lacking[index]?.includes(true)));
  return { path, name, ...state, outdated };
}

function restart({ path, name, outdated }: Rollout): Change {
  return {
    summary: `restart ${name} with the new ConfigMap ${outdated.join(', ')}`,
    disruption: 'restart',
    apply: (master) => mergePatch(master, path, { spec: restartPatch() }),
  };
}

/** Each further pod that is updated counts as progress. */
function diagnoserOf(cluster: ClusterPlan, { awaited = '', pods }: Rollout): Diagnoser {
  return async (host, elapsedMs) => {
    const { suspects, marks } = await podsDiagnoser(cluster, pods)(host, elapsedMs);
    return { suspects, marks: [...marks, awaited] };
  };
}

export const rollouts = roleModule(
  {
    name: 'kubernetes_rollouts',
    summary:
      'Waits until all pods of kube-proxy and the pod network are new, and restarts those whose ConfigMap is newer. It runs on a master.',
    keepsSecrets: true,
  },
  step({
    /** `workloads` are those of the user's own manifest, as API paths. */
    params: { workloads: Names },
    variables: { cluster: clusterPlan },
    async probe({ cluster, workloads }, master) {
      const { namespace = '', workloads: known = [] } = podsOfNetwork(cluster.cni) ?? {};
      const paths = [KUBE_PROXY, ...known.map((name) => `/apis/apps/v1/namespaces/${namespace}/${name}`), ...workloads];
      const [listed, ...answers] = await Promise.all([
        ask<List<Node>>(master, NODES),
        ...paths.map((path) => ask<Workload>(master, path)),
      ]);
      const [problem, nodes] = [problemIn(listed, ...answers), itemsOf(listed.body)];
      const found = await Promise.all(
        paths.map(async (path, index) => {
          const workload = problem ? undefined : answers[index]?.body;
          return workload && rolloutOf({ cluster, master, nodes }, path, workload);
        }),
      );
      return { problem, found: found.filter((rollout) => rollout !== undefined) };
    },
    diff({ cluster }, { problem, found }) {
      if (problem) return waitForApi(cluster, problem, STALL_SECONDS);
      const unfinished = found.find(({ awaited }) => awaited);
      if (unfinished) return waitFor(unfinished.awaited, STALL_SECONDS, diagnoserOf(cluster, unfinished));
      return { changes: found.filter(({ outdated }) => outdated.length > 0).map(restart), again: true };
    },
  }),
);
