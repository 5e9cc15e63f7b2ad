import type { Evidence } from '../../model/evidence.ts';
import { isTransient, quoted, unescaped, type LogLine } from '../../model/log-lines.ts';
import { componentOf, type PodName } from '../../model/pod-names.ts';
import { AT_ONCE, diagnosis, inPod, uncertain, type Diagnosis } from '../diagnosis.ts';
import { pullFault } from './pulls.ts';

// Pods whose containers do not start at all, of which only the kubelet's journal tells.

interface PodError extends PodName, LogLine {
  uid: string;
}

const SYNC_ERROR = /"Error syncing pod, skipping" err="(.*)" pod="([^/"]+)\/([^"]+)" podUID="?([\w-]+)/;
const MOUNT_ERROR = /pod "([^"]+)" \(UID: "([\w-]+)"\) : (hostPath type check failed.*)/;
/** Another rule finds the cause of each of these. */
const SYMPTOM = /CrashLoopBackOff|network is not ready|unmounted volumes|RunContainerError/;

function podErrorIn({ at, text }: LogLine): PodError | undefined {
  const [, error, namespace = '', pod = '', uid = ''] = SYNC_ERROR.exec(text) ?? [];
  if (error !== undefined) return SYMPTOM.test(error) ? undefined : { at, text: unescaped(error), namespace, pod, uid };
  // This line names no namespace, and matters for static pods, which have no events while the API is down.
  const [, name = '', id = '', mount] = MOUNT_ERROR.exec(unescaped(text)) ?? [];
  return mount === undefined ? undefined : { at, text: mount, namespace: 'kube-system', pod: name, uid: id };
}

const CNI_ERRORS = [
  [/failed to find plugin "[^"]*" in path \[[^\]]*\]/, 'cni-plugin-missing'],
  [/incompatible CNI versions.*|unsupported CNI result version[^:]*/, 'cni-invalid'],
  [/"[^"]*" already has an IP address different from [\d./]+|no IP addresses available in range[^"]*/, 'cni-stale'],
] as const;

/** `networkSince` is when the pod network's agent had done its part, if it has. */
function networkFault(podError: PodError, { host, cniFile }: Evidence, networkSince: number | undefined): Diagnosis {
  const { at, text } = podError;
  const [pattern, cause] = CNI_ERRORS.find(([each]) => each.test(text)) ?? [/(?<=for sandbox "\w+": ).*|$/, undefined];
  const error = quoted(
    (pattern.exec(text)?.[0] || text).replace(/"+$/, (quotes) => quotes.slice(1)),
    300,
  );
  const isFinal =
    at > (networkSince ?? Infinity) && !isTransient(text) && !/subnet\.env|nodename|daemon|agent/.test(text);
  return diagnosis(cause ?? 'pod-cannot-start', host, {
    summary: ({ on }) => `pods${on} get no network from ${cniFile?.path ?? 'the CNI'}: ${error}`,
    evidence: quoted(text),
    certainAfter: isFinal ? (cause ? AT_ONCE : { times: 3, seconds: 12 }) : undefined,
  });
}

function startFault(podError: PodError, evidence: Evidence, networkSince: number | undefined): Diagnosis {
  const { host } = evidence;
  const { text } = podError;
  if (/ErrImagePull|ImagePullBackOff|InvalidImageName|failed to get sandbox image/.test(text)) {
    const image = /(?:image|reference|image name|image tag) "([^"]+)"/.exec(text)?.[1] ?? 'an image';
    return pullFault(host, image, text);
  }
  if (/failed to (setup|destroy) network for sandbox/.test(text)) return networkFault(podError, evidence, networkSince);
  // What another pod lacks, such as a Secret or a folder, may be on its way.
  const needsNoOther = componentOf(podError) !== undefined || text.includes('CreatePodSandbox');
  const mayPass = isTransient(text) || /is reserved for|services have not yet been read/.test(text);
  return diagnosis('pod-cannot-start', host, {
    summary: ({ pod }) =>
      `${pod(podError)} cannot start: ${quoted(text.replace(/^.*(desc =|Error:) "?/, '').replace(/"$/, ''), 300)}`,
    evidence: quoted(text),
    certainAfter: needsNoOther && !mayPass ? { times: 2, seconds: 8 } : undefined,
  });
}

export function startFaults(
  evidence: Evidence,
  concerns: (pod: PodName) => boolean,
  networkSince: number | undefined,
): Diagnosis[] {
  const { kubelet, kubeletLog, podUids, runs } = evidence;
  const isBackOff = ({ text }: PodError): boolean => text.includes('ImagePullBackOff');
  const latest = new Map<string, PodError>();
  for (const podError of kubeletLog.flatMap((line) => (line.at >= kubelet.startedAt && podErrorIn(line)) || [])) {
    // A back-off repeats an old error, which may have been fixed since.
    if (!isBackOff(podError) || !latest.has(podError.uid)) latest.set(podError.uid, podError);
  }
  const isOver = ({ uid, at, text }: PodError): boolean => {
    const container = /"StartContainer" for "([^"]+)"/.exec(text)?.[1];
    return runs.some(
      ({ podUid, name, createdAt, state }) =>
        podUid === uid && name === (container ?? name) && (createdAt > at || state === 'running'),
    );
  };
  return [...latest.values()]
    .filter((podError) => concerns(podError) && podUids.includes(podError.uid) && !isOver(podError))
    .map((podError) => {
      const fault = { ...inPod(podError, startFault(podError, evidence, networkSince)), at: podError.at };
      return isBackOff(podError) ? uncertain(fault) : fault;
    });
}
