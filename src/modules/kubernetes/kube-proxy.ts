import { setTimeout as sleep } from 'node:timers/promises';
import { get, KUBECTL, list, mergePatch, send } from '../../kubernetes/api.ts';
import { explainPods } from '../../kubernetes/checks/diagnosis/chains.ts';
import { insightOf } from '../../kubernetes/checks/diagnosis/diagnosis.ts';
import { isRunning } from '../../kubernetes/checks/diagnosis/rules/pods.ts';
import type { Cluster } from '../../kubernetes/cluster.ts';
import { skipsAddon } from '../../kubernetes/cluster-settings.ts';
import { kubeProxyManifestOf } from '../../kubernetes/generator.ts';
import { prefetchKinds, applyVerdict, compare, parseManifest, type ApiObject } from '../../kubernetes/manifests.ts';
import {
  KUBE_PROXY,
  KUBE_PROXY_PODS,
  NODES,
  readinessOf,
  RESTARTED_AT,
  SYSTEM,
  type DaemonSet,
  type Node,
  type Pod,
} from '../../kubernetes/objects.ts';
import { wasGivenOldData } from '../../kubernetes/rollout.ts';
import { rollOf } from '../../kubernetes/steering.ts';
import { sh } from '../../remote/script.ts';
import { fields, Type } from '../../schema/types.ts';
import { defineModule, TaskFailure, type Change, type HostWriter } from '../module.ts';
import { Poller } from '../poller.ts';
import { clusterNodeOf, VERSION_PARAM } from './cluster-node.ts';

const CONFIG_MAP = `${SYSTEM}/configmaps/kube-proxy`;

/** On the ConfigMap from the moment that it changes until all pods have its content: the content to go back to, as JSON. */
const PREVIOUS = 'kprov/previous-v1';
/** kube-proxy has no readiness probe, so only time shows that a pod works, before the next node's is replaced. */
const PROVEN_SECONDS = 5;
const STALL_SECONDS = 180;

type Data = Record<string, string>;

/** Deletes the pod if its kubelet gave it other data. A node that the inventory does not list cannot be asked. */
async function keepIfCurrent(master: HostWriter, { nodes }: Cluster, pod: Pod, data: Data): Promise<boolean> {
  const { nodeName = '' } = pod.spec;
  const config = { metadata: { name: 'kube-proxy' }, data };
  if (!Object.hasOwn(nodes, nodeName) || !(await wasGivenOldData(await master.on(nodeName), pod, config))) return true;
  await send(master, { method: 'DELETE', path: `${SYSTEM}/pods/${pod.metadata.name}` }, [404]);
  return false;
}

function hasStarted({ status }: Pod): boolean {
  return status.containerStatuses?.[0]?.containerID !== undefined;
}

/** Replaces the pods one by one. Returns why it stopped, or nothing once all have started with `data`. */
async function roll(master: HostWriter, cluster: Cluster, data: Data): Promise<string | undefined> {
  const stamp = new Date().toISOString();
  await mergePatch(master, CONFIG_MAP, { data });
  await mergePatch(master, KUBE_PROXY, {
    spec: { minReadySeconds: PROVEN_SECONDS, template: { metadata: { annotations: { [RESTARTED_AT]: stamp } } } },
  });
  const poller = new Poller();
  const checked = new Set<string>();
  let lagging: string | undefined;
  while (!poller.hasStalled(STALL_SECONDS)) {
    await sleep(1000);
    const [set, pods] = await Promise.all([get<DaemonSet>(master, KUBE_PROXY), list<Pod>(master, KUBE_PROXY_PODS)]);
    if (!set) continue;
    const fresh = pods.filter(
      ({ metadata }) => metadata.annotations?.[RESTARTED_AT] === stamp && !metadata.deletionTimestamp,
    );
    for (const pod of fresh.filter((each) => hasStarted(each) && !checked.has(each.metadata.name))) {
      const isCurrent = await keepIfCurrent(master, cluster, pod, data);
      if (isCurrent) checked.add(pod.metadata.name);
      lagging = isCurrent ? undefined : `the kubelet of ${pod.spec.nodeName ?? ''} goes on handing out the old one`;
    }
    const current = fresh.filter(({ metadata }) => checked.has(metadata.name));
    const { total, isOver } = rollOf(set);
    if (isOver && current.length >= total) return undefined;
    poller.mark(`${current.length} updated`);
    master.progress(`kube-proxy is new on ${current.length} of ${total} nodes`);
    const stuck = fresh.filter((pod) => !isRunning(pod) && (current.includes(pod) || !hasStarted(pod)));
    if (poller.isDue)
      await poller.diagnose(async (_, elapsedMs) => insightOf(await explainPods({ master, elapsedMs }, stuck)), master);
    const crashed = current.find(({ status }) => status.containerStatuses?.[0]?.restartCount);
    if (!crashed && poller.certain) return poller.certain.message;
    if (!crashed) continue;
    const log = await master.attempt(sh`${KUBECTL} -n kube-system logs --tail 1 ${crashed.metadata.name}`);
    return `${crashed.metadata.name} exited: ${log.stdout.toString().trim()}`;
  }
  return lagging ?? poller.suspect?.message ?? `no further pod came up for ${STALL_SECONDS} s`;
}

async function reconfigure(master: HostWriter, cluster: Cluster, data: Data, previous: string): Promise<undefined> {
  const down = (await list<Node>(master, NODES)).filter((node) => readinessOf(node) === 'Unknown');
  if (down.length > 0) {
    // A pod that can never start would hold up the DaemonSet's roll for good.
    throw new TaskFailure(
      `kube-proxy cannot be rolled while ${down.map(({ metadata }) => metadata.name).join(', ')} is down`,
    );
  }
  await mergePatch(master, CONFIG_MAP, { metadata: { annotations: { [PREVIOUS]: previous } } });
  const problem = await roll(master, cluster, data);
  const stillWrong = problem && (await roll(master, cluster, JSON.parse(previous) as Data));
  if (!stillWrong) await mergePatch(master, CONFIG_MAP, { metadata: { annotations: { [PREVIOUS]: null } } });
  if (problem === undefined) return undefined;
  throw new TaskFailure(`kube-proxy's configuration was rolled back, because ${problem}`, {
    detail: stillWrong && `Since then, ${stillWrong}`,
  });
}

export const kubeProxy = defineModule({
  name: 'kubernetes_kube_proxy',
  summary: "Keeps kube-proxy's objects as kubeadm makes them, and rolls a new configuration through its pods.",
  params: fields({
    version: VERSION_PARAM,
    roll: Type.Boolean({ default: false, description: 'Also bring a changed configuration into effect.' }),
  }),
  keepsSecrets: true,
  prepare: (params, controller) => ({ node: clusterNodeOf(params, controller), rolls: params.roll }),
  async probe({ node }, master) {
    if (skipsAddon(node.shared, 'kube-proxy')) return [];
    prefetchKinds(master);
    return compare(master, parseManifest(await kubeProxyManifestOf(node, master)), 'kube-system', true);
  },
  diff({ node, rolls }, comparisons) {
    const config = comparisons.find(({ object, live }) => object.kind === 'ConfigMap' && live !== undefined);
    const { changes = [] } = applyVerdict(comparisons.filter((comparison) => comparison !== config));
    if (!config || !rolls) return { changes };
    const live = config.live as ApiObject;
    const [update] = applyVerdict([config]).changes ?? [];
    const unfinished = live.metadata.annotations?.[PREVIOUS];
    const restart: Change = {
      summary: 'restart kube-proxy with its new configuration, one node at a time',
      diff: update?.diff,
      disruption: 'restart',
      apply: (master) =>
        reconfigure(master, node.cluster, config.object['data'] as Data, unfinished ?? JSON.stringify(live['data'])),
    };
    return { changes: update || unfinished ? [...changes, restart] : changes };
  },
});
