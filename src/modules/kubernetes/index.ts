import { PROGRAM_FOLDERS } from '../../kubernetes/record.ts';
import type { Module } from '../module.ts';
import { hostModules } from './host/index.ts';
import { controllerAccounts, dnsProbe } from './first-start.ts';
import { clearNetwork, orphanedPods } from './deleted-node.ts';
import { disruptionModules } from './disruption/index.ts';
import { checkJoinKeys, checkKeys, protectKeys } from './encryption.ts';
import { etcdSnapshot } from './etcd-snapshot.ts';
import { helmRelease } from './helm.ts';
import { adoption } from './adoption.ts';
import { backupModules } from './backup/index.ts';
import { bundleModules } from './bundle/index.ts';
import { init, join } from './kubeadm.ts';
import { kubeProxy } from './kube-proxy.ts';
import { lock } from './lock.ts';
import { manifest } from './manifest.ts';
import { copyNamedFiles, kubeletFiles, restoreKubeletFiles, restoreUnloadedFiles } from './named-files.ts';
import { nodeMetadata } from './node-metadata.ts';
import { networkModules } from './network/index.ts';
import { preflightModules } from './preflight/index.ts';
import { proofModules } from './proof/index.ts';
import { markUpgrade, record, restore } from './record.ts';
import { certificateModules } from './certificates/index.ts';
import { removalModules } from './removal/index.ts';
import { rollouts } from './rollouts.ts';
import { staticPod } from './static-pod.ts';
import { storedConfig, storedResolver } from './stored-config.ts';
import { inventoryCheck, nodeState, survey } from './survey.ts';
import { token } from './token.ts';
import { upgradeFiles } from './upgrade-files.ts';
import { awaitApi, awaitDns, awaitNode, awaitTurn } from './waits.ts';

export const clusterModules: readonly Module[] = [manifest, helmRelease];

/** Where a node's programs and their configuration are. */
const NODE_FILES = [...PROGRAM_FOLDERS, '/etc/containerd', '/etc/kubernetes', '/var/lib/kubelet'];

/** The steps of the `kubernetes` role. They read its variables, and are no use outside it. */
export const kubernetesRoleModules: readonly Module[] = [
  inventoryCheck,
  lock,
  nodeState,
  survey,
  ...preflightModules,
  adoption,
  ...removalModules,
  ...backupModules,
  ...hostModules,
  ...bundleModules,
  init,
  dnsProbe,
  controllerAccounts,
  token,
  join,
  record,
  markUpgrade,
  restore,
  ...certificateModules,
  staticPod,
  copyNamedFiles,
  kubeletFiles,
  restoreKubeletFiles,
  restoreUnloadedFiles,
  protectKeys,
  checkKeys,
  checkJoinKeys,
  upgradeFiles,
  storedConfig,
  storedResolver,
  kubeProxy,
  rollouts,
  ...networkModules,
  nodeMetadata,
  clearNetwork,
  orphanedPods,
  ...disruptionModules,
  etcdSnapshot,
  awaitApi,
  awaitTurn,
  awaitNode,
  awaitDns,
  ...proofModules,
].map((module) => ({ inputs: NODE_FILES, ...module }));
