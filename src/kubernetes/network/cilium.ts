import { mergeMaps, Type } from '../../schema/types.ts';
import { validateValue } from '../../schema/validate.ts';
import { helmRelease } from '../addons/helm.ts';
import { rangesOf, skipsAddon } from '../model/cluster-settings.ts';
import { clusterSettings } from '../role/cluster-settings.ts';
import { step } from '../role/module.ts';
import { clusterPlan, inventoryHosts, variable, type Variable } from '../role/variables.ts';
import { NETWORK_VARIABLES } from './variables.ts';

/** `directEndpoint` is the API's `HOST:PORT` if the cluster runs no kube-proxy, and so has no Service address for it. */
export function ciliumValues(
  { podRanges, nodes, directEndpoint }: { podRanges: string[]; nodes: number; directEndpoint: string | undefined },
  overrides: Record<string, unknown>,
): Record<string, unknown> {
  const [host, port] = directEndpoint?.split(':') ?? [];
  const generated = {
    // The chart's own range is 10.0.0.0/8, whatever kubeadm was told.
    ipam: { operator: { clusterPoolIPv4PodCIDRList: podRanges } },
    // Without these three, pods go on with the old values until something else restarts them.
    rollOutCiliumPods: true,
    envoy: { rollOutPods: true },
    // Two operators cannot share a node.
    operator: { rollOutPods: true, replicas: nodes > 1 ? 2 : 1 },
    ...(host !== undefined && { kubeProxyReplacement: true, k8sServiceHost: host, k8sServicePort: Number(port) }),
  };
  return mergeMaps(generated, overrides);
}

const chartValues = variable(NETWORK_VARIABLES, 'kubernetes_cilium_values');
const presentNodes: Variable<number> = (controller) =>
  inventoryHosts(controller).filter(({ absent }) => !absent).length;

/** Installs the chart with the cluster's values. `chart` and `helm` are paths on the master. */
export const cilium = step({
  params: { chart: Type.String(), helm: Type.String() },
  variables: { cluster: clusterPlan, settings: clusterSettings, nodes: presentNodes, overrides: chartValues },
  async probe({ chart, helm, cluster, settings, nodes, overrides }, master) {
    const directEndpoint = skipsAddon(settings, 'kube-proxy') ? cluster.endpoint : undefined;
    const values = ciliumValues({ ...rangesOf(settings), nodes, directEndpoint }, overrides);
    const given = { name: 'cilium', release_namespace: 'kube-system', chart_ref: chart, binary_path: helm, values };
    const release = validateValue(given, helmRelease.params, 'helm');
    return { release, observed: await helmRelease.probe(release, master) };
  },
  diff: (_, { release, observed }) => ({ changes: helmRelease.diff(release, observed).changes }),
});
