import type { Feature } from '../role/module.ts';
import { ADDRESS_CHECKS, LIVE_ADDRESS_CHECKS } from './checks/addresses.ts';
import { KUBELET_CHECKS } from './checks/kubelet.ts';
import { NODE_CHECKS } from './checks/nodes.ts';
import { clean } from './clean.ts';
import { disruptionCheck, nodeObject } from './drain.ts';
import { nodeImages } from './images.ts';
import { joinToken } from './join-token.ts';
import { kubeadmInit, kubeadmJoin } from './kubeadm.ts';
import { kubeletArgs, kubeletConfig } from './kubelet.ts';
import { nodeMetadata } from './metadata.ts';
import { nodeRecord } from './record.ts';
import { nodeStatus } from './status.ts';
import { NODE_VARIABLES } from './variables.ts';
import { waits } from './waits.ts';

export const nodeFeature: Feature = {
  variables: NODE_VARIABLES,
  modules: [
    ...[nodeImages, kubeadmInit, joinToken, kubeadmJoin, kubeletArgs, kubeletConfig, nodeMetadata, nodeRecord],
    ...[nodeObject, nodeStatus, disruptionCheck, waits, clean],
  ],
  preflightChecks: [...ADDRESS_CHECKS, ...KUBELET_CHECKS],
  doctorChecks: [...LIVE_ADDRESS_CHECKS, ...NODE_CHECKS],
};
