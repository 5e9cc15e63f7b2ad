import { TaskFailure, type HostWriter } from '../../../modules/module.ts';
import { Poller } from '../../../modules/poller.ts';
import type { ClusterPlan } from '../../model/cluster-plan.ts';
import type { Finding } from '../../model/finding.ts';
import { dnsNodes, restrictingPolicy, servicesOf, type Addons } from './cluster-view.ts';
import { connectionsAmong, describeFailure, endsOf, type Connection, type FailedConnection } from './connections.ts';
import { explain, type LikeliestCause } from './explain.ts';
import { enterPod, tryConnection, type RunningPod } from './in-pod.ts';
import { readNodeNetwork, type NodeNetwork } from './node-network.ts';

/** The first tries are short, since a packet sent before its rule or route is there is lost for good. */
const TRY_SECONDS = { first: 1, last: 4 };
/** How long no leg may pass before the hosts are asked why. */
const SUSPICIOUS_SECONDS = 8;
/** After an outage of the API server, kube-proxy and the pod network may take a minute to watch it again. */
const HOPELESS_SECONDS = 90;
const OTHERS_SHOWN = 5;

/** Tries the legs among some running pods, each until it has worked once. */
export class Traffic {
  constructor(
    private readonly master: HostWriter,
    private readonly addons: Addons & { cluster: ClusterPlan },
    private readonly pods: Map<string, RunningPod>,
  ) {}

  /** Undefined if all of it flows. A warning if a policy may be what stops it. */
  async run(): Promise<Finding | undefined> {
    let connections = connectionsAmong([...this.pods.keys()].sort(), await servicesOf(this.master, this.addons));
    const poller = new Poller();
    for (let seconds = TRY_SECONDS.first; ; seconds = Math.min(seconds + 1, TRY_SECONDS.last)) {
      const failures = (await Promise.all(connections.map((connection) => this.#try(connection, seconds)))).filter(
        (failure) => !!failure,
      );
      const [first, ...others] = failures;
      if (!first) return undefined;
      poller.mark(`${failures.length} missed`);
      const isSuspicious = poller.hasStalled(SUSPICIOUS_SECONDS);
      if (!isSuspicious) this.master.progress(`waiting, since ${describeFailure(first)}`);
      const verdict = isSuspicious ? await this.#judge(first, poller.hasStalled(HOPELESS_SECONDS)) : undefined;
      if (verdict) return withOthers(verdict, others);
      connections = failures.map(({ connection }) => connection);
      await Promise.all([poller.pause(), this.#reenter(connections)]);
    }
  }

  #podOn(node: string): RunningPod {
    const pod = this.pods.get(node);
    if (!pod) throw new TaskFailure(`the connectivity test has no pod on ${node}`);
    return pod;
  }

  #try(connection: Connection, seconds: number): Promise<FailedConnection | undefined> {
    return tryConnection(connection, (node) => this.#podOn(node), seconds);
  }

  /** A kubelet may have made a pod's sandbox anew, with another process and address. */
  async #reenter(connections: readonly Connection[]): Promise<void> {
    const enter = async (node: string): Promise<void> => {
      const pod = this.#podOn(node);
      this.pods.set(node, (await enterPod(pod.host, pod.uid)) ?? pod);
    };
    await Promise.all([...new Set(connections.flatMap(endsOf))].map(enter));
  }

  /** Undefined while waiting may still help. */
  async #judge(failure: FailedConnection, isHopeless: boolean): Promise<Finding | undefined> {
    const explanation = await this.#investigate(failure);
    if (!explanation) return undefined;
    const { finding, certain } = explanation;
    if (certain) return finding;
    this.master.progress(`waiting, since ${finding.summary}`);
    const policy = await restrictingPolicy(this.master);
    if (policy === undefined) return isHopeless ? finding : undefined;
    return { ...finding, severity: 'warning', summary: `${describeFailure(failure)}, which the ${policy} may forbid` };
  }

  /** Reads the nodes on the leg's way around one more try, to see which counters it moves. Undefined if that works. */
  async #investigate({ connection, address, stage }: FailedConnection): Promise<LikeliestCause | undefined> {
    const { cluster, hasKubeProxy } = this.addons;
    const masters = cluster.masters.map(({ name }) => name);
    const servers = connection.kind === 'pod' ? [] : connection.kind === 'dns' ? await dnsNodes(this.master) : masters;
    const names = [...new Set([...endsOf(connection), ...servers])].filter((name) =>
      Object.hasOwn(cluster.nodes, name),
    );
    const read = async (name: string): Promise<NodeNetwork> =>
      readNodeNetwork(
        await this.master.on(name),
        name === connection.from ? address : this.#podOn(connection.from).address,
      );
    const earlier = await Promise.all(names.map(read));
    const failure = await this.#try(connection, TRY_SECONDS.last);
    if (!failure) return undefined;
    const nodes = await Promise.all(earlier.map(async (before) => ({ before, after: await read(before.name) })));
    const { finding, certain } = explain({ failure, nodes, servers, hasKubeProxy });
    // A leg that got further this time may just have come to work.
    return { finding, certain: certain && failure.stage === stage };
  }
}

function withOthers(finding: Finding, others: readonly FailedConnection[]): Finding {
  const shown = others.slice(0, OTHERS_SHOWN).map((failure) => `also, ${describeFailure(failure)}`);
  const rest = others.length > OTHERS_SHOWN && `and ${others.length - OTHERS_SHOWN} more`;
  return { ...finding, evidence: [finding.evidence, ...shown, rest].filter(Boolean).join('\n') };
}
