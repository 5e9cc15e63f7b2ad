import type { HostReader, HostWriter } from '../../modules/module.ts';
import { get, mergePatch } from '../clients/api.ts';
import { clusterConfigurationOf, kubeletConfigOf } from '../clients/kubeadm.ts';
import { applyVerdict, compare } from '../clients/server-side-apply.ts';
import type { ClusterNode } from '../model/cluster-plan.ts';
import { SYSTEM, type ConfigMap } from '../model/objects.ts';
import { clusterNode, clusterSettings } from '../role/cluster-settings.ts';
import { oneOf, roleModule, step } from '../role/module.ts';
import { clusterPlan } from '../role/variables.ts';

const KUBELET_CONFIG_MAP = `${SYSTEM}/configmaps/kubelet-config`;

async function storedKubeletConfig(master: HostReader): Promise<string> {
  return (await get<ConfigMap>(master, KUBELET_CONFIG_MAP))?.data?.['kubelet'] ?? '';
}

/** Takes out what kubeadm found on this host. A stored resolver file may stay until `removeResolver` removes it. */
function forAllNodes(own: string, stored: string, { settings }: ClusterNode): string {
  const withoutSocket = own.replace(/^(containerRuntimeEndpoint:) .*/m, '$1 ""');
  if ('resolvConf' in settings.kubernetes_config_kubelet_configuration) return withoutSocket;
  const RESOLVER = /^resolvConf: .*\n/m;
  const same = withoutSocket.replace(RESOLVER, '');
  return stored.replace(RESOLVER, '') === same ? stored : same;
}

const update = step({
  variables: { node: clusterNode },
  async probe({ node }, master) {
    const [cluster, own, stored] = await Promise.all([
      clusterConfigurationOf(node, master),
      kubeletConfigOf({ ...node, plan: { ...node.plan, inherited: null } }, master),
      storedKubeletConfig(master),
    ]);
    const objects = Object.entries({
      'kubeadm-config': { ClusterConfiguration: cluster },
      'kubelet-config': { kubelet: forAllNodes(own, stored, node) },
    }).map(([name, data]) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data }));
    return compare(master, objects, 'kube-system', true);
  },
  diff(_, comparisons) {
    const { changes = [] } = applyVerdict(comparisons);
    // A component's environment may hold a password, also one that the inventory no longer has.
    for (const { diff } of changes) if (diff) diff.private = (diff.before + diff.after).includes('extraEnvs');
    return { changes };
  },
});

/**
 * kubeadm init stores systemd-resolved's file if its own host has one, and a node without that file could then start
 * no pod. kubeadm join and kubeadm upgrade add the line themselves on each host that runs systemd-resolved.
 */
const removeResolver = step({
  variables: { cluster: clusterPlan, settings: clusterSettings },
  async probe({ cluster: { upgrade, nodes }, settings }, master) {
    const willBeRead = upgrade !== null || Object.values(nodes).some(({ action }) => action === 'join');
    const isWanted = 'resolvConf' in settings.kubernetes_config_kubelet_configuration;
    return willBeRead && !isWanted ? storedKubeletConfig(master) : '';
  },
  diff(_, stored) {
    const kubelet = stored.replace('\nresolvConf: /run/systemd/resolve/resolv.conf\n', '\n');
    if (kubelet === stored) return {};
    const apply = (master: HostWriter): Promise<undefined> =>
      mergePatch(master, KUBELET_CONFIG_MAP, { data: { kubelet } });
    return { changes: [{ summary: 'remove resolvConf from the ConfigMap kubelet-config', apply }] };
  },
});

export const storedConfig = roleModule(
  {
    name: 'kubernetes_stored_config',
    summary: 'Keeps the ConfigMaps current from which kubeadm configures the nodes that join or are upgraded.',
    keepsSecrets: true,
  },
  oneOf('action', { update, remove_resolver: removeResolver }),
);
