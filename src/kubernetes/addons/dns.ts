import { timeOn } from '../../modules/clock.ts';
import { TaskFailure } from '../../modules/module.ts';
import { ask, problemIn } from '../clients/api.ts';
import { podsDiagnoser } from '../diagnosis/diagnosers.ts';
import { skipsAddon } from '../model/cluster-settings.ts';
import {
  conditionOf,
  CORE_DNS,
  CORE_DNS_PODS,
  isReady,
  itemsOf,
  namesOf,
  NODES,
  type Deployment,
  type List,
  type Node,
  type Pod,
} from '../model/objects.ts';
import { awaitedOfPod, isLive } from '../model/readiness.ts';
import { clusterSettings } from '../role/cluster-settings.ts';
import { step } from '../role/module.ts';
import { clusterPlan } from '../role/variables.ts';
import { waitFor, waitForApi } from '../role/waiting.ts';
import { awaitedOfTemplate, type DeploymentWorkload } from './workloads.ts';

/** The scheduler tries a pod again within 10 s of the change that makes room for it. */
const RESCHEDULED_SECONDS = 15;

/** Every replica counts, but for those that are on a node which is down, or for which there is lastingly no room. */
export function stateOfDns(
  deployment: Deployment,
  pods: readonly Pod[],
  nodes: readonly Node[],
  now: number,
): { awaited: string | undefined; pods: Pod[] } {
  const available = conditionOf(deployment, 'Available');
  const serves = Boolean(deployment.status.availableReplicas) && available?.status === 'True';
  const settled = serves && now - Date.parse(available.lastTransitionTime ?? '') > RESCHEDULED_SECONDS * 1000;
  const ready = new Set(namesOf(nodes.filter(isReady)));
  const live = pods.filter(isLive);
  const counts = (pod: Pod): boolean =>
    pod.spec.nodeName === undefined
      ? !settled || conditionOf(pod, 'PodScheduled')?.status !== 'False'
      : !serves || ready.has(pod.spec.nodeName);
  const waiting = live.filter((pod) => counts(pod) && awaitedOfPod(pod, now));
  const reason = waiting[0] && awaitedOfPod(waiting[0], now);
  const isDone = serves && !reason && (settled || live.length >= (deployment.spec.replicas ?? 1));
  const awaited = `CoreDNS to be available${reason ? `, and so for ${reason}` : ''}`;
  return { awaited: isDone ? undefined : awaited, pods: waiting };
}

/** Waits until CoreDNS is available, and none of its pods is of an earlier version. */
export const coreDns = step({
  variables: { cluster: clusterPlan, settings: clusterSettings },
  async probe({ cluster }, host) {
    const master = await host.on(cluster.leader);
    return Promise.all([
      ask<DeploymentWorkload>(master, CORE_DNS),
      ask<List<Pod>>(master, CORE_DNS_PODS),
      ask<List<Node>>(master, NODES),
      timeOn(master),
    ]);
  },
  diff({ cluster, settings }, [deployment, pods, nodes, now]) {
    const problem = problemIn(deployment, pods, nodes);
    if (problem !== undefined) return waitForApi(cluster, problem, 300);
    if (skipsAddon(settings, 'coredns')) return {};
    if (!deployment.body) {
      const hint = '"kubeadm init phase addon coredns" on a master makes it again';
      throw new TaskFailure('the cluster has no CoreDNS Deployment', { hint });
    }
    const dns = stateOfDns(deployment.body, itemsOf(pods.body), itemsOf(nodes.body), now);
    return waitFor(dns.awaited ?? awaitedOfTemplate(deployment.body), 300, podsDiagnoser(cluster, dns.pods));
  },
});
