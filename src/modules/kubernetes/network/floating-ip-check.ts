import { clusterOf } from '../../../kubernetes/cluster.ts';
import { floatingIpOf } from '../../../kubernetes/floating-ip.ts';
import { names } from '../../../kubernetes/identity.ts';
import { latestRestore } from '../../../kubernetes/old-masters.ts';
import { sh, type Script } from '../../../remote/script.ts';
import { fields } from '../../../schema/types.ts';
import { defineModule, TaskFailure } from '../../module.ts';
import { candidatesOf } from '../survey.ts';

/** Prints the neighbour that answers ARP for the address, which no firewall there prevents. A stale entry takes 5 s more. */
function neighbour(address: string): Script {
  return sh`bash -c 'echo >"/dev/udp/$0/9"' ${address} 2>/dev/null
    for try in 1 2 3 4 5 6 7 8; do
      sleep 1
      ip neighbour show to ${address} nud reachable | grep lladdr && break
      ip neighbour show to ${address} | grep -Eq 'DELAY|PROBE' || break
    done`;
}

export const floatingIpCheck = defineModule({
  name: 'kubernetes_floating_ip_check',
  summary: 'Refuses a new floating address that another machine has.',
  params: fields({}),
  keepsSecrets: true,
  prepare(_, controller) {
    const address = floatingIpOf(controller)?.address ?? '';
    const candidates = candidatesOf(controller);
    // A master that has worked with the address has recorded it, among the names of its certificate.
    const mayBeOwn = candidates.some(
      ({ role, state }) =>
        role === 'master' &&
        (!state || JSON.stringify([state.facts.addresses, state.record?.settings]).includes(`"${address}"`)),
    );
    // Once a restore has begun, it takes the address from the masters that missed it.
    const isTakenOver = latestRestore(candidates.map(({ state }) => state?.record))?.old_masters.length;
    const { leader, restore } = clusterOf(controller);
    return { address, asker: mayBeOwn || isTakenOver ? undefined : leader, unlisted: restore?.old_masters ?? [] };
  },
  probe: async ({ address, asker }, host) =>
    asker === undefined ? undefined : (await host.on(asker)).query(neighbour(address), { slow: true }),
  diff({ address, unlisted }, answer) {
    const [, mac] = /lladdr (\S+)/.exec(answer?.stdout.toString() ?? '') ?? [];
    if (mac === undefined) return {};
    throw new TaskFailure(`the floating address ${address} is in use, by the machine with the MAC address ${mac}`, {
      hint:
        "choose a free address on the masters' link" +
        (unlisted.length > 0 ? `; or, to take it from the backup's masters, list ${names(unlisted)} as absent` : ''),
    });
  },
});
