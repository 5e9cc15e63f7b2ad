import { TaskFailure, type HostReader } from '../../../modules/module.ts';
import { Poller } from '../../../modules/poller.ts';
import { ask, type ApiResponse } from '../../clients/api.ts';
import { skipsAddon, type ClusterSettings } from '../../model/cluster-settings.ts';
import { CORE_DNS_PODS, itemsOf, SYSTEM, type ApiService, type List, type Pod } from '../../model/objects.ts';
import type { ServiceAddresses } from './connections.ts';

const API_SECONDS = 60;

/** Repeats a request while the API server is away. Gives the body, or undefined for what does not exist. */
export async function askWithRetries<Body>(
  request: () => Promise<ApiResponse<Body> | undefined>,
): Promise<Body | undefined> {
  const poller = new Poller();
  for (;;) {
    const { status, body, problem } = (await request()) ?? {};
    if (problem === undefined || status === 404) return body;
    if (poller.hasLasted(API_SECONDS)) throw new TaskFailure(problem);
    await poller.pause();
  }
}

export async function listWithRetries<Item>(master: HostReader, path: string): Promise<Item[]> {
  return itemsOf(await askWithRetries(() => ask<List<Item>>(master, path)));
}

export async function servicesOf(master: HostReader, settings: ClusterSettings): Promise<ServiceAddresses> {
  const [api, dns] = await Promise.all(
    ['/api/v1/namespaces/default/services/kubernetes', `${SYSTEM}/services/kube-dns`].map(
      async (path) => (await askWithRetries(() => ask<ApiService>(master, path)))?.spec.clusterIP,
    ),
  );
  const hasDns = !skipsAddon(settings, 'coredns');
  return {
    // CoreDNS is ready only once it has reached the API's Service, so something has taken kube-proxy's place.
    api: hasDns || !skipsAddon(settings, 'kube-proxy') ? api : undefined,
    dns: dns && hasDns ? { address: dns, name: `kubernetes.default.svc.${settings.kubernetes_dns_domain}` } : undefined,
  };
}

export async function dnsNodes(master: HostReader): Promise<string[]> {
  const pods = await listWithRetries<Pod>(master, CORE_DNS_PODS);
  return [...new Set(pods.flatMap(({ spec }) => spec.nodeName ?? []))].sort();
}

interface NetworkPolicy {
  metadata: { name: string };
  spec?: { podSelector?: { matchLabels?: Record<string, string> } };
}

const POLICY_LISTS = {
  NetworkPolicy: '/apis/networking.k8s.io/v1/namespaces/kube-system/networkpolicies',
  "Calico's NetworkPolicy": '/apis/crd.projectcalico.org/v1/namespaces/kube-system/networkpolicies',
  GlobalNetworkPolicy: '/apis/crd.projectcalico.org/v1/globalnetworkpolicies',
  CiliumNetworkPolicy: '/apis/cilium.io/v2/namespaces/kube-system/ciliumnetworkpolicies',
  CiliumClusterwideNetworkPolicy: '/apis/cilium.io/v2/ciliumclusterwidenetworkpolicies',
};

/** Names a policy that may apply to the test pods or to CoreDNS. */
export async function restrictingPolicy(master: HostReader): Promise<string | undefined> {
  const mayApply = ({ spec }: NetworkPolicy): boolean =>
    Object.values(spec?.podSelector?.matchLabels ?? {}).every((value) => value === 'kube-dns');
  const found = await Promise.all(
    Object.entries(POLICY_LISTS).map(async ([kind, path]) => {
      const policy = (await listWithRetries<NetworkPolicy>(master, path)).find(mayApply);
      return policy && `${kind} ${policy.metadata.name}`;
    }),
  );
  return found.find(Boolean);
}
