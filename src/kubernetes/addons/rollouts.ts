import type { Change, Diagnoser, HostReader } from '../../modules/module.ts';
import { ask, get, list, mergePatch, problemIn } from '../clients/api.ts';
import { ofPods } from '../diagnosis/diagnosers.ts';
import type { ClusterPlan } from '../model/cluster-plan.ts';
import {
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
import { Names } from '../model/schemas.ts';
import { roleModule, step } from '../role/module.ts';
import { clusterPlan } from '../role/variables.ts';
import { waitFor, waitForApi } from '../role/waiting.ts';
import {
  changedAt,
  configMapsIn,
  isOwnedBy,
  podsPath,
  restartPatch,
  startedBefore,
  stateOfRollout,
  updatesItself,
  wasGivenOldData,
  type Workload,
} from './workloads.ts';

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
    const { suspects, marks } = await ofPods(cluster, pods)(host, elapsedMs);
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
