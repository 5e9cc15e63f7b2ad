import { isDeepStrictEqual } from 'node:util';
import { recordedForm, type ClusterSettings } from '../model/cluster-settings.ts';
import type { InventoryHost } from '../model/inventory-host.ts';
import { nodesSeenBy, type ExistingNode, type NodeState, type NodeSummary } from '../model/node-state.ts';
import { latestRestore, RECORD_FORMAT, type NodeRecord } from '../model/record.ts';

type Unmanaged = InventoryHost & { state: NodeState & { existing: ExistingNode } };

const isUnmanaged = (host: InventoryHost): host is Unmanaged => Boolean(host.state?.existing);

/** The inventory must state these as they are, since they can never change. */
const FIXED: Record<string, (settings: ClusterSettings) => string> = {
  'kubernetes_pod_network.cidr': (settings) => settings.kubernetes_pod_network.cidr,
  kubernetes_service_cidr: (settings) => settings.kubernetes_service_cidr,
  kubernetes_dns_domain: (settings) => settings.kubernetes_dns_domain,
  kubernetes_image_repository: (settings) => settings.kubernetes_image_repository,
};

/** Gives each node that plain kubeadm built the record that it would have if kprov had, so that nothing else differs. */
export function adopt(
  hosts: readonly InventoryHost[],
  cluster: string,
  declared: ClusterSettings,
  refusals: string[],
): { hosts: readonly InventoryHost[]; adopting: string[] } {
  const unmanaged = hosts.filter(isUnmanaged);
  const serving = hosts.flatMap(({ state }) => (state && nodesSeenBy(state) ? [state] : []));
  const reference = serving.find(({ record }) => record) ?? serving[0];
  if (unmanaged.length === 0 || !reference) return { hosts, adopting: [] };

  const { record: known } = reference;
  const common = known
    ? { settings: known.settings, inherited_settings: known.inherited_settings, cni_version: known.cni_version }
    : commonSettings(unmanaged, declared, refusals);
  const restore = latestRestore(hosts.map(({ state }) => state?.record));
  const adopting: string[] = [];
  const withRecord = (host: Unmanaged): InventoryHost => {
    const { name, role, state } = host;
    const node = nodesSeenBy(reference)?.[name];
    for (const obstacle of obstaclesOf(host, node, declared))
      refusals.push(`${name} cannot be adopted: it ${obstacle}`);
    if (host.selected && !host.absent) adopting.push(name);
    const { files, kubeletArgs, kubelet, containerd, controlPlane } = state.existing;
    const forAll = common.inherited_settings?.kubernetes_config_kubelet_configuration ?? {};
    const ownKeys = Object.entries(kubelet).filter(([key, value]) => !isDeepStrictEqual(value, forAll[key]));
    const record: NodeRecord = {
      format: RECORD_FORMAT,
      cluster,
      ca: state.ca,
      node: name,
      role,
      ip: controlPlane?.ip ?? node?.ip ?? '',
      version: node?.version ?? '',
      files,
      inherited: {
        kubelet_args: kubeletArgs,
        kubelet: Object.fromEntries(ownKeys),
        containerd,
        schedulable: !node?.taints.includes('node-role.kubernetes.io/control-plane'),
      },
      ...(role === 'master' && common),
      ...(restore && { restore }),
    };
    return { ...host, state: { ...state, record } };
  };
  // A host with another CA is left to be refused as another cluster's.
  const adopted = hosts.map((host) => (isUnmanaged(host) && host.state.ca === reference.ca ? withRecord(host) : host));
  return { hosts: adopted, adopting };
}

function obstaclesOf(
  { name, role, state }: Unmanaged,
  node: NodeSummary | undefined,
  declared: ClusterSettings,
): string[] {
  const { credentials, existing, containerd, has } = state;
  if (credentials?.node !== name)
    return [`is the node "${credentials?.node ?? ''}", so give it that name in the inventory`];
  const patched =
    'patches' in declared.kubernetes_config_init_configuration ? [] : (existing.controlPlane?.patched ?? []);
  const keepsSwap = existing.kubelet['failSwapOn'] === false;
  const obstacles = [
    !node && 'has no Node in the cluster',
    has.apiServer !== (role === 'master') && `belongs in the group ${has.apiServer ? 'masters' : 'workers'}`,
    has.apiServer &&
      !existing.controlPlane &&
      existing.obstacles.length === 0 &&
      'has an API server that does not answer',
    !containerd && 'does not run containerd from a package',
    existing.kubelet['cgroupDriver'] !== 'systemd' && 'does not use the cgroup driver systemd',
    keepsSwap &&
      declared.kubernetes_config_kubelet_configuration['failSwapOn'] === undefined &&
      'may use swap, so set failSwapOn in kubernetes_config_kubelet_configuration',
    patched.length > 0 &&
      `has its own ${patched.join(', ')}, so name patches for that in kubernetes_config_init_configuration`,
  ];
  return [...existing.obstacles, ...obstacles.filter((obstacle) => typeof obstacle === 'string')];
}

/** Masters may differ only in their certificates' names, which are pooled. */
function commonSettings(
  unmanaged: readonly Unmanaged[],
  declared: ClusterSettings,
  refusals: string[],
): Pick<NodeRecord, 'settings' | 'inherited_settings'> {
  const masters = unmanaged.flatMap(({ name, state: { existing } }) =>
    existing.controlPlane ? [{ name, ...existing.controlPlane }] : [],
  );
  const [first, ...others] = masters;
  if (!first) return {};
  const sans = [...new Set(masters.flatMap(({ settings }) => settings.kubernetes_cert_sans))];
  const complete = (settings: ClusterSettings): ClusterSettings => ({
    ...settings,
    kubernetes_cert_sans: sans,
    // A cluster does not store how it was initialised, so the inventory's settings for that count.
    kubernetes_config_init_configuration: {
      ...settings.kubernetes_config_init_configuration,
      ...declared.kubernetes_config_init_configuration,
    },
    kubernetes_pod_network: {
      ...settings.kubernetes_pod_network,
      cidr: settings.kubernetes_pod_network.cidr || declared.kubernetes_pod_network.cidr,
    },
  });
  const inherited = complete(first.settings);
  const settings = recordedForm(inherited);
  for (const other of others) {
    const theirs = recordedForm(complete(other.settings));
    const differing = Object.keys(settings).filter((name) => !isDeepStrictEqual(settings[name], theirs[name]));
    if (differing.length > 0)
      refusals.push(
        `${first.name} and ${other.name} differ in what would be ${differing.join(', ')}: make their static pods agree`,
      );
  }
  for (const [name, valueIn] of Object.entries(FIXED)) {
    if (valueIn(inherited) !== valueIn(declared))
      refusals.push(`to adopt this cluster, set ${name} to ${valueIn(inherited)}`);
  }
  return { settings, inherited_settings: inherited };
}
