import { ask, type ApiResponse } from '../../../kubernetes/api.ts';
import type { Services } from '../../../kubernetes/checks/network/legs.ts';
import { CORE_DNS_PODS, SYSTEM, type Pod } from '../../../kubernetes/objects.ts';
import { TaskFailure, type HostReader } from '../../module.ts';
import { Poller } from '../../poller.ts';

const API_SECONDS = 60;

/** Repeats a request while the API server is away. Gives the body, or undefined for what does not exist. */
export async function insist(request: () => Promise<ApiResponse | undefined>): Promise<unknown> {
  const poller = new Poller();
  for (;;) {
    const { status, body, problem } = (await request()) ?? {};
    if (problem === undefined || status === 404) return body;
    if (poller.hasLasted(API_SECONDS)) throw new TaskFailure(problem);
    await poller.pause();
  }
}

async function getPatiently<Body>(master: HostReader, path: string): Promise<Body | undefined> {
  return (await insist(() => ask(master, path))) as Body | undefined;
}

export async function listPatiently<Item>(master: HostReader, path: string): Promise<Item[]> {
  return (await getPatiently<{ items: Item[] }>(master, path))?.items ?? [];
}

export interface Addons {
  hasKubeProxy: boolean;
  /** Undefined without CoreDNS. */
  dnsDomain: string | undefined;
}

export async function servicesOf(master: HostReader, { hasKubeProxy, dnsDomain }: Addons): Promise<Services> {
  const [api, dns] = await Promise.all(
    ['/api/v1/namespaces/default/services/kubernetes', `${SYSTEM}/services/kube-dns`].map(
      async (path) => (await getPatiently<{ spec: { clusterIP: string } }>(master, path))?.spec.clusterIP,
    ),
  );
  return {
    // CoreDNS is ready only once it has reached the API's Service, so something has taken kube-proxy's place.
    api: hasKubeProxy || dnsDomain ? api : undefined,
    dns: dns && dnsDomain ? { address: dns, name: `kubernetes.default.svc.${dnsDomain}` } : undefined,
  };
}

export async function dnsNodes(master: HostReader): Promise<string[]> {
  const pods = await listPatiently<Pod>(master, CORE_DNS_PODS);
  return [...new Set(pods.flatMap(({ spec }) => spec.nodeName ?? []))].sort();
}

interface Policy {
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

/** Names a policy that may apply to the proof's pods or to CoreDNS. */
export async function restrictingPolicy(master: HostReader): Promise<string | undefined> {
  const mayApply = ({ spec }: Policy): boolean =>
    Object.values(spec?.podSelector?.matchLabels ?? {}).every((value) => value === 'kube-dns');
  const found = await Promise.all(
    Object.entries(POLICY_LISTS).map(async ([kind, path]) => {
      const policy = (await listPatiently<Policy>(master, path)).find(mayApply);
      return policy && `${kind} ${policy.metadata.name}`;
    }),
  );
  return found.find(Boolean);
}
