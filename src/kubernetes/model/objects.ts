import type {
  CoreV1Event,
  V1ConfigMap,
  V1Container,
  V1ContainerStatus,
  V1DaemonSet,
  V1Deployment,
  V1LabelSelectorRequirement,
  V1Lease,
  V1Node,
  V1NodeCondition,
  V1NodeStatus,
  V1ObjectMeta,
  V1Pod,
  V1PodDisruptionBudget,
  V1Secret,
  V1Service,
} from '@kubernetes/client-node';

// The API's objects, by Kubernetes' own types, and where they are.

/** As it travels: times are text. */
export type Json<Value> = Value extends Date
  ? string
  : Value extends object
    ? { [Key in keyof Value]: Json<Value[Key]> }
    : Value;

type With<Value, Key extends keyof Value> = Value & Required<Pick<Value, Key>>;

export type Metadata = With<Json<V1ObjectMeta>, 'name'>;

/** The published types make every field optional, but an object that the server returns always has these. */
type Served<Value, Key extends keyof Json<Value> = never> = With<Json<Value>, Key> & { metadata: Metadata };

export type Node = Served<V1Node, 'spec'> & { status: With<Json<V1NodeStatus>, 'nodeInfo'> };
export type Pod = Served<V1Pod, 'spec' | 'status'>;
export type ContainerStatus = Json<V1ContainerStatus>;
export type DaemonSet = Served<V1DaemonSet, 'spec' | 'status'>;
export type Deployment = Served<V1Deployment, 'spec' | 'status'>;
export type Budget = Served<V1PodDisruptionBudget, 'spec' | 'status'>;
export type Lease = Served<V1Lease, 'spec'>;
export type ConfigMap = Served<V1ConfigMap>;
export type Secret = Served<V1Secret>;
export type ApiService = Served<V1Service, 'spec'>;
export type ApiEvent = Served<CoreV1Event>;
type Selector = Json<V1LabelSelectorRequirement>;
export type PodContainer = Json<V1Container>;
type Condition = Pick<
  Json<V1NodeCondition>,
  'type' | 'status' | 'message' | 'lastTransitionTime' | 'lastHeartbeatTime'
>;

export interface List<Item> {
  items: Item[] | null;
}

export function itemsOf<Item>(list: List<Item> | undefined): Item[] {
  return list?.items ?? [];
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

export const BUDGETS = '/apis/policy/v1/poddisruptionbudgets';

/** One that is only short of healthy pods may come right, as it does after each node of a rolling update. */
export function allowsNoEviction({ status }: Budget): boolean {
  return status.expectedPods > 0 && status.desiredHealthy >= status.expectedPods;
}

/** On a Node that kprov cordoned, which alone kprov uncordons. The name carries the format's version. */
export const OUR_CORDON = 'kprov/cordoned-v1';

export const DAEMON_SETS = '/apis/apps/v1/daemonsets';

/**
 * Keeps pods off a new node that is Ready before its network is. The kubelet waits over ten seconds to retry a pod that
 * came before flannel, and CoreDNS waits thirty for a connection that it opened before kube-proxy had set its rules.
 */
export const STARTING = { key: 'kprov/network-starting', effect: 'NoSchedule' } as const;

export function podsOnPath(node: string, namespace?: string): string {
  return `/api/v1/${namespace ? `namespaces/${namespace}/` : ''}pods?fieldSelector=spec.nodeName%3D${node}`;
}

/** Its kubelet has stopped reporting. */
export function isSilent(node: Node): boolean {
  return readinessOf(node) === 'Unknown';
}

export function isControlPlane({ metadata }: Pod): boolean {
  return metadata.labels?.['tier'] === 'control-plane';
}

export function containersOf({ status }: Pod): ContainerStatus[] {
  return [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
}

export function namesOf(objects: readonly { metadata: Metadata }[]): string[] {
  return objects.map(({ metadata }) => metadata.name);
}

/** `NAMESPACE/NAME`. */
export function keyOf({ metadata }: { metadata: Metadata }): string {
  return `${metadata.namespace ?? ''}/${metadata.name}`;
}

/** Operators that compare numbers count as met. */
export function isMet({ key, operator, values = [] }: Selector, labels: Record<string, string>): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  const isListed = value !== undefined && values.includes(value);
  return (
    { In: isListed, NotIn: !isListed, Exists: value !== undefined, DoesNotExist: value === undefined }[operator] ?? true
  );
}

export function selectorsFor(labels: Record<string, string> = {}): Selector[] {
  return Object.entries(labels).map(([key, value]) => ({ key, operator: 'In', values: [value] }));
}

/** By the names of their DaemonSets. Those that are made to run beside another, such as Multus, are left out. */
const NETWORK_AGENTS = {
  flannel: /^(kube-)?flannel/,
  Calico: /^calico-node$/,
  Canal: /^canal$/,
  Cilium: /^cilium$/,
  Weave: /^weave-net$/,
  Antrea: /^antrea-agent$/,
  'Kube-OVN': /^kube-ovn-cni$/,
};

export function podNetworkOf({ metadata }: { metadata: { name: string } }): string | undefined {
  return Object.entries(NETWORK_AGENTS).find(([, pattern]) => pattern.test(metadata.name))?.[0];
}

/** Also true of an agent that kprov does not know by name, since that has the runtime's CNI folder mounted. */
export function setsUpNetwork(set: DaemonSet): boolean {
  const paths = set.spec.template.spec?.volumes?.map(({ hostPath }) => hostPath?.path ?? '') ?? [];
  return podNetworkOf(set) !== undefined || paths.some((path) => /^\/etc\/cni(\/|$)/.test(path));
}

/** The admission policy that keeps masters from before a restore out. */
export const OLD_MASTERS_POLICY = 'kprov-old-masters-v1';

// Pods that have a node, as the API tells of them.

export function isRunning({ status }: Pod): boolean {
  return status.containerStatuses?.every(({ state }) => state?.running) ?? false;
}
