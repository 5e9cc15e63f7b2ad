import { groupsOf } from '../../../groups-of.ts';
import type { Contact, Ending, Evidence, Run } from '../../model/evidence.ts';
import { errorIn, gistOf, isTransient, quoted, type LogLine } from '../../model/log-lines.ts';
import { componentOf, fullName, type PodName } from '../../model/pod-names.ts';
import { AT_ONCE, diagnosis, inPod, type Diagnosis } from '../diagnosis.ts';

// Containers that started, and ended.

/** The longest that a kubelet holds a container back, and some more. */
const BACK_OFF_MS = 6 * 60_000;

const FINAL_ERRORS = [
  [/plugin\/loop: Loop/, 'dns-loop'],
  [/does(n't| not) contain .*PodCIDR/i, 'pod-range-mismatch'],
  [/exec format error/, 'image-missing'],
  [
    /unknown (shorthand )?flag|flag provided but not defined|invalid (argument|(boolean )?value) .* flag/,
    'component-flag',
  ],
] as const;

type Ended = Run & { ending: Ending };

function wasStopped(id: string, runtimeLog: readonly LogLine[], before: number): boolean {
  return runtimeLog.some(({ at, text }) => at <= before && text.includes('StopContainer') && text.includes(id));
}

function stopped(run: Ended, isBack: boolean, { host, runtimeLog }: Evidence): Diagnosis | undefined {
  // Once is how any pod is replaced or deleted.
  if (run.attempt === 0) return undefined;
  const lostSandbox = runtimeLog.some(({ text }) => text.includes('StopPodSandbox') && text.includes(run.sandbox));
  const why = lostSandbox ? 'to recreate its sandbox' : 'because it fails its probes';
  const seconds = Math.round((run.ending.at - run.createdAt) / 1000);
  return diagnosis(lostSandbox ? 'sandbox-churn' : 'probe-kills', host, {
    summary: ({ pod }) => `the kubelet keeps stopping ${pod(run)}, ${why}`,
    evidence: `Run ${run.attempt + 1} was stopped after ${seconds} s. Its last line: ${quoted(run.log.at(-1)?.text ?? 'none')}`,
    severity: isBack ? 'warning' : 'fault',
    at: run.ending.at,
    certainAfter: run.attempt >= 2 ? { times: 2 } : undefined,
  });
}

function crashed(run: Ended, { host }: Evidence): Diagnosis {
  const { at, status, reason, message } = run.ending;
  // The first restart comes at once, so only the third run shows that the fault is not transient.
  const repeated = run.attempt >= 2 ? { times: 2 } : undefined;
  if (reason === 'OOMKilled') {
    return diagnosis('out-of-memory', host, {
      summary: ({ pod }) => `${pod(run)} is killed for lack of memory`,
      at,
      certainAfter: repeated,
    });
  }
  const line = message || errorIn(run.log.map(({ text }) => text));
  const error = line ? gistOf(line) : `status ${status}, and it logged nothing`;
  const isFileOfFlag = componentOf(run) !== undefined && /no such file or directory/.test(error);
  const final = isFileOfFlag ? 'component-flag' : FINAL_ERRORS.find(([pattern]) => pattern.test(line ?? ''))?.[1];
  // The controller manager or another container may be about to supply the range.
  const likely = /pod cidr not assigned|has no pod CIDR/i.test(error) ? 'pod-range-mismatch' : 'crash-loop';
  return diagnosis(final ?? likely, host, {
    summary: ({ pod }) => `${pod(run)} exits: ${error}`,
    evidence: line && quoted(line),
    at,
    certainAfter: final ? AT_ONCE : isTransient(line ?? '') ? undefined : repeated,
  });
}

/** `runs` are those of one container, oldest first. */
function containerFault(runs: readonly Run[], evidence: Evidence): Diagnosis | undefined {
  const latest = runs.at(-1);
  const run = runs.findLast((each): each is Ended => each.ending !== undefined && each.podUid === latest?.podUid);
  if (!run || !evidence.podUids.includes(run.podUid) || run.ending.at < evidence.now - BACK_OFF_MS) return undefined;
  // It ran by an earlier manifest, or ended with its host or runtime.
  if (run.createdAt < (evidence.manifests[componentOf(run) ?? ''] ?? 0) || run.ending.reason === 'Unknown')
    return undefined;
  if (wasStopped(run.id, evidence.runtimeLog, run.ending.at)) return stopped(run, run !== latest, evidence);
  return run === latest && run.ending.status !== 0 ? crashed(run, evidence) : undefined;
}

export function containerFaults(evidence: Evidence): Diagnosis[] {
  return [...groupsOf(evidence.runs, (run) => `${fullName(run)}/${run.name}`).values()].flatMap((runs) => {
    const fault = containerFault(runs, evidence);
    return fault ? inPod(runs[0], fault) : [];
  });
}

const CURL_CANNOT_CONNECT = [7, 28];

/** `contact` was tried from the network of a pod that runs but is not ready, while the API is up. */
export function cutOffFromApi(
  { host, runs }: Evidence,
  name: PodName,
  contact: Contact | undefined,
): Diagnosis | undefined {
  if (!contact || contact.connected || !CURL_CANNOT_CONNECT.includes(contact.code)) return undefined;
  const isRejected = /No route to host|not permitted/.test(contact.error);
  const proxyRuns = runs.some(({ name, state }) => name === 'kube-proxy' && state === 'running');
  // A Service refuses while it has no endpoint, as after the API server was away, and is silent until kube-proxy is done.
  const mayPass = contact.error.includes('Connection refused') || !proxyRuns;
  const fault = diagnosis('pod-cut-off', host, {
    summary: ({ pod }) => `${pod(name)} cannot reach the API's Service at ${quoted(contact.url)}`,
    evidence: quoted(contact.error),
    certainAfter: mayPass ? undefined : { seconds: isRejected ? 10 : 90 },
  });
  return inPod(name, fault);
}
