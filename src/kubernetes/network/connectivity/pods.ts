import type { HostReader, HostWriter } from '../../../modules/module.ts';
import { Poller } from '../../../modules/poller.ts';
import { sendAll, type ApiResponse } from '../../clients/api.ts';
import { finding, type Finding } from '../../model/finding.ts';
import { SYSTEM, type ApiEvent, type Node, type Pod } from '../../model/objects.ts';
import { awaitedOfPod } from '../../model/readiness.ts';
import { readRecord } from '../../observe/files.ts';
import { CONNECTIVITY_CAUSES } from './causes.ts';
import { askWithRetries, listWithRetries } from './cluster-view.ts';
import { enterPod, UID_VARIABLE, type RunningPod } from './in-pod.ts';

const LABEL = 'kprov/network-proof';
const PODS = `${SYSTEM}/pods?labelSelector=${LABEL}`;
const START_SECONDS = 120;
/** Ends the pods of a run that was killed and never repeated. */
const LIFETIME_SECONDS = 1800;

/** It passes the restricted Pod Security level, and needs neither the scheduler nor any room on the node. */
function podFor({ metadata: { name, uid } }: Node, image: string | undefined): object {
  const container = {
    name: 'pause',
    image,
    imagePullPolicy: 'IfNotPresent',
    env: [{ name: UID_VARIABLE, valueFrom: { fieldRef: { fieldPath: 'metadata.uid' } } }],
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  };
  return {
    metadata: {
      generateName: 'kprov-proof-',
      labels: { [LABEL]: 'v1' },
      // A pod with no owner would hold up a drain.
      ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name, uid, controller: true }],
    },
    spec: {
      nodeName: name,
      containers: [container],
      tolerations: [{ operator: 'Exists' }],
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      activeDeadlineSeconds: LIFETIME_SECONDS,
      terminationGracePeriodSeconds: 1,
      securityContext: { runAsNonRoot: true, runAsUser: 65535, seccompProfile: { type: 'RuntimeDefault' } },
    },
  };
}

export async function createPods(master: HostWriter, nodes: readonly Node[]): Promise<ApiResponse[]> {
  const records = await Promise.all(nodes.map(async ({ metadata }) => readRecord(await master.on(metadata.name))));
  const images = records.map((record) => record?.pause);
  const pods = nodes.map((node, i) => podFor(node, images[i] ?? images.find(Boolean)));
  const requests = pods.map((body) => ({ method: 'POST', path: `${SYSTEM}/pods`, body }) as const);
  return sendAll(master, requests);
}

/** The objects go at once, and the kubelets end the processes a moment later. */
export async function deletePods(master: HostWriter): Promise<undefined> {
  await askWithRetries(
    async () => (await sendAll(master, [{ method: 'DELETE', path: `${PODS}&gracePeriodSeconds=0` }]))[0],
  );
  return undefined;
}

/** Why the pod will never run, where that says nothing about the network. */
function whyExempt({ status }: Pod): string | undefined {
  if (status.phase === 'Failed') return status.message ?? 'its kubelet rejected the pod';
  const waiting = status.containerStatuses?.[0]?.state?.waiting;
  return waiting?.reason?.includes('Image') ? (waiting.message ?? waiting.reason) : undefined;
}

async function whyNotStarted(master: HostReader, pod: Pod): Promise<string | undefined> {
  const warnings = `${SYSTEM}/events?fieldSelector=type%3DWarning,involvedObject.uid%3D${pod.metadata.uid ?? ''}`;
  const events = await listWithRetries<ApiEvent>(master, warnings);
  return events.at(-1)?.message ?? `still waiting for ${awaitedOfPod(pod, Date.now()) ?? 'its process to show'}`;
}

interface Started {
  running: Map<string, RunningPod>;
  /** By node: why the cluster will not run the pod there. */
  exempt: Map<string, string>;
  fault?: Finding;
}

/** Makes the pods that are missing, and waits until each runs or is known never to. */
export async function awaitPods(master: HostWriter, nodes: readonly Node[]): Promise<Started> {
  const running: Started['running'] = new Map();
  const exempt: Started['exempt'] = new Map();
  const problems = new Map<string, string>();
  const awaited = (): Node[] => nodes.filter(({ metadata: { name } }) => !running.has(name) && !exempt.has(name));

  async function look(name: string, pod: Pod | undefined): Promise<void> {
    if (!pod) return;
    const reason = whyExempt(pod);
    if (reason !== undefined) exempt.set(name, reason);
    const found = reason === undefined && (await enterPod(await master.on(name), pod.metadata.uid ?? ''));
    if (found) running.set(name, found);
  }

  const poller = new Poller();
  for (;;) {
    const pods = new Map((await listWithRetries<Pod>(master, PODS)).map((pod) => [pod.spec.nodeName, pod]));
    const missing = awaited().filter(({ metadata }) => !pods.has(metadata.name));
    for (const [i, { status, problem }] of (await createPods(master, missing)).entries()) {
      const isRefused = [400, 403, 422].includes(status);
      if (problem !== undefined) (isRefused ? exempt : problems).set(missing[i]?.metadata.name ?? '', problem);
    }
    await Promise.all(awaited().map(({ metadata: { name } }) => look(name, pods.get(name))));
    const late = awaited().map(({ metadata }) => metadata.name);
    const [first] = late;
    if (first === undefined) return { running, exempt };
    master.progress(`waiting for the test pod on ${first}`);
    poller.mark(`${late.length} late`);
    if (poller.hasStalled(START_SECONDS)) {
      const pod = pods.get(first);
      const evidence = pod ? await whyNotStarted(master, pod) : problems.get(first);
      const summary = `a new pod did not start within ${START_SECONDS} s on ${late.join(', ')}`;
      return { running, exempt, fault: finding(CONNECTIVITY_CAUSES['proof-pod'], { hosts: late, summary, evidence }) };
    }
    await poller.pause();
  }
}
