import type { ApiObject } from '../clients/server-side-apply.ts';
import { editableCopy } from './upstream-manifest.ts';

/**
 * Sets the pod range and the node's address in upstream's objects, and swaps BGP and IP-in-IP for VXLAN,
 * which is plain UDP and so passes networks that drop the other two.
 */
export function configureCalico(upstream: readonly ApiObject[], podCidr: string): ApiObject[] {
  const { objects, data, container } = editableCopy(upstream, {
    network: 'Calico',
    configMap: 'calico-config',
    container: 'calico-node',
  });

  const settings = {
    CALICO_IPV4POOL_CIDR: podCidr,
    CALICO_IPV4POOL_IPIP: 'Never',
    CALICO_IPV4POOL_VXLAN: 'Always',
    // Left to itself Calico takes the first interface that it finds.
    IP_AUTODETECTION_METHOD: 'kubernetes-internal-ip',
  };
  container.env = [
    ...(container.env ?? []).filter(({ name }) => !(name in settings)),
    ...Object.entries(settings).map(([name, value]) => ({ name, value })),
  ];
  data['calico_backend'] = 'vxlan';
  // That backend runs no BIRD, so probes that ask for it would always fail.
  for (const probe of [container.livenessProbe, container.readinessProbe]) {
    if (probe?.exec) probe.exec.command = probe.exec.command?.filter((word) => !word.startsWith('-bird-'));
  }
  return objects;
}
