import type { Feature } from '../role/module.ts';
import { HOST_NETWORK_CHECKS } from './checks/network.ts';
import { PEER_CHECKS } from './checks/peers.ts';
import { RESOURCE_CHECKS } from './checks/resources.ts';
import { SYSTEM_CHECKS } from './checks/system.ts';
import { httpProxy } from './http-proxy.ts';
import { newestPatch } from './newest-patch.ts';
import { repositoryKey } from './repository-key.ts';
import { HOST_VARIABLES } from './variables.ts';

export const hostFeature: Feature = {
  variables: HOST_VARIABLES,
  modules: [repositoryKey, newestPatch, httpProxy],
  preflightChecks: [...SYSTEM_CHECKS, ...RESOURCE_CHECKS, ...PEER_CHECKS, ...HOST_NETWORK_CHECKS],
};
