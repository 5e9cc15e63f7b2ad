import { isMap, mergeMaps } from '../../schema/types.ts';
import type { ClusterSettings } from './cluster-settings.ts';
import { FLAG_VARIABLES, flagMap, parseFlags } from './flags.ts';
import type { NodeInheritance } from './record.ts';

// An adopted cluster keeps each setting that it had until the inventory sets it. From then on it is the inventory's.

type Data = Record<string, unknown>;

const FREE_FORMS = [
  'kubernetes_config_init_configuration',
  'kubernetes_config_cluster_configuration',
  'kubernetes_config_kubelet_configuration',
  'kubernetes_config_kube_proxy_configuration',
] as const;

function flagsOf(settings: ClusterSettings, name: (typeof FLAG_VARIABLES)[number]): Record<string, string[]> {
  return flagMap(parseFlags(settings[name], name));
}

/** The parts of `data` for which `claimed` has no value. */
function without(data: Data, claimed: Data): Data {
  return Object.fromEntries(
    Object.entries(data).flatMap(([key, value]) => {
      const claim = claimed[key];
      if (claim === undefined) return [[key, value]];
      return isMap(value) && isMap(claim) ? [[key, without(value, claim)]] : [];
    }),
  );
}

export function unclaimed(inherited: ClusterSettings, declared: ClusterSettings): ClusterSettings {
  const { kubernetes_cert_sans: sans, kubernetes_apiserver_extra_volumes: volumes } = declared;
  return {
    ...inherited,
    ...Object.fromEntries(
      FLAG_VARIABLES.map((name) => [name, without(flagsOf(inherited, name), flagsOf(declared, name))]),
    ),
    ...Object.fromEntries(FREE_FORMS.map((name) => [name, without(inherited[name], declared[name])])),
    kubernetes_cert_sans: inherited.kubernetes_cert_sans.filter((san) => !sans.includes(san)),
    kubernetes_apiserver_extra_volumes: inherited.kubernetes_apiserver_extra_volumes.filter(
      (own) => !volumes.some(({ name, mountPath }) => name === own.name || mountPath === own.mountPath),
    ),
  };
}

export function unclaimedOnNode(
  own: NodeInheritance,
  declared: ClusterSettings,
  kubeletFlags: readonly string[],
): NodeInheritance {
  return {
    ...own,
    kubelet_args: own.kubelet_args.filter(({ name }) => !kubeletFlags.includes(name)),
    kubelet: without(own.kubelet, declared.kubernetes_config_kubelet_configuration),
  };
}

/** `inherited` holds only what is unclaimed. The pod network stays its owner's, unless the inventory names its manifest. */
export function withInherited(declared: ClusterSettings, inherited: ClusterSettings | null): ClusterSettings {
  if (!inherited) return declared;
  const { cni, cidr } = declared.kubernetes_pod_network;
  return {
    ...declared,
    ...Object.fromEntries(
      FLAG_VARIABLES.map((name) => [name, { ...flagsOf(inherited, name), ...flagsOf(declared, name) }]),
    ),
    ...Object.fromEntries(FREE_FORMS.map((name) => [name, mergeMaps(inherited[name], declared[name])])),
    kubernetes_pod_network: { cni: typeof cni === 'string' ? inherited.kubernetes_pod_network.cni : cni, cidr },
    kubernetes_api_endpoint: declared.kubernetes_api_endpoint ?? inherited.kubernetes_api_endpoint,
    kubernetes_cert_sans: [...inherited.kubernetes_cert_sans, ...declared.kubernetes_cert_sans],
    kubernetes_apiserver_extra_volumes: [
      ...inherited.kubernetes_apiserver_extra_volumes,
      ...declared.kubernetes_apiserver_extra_volumes,
    ],
  };
}
