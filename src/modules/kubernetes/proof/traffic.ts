import type { Finding } from '../../../kubernetes/checks/finding.ts';
import { explain, type Explanation } from '../../../kubernetes/checks/network/explain.ts';
import { describeMiss, endsOf, legsAmong, type Leg, type Miss } from '../../../kubernetes/checks/network/legs.ts';
import { readNodeNetwork, type NodeNetwork } from '../../../kubernetes/checks/network/node-network.ts';
import type { Cluster } from '../../../kubernetes/cluster.ts';
import { TaskFailure, type HostWriter } from '../../module.ts';
import { Poller } from '../../poller.ts';
import { dnsNodes, restrictingPolicy, servicesOf, type Addons } from './cluster-view.ts';
import { enterPod, tryLeg, type RunningPod } from './in-pod.ts';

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
    private readonly site: Addons & { cluster: Cluster },
    private readonly pods: Map<string, RunningPod>,
  ) {}

  /** Undefined if all of it flows. A warning if a policy may be what stops it. */
  async prove(): Promise<Finding | undefined> {
    let legs = legsAmong([...this.pods.keys()].sort(), await servicesOf(this.master, this.site));
    const poller = new Poller();
    for (let seconds = TRY_SECONDS.first; ; seconds = Math.min(seconds + 1, TRY_SECONDS.last)) {
      const misses = (await Promise.all(legs.map((leg) => this.#try(leg, seconds)))).filter((miss) => !!miss);
      const [first, ...others] = misses;
      if (!first) return undefined;
      poller.mark(`${misses.length} missed`);
      const isSuspicious = poller.hasStalled(SUSPICIOUS_SECONDS);
      if (!isSuspicious) this.master.progress(`waiting, since ${describeMiss(first)}`);
      const verdict = isSuspicious ? await this.#judge(first, poller.hasStalled(HOPELESS_SECONDS)) : undefined;
      if (verdict) return withOthers(verdict, others);
      legs = misses.map(({ leg }) => leg);
      await Promise.all([poller.pause(), this.#reenter(legs)]);
    }
  }

  #podOn(node: string): RunningPod {
    const pod = this.pods.get(node);
    if (!pod) throw new TaskFailure(`the proof has no pod on ${node}`);
    return pod;
  }

  #try(leg: Leg, seconds: number): Promise<Miss | undefined> {
    return tryLeg(leg, (node) => this.#podOn(node), seconds);
  }

  /** A kubelet may have made a pod's sandbox anew, with another process and address. */
  async #reenter(legs: readonly Leg[]): Promise<void> {
    const enter = async (node: string): Promise<void> => {
      const pod = this.#podOn(node);
      this.pods.set(node, (await enterPod(pod.host, pod.uid)) ?? pod);
    };
    await Promise.all([...new Set(legs.flatMap(endsOf))].map(enter));
  }

  /** Undefined while waiting may still help. */
  async #judge(miss: Miss, isHopeless: boolean): Promise<Finding | undefined> {
    const explanation = await this.#investigate(miss);
    if (!explanation) return undefined;
    const { finding, certain } = explanation;
    if (certain) return finding;
    this.master.progress(`waiting, since ${finding.summary}`);
    const policy = await restrictingPolicy(this.master);
    if (policy === undefined) return isHopeless ? finding : undefined;
    return { ...finding, severity: 'warning', summary: `${describeMiss(miss)}, which the ${policy} may forbid` };
  }

  /** Reads the nodes on the leg's way around one more try, to see which counters it moves. Undefined if that works. */
  async #investigate({ leg, address, stage }: Miss): Promise<Explanation | undefined> {
    const { cluster, hasKubeProxy } = this.site;
    const masters = cluster.masters.map(({ name }) => name);
    const servers = leg.kind === 'pod' ? [] : leg.kind === 'dns' ? await dnsNodes(this.master) : masters;
    const names = [...new Set([...endsOf(leg), ...servers])].filter((name) => Object.hasOwn(cluster.nodes, name));
    const read = async (name: string): Promise<NodeNetwork> =>
      readNodeNetwork(await this.master.on(name), name === leg.from ? address : this.#podOn(leg.from).address);
    const earlier = await Promise.all(names.map(read));
    const miss = await this.#try(leg, TRY_SECONDS.last);
    if (!miss) return undefined;
    const nodes = await Promise.all(earlier.map(async (before) => ({ before, after: await read(before.name) })));
    const { finding, certain } = explain({ miss, nodes, servers, hasKubeProxy });
    // A leg that got further this time may just have come to work.
    return { finding, certain: certain && miss.stage === stage };
  }
}

function withOthers(finding: Finding, others: readonly Miss[]): Finding {
  const shown = others.slice(0, OTHERS_SHOWN).map((miss) => `also, ${describeMiss(miss)}`);
  const rest = others.length > OTHERS_SHOWN && `and ${others.length - OTHERS_SHOWN} more`;
  return { ...finding, evidence: [finding.evidence, ...shown, rest].filter(Boolean).join('\n') };
}
