import { InputError, Problems } from '../../diagnostics/diagnostic.ts';
import type { Controller } from '../../modules/module.ts';
import { valueAt } from '../../schema/types.ts';
import { planOf, type ClusterNode } from '../model/cluster-plan.ts';
import { CLUSTER_SETTINGS, type ClusterSettings } from '../model/cluster-settings.ts';
import { FLAG_VARIABLES, KUBELET_FLAGS_VARIABLE, parseFlags, type Flag, type Flags } from '../model/flags.ts';
import { withInherited } from '../model/inheritance.ts';
import { networkOf, overlap } from '../model/ranges.ts';
import { clusterWide, IPV4, orNull, text } from '../model/schemas.ts';
import { clusterPlan, exactVersion, variable, variables, type Variable, type HostVariables } from './variables.ts';

// The variables that kubeadm's config is made from. Masters record them, and an adopted cluster brings its own.

const FREE_FORM = 'kubernetes_config_cluster_configuration';

/** Other parts of the role depend on these. Each has what to do instead. */
const RESERVED_KEYS = {
  kubernetesVersion: 'set kubernetes_version',
  clusterName: "set the inventory's name",
  controlPlaneEndpoint: 'set kubernetes_api_endpoint',
  'networking.podSubnet': 'set kubernetes_pod_network',
  'networking.serviceSubnet': 'set kubernetes_service_cidr',
  'networking.dnsDomain': 'set kubernetes_dns_domain',
  'apiServer.certSANs': 'set kubernetes_cert_sans',
  certificatesDir: 'mount the folder at /etc/kubernetes/pki',
  'etcd.local.dataDir': 'mount the disk at /var/lib/etcd',
  'etcd.external': 'leave it out: kprov runs etcd on the masters',
};

export const FLOATING_IP_VARIABLE = {
  kubernetes_floating_ip: clusterWide(
    orNull(text(`^${IPV4}$`, 'an IPv4 address')),
    "A free address on the masters' link, for clients outside the cluster. A master with a healthy API server holds it.",
  ),
};

/** What the cluster is to have: the inventory's settings, over those of an adopted cluster. */
export const clusterSettings: Variable<ClusterSettings> = (controller) =>
  withInherited(declaredSettings(controller), clusterPlan(controller).inherited);

/** What the inventory says. */
export function declaredSettings(controller: Controller): ClusterSettings {
  const settings = variables(CLUSTER_SETTINGS)(controller);
  const problems = new Problems();
  const pods = { cidr: settings.kubernetes_pod_network.cidr, path: ['kubernetes_pod_network', 'cidr'] };
  const services = { cidr: settings.kubernetes_service_cidr, path: ['kubernetes_service_cidr'] };
  if (overlap(pods.cidr, services.cidr)) {
    const about = { variables: [pods.path, services.path] };
    problems.add({ message: `the pod range ${pods.cidr} overlaps the service range ${services.cidr}`, about });
  }
  for (const { cidr, path } of [pods, services].filter((range) => networkOf(range.cidr) !== range.cidr)) {
    problems.add({
      message: `${cidr} does not start a range`,
      hint: `did you mean ${networkOf(cidr)}?`,
      about: { variables: [path] },
    });
  }
  for (const [key, hint] of Object.entries(RESERVED_KEYS)) {
    const path = [FREE_FORM, ...key.split('.')];
    if (valueAt(settings, path) === undefined) continue;
    problems.add({ message: `${FREE_FORM} cannot set ${key}`, hint, about: { variables: [path] } });
  }
  for (const name of FLAG_VARIABLES) problems.attempt(() => flagsIn(controller, name, settings[name]));
  problems.throwIfAny();
  const floating = variable(FLOATING_IP_VARIABLE, 'kubernetes_floating_ip')(controller);
  return floating ? { ...settings, kubernetes_cert_sans: [...settings.kubernetes_cert_sans, floating] } : settings;
}

/** Parses the value of a variable that holds flags. */
function flagsIn(controller: HostVariables, name: string, value: Flags): Flag[] {
  if (!controller.isSecretVariable(name)) return parseFlags(value, name);
  throw new InputError({
    message: `a secret in ${name} would show in the node's process list`,
    hint: 'put it in a file, and name the file in a flag',
    about: { variables: [[name]] },
  });
}

export const clusterNode: Variable<ClusterNode> = (controller) => nodeAt(exactVersion, controller);

export function nodeAt(version: Variable<string>, controller: Controller): ClusterNode {
  const [cluster, name] = [clusterPlan(controller), controller.hostName];
  return {
    cluster,
    name,
    plan: planOf(cluster, name),
    version: version(controller),
    settings: clusterSettings(controller),
  };
}

const SET_ELSEWHERE = new Map([
  ['node-ip', 'set kubernetes_node_ip'],
  ['hostname-override', "the host's name in the inventory is the node's name"],
  ['node-labels', 'set kubernetes_node_labels, which also takes labels that a kubelet may not give itself'],
  ['register-with-taints', 'set kubernetes_node_taints'],
]);

export function extraKubeletFlags(controller: HostVariables): Flag[] {
  const VARIABLE = 'kubernetes_kubelet_extra_args';
  const flags = flagsIn(controller, VARIABLE, variable(KUBELET_FLAGS_VARIABLE, VARIABLE)(controller));
  for (const { name } of flags) {
    const hint = SET_ELSEWHERE.get(name);
    if (hint)
      throw new InputError({
        message: `${VARIABLE} cannot set ${name}`,
        hint,
        about: { variables: [[VARIABLE, name]] },
      });
  }
  return flags;
}
