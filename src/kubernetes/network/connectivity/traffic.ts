import type { HostWriter } from '../../../modules/module.ts';
import { Poller } from '../../../modules/poller.ts';
import type { ClusterPlan } from '../../model/cluster-plan.ts';
import { skipsAddon, type ClusterSettings } from '../../model/cluster-settings.ts';
import type { Finding } from '../../model/finding.ts';
import { dnsNodes, restrictingPolicy, servicesOf } from './cluster-view.ts';
import { connectionsAmong, describeFailure, endsOf, type FailedConnection } from './connections.ts';
import { explain } from './explain.ts';
import { enterPod, podOn, tryConnection, type RunningPod } from './in-pod.ts';
import { readNodeNetwork, type NodeNetwork } from './node-network.ts';

/** The first tries are short, since a packet sent before its rule or route is there is lost for good. */
const TRY_SECONDS = { first: 1, last: 4 };
/** How long without a further working connection before the hosts are asked why. */
const DIAGNOSE_SECONDS = 8;
/** After an outage of the API server, kube-proxy and the pod network may take a minute to watch it again. */
const TIMEOUT_SECONDS = 90;
const OTHERS_SHOWN = 5;

interface TrafficTest {
  master: HostWriter;
  cluster: ClusterPlan;
  settings: ClusterSettings;
  /** By node. */
  pods: Map<string, RunningPod>;
}

/** Tries each connection until it has worked once. Undefined if all do, and a warning if a policy may be what stops one. */
export async function testTraffic(test: TrafficTest): Promise<Finding | undefined> {
  const { master, settings, pods } = test;
  let connections = connectionsAmong([...pods.keys()].sort(), await servicesOf(master, settings));
  // A kubelet may have recreated a pod's sandbox, with another process and address.
  const enterAgain = async (node: string): Promise<void> => {
    const pod = podOn(pods, node);
    pods.set(node, (await enterPod(pod.host, pod.uid)) ?? pod);
  };
  const poller = new Poller();
  for (let seconds = TRY_SECONDS.first; ; seconds = Math.min(seconds + 1, TRY_SECONDS.last)) {
    const outcomes = await Promise.all(connections.map((connection) => tryConnection(connection, pods, seconds)));
    const failures = outcomes.filter((failure) => !!failure);
    const [first, ...others] = failures;
    if (!first) return undefined;
    poller.mark(`${failures.length} missed`);
    const isLate = poller.hasStalled(DIAGNOSE_SECONDS);
    if (!isLate) master.progress(`waiting, since ${describeFailure(first)}`);
    const found = isLate ? await diagnose(test, first, poller.hasStalled(TIMEOUT_SECONDS)) : undefined;
    if (found) return withOthers(found, others);
    connections = failures.map(({ connection }) => connection);
    await Promise.all([poller.pause(), ...[...new Set(connections.flatMap(endsOf))].map(enterAgain)]);
  }
}

/** Reads the nodes on the way around one more try, to see which counters it moves. Undefined while waiting may still help. */
async function diagnose(
  { master, cluster, settings, pods }: TrafficTest,
  failed: FailedConnection,
  hasTimedOut: boolean,
): Promise<Finding | undefined> {
  const { connection, address } = failed;
  const masters = cluster.masters.map(({ name }) => name);
  const servers = connection.kind === 'pod' ? [] : connection.kind === 'dns' ? await dnsNodes(master) : masters;
  const names = [...new Set([...endsOf(connection), ...servers])].filter((name) => Object.hasOwn(cluster.nodes, name));
  const read = async (name: string): Promise<NodeNetwork> =>
    readNodeNetwork(await master.on(name), name === connection.from ? address : podOn(pods, connection.from).address);
  const earlier = await Promise.all(names.map(read));
  const failure = await tryConnection(connection, pods, TRY_SECONDS.last);
  if (!failure) return undefined;
  const nodes = await Promise.all(earlier.map(async (before) => ({ before, after: await read(before.name) })));
  const { finding, certain } = explain({ failure, nodes, servers, hasKubeProxy: !skipsAddon(settings, 'kube-proxy') });
  // A connection that got further this time may just have come to work.
  if (certain && failure.stage === failed.stage) return finding;
  master.progress(`waiting, since ${finding.summary}`);
  const policy = await restrictingPolicy(master);
  if (policy === undefined) return hasTimedOut ? finding : undefined;
  return { ...finding, severity: 'warning', summary: `${describeFailure(failed)}, which the ${policy} may forbid` };
}

function withOthers(finding: Finding, others: readonly FailedConnection[]): Finding {
  const shown = others.slice(0, OTHERS_SHOWN).map((failure) => `also, ${describeFailure(failure)}`);
  const rest = others.length > OTHERS_SHOWN && `and ${others.length - OTHERS_SHOWN} more`;
  return { ...finding, evidence: [finding.evidence, ...shown, rest].filter(Boolean).join('\n') };
}
