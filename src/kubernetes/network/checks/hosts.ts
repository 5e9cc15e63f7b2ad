import { basename } from 'node:path/posix';
import { valueAt } from '../../../schema/types.ts';
import { eachInspected, faultIf, type Check } from '../../model/check.ts';
import type { Cni } from '../../model/cluster-settings.ts';
import { JOINING, type ClusterSpec } from '../../model/cluster-state.ts';
import { BRIDGE_CONFLIST } from '../bridge.ts';

// What the pods of the networks that kprov installs need of a host.

interface HostPort {
  port: number;
  loopback?: boolean;
}

/** Each with the keys of the chart's values that can move it or turn it off. */
const CILIUM_PORTS: readonly (HostPort & { keys: string[] })[] = [
  { port: 4240, keys: ['clusterHealthPort', 'healthChecking'] },
  { port: 4244, keys: ['hubble'] },
  { port: 9234, loopback: true, keys: ['operator'] },
  { port: 9878, loopback: true, keys: ['envoy', 'l7Proxy'] },
  { port: 9879, loopback: true, keys: ['healthPort'] },
  { port: 9963, keys: ['operator'] },
  { port: 9964, keys: ['envoy', 'l7Proxy'] },
];

/** The TCP ports of the network's own pods, without those that the user's own manifest or values may have changed. */
function cniPortsOf({ plan, network }: ClusterSpec): readonly HostPort[] {
  if (plan?.cni === 'flannel') return network?.flannelIsStock ? [{ port: 8081 }] : [];
  if (plan?.cni === 'calico') return [{ port: 9099, loopback: true }];
  const values = network?.ciliumValues ?? {};
  return plan?.cni === 'cilium' ? CILIUM_PORTS.filter(({ keys }) => !keys.some((key) => key in values)) : [];
}

/** Upstream's build of it. `envoy.enabled: false` only moves Envoy into the agent's pod. */
function runsEnvoy({ plan, network }: ClusterSpec): boolean {
  const values = network?.ciliumValues ?? {};
  const hasOwnImage = valueAt(values, ['envoy', 'image', 'override']) !== undefined;
  return plan?.cni === 'cilium' && values['l7Proxy'] !== false && !hasOwnImage;
}

const COVERS_LOOPBACK = ['*', '0.0.0.0', '::', '127.0.0.1'];

const cniPortInUse: Check = {
  id: 'cni-port-in-use',
  symptom: "The pod network's pod on one node keeps restarting, or is never ready.",
  fix: 'Move that program to another port, or choose another pod network.',
  find: eachInspected(['new'], ({ listeners }, _, spec) =>
    cniPortsOf(spec).flatMap(({ port, loopback }) => {
      const held = listeners.find((one) => one.port === port && (!loopback || COVERS_LOOPBACK.includes(one.address)));
      if (!held) return [];
      const evidence = `it listens on ${held.address}:${port}`;
      return { summary: `${held.program} holds port ${port}, which ${spec.plan?.cni ?? ''} needs`, evidence };
    }),
  ),
};

/** Envoy's allocator, tcmalloc, asks for addresses of up to this many bits. */
const ENVOY_ADDRESS_BITS = 47;

const envoyAddressSpace: Check = {
  id: 'envoy-address-space',
  symptom: 'cilium-envoy crashes with "MmapAligned() failed", most often on a Raspberry Pi 4.',
  fix: 'Set l7Proxy: false in kubernetes_cilium_values, which turns off layer 7 policies, or boot a kernel with 48-bit addresses.',
  find: eachInspected(JOINING, ({ addressBits = ENVOY_ADDRESS_BITS }, { state }, spec) => {
    const crashes = runsEnvoy(spec) && state.facts.architecture === 'arm64' && addressBits < ENVOY_ADDRESS_BITS;
    return crashes && { summary: `Cilium's Envoy cannot start on a kernel with ${addressBits}-bit addresses` };
  }),
};

/** Cilium is not here, since it sets other files aside by itself. */
const CNI_CONFIGS: Partial<Record<Cni, string>> = {
  flannel: '10-flannel.conflist',
  calico: '10-calico.conflist',
  bridge: basename(BRIDGE_CONFLIST),
};

const strayCniConfig: Check = {
  id: 'stray-cni-config',
  symptom: 'Pods get addresses outside the pod range, or none.',
  fix: 'Move that file out of /etc/cni/net.d.',
  find: eachInspected(['new'], ({ cniFiles }, _, { plan }) => {
    const own = plan && CNI_CONFIGS[plan.cni];
    if (own === undefined) return undefined;
    return cniFiles
      .filter((file) => file !== own && !file.includes('loopback'))
      .map((file) => ({
        severity: faultIf(file < own),
        summary: `/etc/cni/net.d/${file} would be the pods' network ${file < own ? `in place of ${own}` : `until ${own} is there`}`,
        evidence: 'containerd takes the first file by name',
      }));
  }),
};

const staleBridge: Check = {
  id: 'stale-cni-bridge',
  symptom: 'Pods get no address, because cni0 already has another.',
  fix: 'Run "ip link del cni0", and empty /var/lib/cni/networks.',
  find: eachInspected(['new'], ({ macs }, { state }, { plan }) => {
    // Facts are as old as the login, and a restore removes the bridge after that.
    const stale = 'cni0' in macs && state.facts.addresses.find((entry) => entry.interface === 'cni0');
    if (!stale || !['flannel', 'bridge'].includes(plan?.cni ?? 'bridge')) return undefined;
    return {
      summary: 'an earlier pod network has left the bridge cni0',
      evidence: `it has ${stale.address}/${stale.prefix}`,
    };
  }),
};

const forwardingOff: Check = {
  id: 'ip-forward-off',
  subject: 'cni',
  symptom: 'Pods reach nothing beyond their own node.',
  fix: 'Set net.ipv4.ip_forward to 1, also in /etc/sysctl.d. kprov apply does.',
  find: eachInspected(['serving'], ({ forwards }) => forwards === '0' && { summary: 'net.ipv4.ip_forward is 0' }),
};

const bridgeNetfilterOff: Check = {
  id: 'bridge-netfilter-off',
  subject: 'cni',
  symptom: 'Services and DNS fail between pods of one node, or flannel keeps crashing.',
  fix: 'Load br_netfilter and set net.bridge.bridge-nf-call-iptables to 1, also at boot. kprov apply does.',
  find: eachInspected(['serving'], ({ filtersBridges, macs, cniFiles }) => {
    const usesBridge = 'cni0' in macs || cniFiles[0]?.includes('flannel');
    if (!usesBridge || filtersBridges === '1') return undefined;
    return { summary: filtersBridges ? 'net.bridge.bridge-nf-call-iptables is 0' : 'br_netfilter is not loaded' };
  }),
};

export const CNI_HOST_CHECKS = [
  strayCniConfig,
  staleBridge,
  cniPortInUse,
  envoyAddressSpace,
  forwardingOff,
  bridgeNetfilterOff,
];
