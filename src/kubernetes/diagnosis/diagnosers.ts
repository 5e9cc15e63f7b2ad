import type { Diagnoser, HostReader } from '../../modules/module.ts';
import { lines, sh } from '../../remote/script.ts';
import { ask } from '../clients/api.ts';
import type { ClusterPlan } from '../model/cluster-plan.ts';
import { COMPONENTS, type Component } from '../model/flags.ts';
import { shapeOf } from '../model/log-lines.ts';
import type { Pod } from '../model/objects.ts';
import { componentOf, type PodName } from '../model/pod-names.ts';
import { PULLED, readEvidence } from '../observe/evidence.ts';
import { explainController, explainNode, explainPods, type DiagnosisContext } from './cluster.ts';
import { combined, explanation, leadingTo, toWaitDiagnosis, uncertainIf, type Explanation } from './diagnosis.ts';
import { explainComponents, explainEvidence } from './host.ts';
import { endpointDead, runtimeDown } from './rules/services.ts';

// The diagnoser of each kind of wait. Only a fault in what it waits for may end a wait early.

/** For a wait on the API's objects. */
export function throughLeader(
  cluster: ClusterPlan,
  explain: (context: DiagnosisContext) => Promise<Explanation>,
): Diagnoser {
  return async (host, elapsedMs) => {
    const master = await host.on(cluster.leader);
    return toWaitDiagnosis(
      await explain({ master, elapsedMs, expected: Object.keys(cluster.nodes), cni: cluster.cni }),
    );
  };
}

export function componentsDiagnoser(components: readonly string[]): Diagnoser {
  return async (master, elapsedMs) => toWaitDiagnosis(await explainComponents(master, components, elapsedMs));
}

/** The job that replaces a static pod sees for itself when the new one exits. */
export function replacementDiagnoser(component: string): Diagnoser {
  return async (master, elapsedMs) => {
    const found = await explainComponents(master, [component], elapsedMs);
    return toWaitDiagnosis(uncertainIf(found, ({ id }) => id === 'component-flag' || id === 'crash-loop'));
  };
}

export function nodeDiagnoser(cluster: ClusterPlan, name: string): Diagnoser {
  return throughLeader(cluster, (context) => explainNode(context, name));
}

export function controllerManagerDiagnoser(cluster: ClusterPlan): Diagnoser {
  return throughLeader(cluster, (context) => explainController(context, 'kube-controller-manager'));
}

/** Without pods to look at, the controller manager has yet to make them. */
export function podsDiagnoser(cluster: ClusterPlan, pods: readonly Pod[]): Diagnoser {
  return pods.length > 0
    ? throughLeader(cluster, (context) => explainPods(context, pods))
    : controllerManagerDiagnoser(cluster);
}

export const API_COMPONENTS = ['etcd', 'kube-apiserver'];

export function leaderApiDiagnoser(cluster: ClusterPlan): Diagnoser {
  return throughLeader(cluster, ({ master, elapsedMs }) => explainComponents(master, API_COMPONENTS, elapsedMs));
}

/** For what only helps to explain a wait, or what this run may be fixing at this moment. */
export function neverCertain(diagnoser: Diagnoser): Diagnoser {
  return async (host, elapsedMs) => {
    const { suspects, marks } = await diagnoser(host, elapsedMs);
    return { suspects: suspects.map((suspect) => ({ ...suspect, certainAfter: undefined })), marks };
  };
}

/** Each new step that a starting containerd logs is progress. */
export const runtimeDiagnoser: Diagnoser = async (host) => {
  const evidence = await readEvidence(host, () => false);
  const marks = evidence.runtimeLog.filter(({ text }) => text.includes('level=info')).map(({ text }) => shapeOf(text));
  return toWaitDiagnosis({ ...explanation(runtimeDown(evidence)), marks });
};

/** Faults in what an earlier attempt left are ignored, until this one has rewritten it. */
async function explainKubeadm(
  host: HostReader,
  elapsedMs: number,
  endpoint: string,
  apiIsUp: boolean,
): Promise<Explanation> {
  const evidence = await readEvidence(host, (name) => componentOf(name) !== undefined, endpoint);
  const began = evidence.now - elapsedMs;
  if (!(evidence.configuredAt >= began)) return explanation(endpointDead(evidence, apiIsUp));
  const concerns = (name: PodName): boolean => (evidence.manifests[componentOf(name) ?? ''] ?? 0) >= began;
  return explainEvidence(evidence, { concerns, since: evidence.configuredAt, apiIsUp });
}

export function initDiagnoser({ endpoint }: ClusterPlan): Diagnoser {
  return async (host, elapsedMs) => toWaitDiagnosis(await explainKubeadm(host, elapsedMs, endpoint, false));
}

export function joinDiagnoser({ endpoint, leader }: ClusterPlan): Diagnoser {
  return async (host, elapsedMs) => {
    const master = await host.on(leader);
    const apiIsUp = (await ask(master, '/readyz')).problem === undefined;
    const [own, fromCluster] = await Promise.all([
      explainKubeadm(host, elapsedMs, endpoint, apiIsUp),
      apiIsUp
        ? explainController({ master, elapsedMs }, 'kube-controller-manager')
        : explainComponents(master, API_COMPONENTS, elapsedMs),
    ]);
    return toWaitDiagnosis(combined([own, leadingTo(`${host.name} gets no certificate to join with`, fromCluster)]));
  };
}

/** Only kubeadm can take etcd back to its old data, so no fault there or in the kubelet may stop it. */
export const upgradeDiagnoser: Diagnoser = async (master, elapsedMs) => {
  const evidence = await readEvidence(master, (name) => componentOf(name) !== undefined);
  const since = evidence.now - elapsedMs;
  const replaced = COMPONENTS.filter((component) => (evidence.manifests[component] ?? 0) >= since);
  const concerns = (name: PodName): boolean => replaced.some((component) => component === componentOf(name));
  const found = explainEvidence(evidence, { concerns, since });
  return toWaitDiagnosis(uncertainIf(found, ({ pod }) => !pod || componentOf(pod) === 'etcd'));
};

/** While it unpacks an image, nothing else shows that containerd is at work. */
const MEGABYTES_WRITTEN = sh`bytes=$(sed -n 's/^write_bytes: //p' "/proc/$(systemctl show --value -p MainPID containerd)/io")
  echo $((\${bytes:-0} >> 20))`;

/** A pull reports its own errors, so only its progress is of interest. */
export const pullDiagnoser: Diagnoser = async (host) => ({
  suspects: [],
  marks: [(await host.query(lines([PULLED, MEGABYTES_WRITTEN]))).stdout.toString()],
});

export function componentDiagnoserOn(master: string, component: Component): Diagnoser {
  return async (host, elapsedMs) => componentsDiagnoser([component])(await host.on(master), elapsedMs);
}
