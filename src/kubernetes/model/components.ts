import type { Component } from './flags.ts';
import type { Budget, DaemonSet, Node, Pod } from './objects.ts';
import type { StaticPod } from './static-pod.ts';

// What only `doctor` reads.

/** What an etcd member says of itself, even without a quorum. */
export interface MemberStatus {
  hasLeader: boolean;
  bytes: number;
  alarms: string[];
}

export interface ControlPlane {
  /** Those whose manifests are in place and can be parsed. */
  pods: Partial<Record<Component, StaticPod>>;
  /** The files in the folder of manifests that the kubelet reads, and the pod that each names. */
  manifests: { file: string; pod: string | undefined }[];
  /** What the API server's certificate is good for. */
  servingNames: string[] | undefined;
  /** The API server's answer to /readyz. */
  api: { status: number; problem: string | undefined };
  /** The controller manager and scheduler, if they fail their own health checks. */
  unhealthy: { component: Component; problem: string }[];
  /** As this master's member knows them. A status is missing where a member does not answer. */
  etcd: (EtcdMember & { status: MemberStatus | undefined })[] | undefined;
}

export interface RuntimeSettings {
  cgroupDriver: string;
  /** False where the kubelet asks the runtime which driver to use. */
  driverMatters: boolean;
  sandboxImage: string | undefined;
  hasSandboxImage: boolean;
}

/** What kubeadm has left on one host, and whether it works. */
export interface Components {
  /** By the kubelet's certificate or flags, or else the host's own name. */
  nodeName: string;
  /** `begun` is between the start of an init or join and the kubelet's credentials. */
  stage: 'bare' | 'begun' | 'joined';
  kubelet: { nodeIps: string[]; cgroupDriver: string };
  /** Only for a containerd that the kubelet uses, and that answers. */
  runtime: RuntimeSettings | undefined;
  /** The URLs at which the node's kubeconfigs look for the API. */
  endpoints: string[];
  /** The clusters in root's own kubeconfig. */
  rootKubeconfig: { server: string; ca: string | undefined }[];
  controlPlane: ControlPlane | undefined;
}

/** The cluster as one API server tells it. */
export interface ClusterObjects {
  /** The master that was asked. */
  source: string;
  /** By that master's clock, in milliseconds. */
  now: number;
  nodes: Node[];
  /** Those of `kube-system` and of the pod network. */
  pods: Pod[];
  daemonSets: DaemonSet[];
  budgets: Budget[];
  /** What `kubeadm init` publishes and is not there, each with the phase that makes it. */
  unpublished: { what: string; phase: string }[];
  /** The range in flannel's own settings. */
  flannelNetwork: string | undefined;
}

export interface EtcdMember {
  id: string;
  /** Empty until it has started. */
  name: string;
  ip: string;
  votes: boolean;
}
