import { distinct, faultIf, matters, type Check } from '../../model/check.ts';
import { nodeLink } from '../../model/cluster-state.ts';
import { networkOf } from '../../model/ranges.ts';

/** In seconds. etcd complains of far less, and API servers reject each other's new tokens beyond a minute. */
const SKEW = { warning: 5, fault: 60 };

const duplicateMac: Check = {
  id: 'duplicate-mac',
  symptom: 'Connections between cloned machines come and go.',
  fix: 'Give each machine a MAC address of its own.',
  find: distinct(
    (host) => {
      const link = nodeLink(host);
      const mac = link && host.state.inspection?.macs[link.interface];
      return link && mac && `${mac} in ${networkOf(`${link.address}/${link.prefix}`)}`;
    },
    // Some virtual networks give every guest the same one, and route between them.
    (key) => ({ severity: 'warning', summary: `several hosts have the MAC address ${key}` }),
  ),
};

const duplicateHostname: Check = {
  id: 'duplicate-hostname',
  symptom: "A node that joins by hand takes another's place, or is told that its name is taken.",
  fix: 'Give each host a name of its own. kprov itself names nodes after the inventory.',
  find: distinct(
    ({ state }) => state.inspection && state.facts.hostname.toLowerCase(),
    (name) => ({ severity: 'warning', summary: `several hosts have the hostname ${name}` }),
  ),
};

const duplicateId: Check = {
  id: 'duplicate-machine-id',
  symptom: 'Cloned machines get the same DHCP lease, or the same MAC address on their tunnels.',
  fix: 'Empty /etc/machine-id on the clones and reboot them. A product UUID is set in the hypervisor.',
  find: (cluster) =>
    (['machine', 'product'] as const).flatMap((kind) => {
      const summary = `several hosts have the same ${kind === 'machine' ? '/etc/machine-id' : 'product UUID'}`;
      return distinct(
        ({ state }) => state.inspection?.ids[kind],
        () => ({ severity: 'warning', summary }),
      )(cluster);
    }),
};

const clockSkew: Check = {
  id: 'clock-skew',
  subject: 'certificates',
  symptom: 'A new certificate or token is rejected as expired, or as not yet valid.',
  fix: "Set the host's clock, and keep it right with systemd-timesyncd or chrony.",
  find({ checked, spec }) {
    const clocks = checked.flatMap((host) => (host.state.inspection ? [{ host, ...host.state.inspection.clock }] : []));
    // Of the masters, the one that agrees best with the controller is taken to be right.
    const [reference] = clocks
      .filter(({ host }) => host.role === 'master')
      .sort((a, b) => Math.abs(a.most) - Math.abs(b.most));
    if (!reference) return [];
    return clocks.flatMap(({ host, least, most }) => {
      const [ahead, behind] = [least - reference.most, reference.least - most];
      const seconds = Math.max(ahead, behind);
      if (!(seconds > SKEW.warning)) return [];
      return {
        hosts: [host.name],
        severity: faultIf(seconds > SKEW.fault && matters([host, reference.host], spec)),
        summary: `the clock is ${Math.round(seconds)} s ${ahead > 0 ? 'ahead of' : 'behind'} that of ${reference.host.name}`,
        evidence: `it differs from the controller's by ${Math.round(most)} s, and that of ${reference.host.name} by ${Math.round(reference.most)} s`,
      };
    });
  },
};

export const PEER_CHECKS = [duplicateMac, duplicateHostname, duplicateId, clockSkew];
