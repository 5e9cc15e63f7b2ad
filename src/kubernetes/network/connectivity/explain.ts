import { finding, type Finding } from '../../model/finding.ts';
import { CONNECTIVITY_CAUSES, WHOLE_TEST } from './causes.ts';
import { describeFailure, type FailedConnection } from './connections.ts';
import type { DropRule, NodeNetwork } from './node-network.ts';

/** A node before and after one more try of the connection. */
interface NodeReadings {
  before: NodeNetwork;
  after: NodeNetwork;
}

interface FailedAttempt {
  failure: FailedConnection;
  /** The connection's source first, then its target or the nodes behind its Service. */
  nodes: readonly NodeReadings[];
  servers: readonly string[];
  hasKubeProxy: boolean;
}

interface Detection {
  cause: keyof typeof CONNECTIVITY_CAUSES;
  hosts: string[];
  reason: string;
  evidence?: string | undefined;
  certain: boolean;
}

type Detector = (attempt: FailedAttempt) => Detection | undefined;

const wrongAnswer: Detector = ({ failure }) =>
  failure.stage === 'answer'
    ? { cause: 'cluster-dns-answer', hosts: [], reason: 'CoreDNS does not give its address', certain: false }
    : undefined;

const mtu: Detector = ({ failure, nodes }) =>
  failure.stage === 'large'
    ? {
        cause: 'pod-mtu',
        hosts: nodes.map(({ after }) => after.name),
        reason: "small ones pass, so the pods' MTU is more than the path carries",
        evidence: nodes.map(({ after }) => `MTUs on ${after.name}: ${after.mtus.join(', ')}`).join('\n'),
        certain: true,
      }
    : undefined;

const notForwarding: Detector = ({ nodes }) => {
  const name = nodes.find(({ after }) => !after.forwards)?.after.name;
  if (name === undefined) return undefined;
  return { cause: 'pod-forwarding-off', hosts: [name], reason: `net.ipv4.ip_forward is 0 on ${name}`, certain: true };
};

/** The answer of a pod on the same bridge goes straight to the client, which does not know the sender. */
const bridgeUnfiltered: Detector = ({ failure: { connection }, nodes: [source], servers }) => {
  if (connection.kind !== 'dns' || !source?.after.bridgeUnfiltered || !servers.includes(connection.from))
    return undefined;
  const reason = `net.bridge.bridge-nf-call-iptables is not 1 on ${connection.from}`;
  return { cause: 'pod-bridge-unfiltered', hosts: [connection.from], reason, certain: true };
};

const noServiceRules: Detector = ({ failure: { connection }, nodes: [source], hasKubeProxy }) => {
  if (connection.kind === 'pod' || !hasKubeProxy || source?.after.knowsAddress !== false) return undefined;
  const reason = `kube-proxy has written no rule for that address on ${connection.from}`;
  return { cause: 'service-rules-missing', hosts: [connection.from], reason, certain: false };
};

const noRoute: Detector = ({ failure, nodes }) => {
  const name = failure.connection.kind === 'pod' ? nodes.find(({ after }) => !after.route)?.after.name : undefined;
  if (name === undefined) return undefined;
  return {
    cause: 'pod-route-missing',
    hosts: [name],
    reason: `${name} has no route to the other's pods`,
    certain: false,
  };
};

function caughtDuringTry({ before, after }: NodeReadings): DropRule[] {
  const counts = new Map(before.drops.map(({ text, packets }) => [text, packets]));
  return after.drops.filter(({ text, packets = 0 }) => packets > (counts.get(text) ?? Infinity));
}

function firewall(rulesOf: (node: NodeReadings) => DropRule[], verb: string, certain: boolean): Detector {
  return ({ nodes }) => {
    const node = nodes.find((readings) => rulesOf(readings).length > 0);
    if (!node) return undefined;
    const { name } = node.after;
    const evidence = rulesOf(node)
      .slice(0, 3)
      .map(({ text }) => `on ${name}: ${text}`)
      .join('\n');
    return {
      cause: 'pod-traffic-firewalled',
      hosts: [name],
      reason: `the firewall on ${name} ${verb}`,
      evidence,
      certain,
    };
  };
}

/** One end sends into the tunnel, and the other receives nothing at all from it. */
const tunnelFiltered: Detector = ({ failure, nodes }) => {
  const [source, target] = nodes;
  if (failure.connection.kind !== 'pod' || !source || !target) return undefined;
  const growth = ({ before, after }: NodeReadings, counter: 'sent' | 'received'): number =>
    (after.tunnel?.[counter] ?? 0) - (before.tunnel?.[counter] ?? 0);
  const isLost = (from: NodeReadings, to: NodeReadings): boolean =>
    from.after.route === from.after.tunnel?.link && growth(from, 'sent') > 0 && growth(to, 'received') === 0;
  const [from, to] = !isLost(source, target) && isLost(target, source) ? [target, source] : [source, target];
  const { tunnel } = from.after;
  if (!tunnel || !to.after.tunnel) return undefined;
  const certain = isLost(from, to);
  const [sender, receiver] = [from.after.name, to.after.name];
  const rules = nodes.flatMap(({ after: { name, drops } }) =>
    drops.filter(({ text }) => text.split(/\W/).includes(String(tunnel.port))).map(({ text }) => `on ${name}: ${text}`),
  );
  const counted = `${tunnel.link} sent ${growth(from, 'sent')} packets on ${sender}, and received ${growth(to, 'received')} on ${receiver}`;
  return {
    cause: 'pod-tunnel-filtered',
    hosts: [sender, receiver],
    reason: `UDP port ${tunnel.port} ${certain ? 'is' : 'may be'} filtered from ${sender} to ${receiver}`,
    evidence: [counted, ...rules].join('\n'),
    certain,
  };
};

/**
 * The first that applies wins. Rules and routes that are missing come before the firewall, since a packet
 * that lacks them ends up in a drop rule on many a healthy host, and they may only be late.
 */
const DETECTORS: readonly Detector[] = [
  wrongAnswer,
  mtu,
  notForwarding,
  bridgeUnfiltered,
  noServiceRules,
  noRoute,
  firewall((node) => caughtDuringTry(node).filter(({ forwards }) => forwards), 'refuses to forward it', true),
  tunnelFiltered,
  firewall(
    ({ after }) => after.drops.filter(({ forwards, packets }) => forwards && packets === undefined),
    'may be refusing to forward it',
    false,
  ),
  firewall(caughtDuringTry, 'may be dropping it', false),
];

/** `certain` means that waiting will not help. Otherwise it is the likeliest cause, should the connection never work. */
export function explain(attempt: FailedAttempt): { finding: Finding; certain: boolean } {
  const { failure, nodes, servers } = attempt;
  const { cause, hosts, reason, evidence, certain } = DETECTORS.map((detect) => detect(attempt)).find(Boolean) ?? {
    cause: WHOLE_TEST,
    hosts: nodes.map(({ after }) => after.name),
    reason: 'the hosts show no cause',
    certain: false,
  };
  const summary = `${describeFailure(failure, servers)}: ${reason}`;
  const details = [evidence, `${failure.address}: ${failure.message}`].filter(Boolean).join('\n');
  return { finding: finding(CONNECTIVITY_CAUSES[cause], { hosts, summary, evidence: details }), certain };
}
