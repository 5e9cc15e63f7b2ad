import type { Feature } from '../role/module.ts';
import { CNI_HOST_CHECKS } from './checks/hosts.ts';
import { POD_NETWORK_CHECKS } from './checks/pod-network.ts';
import { RANGE_CHECKS } from './checks/ranges.ts';
import { cni } from './cni.ts';
import { CONNECTIVITY_CAUSES } from './connectivity/causes.ts';
import { connectivityTest } from './connectivity/test.ts';
import { FLOATING_IP_CAUSES, floatingIp } from './floating-ip/floating-ip.ts';
import { PORT_BLOCKED } from './ports/paths.ts';
import { NETWORK_VARIABLES } from './variables.ts';

export const networkFeature: Feature = {
  variables: NETWORK_VARIABLES,
  modules: [cni, floatingIp, connectivityTest],
  preflightChecks: [...RANGE_CHECKS, ...CNI_HOST_CHECKS],
  doctorChecks: POD_NETWORK_CHECKS,
  causes: {
    preflight: [PORT_BLOCKED],
    wait: Object.values(FLOATING_IP_CAUSES),
    connectivity: Object.values(CONNECTIVITY_CAUSES),
  },
};
