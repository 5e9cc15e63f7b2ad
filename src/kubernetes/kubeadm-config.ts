import { stringify } from 'yaml';
import { mergeMaps } from '../schema/types.ts';
import type { Cluster, NodePlan } from './cluster.ts';
import { CRI_SOCKET } from './cri.ts';
import { skipsAddon, type ClusterSettings } from './cluster-settings.ts';
import { parseFlags, type Flag } from './flags.ts';
import type { Taint } from './variables/cluster.ts';
import { releaseOf } from './versions.ts';

/** All that kubeadm's config for one node is made from. */
export interface ClusterNode {
  cluster: Cluster;
  name: string;
  plan: NodePlan;
  version: string;
  shared: ClusterSettings;
  taints: Taint[];
  ignoredChecks: string[];
}

type Data = Record<string, unknown>;

/** Marks the bootstrap tokens that kprov made for a node. */
export function tokenDescription(node: string): string {
  return `kprov: for ${node}`;
}

/** kubeadm reads YAML 1.1, in which `on` and `no` need their quotes. */
function documents(...objects: object[]): string {
  return objects
    .map((object) => stringify(object, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 }))
    .join('---\n');
}

/**
 * kubeadm's four minutes are too few for a slow host, and kprov ends a wait that goes nowhere by itself.
 * kubeadm also gives the control plane's startup probes this long, so the kubelet kills nothing that is still starting.
 */
export const START_MINUTES = 15;
const TIMEOUTS = { controlPlaneComponentHealthCheck: `${START_MINUTES}m`, kubeletHealthCheck: `${START_MINUTES}m` };

function registration({ name, taints, ignoredChecks }: ClusterNode): object {
  return { name, criSocket: `unix://${CRI_SOCKET}`, taints, ignorePreflightErrors: ignoredChecks };
}

/** For runs of kubeadm that only generate something. */
interface Overrides {
  cluster?: Data;
  kubelet?: Data;
}

export function initConfig(node: ClusterNode, overrides?: Overrides): string {
  return documents(...initObjects(node, overrides));
}

export function initObjects(node: ClusterNode, overrides: Overrides = {}): object[] {
  const { cluster, name, plan, version, shared } = node;
  const apiVersion = releaseOf(version).kubeadmApi;
  const flags = (component: 'apiserver' | 'controller_manager' | 'scheduler' | 'etcd'): Flag[] => {
    const variable = `kubernetes_${component}_extra_args` as const;
    return parseFlags(shared[variable], variable);
  };
  const init = {
    apiVersion,
    kind: 'InitConfiguration',
    // kubeadm insists on making a token. Nobody learns this one, and the role revokes it.
    bootstrapTokens: [{ ttl: '10m', description: tokenDescription(name) }],
    localAPIEndpoint: { advertiseAddress: plan.ip },
    nodeRegistration: registration(node),
    timeouts: TIMEOUTS,
  };
  const clusterConfiguration = {
    apiVersion,
    kind: 'ClusterConfiguration',
    clusterName: cluster.name,
    kubernetesVersion: `v${version}`,
    controlPlaneEndpoint: cluster.endpoint,
    imageRepository: shared.kubernetes_image_repository,
    networking: {
      podSubnet: shared.kubernetes_pod_network.cidr,
      serviceSubnet: shared.kubernetes_service_cidr,
      dnsDomain: shared.kubernetes_dns_domain,
    },
    apiServer: {
      certSANs: shared.kubernetes_cert_sans,
      extraArgs: flags('apiserver'),
      extraVolumes: shared.kubernetes_apiserver_extra_volumes,
    },
    dns: { disabled: skipsAddon(shared, 'coredns') },
    proxy: { disabled: skipsAddon(shared, 'kube-proxy') },
    controllerManager: { extraArgs: flags('controller_manager') },
    scheduler: { extraArgs: flags('scheduler') },
    etcd: { local: { extraArgs: flags('etcd') } },
  };
  const kubelet = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    cgroupDriver: 'systemd',
  };
  const proxy = { apiVersion: 'kubeproxy.config.k8s.io/v1alpha1', kind: 'KubeProxyConfiguration' };
  return [
    mergeMaps(init, shared.kubernetes_config_init_configuration),
    [shared.kubernetes_config_cluster_configuration, overrides.cluster ?? {}].reduce(mergeMaps, clusterConfiguration),
    [overrides.kubelet ?? {}, shared.kubernetes_config_kubelet_configuration, plan.inherited?.kubelet ?? {}].reduce(
      mergeMaps,
      kubelet,
    ),
    mergeMaps(proxy, shared.kubernetes_config_kube_proxy_configuration),
  ];
}

export function joinConfig(node: ClusterNode, discoveryFile: string): string {
  return documents({
    apiVersion: releaseOf(node.version).kubeadmApi,
    kind: 'JoinConfiguration',
    patches: node.shared.kubernetes_config_init_configuration['patches'],
    discovery: { file: { kubeConfigPath: discoveryFile } },
    nodeRegistration: registration(node),
    timeouts: mergeMaps(TIMEOUTS, (node.shared.kubernetes_config_init_configuration['timeouts'] ?? {}) as Data),
    ...(node.plan.role === 'master' && { controlPlane: { localAPIEndpoint: { advertiseAddress: node.plan.ip } } }),
  });
}

/**
 * The CA comes over SSH, so the node need not wait for the controller manager to sign `cluster-info` for the token,
 * which costs discovery by token five seconds or more.
 */
export function discoveryConfig({ name, endpoint }: Cluster, caCertificate: Buffer, token: string): string {
  return documents({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [
      {
        name,
        cluster: { server: `https://${endpoint}`, 'certificate-authority-data': caCertificate.toString('base64') },
      },
    ],
    users: [{ name: 'bootstrap', user: { token } }],
    contexts: [{ name, context: { cluster: name, user: 'bootstrap' } }],
    'current-context': name,
  });
}
