import { timeOn } from '../../modules/clock.ts';
import type { HostReader } from '../../modules/module.ts';
import { get, list } from '../clients/api.ts';
import type { ClusterObjects } from '../model/components.ts';
import {
  BUDGETS,
  DAEMON_SETS,
  KUBEADM_CONFIG_MAP,
  NODES,
  podNetworkOf,
  type Budget,
  type ConfigMap,
  type DaemonSet,
  type Node,
  type Pod,
} from '../model/objects.ts';

/** The server answers from its cache, which spares etcd and works for a while without it. */
const CACHED = '?resourceVersion=0';

const PUBLISHED = [
  { what: 'ConfigMap kube-system/kubeadm-config', path: KUBEADM_CONFIG_MAP, phase: 'upload-config all' },
  {
    what: 'ConfigMap kube-public/cluster-info',
    path: '/api/v1/namespaces/kube-public/configmaps/cluster-info',
    phase: 'bootstrap-token',
  },
  {
    what: 'RoleBinding that lets a new node read cluster-info',
    path: '/apis/rbac.authorization.k8s.io/v1/namespaces/kube-public/rolebindings/kubeadm:bootstrap-signer-clusterinfo',
    phase: 'bootstrap-token',
  },
];

/** Those of Kubernetes itself and of the pod network. Doctor does not check users' workloads. */
export function systemNamespaces(daemonSets: readonly DaemonSet[]): string[] {
  const networks = daemonSets.filter(podNetworkOf).flatMap(({ metadata }) => metadata.namespace ?? []);
  return [...new Set(['kube-system', ...networks])];
}

export async function readObjects(master: HostReader): Promise<ClusterObjects> {
  const [nodes, daemonSets, budgets, published, now] = await Promise.all([
    list<Node>(master, NODES + CACHED),
    list<DaemonSet>(master, DAEMON_SETS + CACHED),
    list<Budget>(master, BUDGETS + CACHED),
    Promise.all(PUBLISHED.map(({ path }) => get(master, path + CACHED))),
    timeOn(master),
  ]);
  const flannel = daemonSets.find((set) => podNetworkOf(set) === 'flannel')?.metadata.namespace;
  const [pods, settings] = await Promise.all([
    Promise.all(
      systemNamespaces(daemonSets).map((name) => list<Pod>(master, `/api/v1/namespaces/${name}/pods${CACHED}`)),
    ),
    flannel === undefined
      ? undefined
      : get<ConfigMap>(master, `/api/v1/namespaces/${flannel}/configmaps/kube-flannel-cfg${CACHED}`),
  ]);
  return {
    source: master.name,
    now,
    nodes,
    pods: pods.flat(),
    daemonSets,
    budgets,
    unpublished: PUBLISHED.filter((_, index) => !published[index]),
    flannelNetwork: /"Network"\s*:\s*"([^"]+)"/.exec(settings?.data?.['net-conf.json'] ?? '')?.[1],
  };
}
