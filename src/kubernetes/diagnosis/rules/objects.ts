import { quoted } from '../../model/log-lines.ts';
import {
  conditionOf,
  containersOf,
  isMet,
  isRunning,
  selectorsFor,
  STARTING,
  type DaemonSet,
  type Node,
  type Pod,
} from '../../model/objects.ts';
import { nameOf, subjectOf } from '../../model/pod-names.ts';
import type { WaitCauseId } from '../causes.ts';
import { diagnosis, type Diagnosis } from '../diagnosis.ts';
import { pullFault } from './pulls.ts';

// What the API's objects alone say of a pod that does not run.

const CLOUD_TAINT = 'node.cloudprovider.kubernetes.io/uninitialized';

export function unmatched({ metadata, spec }: DaemonSet, node: Node): Diagnosis | undefined {
  const { nodeSelector, affinity } = spec.template.spec ?? {};
  const { name, labels = {} } = node.metadata;
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [{}];
  const unmet = terms.map(({ matchExpressions = [] }) =>
    [...selectorsFor(nodeSelector), ...matchExpressions].find((requirement) => !isMet(requirement, labels)),
  );
  const [first] = unmet;
  if (!first || unmet.includes(undefined)) return undefined;
  const wanted = [first.key, first.operator, first.values?.join(', ')].filter(Boolean).join(' ');
  return diagnosis('daemonset-unmatched', name, {
    summary: (named) => `the DaemonSet ${metadata.namespace ?? ''}/${metadata.name} does not select ${named.node}`,
    evidence: `It asks for ${wanted}, and the node has ${labels[first.key] ?? 'no such label'}.`,
    certainAfter: { seconds: 6 },
  });
}

/** `warning` is the DaemonSet's last event of that kind. */
export function refused({ metadata }: DaemonSet, warning: string | undefined): Diagnosis | undefined {
  if (!warning?.includes('Error creating')) return undefined;
  return diagnosis('daemonset-refused', undefined, {
    summary: () => `the API server refuses the pods of the DaemonSet ${metadata.namespace ?? ''}/${metadata.name}`,
    evidence: quoted(warning),
  });
}

export function pressureOn(node: Node): Diagnosis | undefined {
  const { name } = node.metadata;
  const pressure = node.status.conditions?.find(({ type, status }) => type.endsWith('Pressure') && status === 'True');
  return (
    pressure &&
    diagnosis('node-under-pressure', name, {
      summary: (named) => `${named.node} takes no pods, because it reports ${pressure.type}`,
      evidence: pressure.message && quoted(pressure.message),
      certainAfter: { seconds: 12 },
    })
  );
}

/** For a pod that the scheduler has rejected, among nodes that are all Ready. */
export function unschedulable(pod: Pod, nodes: readonly Node[], sets: readonly DaemonSet[]): Diagnosis {
  const evidence = quoted(conditionOf(pod, 'PodScheduled')?.message ?? '');
  const taintsOf = ({ spec }: Node): string[] => spec.taints?.map(({ key }) => key) ?? [];
  const pressures = nodes.map(pressureOn);
  if (pressures[0] && !pressures.includes(undefined)) return pressures[0];
  if (nodes.every((node) => taintsOf(node).includes(CLOUD_TAINT))) {
    const hasController = sets.some(({ metadata }) => /cloud|ccm|cpi/.test(metadata.name));
    return diagnosis('cloud-taint', undefined, {
      summary: () => `every node has the taint ${CLOUD_TAINT}, and no cloud controller takes it off`,
      evidence,
      certainAfter: hasController ? undefined : { seconds: 10 },
    });
  }
  // Kubernetes, a pod network and kprov each taint a node while it starts or is drained.
  const mayOpen = nodes.flatMap(taintsOf).some((key) => key === STARTING.key || /^node\.[\w.]+\//.test(key));
  return diagnosis('pod-unschedulable', undefined, {
    summary: (named) => `no node takes ${named.pod(nameOf(pod))}`,
    subject: subjectOf(nameOf(pod)),
    evidence,
    certainAfter: mayOpen ? undefined : { seconds: 12 },
  });
}

/** When the last of a node's network agents started, if all are ready. */
export function networkSince(agents: readonly Pod[]): number | undefined {
  const containers = agents.flatMap(({ status }) => status.containerStatuses ?? []);
  if (agents.length === 0 || !agents.every(isRunning) || !containers.every(({ ready }) => ready)) return undefined;
  return Math.max(...containers.map(({ state }) => Date.parse(state?.running?.startedAt ?? '')));
}

/** The best guess when the host shows no cause. */
export function faultInStatus(pod: Pod, warning: string | undefined): Diagnosis {
  const { nodeName: host = '' } = pod.spec;
  const stuck = containersOf(pod).find(({ state }) => state?.waiting);
  const { reason = '', message = warning ?? '' } = stuck?.state?.waiting ?? {};
  if (reason.includes('Image')) return pullFault(host, stuck?.image ?? 'an image', `${reason}: ${message}`);
  const saying = (cause: WaitCauseId, state: string): Diagnosis =>
    diagnosis(cause, host, {
      summary: (named) => `${named.pod(nameOf(pod))} ${state}`,
      evidence: quoted(message) || undefined,
    });
  if (reason === 'CrashLoopBackOff')
    return saying(
      'crash-loop',
      `keeps exiting, last with status ${stuck?.lastState?.terminated?.exitCode ?? 'unknown'}`,
    );
  return isRunning(pod)
    ? saying('pod-not-ready', 'runs, but is not ready')
    : saying('pod-cannot-start', 'has not started');
}
