import { textsIn, valueAt } from '../../schema/types.ts';
import { readExistingNode } from '../adoption/existing-node.ts';
import { BUNDLE_VARIABLES } from '../bundle/variables.ts';
import { HOST_VARIABLES } from '../host/variables.ts';
import { CLUSTER_SETTINGS } from '../model/cluster-settings.ts';
import { NodeReport, type NodeSettings } from '../model/inventory-host.ts';
import { nodesSeenBy, type NodeState } from '../model/node-state.ts';
import { pick } from '../model/schemas.ts';
import { withoutV } from '../model/versions.ts';
import { NODE_VARIABLES } from '../node/variables.ts';
import { observeNode } from '../observe/node.ts';
import { extraKubeletFlags } from '../role/cluster-settings.ts';
import { roleModule, step } from '../role/module.ts';
import { ownRole, skippedChecks, variables, type Variable, type HostVariables } from '../role/variables.ts';
import { RUNTIME_VARIABLES } from '../runtime/variables.ts';

const HOST_SETTINGS = {
  ...pick(NODE_VARIABLES, 'kubernetes_node_ip', 'kubernetes_ignore_preflight_errors'),
  ...pick(RUNTIME_VARIABLES, 'kubernetes_containerd_source', 'kubernetes_containerd_version', 'kubernetes_registries'),
  ...pick(
    HOST_VARIABLES,
    'kubernetes_http_proxy',
    'kubernetes_selinux',
    'kubernetes_firewall',
    'kubernetes_allow_reboot',
  ),
  ...pick(BUNDLE_VARIABLES, 'kubernetes_bundle'),
  ...pick(CLUSTER_SETTINGS, 'kubernetes_config_init_configuration'),
};

/** What the inventory asks of the task's host. */
export const nodeSettings: Variable<NodeSettings, HostVariables> = (controller) => {
  const { kubernetes_http_proxy: proxy, ...host } = variables(HOST_SETTINGS)(controller);
  const [ip, hasBundle] = [host.kubernetes_node_ip, host.kubernetes_bundle !== null];
  return {
    ips: ip === null ? [] : [ip],
    containerdSource: host.kubernetes_containerd_source,
    containerdVersion: withoutV(host.kubernetes_containerd_version) ?? null,
    kubeletFlags: extraKubeletFlags(controller).map(({ name }) => name),
    ignoredChecks: host.kubernetes_ignore_preflight_errors,
    ignoredAtInit: textsIn(
      valueAt(host.kubernetes_config_init_configuration, ['nodeRegistration', 'ignorePreflightErrors']),
    ),
    skippedChecks: skippedChecks(controller),
    selinux: host.kubernetes_selinux,
    firewall: host.kubernetes_firewall,
    allowsReboot: host.kubernetes_allow_reboot,
    hasBundle,
    hasImageRoute: hasBundle || Object.keys(host.kubernetes_registries).length > 0 || proxy !== null,
  };
};

export const readNode = roleModule(
  { name: 'kubernetes_node_state', summary: 'Reads what is on a host.', keepsSecrets: true },
  step({
    variables: { role: ownRole, settings: nodeSettings },
    result: NodeReport,
    async probe({ role }, host): Promise<NodeState> {
      const state = await observeNode(host, role);
      const { record, unfinished, has, credentials } = state;
      if (record || unfinished || !has.ca || !has.kubeletConf || !credentials) return state;
      return { ...state, existing: await readExistingNode(host, credentials.node, nodesSeenBy(state) !== undefined) };
    },
    diff: ({ settings }, state) => ({ result: { state, settings } }),
  }),
);
