import { InputError } from '../../../diagnostics/diagnostic.ts';
import { TaskFailure, type Controller } from '../../../modules/module.ts';
import { sh, type Script } from '../../../remote/script.ts';
import { Type } from '../../../schema/types.ts';
import type { ClusterPlan } from '../../model/cluster-plan.ts';
import { CLUSTER_SETTINGS, rangesOf } from '../../model/cluster-settings.ts';
import { names } from '../../model/inventory-host.ts';
import { hostOf, isWithin } from '../../model/ranges.ts';
import { latestRestore } from '../../model/record.ts';
import { step } from '../../role/module.ts';
import { clusterPlan, inventoryHosts, variable, variables } from '../../role/variables.ts';
import { NETWORK_VARIABLES } from '../variables.ts';

const FREE_ADDRESS = "choose a free address on the masters' link";

/** Prints the neighbour that answers ARP for the address, which no firewall there prevents. A stale entry takes 5 s more. */
function neighbour(address: string): Script {
  return sh`bash -c 'echo >"/dev/udp/$0/9"' ${address} 2>/dev/null
    for try in 1 2 3 4 5 6 7 8; do
      sleep 1
      ip neighbour show to ${address} nud reachable | grep lladdr && break
      ip neighbour show to ${address} | grep -Eq 'DELAY|PROBE' || break
    done`;
}

export interface FloatingIp {
  address: string;
  routerId: number;
}

/** Undefined if the inventory asks for none. The nodes' own addresses are known only once there is a plan. */
export function floatingIpOf(controller: Controller, nodes: ClusterPlan['nodes'] = {}): FloatingIp | undefined {
  const address = variable(NETWORK_VARIABLES, 'kubernetes_floating_ip')(controller);
  if (address === null) return undefined;
  const settings = variables(CLUSTER_SETTINGS)(controller);
  const refuse = (reason: string, hint = FREE_ADDRESS): never => {
    const about = { variables: [['kubernetes_floating_ip']] };
    throw new InputError({ message: `the floating address ${address} ${reason}`, hint, about });
  };
  const { podRanges, serviceRanges } = rangesOf(settings);
  const range = [...podRanges, ...serviceRanges].find((cidr) => isWithin(address, cidr));
  if (range !== undefined) refuse(`is inside the cluster's own range ${range}`);
  const peers = controller.peers('inventory_hostname');
  const owner = peers.find((peer) => peer.address === address || nodes[peer.name]?.ips.includes(address));
  if (owner) refuse(`is the address of ${owner.name}`);
  if (hostOf(settings.kubernetes_api_endpoint ?? '') === address) {
    const hint = "leave kubernetes_api_endpoint unset: the nodes' own proxies need no floating address";
    refuse('cannot be the API endpoint, since it comes up only after the control plane', hint);
  }
  const routerId = variable(NETWORK_VARIABLES, 'kubernetes_floating_ip_router_id')(controller);
  // Two addresses of one /24 never share an id.
  return { address, routerId: routerId ?? (Number(address.split('.')[3]) || 255) };
}

/** Refuses a new floating address that another machine has. */
export const checkAddress = step({
  params: { address: Type.String() },
  variables: { cluster: clusterPlan, hosts: inventoryHosts },
  async probe({ address, cluster, hosts }, host) {
    // A master that has worked with the address has recorded it, among the names of its certificate.
    const mayBeOwn = hosts.some(
      ({ role, state }) =>
        role === 'master' &&
        (!state || JSON.stringify([state.facts.addresses, state.record?.settings]).includes(`"${address}"`)),
    );
    // Once a restore has begun, it takes the address from the masters that missed it.
    const isTakenOver = latestRestore(hosts.map(({ state }) => state?.record))?.old_masters.length;
    return mayBeOwn || isTakenOver
      ? undefined
      : (await host.on(cluster.leader)).query(neighbour(address), { slow: true });
  },
  diff({ address, cluster }, answer) {
    const [, mac] = /lladdr (\S+)/.exec(answer?.stdout.toString() ?? '') ?? [];
    if (mac === undefined) return {};
    const unlisted = cluster.restore?.old_masters ?? [];
    const takeOver = `; or, to take it from the backup's masters, list ${names(unlisted)} as absent`;
    throw new TaskFailure(`the floating address ${address} is in use, by the machine with the MAC address ${mac}`, {
      hint: FREE_ADDRESS + (unlisted.length > 0 ? takeOver : ''),
    });
  },
});
