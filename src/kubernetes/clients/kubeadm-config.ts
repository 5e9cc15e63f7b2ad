import { stringify } from 'yaml';
import { isMap, mergeMaps, Type, type Static } from '../../schema/types.ts';
import type { ClusterNode, ClusterPlan } from '../model/cluster-plan.ts';
import { extraArgsOf, rangesOf, skipsAddon } from '../model/cluster-settings.ts';
import { CRI_SOCKET } from '../model/paths.ts';
import { START_MINUTES } from '../model/static-pod.ts';
import { releaseOf } from '../model/versions.ts';

/** Marks the bootstrap tokens that kprov made for a node. */
export function tokenDescription(node: string): string {
  return `kprov: for ${node}`;
}

/** kubeadm reads YAML 1.1, in which `on` and `no` need their quotes. */
export function formatYaml(...objects: object[]): string {
  return objects
    .map((object) => stringify(object, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 }))
    .join('---\n');
}

const TIMEOUTS = { controlPlaneComponentHealthCheck: `${START_MINUTES}m`, kubeletHealthCheck: `${START_MINUTES}m` };

function registration({ name, plan }: ClusterNode, taints: readonly object[] | undefined): object {
  return { name, criSocket: `unix://${CRI_SOCKET}`, taints, ignorePreflightErrors: plan.ignored_checks };
}

interface Overrides {
  /** For the run that registers the node. */
  taints?: readonly object[];
  /** For runs that only generate something. */
  cluster?: Record<string, unknown>;
  kubelet?: Record<string, unknown>;
}

export function initConfig(node: ClusterNode, overrides?: Overrides): string {
  return formatYaml(...initObjects(node, overrides));
}

export function initObjects(node: ClusterNode, overrides: Overrides = {}): object[] {
  const { cluster, name, plan, version, settings } = node;
  const apiVersion = releaseOf(version).kubeadmApi;
  const { podRanges, serviceRanges } = rangesOf(settings);
  const init = {
    apiVersion,
    kind: 'InitConfiguration',
    // kubeadm insists on making a token. Nobody learns this one, and the role revokes it.
    bootstrapTokens: [{ ttl: '10m', description: tokenDescription(name) }],
    localAPIEndpoint: { advertiseAddress: plan.ips[0] },
    nodeRegistration: registration(node, overrides.taints),
    timeouts: TIMEOUTS,
  };
  const clusterConfiguration = {
    apiVersion,
    kind: 'ClusterConfiguration',
    clusterName: cluster.name,
    kubernetesVersion: `v${version}`,
    controlPlaneEndpoint: cluster.endpoint,
    imageRepository: settings.kubernetes_image_repository,
    networking: {
      podSubnet: podRanges.join(),
      serviceSubnet: serviceRanges.join(),
      dnsDomain: settings.kubernetes_dns_domain,
    },
    apiServer: {
      certSANs: settings.kubernetes_cert_sans,
      extraArgs: extraArgsOf(settings, 'kube-apiserver'),
      extraVolumes: settings.kubernetes_apiserver_extra_volumes,
    },
    dns: { disabled: skipsAddon(settings, 'coredns') },
    proxy: { disabled: skipsAddon(settings, 'kube-proxy') },
    controllerManager: { extraArgs: extraArgsOf(settings, 'kube-controller-manager') },
    scheduler: { extraArgs: extraArgsOf(settings, 'kube-scheduler') },
    etcd: { local: { extraArgs: extraArgsOf(settings, 'etcd') } },
  };
  const kubelet = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    cgroupDriver: 'systemd',
  };
  const proxy = { apiVersion: 'kubeproxy.config.k8s.io/v1alpha1', kind: 'KubeProxyConfiguration' };
  return [
    mergeMaps(init, settings.kubernetes_config_init_configuration),
    [settings.kubernetes_config_cluster_configuration, overrides.cluster ?? {}].reduce(mergeMaps, clusterConfiguration),
    [overrides.kubelet ?? {}, settings.kubernetes_config_kubelet_configuration, plan.inherited?.kubelet ?? {}].reduce(
      mergeMaps,
      kubelet,
    ),
    mergeMaps(proxy, settings.kubernetes_config_kube_proxy_configuration),
  ];
}

export function joinConfig(node: ClusterNode, discoveryFile: string, taints: readonly object[]): string {
  const { patches, timeouts } = node.settings.kubernetes_config_init_configuration;
  return formatYaml({
    apiVersion: releaseOf(node.version).kubeadmApi,
    kind: 'JoinConfiguration',
    patches,
    discovery: { file: { kubeConfigPath: discoveryFile } },
    nodeRegistration: registration(node, taints),
    timeouts: mergeMaps(TIMEOUTS, isMap(timeouts) ? timeouts : {}),
    ...(node.plan.role === 'master' && { controlPlane: { localAPIEndpoint: { advertiseAddress: node.plan.ips[0] } } }),
  });
}

const Text = Type.Optional(Type.String());
export const KubeconfigEntry = Type.Object({
  name: Text,
  cluster: Type.Optional(Type.Object({ 'certificate-authority-data': Text })),
  user: Type.Optional(Type.Object({})),
  context: Type.Optional(Type.Object({ cluster: Text, user: Text })),
});
export type KubeconfigEntry = Static<typeof KubeconfigEntry>;

export interface Kubeconfig {
  apiVersion: 'v1';
  kind: 'Config';
  clusters: KubeconfigEntry[];
  users: KubeconfigEntry[];
  contexts: KubeconfigEntry[];
  'current-context': string;
}

/** With one cluster and one user. */
export function kubeconfigOf(name: string, cluster: Record<string, string>, user: KubeconfigEntry): Kubeconfig {
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster }],
    users: [user],
    contexts: [{ name, context: { cluster: name, user: user.name } }],
    'current-context': name,
  };
}

/**
 * The CA comes over SSH, so the node need not wait for the controller manager to sign `cluster-info` for the token,
 * which costs discovery by token five seconds or more.
 */
export function discoveryConfig({ name, endpoint }: ClusterPlan, caCertificate: Buffer, token: string): string {
  const cluster = { server: `https://${endpoint}`, 'certificate-authority-data': caCertificate.toString('base64') };
  return formatYaml(kubeconfigOf(name, cluster, { name: 'bootstrap', user: { token } }));
}
