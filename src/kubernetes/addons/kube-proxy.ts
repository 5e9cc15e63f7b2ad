import { setTimeout as sleep } from 'node:timers/promises';
import { TaskFailure, type Change, type Diagnoser, type HostWriter } from '../../modules/module.ts';
import { Poller } from '../../modules/poller.ts';
import { sh } from '../../remote/script.ts';
import { isMap, mapValues, Type } from '../../schema/types.ts';
import { get, KUBECTL, list, mergePatch, send } from '../clients/api.ts';
import { kubeProxyManifestOf } from '../clients/kubeadm.ts';
import { applyVerdict, compare, parseManifest, prefetchKinds } from '../clients/server-side-apply.ts';
import { explainPods } from '../diagnosis/cluster.ts';
import { toWaitDiagnosis } from '../diagnosis/diagnosis.ts';
import type { ClusterPlan } from '../model/cluster-plan.ts';
import { skipsAddon } from '../model/cluster-settings.ts';
import {
  isRunning,
  isSilent,
  KUBE_PROXY,
  KUBE_PROXY_PODS,
  namesOf,
  NODES,
  RESTARTED_AT,
  SYSTEM,
  type Node,
  type Pod,
} from '../model/objects.ts';
import { clusterNode } from '../role/cluster-settings.ts';
import { roleModule, step } from '../role/module.ts';
import { isRolledOut, progressOf, restartPatch, wasGivenOldData, type DaemonSetWorkload } from './workloads.ts';

const CONFIG_MAP = `${SYSTEM}/configmaps/kube-proxy`;

/** On the ConfigMap from the moment that it changes until all pods have its content: the content to go back to, as JSON. */
const PREVIOUS = 'kprov/previous-v1';
/** kube-proxy has no readiness probe, so only time shows that a pod works, before the next node's is replaced. */
const MIN_READY_SECONDS = 5;
const STALL_SECONDS = 180;

type ConfigData = Record<string, string>;

function configDataIn(data: unknown): ConfigData {
  return isMap(data) ? mapValues(data, String) : {};
}

/** Deletes the pod if its kubelet gave it other data. A node that the inventory does not list cannot be asked. */
async function keepIfCurrent(master: HostWriter, { nodes }: ClusterPlan, pod: Pod, data: ConfigData): Promise<boolean> {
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
async function rollOut(master: HostWriter, cluster: ClusterPlan, data: ConfigData): Promise<string | undefined> {
  const stamp = new Date().toISOString();
  await mergePatch(master, CONFIG_MAP, { data });
  await mergePatch(master, KUBE_PROXY, { spec: { minReadySeconds: MIN_READY_SECONDS, ...restartPatch(stamp) } });
  const poller = new Poller();
  const checked = new Set<string>();
  let lagging: string | undefined;
  while (!poller.hasStalled(STALL_SECONDS)) {
    await sleep(1000);
    const [set, pods] = await Promise.all([
      get<DaemonSetWorkload>(master, KUBE_PROXY),
      list<Pod>(master, KUBE_PROXY_PODS),
    ]);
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
    const { total } = progressOf(set);
    if (isRolledOut(set) && current.length >= total) return undefined;
    poller.mark(`${current.length} updated`);
    master.progress(`kube-proxy is new on ${current.length} of ${total} nodes`);
    const stuck = fresh.filter((pod) => !isRunning(pod) && (current.includes(pod) || !hasStarted(pod)));
    const diagnoser: Diagnoser = (_, elapsedMs) => explainPods({ master, elapsedMs }, stuck).then(toWaitDiagnosis);
    if (poller.isDue) await poller.diagnose(diagnoser, master);
    const crashed = current.find(({ status }) => status.containerStatuses?.[0]?.restartCount);
    if (!crashed && poller.certain) return poller.certain.message;
    if (!crashed) continue;
    const log = await master.attempt(sh`${KUBECTL} -n kube-system logs --tail 1 ${crashed.metadata.name}`);
    return `${crashed.metadata.name} exited: ${log.stdout.toString().trim()}`;
  }
  return lagging ?? poller.likeliest?.message ?? `no further pod came up for ${STALL_SECONDS} s`;
}

async function reconfigure(
  master: HostWriter,
  cluster: ClusterPlan,
  data: ConfigData,
  previous: string,
): Promise<undefined> {
  const down = namesOf((await list<Node>(master, NODES)).filter(isSilent));
  // A pod that can never start would hold up the rolling update for good.
  if (down.length > 0) throw new TaskFailure(`kube-proxy cannot be updated while ${down.join(', ')} is down`);
  await mergePatch(master, CONFIG_MAP, { metadata: { annotations: { [PREVIOUS]: previous } } });
  const problem = await rollOut(master, cluster, data);
  const stillWrong = problem && (await rollOut(master, cluster, configDataIn(JSON.parse(previous))));
  if (!stillWrong) await mergePatch(master, CONFIG_MAP, { metadata: { annotations: { [PREVIOUS]: null } } });
  if (problem === undefined) return undefined;
  throw new TaskFailure(`kube-proxy's configuration was rolled back, because ${problem}`, {
    detail: stillWrong && `Since then, ${stillWrong}`,
  });
}

export const kubeProxy = roleModule(
  { name: 'kubernetes_kube_proxy', summary: "Keeps kube-proxy's objects as kubeadm makes them.", keepsSecrets: true },
  step({
    /** `restart` also brings a changed configuration into effect, in a rolling update. */
    params: { restart: Type.Boolean({ default: false }) },
    variables: { node: clusterNode },
    async probe({ node }, master) {
      if (skipsAddon(node.settings, 'kube-proxy')) return [];
      prefetchKinds(master);
      return compare(master, parseManifest(await kubeProxyManifestOf(node, master)), 'kube-system', true);
    },
    diff({ node, restart }, comparisons) {
      const config = comparisons.find(({ object, live }) => object.kind === 'ConfigMap' && live);
      const { changes = [] } = applyVerdict(comparisons.filter((comparison) => comparison !== config));
      if (!config?.live || !restart) return { changes };
      const [update] = applyVerdict([config]).changes ?? [];
      const unfinished = config.live.metadata.annotations?.[PREVIOUS];
      const previous = unfinished ?? JSON.stringify(config.live['data']);
      const rollingUpdate: Change = {
        summary: 'restart kube-proxy with its new configuration, one node at a time',
        diff: update?.diff,
        disruption: 'restart',
        apply: (master) => reconfigure(master, node.cluster, configDataIn(config.object['data']), previous),
      };
      return { changes: update || unfinished ? [...changes, rollingUpdate] : changes };
    },
  }),
);
