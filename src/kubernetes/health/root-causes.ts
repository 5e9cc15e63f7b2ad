import { groupsOf } from '../../groups-of.ts';
import type { Finding } from '../model/finding.ts';

/** A root cause, and what follows from it, nearest first. */
export interface RootCause {
  cause: Finding;
  consequences: Finding[];
}

const BASE = ['host', 'sandbox', 'runtime', 'kubelet'];
const CONTROLLER = ['kube-apiserver', 'quorum', 'endpoint', 'certificates', ...BASE];
const AGENT = ['api', 'endpoint', ...BASE, 'kube-controller-manager', 'kube-scheduler', 'init'];

/** What each subject needs, the likeliest cause first. It needs only subjects above itself, so there is no cycle. */
const NEEDS = new Map([
  ['host', []],
  ['certificates', ['host']],
  ['runtime', ['host']],
  ['sandbox', []],
  ['kubelet', ['host', 'runtime', 'certificates']],
  ['etcd', ['certificates', ...BASE]],
  ['quorum', ['etcd']],
  ['kube-apiserver', ['etcd', 'quorum', 'certificates', ...BASE]],
  ['init', []],
  ['endpoint', ['host', 'kubelet', 'certificates', 'kube-apiserver', 'quorum']],
  ['kube-controller-manager', CONTROLLER],
  ['kube-scheduler', CONTROLLER],
  ['membership', [...BASE, 'endpoint', 'api', 'init']],
  ['network', ['host']],
  ['kube-proxy', AGENT],
  ['cni', [...AGENT, 'kube-proxy']],
  ['pressure', ['disk']],
  ['node', [...BASE, 'endpoint', 'api', 'membership', 'cni']],
  ['pod', ['node', ...AGENT, 'kube-proxy', 'cni', 'dns', 'pressure']],
]);

/** The findings that may be mere consequences, from the most specific to the vaguest. Any other is a root cause. */
export const SYMPTOMS = [
  'kubelet-swap',
  'dns-loop',
  'node-under-pressure',
  'node-ip-wrong',
  'runtime-down',
  'kubelet-exits',
  'kubelet-rejected',
  'endpoint-dead',
  'controller-absent',
  'sandbox-churn',
  'probe-kills',
  'crash-loop',
  'pod-cut-off',
  'pod-cannot-start',
  'cni-absent',
  'etcd-member-down',
  'etcd-no-quorum',
  'component-down',
  'api-down',
  'admin-denied',
  'join-unfinished',
  'node-not-registered',
  'node-silent',
  'pod-unschedulable',
  'pod-not-ready',
];

const EVERYWHERE = '\0cluster';
const ANYWHERE = '\0any';

/** A subject that is not in the table is a pod's name. */
function kindOf(subject: string): string {
  return subject.includes('/') ? 'pod' : subject;
}

/** Below zero for a root cause. A failed pull is one, unless the runtime asks for the wrong sandbox image. */
function vagueness({ id, subject }: Finding): number {
  return subject === 'sandbox' && id.startsWith('image-') ? 0 : SYMPTOMS.indexOf(id);
}

/** Finds the fault that explains a finding. While no API server is up, the fault of any one is every node's. */
function explainer(findings: readonly Finding[], apiIsUp: boolean): (finding: Finding) => Finding | undefined {
  const mostSpecific = new Map<string, Finding>();
  const note = (subject: string, place: string, fault: Finding): void => {
    const known = mostSpecific.get(`${subject} ${place}`);
    if (!known || vagueness(fault) < vagueness(known)) mostSpecific.set(`${subject} ${place}`, fault);
  };
  for (const fault of findings) {
    const { subject, hosts, severity } = fault;
    if (subject === undefined || severity !== 'fault') continue;
    for (const place of [...(hosts.length > 0 ? hosts : [EVERYWHERE]), ANYWHERE]) note(subject, place, fault);
    if (subject === 'kube-apiserver' && !apiIsUp) note('api', EVERYWHERE, fault);
  }
  return (finding) => {
    const { subject, hosts } = finding;
    if (subject === undefined || vagueness(finding) < 0) return undefined;
    const faultsOf = (part: string): Finding[] =>
      [hosts[0] ?? ANYWHERE, EVERYWHERE].flatMap((place) => mostSpecific.get(`${part} ${place}`) ?? []);
    const closer = faultsOf(subject).find((other) => vagueness(other) < vagueness(finding));
    return closer ?? NEEDS.get(kindOf(subject))?.flatMap(faultsOf)[0];
  };
}

/** Findings that say the same become one, with all their hosts and the evidence of the first. */
function merged(same: [Finding, ...Finding[]]): Finding {
  const [first] = same;
  const hosts = [...new Set(same.flatMap((finding) => finding.hosts))];
  const differs = hosts.length > first.hosts.length && same.some(({ evidence }) => evidence !== first.evidence);
  const evidence = differs && first.evidence ? `on ${first.hosts.join(', ')}: ${first.evidence}` : first.evidence;
  return { ...first, hosts, evidence };
}

function identityOf({ id, severity, summary }: Finding): string {
  return `${id} ${severity} ${summary}`;
}

function depthOf({ subject = '' }: Finding): number {
  const depth = [...NEEDS.keys()].indexOf(kindOf(subject));
  return depth < 0 ? NEEDS.size : depth;
}

/** Faults come before warnings, and those with the most consequences first. */
export function groupByRootCause(findings: readonly Finding[], apiIsUp: boolean): RootCause[] {
  const explain = explainer(findings, apiIsUp);
  const rootOf = (finding: Finding): Finding => {
    const cause = explain(finding);
    return cause ? rootOf(cause) : finding;
  };
  const byDepth = (a: Finding, b: Finding): number => depthOf(a) - depthOf(b) || vagueness(a) - vagueness(b);
  const isWarning = ({ cause }: RootCause): number => Number(cause.severity === 'warning');
  const roots = groupsOf(
    findings.filter((finding) => rootOf(finding) === finding),
    identityOf,
  );
  const following = groupsOf(findings, (finding) =>
    rootOf(finding) === finding ? undefined : identityOf(rootOf(finding)),
  );
  return [...roots]
    .map(([key, same]) => ({
      cause: merged(same),
      consequences: [...groupsOf(following.get(key) ?? [], identityOf).values()].map(merged).sort(byDepth),
    }))
    .sort(
      (a, b) =>
        isWarning(a) - isWarning(b) || b.consequences.length - a.consequences.length || byDepth(a.cause, b.cause),
    );
}

/** Those that touch one of these hosts, or the cluster as a whole. A cause may lie outside them. */
export function concerning(rootCauses: readonly RootCause[], selected: ReadonlySet<string>): RootCause[] {
  const touches = ({ hosts }: Finding): boolean => hosts.length === 0 || hosts.some((host) => selected.has(host));
  return rootCauses.filter(({ cause, consequences }) => [cause, ...consequences].some(touches));
}

/** Without the checks that its hosts skip. Any host can skip what concerns the whole cluster, or an unlisted Node. */
export function withoutSkipped(
  findings: readonly Finding[],
  skipped: ReadonlyMap<string, readonly unknown[]>,
): Finding[] {
  const anywhere = new Set([...skipped.values()].flat());
  const isSkipped = ({ id, hosts }: Finding): boolean =>
    anywhere.has(id) && hosts.every((host) => skipped.get(host)?.includes(id) ?? true);
  return findings.filter((finding) => !isSkipped(finding));
}
