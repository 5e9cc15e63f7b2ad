import type { Taint } from './variables/cluster.ts';

// The parts of the API's objects that kprov reads.

export interface Metadata {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: { kind: string; name?: string; controller?: boolean }[];
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
  lastHeartbeatTime?: string;
}

export interface Node {
  metadata: Metadata;
  spec: { podCIDR?: string; taints?: Taint[]; unschedulable?: boolean };
  status: {
    addresses?: { type: string; address: string }[];
    conditions?: Condition[];
    nodeInfo: { kubeletVersion: string; containerRuntimeVersion: string };
  };
}

export interface Lease {
  spec: { renewTime: string };
}

export interface ContainerStatus {
  name: string;
  image?: string;
  containerID?: string;
  ready: boolean;
  restartCount: number;
  state: {
    running?: { startedAt: string };
    terminated?: { startedAt?: string };
    waiting?: { reason?: string; message?: string };
  };
  lastState?: { terminated?: { exitCode: number; reason?: string; finishedAt?: string } };
}

export interface Pod {
  metadata: Metadata;
  spec: {
    nodeName?: string;
    hostNetwork?: boolean;
    volumes?: { name: string; configMap?: { name: string; items?: { key: string; path: string }[] } }[];
  };
  status: {
    phase: string;
    conditions?: Condition[];
    initContainerStatuses?: ContainerStatus[];
    containerStatuses?: ContainerStatus[];
  };
}

export interface Deployment {
  spec: { replicas: number };
  status: { availableReplicas?: number; conditions?: Condition[] };
}

export interface NodeRequirement {
  key: string;
  operator: string;
  values?: string[];
}

export interface DaemonSet {
  metadata: Metadata & { generation: number };
  spec: {
    updateStrategy: { type: string };
    template: {
      spec: {
        nodeSelector?: Record<string, string>;
        affinity?: {
          nodeAffinity?: {
            requiredDuringSchedulingIgnoredDuringExecution?: {
              nodeSelectorTerms: { matchExpressions?: NodeRequirement[] }[];
            };
          };
        };
        volumes?: { hostPath?: { path: string } }[];
      };
    };
  };
  status: {
    observedGeneration: number;
    desiredNumberScheduled: number;
    updatedNumberScheduled?: number;
    numberAvailable?: number;
  };
}

export const SYSTEM = '/api/v1/namespaces/kube-system';
const SYSTEM_APPS = '/apis/apps/v1/namespaces/kube-system';

export const CONTROL_PLANE_PODS = `${SYSTEM}/pods?labelSelector=tier%3Dcontrol-plane`;
export const KUBEADM_CONFIG_MAP = `${SYSTEM}/configmaps/kubeadm-config`;
export const KUBE_PROXY = `${SYSTEM_APPS}/daemonsets/kube-proxy`;
export const KUBE_PROXY_PODS = `${SYSTEM}/pods?labelSelector=k8s-app%3Dkube-proxy`;
export const CORE_DNS = `${SYSTEM_APPS}/deployments/coredns`;
export const CORE_DNS_PODS = `${SYSTEM}/pods?labelSelector=k8s-app%3Dkube-dns`;
export const NODES = '/api/v1/nodes';
export const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';

/** On a pod template: a new value replaces the pods, as `kubectl rollout restart` does. */
export const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

export function conditionOf({ status }: { status: { conditions?: Condition[] } }, type: string): Condition | undefined {
  return status.conditions?.find((condition) => condition.type === type);
}

/** `True`, `False` or `Unknown`. The last means of a Node that its kubelet is silent. */
export function readinessOf(object: Node | Pod): string {
  return conditionOf(object, 'Ready')?.status ?? 'Unknown';
}

export function isReady(object: Node | Pod): boolean {
  return readinessOf(object) === 'True';
}

export function hasEnded({ status }: Pod): boolean {
  return status.phase === 'Succeeded' || status.phase === 'Failed';
}

export function kubeletVersionOf(node: Node): string {
  return node.status.nodeInfo.kubeletVersion.replace(/^v/, '');
}

export function internalIp(node: Node): string | undefined {
  return node.status.addresses?.find(({ type }) => type === 'InternalIP')?.address;
}
