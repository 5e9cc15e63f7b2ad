import { PROXY_ENDPOINT } from '../../model/cluster-plan.ts';
import type { Contact, Evidence } from '../../model/evidence.ts';
import { errorIn, gistOf, isTransient, quoted } from '../../model/log-lines.ts';
import { AT_ONCE, diagnosis, type Diagnosis } from '../diagnosis.ts';

// The runtime, the kubelet, and the kubelet's way to the API.

export function runtimeDown({ host, runtimeProblem, runtimeLog, containerd }: Evidence): Diagnosis | undefined {
  if (runtimeProblem === undefined) return undefined;
  const errorLine = runtimeLog.findLast(
    ({ at, text }) => at >= containerd.startedAt && /level=fatal|failed to load plugin.*cri|^containerd: /.test(text),
  );
  // One that is merely slow to answer, or is starting, is waited for.
  const isDead = /unknown service|nothing listens/.test(runtimeProblem);
  return diagnosis('runtime-down', host, {
    summary: ({ on }) => `the container runtime${on} does not answer: ${quoted(runtimeProblem)}`,
    evidence: errorLine && quoted(errorLine.text),
    certainAfter: isDead && (!(containerd.runs || containerd.isQueued) || errorLine) ? { seconds: 10 } : undefined,
  });
}

const KUBELET_FAULTS = [
  [/unknown (shorthand )?flag|failed to (parse|validate) kubelet flag|invalid argument .* flag/, 'kubelet-flag'],
  [/swap on is not supported/, 'kubelet-swap'],
  [/invalid (kubelet )?configuration|failed to validate kubelet configuration|failed to decode/, 'kubelet-config'],
] as const;

function filesSetting(error: string, flagLines: readonly string[]): string[] {
  const flag = /--[a-z][\w-]*/.exec(error)?.[0];
  const setting = flag ? flagLines.filter((line) => new RegExp(`${flag}(?![\\w-])`).test(line)) : [];
  return [...new Set(setting.map((line) => `${flag ?? ''} is set in ${line.split(':', 1).join()}`))];
}

export function kubeletDown({ host, kubelet, kubeletLog, flagLines }: Evidence): Diagnosis | undefined {
  if (kubelet.runs) return undefined;
  if (kubelet.result === 'success') {
    return diagnosis('kubelet-stopped', host, {
      summary: ({ on }) => `the kubelet${on} is not running`,
      certainAfter: kubelet.isQueued ? undefined : { seconds: 12 },
    });
  }
  const lastRun = kubeletLog.filter(({ at }) => at >= kubelet.startedAt).map(({ text }) => text);
  const line = kubelet.result === 'exit-code' ? errorIn(lastRun) : undefined;
  const error = line === undefined ? `systemd reports ${kubelet.result}` : gistOf(line);
  const known = KUBELET_FAULTS.find(([pattern]) => pattern.test(line ?? ''))?.[1];
  return diagnosis(known ?? 'kubelet-exits', host, {
    summary: ({ on }) => `the kubelet${on} exits: ${error}`,
    evidence: line && [quoted(line), ...filesSetting(error, flagLines)].join('\n'),
    at: kubelet.exitedAt,
    certainAfter: known ? AT_ONCE : isTransient(error) ? undefined : { times: 2 },
  });
}

const REJECTION =
  /certificatesigningrequests.* is forbidden: User \W*system:bootstrap|is not allowed to modify node|(register node|node status|lease|signing request).*(x509: |Unauthorized)/;
/** A kubelet that is rejected tries again at least this often. */
const RETRY_MS = 20_000;

export function kubeletRejected({ host, now, kubelet, kubeletLog }: Evidence): Diagnosis | undefined {
  const line = kubeletLog.findLast(({ text }) => REJECTION.test(text) || text.includes('Successfully registered node'));
  if (!line || !REJECTION.test(line.text) || line.at < Math.max(kubelet.startedAt, now - RETRY_MS)) return undefined;
  return diagnosis('kubelet-rejected', host, {
    summary: ({ on }) => `the kubelet${on} and the API server do not accept each other`,
    evidence: quoted(line.text),
    at: line.at,
    certainAfter: { times: 3, seconds: 10 },
  });
}

const CURL = { unresolved: 6, timedOut: 28, untrusted: 60 };

function addressOf({ url }: Contact): string {
  return quoted(url.replace('https://', ''));
}

/** `apiIsUp` is what a master says. Until some API server is up, a silent endpoint means nothing. */
export function endpointDead(
  { host, endpoint, behindProxy, ownApi }: Evidence,
  apiIsUp: boolean,
): Diagnosis | undefined {
  if (endpoint?.status !== 0 || !(apiIsUp || ownApi?.status === 200)) return undefined;
  const address = addressOf(endpoint);
  // On loopback, only a handshake that the proxy cannot pass on times out.
  const proxyRuns = address === PROXY_ENDPOINT && (endpoint.connected || endpoint.code === CURL.timedOut);
  const blocked = proxyRuns && behindProxy?.connected === false && behindProxy;
  // A balancer that takes the connection, or an address that is not up yet, may need a minute to see a new master.
  const isFinal =
    [CURL.unresolved, CURL.untrusted].includes(endpoint.code) || endpoint.error.includes('Connection refused');
  const isSlow = endpoint.connected && endpoint.code === CURL.timedOut;
  const target = blocked ? `the master at ${addressOf(blocked)}` : `the API endpoint ${address}`;
  return diagnosis('endpoint-dead', host, {
    summary: ({ node }) => `${node} cannot reach ${target}, though an API server is healthy`,
    evidence: quoted((blocked || endpoint).error),
    certainAfter: blocked || isFinal ? { seconds: 10 } : isSlow ? undefined : { seconds: 90 },
  });
}
