import { fields, Type, type Static } from '../../schema/types.ts';
import { FLAG_VARIABLE_OF, Flags, parseFlags, type Component, type Flag, type FLAG_VARIABLES } from './flags.ts';
import { Cidr, clusterWide, described, FreeForm, Names, optionalText, orNull, text, type Values } from './schemas.ts';

export const Volume = fields({
  name: Type.String({ description: "The volume's name." }),
  hostPath: Type.String({ description: 'The file or folder on the master.' }),
  mountPath: Type.String({ description: 'Where the API server sees it.' }),
  readOnly: Type.Optional(Type.Boolean({ description: 'Mounts it read-only.' })),
  pathType: optionalText('A type of hostPath volume, such as `File` or `DirectoryOrCreate`.'),
});

export const CLUSTER_SETTINGS = {
  kubernetes_pod_network: clusterWide(
    fields({
      cni: Type.Union(
        [
          Type.Enum(['flannel', 'calico', 'cilium', 'bridge', 'none']),
          fields({ manifest: Type.String({ description: 'A URL, or a path that starts at the inventory.' }) }),
        ],
        {
          description: 'The plugin that connects pods. With `none` you install one yourself.',
          expected: 'flannel, calico, cilium, bridge, none or { manifest: PATH_OR_URL }',
        },
      ),
      cidr: described(Cidr, 'The range of pod addresses.'),
    }),
    "The pod network. `bridge` needs no images, but needs the nodes on one link. A manifest's path starts at the inventory.",
    { cni: 'flannel', cidr: '10.244.0.0/16' },
  ),
  kubernetes_service_cidr: clusterWide(Cidr, 'The range of Service addresses.', '10.96.0.0/12'),
  kubernetes_dns_domain: clusterWide(
    text('^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$', 'a DNS name'),
    "The cluster's DNS domain.",
    'cluster.local',
  ),
  kubernetes_api_endpoint: clusterWide(
    orNull(text('^[A-Za-z0-9.-]+(:\\d{1,5})?$', 'HOST or HOST:PORT')),
    'A load balancer or DNS name that already leads to the masters. Unset, each node runs a proxy of its own.',
  ),
  kubernetes_image_repository: clusterWide(
    text('^[\\w.:/-]+$', 'a registry and path'),
    "Where the control plane's images are.",
    'registry.k8s.io',
  ),
  kubernetes_cert_sans: clusterWide(Names, "More names and addresses for the API server's certificate.", []),
  kubernetes_apiserver_extra_volumes: clusterWide(
    Type.Array(Volume),
    "Host paths to mount in the API server, in kubeadm's form.",
    [],
  ),
  kubernetes_apiserver_extra_args: clusterWide(Flags, 'Flags for the API server.', {}),
  kubernetes_controller_manager_extra_args: clusterWide(Flags, 'Flags for the controller manager.', {}),
  kubernetes_scheduler_extra_args: clusterWide(Flags, 'Flags for the scheduler.', {}),
  kubernetes_etcd_extra_args: clusterWide(Flags, 'Flags for etcd.', {}),
  kubernetes_config_init_configuration: clusterWide(FreeForm, "Merged over kubeadm's InitConfiguration.", {}),
  kubernetes_config_cluster_configuration: clusterWide(FreeForm, "Merged over kubeadm's ClusterConfiguration.", {}),
  kubernetes_config_kubelet_configuration: clusterWide(FreeForm, 'Merged over the KubeletConfiguration.', {}),
  kubernetes_config_kube_proxy_configuration: clusterWide(FreeForm, 'Merged over the KubeProxyConfiguration.', {}),
};

export type ClusterSettings = Values<typeof CLUSTER_SETTINGS>;

/** The form in which masters record the settings: two spellings of the same thing come out equal. */
export type RecordedSettings = Record<string, unknown> & Record<(typeof FLAG_VARIABLES)[number], Flag[]>;

export function endpointOf(setting: string): string {
  return setting.includes(':') ? setting : `${setting}:6443`;
}

export function skipsAddon(settings: ClusterSettings, addon: 'coredns' | 'kube-proxy'): boolean {
  const phases = settings.kubernetes_config_init_configuration['skipPhases'];
  return Array.isArray(phases) && (phases.includes('addon') || phases.includes(`addon/${addon}`));
}

export function recordedForm(settings: ClusterSettings): RecordedSettings {
  const { kubernetes_pod_network: network, kubernetes_api_endpoint: endpoint } = settings;
  return {
    ...settings,
    kubernetes_pod_network: { cni: cniOf(network), cidr: network.cidr },
    kubernetes_api_endpoint: endpoint && endpointOf(endpoint),
    kubernetes_cert_sans: [...new Set(settings.kubernetes_cert_sans)].sort(),
    kubernetes_apiserver_extra_args: extraArgsOf(settings, 'kube-apiserver'),
    kubernetes_controller_manager_extra_args: extraArgsOf(settings, 'kube-controller-manager'),
    kubernetes_scheduler_extra_args: extraArgsOf(settings, 'kube-scheduler'),
    kubernetes_etcd_extra_args: extraArgsOf(settings, 'etcd'),
  };
}

export function extraArgsOf(settings: ClusterSettings, component: Component): Flag[] {
  return parseFlags(settings[FLAG_VARIABLE_OF[component]], FLAG_VARIABLE_OF[component]);
}

/** Each list has one range for each address family, the primary first. */
export interface Ranges {
  podRanges: string[];
  serviceRanges: string[];
}

export function rangesOf(settings: ClusterSettings): Ranges {
  return { podRanges: [settings.kubernetes_pod_network.cidr], serviceRanges: [settings.kubernetes_service_cidr] };
}

export const Cni = Type.Enum(['flannel', 'calico', 'cilium', 'bridge', 'none', 'manifest']);
export type Cni = Static<typeof Cni>;

export function cniOf({ cni }: ClusterSettings['kubernetes_pod_network']): Cni {
  return typeof cni === 'string' ? cni : 'manifest';
}
