import type { HostReader } from '../../modules/module.ts';
import type { Contact, Evidence } from '../model/evidence.ts';
import { shapeOf } from '../model/log-lines.ts';
import { componentOf, depthOf, SYSTEM_NAMESPACES, type PodName } from '../model/pod-names.ts';
import { readEvidence } from '../observe/evidence.ts';
import { uncertain, type Diagnosis, type Explanation } from './diagnosis.ts';
import { cniFault } from './rules/cni.ts';
import { containerFaults, cutOffFromApi } from './rules/containers.ts';
import { endpointDead, kubeletDown, kubeletRejected, runtimeDown } from './rules/services.ts';
import { startFaults } from './rules/starts.ts';

/** What is asked of a host, and what is known from elsewhere. */
interface Question {
  /** The pods whose faults count. */
  concerns: (pod: PodName) => boolean;
  /** What happened before this time, by the host's clock, may have been fixed, and is never certain. */
  since: number;
  /** Whether a node without a pod network is at fault. */
  needsNetwork?: boolean;
  /** Since when the pod network's agent runs there. */
  networkSince?: number | undefined;
  /** Whether a master's API server answers. */
  apiIsUp?: boolean;
  /** The pods that run but are not ready, each with what came of trying the API from there. */
  unready?: readonly (readonly [PodName, Contact | undefined])[];
}

function faultsIn(evidence: Evidence, question: Question): Diagnosis[] {
  const { concerns, needsNetwork, networkSince, apiIsUp = false, unready = [] } = question;
  const [runtime, kubelet] = [runtimeDown(evidence), kubeletDown(evidence)];
  // A kubelet exits when there is no runtime.
  if (runtime) return [runtime];
  if (kubelet) return [kubelet];
  const podFaults = [
    ...containerFaults(evidence),
    ...startFaults(evidence, concerns, networkSince),
    ...unready.flatMap(([name, contact]) => cutOffFromApi(evidence, name, contact) ?? []),
  ].sort((a, b) => (a.pod && b.pod ? depthOf(a.pod) - depthOf(b.pod) : 0));
  return [
    endpointDead(evidence, apiIsUp),
    kubeletRejected(evidence),
    ...podFaults,
    needsNetwork ? cniFault(evidence, networkSince !== undefined) : undefined,
  ].filter((fault) => fault !== undefined);
}

/** A container's first start counts, and what the control plane says for the first time. Restarts do not. */
function marksIn({ host, runs, pulled, ownApi }: Evidence): string[] {
  const runMarks = runs.flatMap((run) => {
    const log = run.state === 'running' && componentOf(run) ? run.log : [];
    return ['', ...log.map(({ text }) => shapeOf(text).slice(0, 60))].map((line) => `${run.pod} ${run.name} ${line}`);
  });
  return [`pulled ${pulled}`, `API ${ownApi?.status ?? ''}`, ...runMarks].map((mark) => `${host} ${mark}`);
}

export function explainEvidence(evidence: Evidence, question: Question): Explanation {
  const asked = { ...evidence, runs: evidence.runs.filter(question.concerns) };
  const diagnoses = faultsIn(asked, question).map((fault) =>
    fault.at === undefined || fault.at >= question.since ? fault : { ...uncertain(fault), at: undefined },
  );
  return { diagnoses, marks: marksIn(asked) };
}

/** Why a master's own static pods do not come up. They need no way to the API for that. */
export async function explainComponents(
  master: HostReader,
  components: readonly string[],
  elapsedMs = Infinity,
): Promise<Explanation> {
  const concerns = (name: PodName): boolean => components.includes(componentOf(name) ?? '');
  const evidence = await readEvidence(master, concerns);
  const { diagnoses, marks } = explainEvidence(evidence, { concerns, since: evidence.now - elapsedMs });
  return { diagnoses: diagnoses.filter(({ id }) => id !== 'endpoint-dead' && id !== 'kubelet-rejected'), marks };
}

/**
 * What is wrong with a kubeadm node now, from its own host alone, with the deepest cause first.
 * A host on which kubeadm has never started a kubelet has nothing wrong.
 */
export async function diagnoseHost(host: HostReader, { apiIsUp = false } = {}): Promise<Diagnosis[]> {
  const concerns = ({ namespace }: PodName): boolean => SYSTEM_NAMESPACES.includes(namespace);
  const evidence = await readEvidence(host, concerns);
  if (Number.isNaN(evidence.configuredAt) && !evidence.kubelet.runs) return [];
  return explainEvidence(evidence, { concerns, since: 0, needsNetwork: true, apiIsUp }).diagnoses;
}
