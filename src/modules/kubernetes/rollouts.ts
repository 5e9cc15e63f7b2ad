import { get, list, mergePatch } from '../../kubernetes/api.ts';
import { explainController, explainPods } from '../../kubernetes/checks/diagnosis/chains.ts';
import { ofLeadersApi, throughLeader } from '../../kubernetes/checks/diagnosis/inquiries.ts';
import { clusterOf, type Cluster } from '../../kubernetes/cluster.ts';
import { podsOfNetwork } from '../../kubernetes/cni-release.ts';
import { KUBE_PROXY, NODES, readinessOf, RESTARTED_AT, type Node, type Pod } from '../../kubernetes/objects.ts';
import {
  changedAt,
  configMapsIn,
  isOwnedBy,
  podsPath,
  startedBefore,
  stateOfRollout,
  updatesItself,
  wasGivenOldData,
  type ConfigMap,
  type Workload,
} from '../../kubernetes/rollout.ts';
import { fields, Type } from '../../schema/types.ts';
import { defineModule, type Change, type HostReader, type Diagnoser } from '../module.ts';
import { askAll, waitFor } from './waits.ts';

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

async function lacksData(cluster: Cluster, master: HostReader, pod: Pod, map: ConfigMap): Promise<boolean> {
  const [time = NaN, node = ''] = [changedAt(map), pod.spec.nodeName];
  const delay = Date.parse(pod.metadata.creationTimestamp ?? '') - time;
  if (delay < 0) return startedBefore(pod, time);
  return delay < CACHE_LAG_MS && Object.hasOwn(cluster.nodes, node) && wasGivenOldData(await master.on(node), pod, map);
}

/** Undefined for a workload that is as it was created. The wait for each node covers its pods. */
async function rolloutOf(
  { cluster, master, nodes }: { cluster: Cluster; master: HostReader; nodes: readonly Node[] },
  path: string,
  workload: Workload,
): Promise<Rollout | undefined> {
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
  const up = new Set(nodes.filter((node) => readinessOf(node) !== 'Unknown').map(({ metadata }) => metadata.name));
  const running = state.awaited ? [] : pods.filter(({ spec }) => up.has(spec.nodeName ?? ''));
  const lacking = await Promise.all(
    changed.map((map) => Promise.all(running.map((pod) => lacksData(cluster, master, pod, map)))),
  );
  const outdated = changed.filter((_, index) => lacking[index]?.includes(true)).map(({ metadata }) => metadata.name);
  return { path, name, ...state, outdated };
}

function restart({ path, name, outdated }: Rollout): Change {
  return {
    summary: `restart ${name} with the new ConfigMap ${outdated.join(', ')}`,
    disruption: 'restart',
    apply: (master) =>
      mergePatch(master, path, {
        spec: { template: { metadata: { annotations: { [RESTARTED_AT]: new Date().toISOString() } } } },
      }),
  };
}

function inquiryInto(cluster: Cluster, { awaited = '', pods }: Rollout): Diagnoser {
  const inquiry = throughLeader(cluster, (view) =>
    pods.length > 0 ? explainPods(view, pods) : explainController(view, 'kube-controller-manager'),
  );
  return async (host, elapsedMs) => {
    const { suspects, marks } = await inquiry(host, elapsedMs);
    return { suspects, marks: [...marks, awaited] };
  };
}

export const rollouts = defineModule({
  name: 'kubernetes_rollouts',
  summary:
    'Waits until all pods of kube-proxy and the pod network are new, and restarts those whose ConfigMap is newer. It runs on a master.',
  params: fields({
    workloads: Type.Array(Type.String(), {
      default: [],
      description: "Those of the user's own manifest, as API paths.",
    }),
  }),
  keepsSecrets: true,
  prepare({ workloads }, controller) {
    const cluster = clusterOf(controller);
    const { namespace = '', workloads: known = [] } = podsOfNetwork(cluster.cni) ?? {};
    const ofNetwork = known.map((workload) => `/apis/apps/v1/namespaces/${namespace}/${workload}`);
    return { cluster, paths: [KUBE_PROXY, ...ofNetwork, ...workloads] };
  },
  async probe({ cluster, paths }, master) {
    const { bodies, awaited } = await askAll(master, [NODES, ...paths]);
    if (awaited) return { silence: awaited, found: [] };
    const [{ items: nodes }, ...workloads] = bodies as [{ items: Node[] }, ...(Workload | undefined)[]];
    const found = await Promise.all(
      paths.map(async (path, index) => {
        const workload = workloads[index];
        return workload && updatesItself(workload) ? rolloutOf({ cluster, master, nodes }, path, workload) : undefined;
      }),
    );
    return { silence: undefined, found: found.filter((rollout) => rollout !== undefined) };
  },
  diff({ cluster }, { silence, found }) {
    if (silence) return waitFor(silence, STALL_SECONDS, ofLeadersApi(cluster));
    const unfinished = found.find(({ awaited }) => awaited);
    if (unfinished) return waitFor(unfinished.awaited, STALL_SECONDS, inquiryInto(cluster, unfinished));
    return { changes: found.filter(({ outdated }) => outdated.length > 0).map(restart), again: true };
  },
});
