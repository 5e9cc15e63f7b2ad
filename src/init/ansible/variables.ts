// The variables of geerlingguy.kubernetes and of kubespray, as those of the `kubernetes` role.
import { KubernetesVariables } from '../../kubernetes/index.ts';

import { isMap, mergeMaps } from '../../schema/types.ts';
import type { HostVariables } from './host-variables.ts';

type RoleVariables = Partial<Record<string, unknown>>;

/** A variable's name there, and what its value means here. */
type Translations = Record<string, (value: unknown, vars: HostVariables) => RoleVariables>;

const renamed =
  (name: string) =>
  (value: unknown): RoleVariables => ({ [name]: value });

const GEERLINGGUY: Translations = {
  ...Object.fromEntries(Object.keys(KubernetesVariables.properties).map((name) => [name, renamed(name)])),
  kubernetes_ignore_preflight_errors: (value) => ({
    kubernetes_ignore_preflight_errors: typeof value === 'string' ? value.split(/\s*,\s*/) : value,
  }),
  // That role's way to give a node its address. kprov has a variable for it, and refuses the flag.
  kubernetes_kubelet_extra_args(value) {
    const flag = typeof value === 'string' ? /(?:^|\s)--node-ip[=\s]+(\S+)/.exec(value) : null;
    if (!flag) return { kubernetes_kubelet_extra_args: value };
    const others = flag.input.replace(flag[0], '').trim();
    return { kubernetes_node_ip: flag[1], ...(others && { kubernetes_kubelet_extra_args: others }) };
  },
};

/** Often set for all hosts, although only a master reads it. */
const GEERLINGGUY_MASTER: Translations = { kubernetes_apiserver_advertise_address: renamed('kubernetes_node_ip') };

const KUBESPRAY: Translations = {
  ip: renamed('kubernetes_node_ip'),
  node_labels: renamed('kubernetes_node_labels'),
  node_taints: renamed('kubernetes_node_taints'),
  kube_version: (value) => ({ kubernetes_version: typeof value === 'string' ? value.replace(/^v/, '') : value }),
  kube_network_plugin: (cni) => ({ kubernetes_pod_network: { cni: cni === 'cni' ? 'none' : cni } }),
  kube_pods_subnet: (cidr) => ({ kubernetes_pod_network: { cidr } }),
  kube_service_addresses: renamed('kubernetes_service_cidr'),
  dns_domain: renamed('kubernetes_dns_domain'),
  kube_image_repo: renamed('kubernetes_image_repository'),
  supplementary_addresses_in_ssl_keys: renamed('kubernetes_cert_sans'),
  kubelet_max_pods: (maxPods) => ({ kubernetes_kubelet_extra_args: { 'max-pods': maxPods } }),
  kube_kubeadm_apiserver_extra_args: renamed('kubernetes_apiserver_extra_args'),
  kube_kubeadm_controller_extra_args: renamed('kubernetes_controller_manager_extra_args'),
  kube_kubeadm_scheduler_extra_args: renamed('kubernetes_scheduler_extra_args'),
  kubelet_config_extra_args: renamed('kubernetes_config_kubelet_configuration'),
  http_proxy: (url) => ({ kubernetes_http_proxy: { url } }),
  loadbalancer_apiserver(value, vars) {
    const { address = vars.take('apiserver_loadbalancer_domain_name'), port = 6443 } = isMap(value) ? value : {};
    return { kubernetes_api_endpoint: [address, port].join(':') };
  },
};

/** Nothing here checks a value: what the role refuses is taken out when the inventory is validated. */
export function roleVariables(
  vars: HostVariables,
  is: { master: boolean; kubespray: boolean },
): Record<string, unknown> {
  const translations = { ...(is.kubespray && KUBESPRAY), ...(is.master && GEERLINGGUY_MASTER), ...GEERLINGGUY };
  return Object.entries(translations).reduce<Record<string, unknown>>((all, [name, translate]) => {
    const value = vars.take(name);
    return value === undefined ? all : mergeMaps(all, translate(value, vars));
  }, {});
}
