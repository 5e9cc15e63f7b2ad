import type { CniRelease } from './cluster-plan.ts';
import type { Cni } from './cluster-settings.ts';

/** Pods go by the first of their labels `k8s-app`, `app`, `tier` and `name`. */
interface NetworkPods {
  namespace: string;
  /** Runs on every node. */
  agent: string;
  helpers: readonly string[];
  /** What makes these pods, as `RESOURCE/NAME`. */
  workloads: readonly string[];
}

export interface DownloadedNetwork {
  download: 'manifest' | 'chart';
  url: (version: string) => string;
  /** For a new cluster. */
  version: string;
  /** By version. A row is never removed, since live clusters keep their version. */
  digests: Readonly<Record<string, string>>;
  /** What the agent of `version` runs, where the manifest fixes that. */
  images: readonly string[];
  pods: NetworkPods;
}

export const POD_NETWORKS = {
  flannel: {
    download: 'manifest',
    url: (version) => `https://raw.githubusercontent.com/flannel-io/flannel/v${version}/Documentation/kube-flannel.yml`,
    version: '0.28.9',
    digests: { '0.28.9': 'e875824be2f552b45711dbda91af81b17eb961d00025d914d9fef18fad8f09c0' },
    images: ['ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3', 'ghcr.io/flannel-io/flannel:v0.28.9'],
    pods: { namespace: 'kube-flannel', agent: 'flannel', helpers: [], workloads: ['daemonsets/kube-flannel-ds'] },
  },
  calico: {
    download: 'manifest',
    url: (version) => `https://raw.githubusercontent.com/projectcalico/calico/v${version}/manifests/calico.yaml`,
    version: '3.32.1',
    digests: {
      '3.31.7': 'd6d8a489a4ed8e5b8efd8b339047b496ca657b55ee2e3618e791507b0a853e8d',
      '3.32.1': 'a1df919d9721cf667accdc3e72848911b0cb25cfab7d2478ad0c996302c95744',
    },
    images: ['quay.io/calico/cni:v3.32.1', 'quay.io/calico/node:v3.32.1'],
    pods: {
      namespace: 'kube-system',
      agent: 'calico-node',
      helpers: ['calico-kube-controllers'],
      workloads: ['daemonsets/calico-node', 'deployments/calico-kube-controllers'],
    },
  },
  cilium: {
    download: 'chart',
    url: (version) => `https://helm.cilium.io/cilium-${version}.tgz`,
    version: '1.20.2',
    // As the repository's index.yaml lists them.
    digests: {
      '1.20.1': '06210eef7c23d15f7699c79e2fe3a1ec9c389024c5c5c006ea04022d322449a2',
      '1.20.2': 'b2afd87b7f75f875f92a14559f14f59b7babbb479d968e3fd625a20bf30ec20e',
    },
    images: [],
    pods: {
      namespace: 'kube-system',
      agent: 'cilium',
      helpers: ['cilium-envoy', 'cilium-operator'],
      workloads: ['daemonsets/cilium', 'daemonsets/cilium-envoy', 'deployments/cilium-operator'],
    },
  },
} satisfies Partial<Record<Cni, DownloadedNetwork>>;

type Downloaded = keyof typeof POD_NETWORKS;

export function isDownloaded(cni: Cni): cni is Downloaded {
  return cni in POD_NETWORKS;
}

/** Undefined for a network whose pods kprov does not know. */
export function podsOfNetwork(cni: Cni): NetworkPods | undefined {
  return isDownloaded(cni) ? POD_NETWORKS[cni].pods : undefined;
}

/** The images that the network runs on every node. None unless the manifest is the very one that kprov knows them of. */
export function imagesOfNetwork(cni: Cni, release: CniRelease | null): readonly string[] {
  if (!isDownloaded(cni)) return [];
  const { digests, version, images }: DownloadedNetwork = POD_NETWORKS[cni];
  return release?.sha256 === digests[version] ? images : [];
}
