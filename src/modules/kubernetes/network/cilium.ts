import { ciliumValues } from '../../../kubernetes/cilium.ts';
import { clusterOf } from '../../../kubernetes/cluster.ts';
import { clusterSettings, skipsAddon } from '../../../kubernetes/cluster-settings.ts';
import { setting } from '../../../kubernetes/variables.ts';
import { validateValue } from '../../../schema/validate.ts';
import { fields, Type } from '../../../schema/types.ts';
import { defineModule } from '../../module.ts';
import { helmRelease } from '../helm.ts';

export const cilium = defineModule({
  name: 'kubernetes_cilium',
  summary: "Installs Cilium's chart with the cluster's values. It runs on a master.",
  params: fields({
    chart: Type.String({ description: "The path of upstream's chart on the host." }),
    helm: Type.String({ description: 'The path of Helm on the host.' }),
  }),
  prepare({ chart, helm }, controller) {
    const shared = clusterSettings(controller);
    const nodes = controller
      .peers('inventory_hostname')
      .filter(({ groups, absent }) => !absent && (groups.includes('masters') || groups.includes('workers')));
    const site = {
      podCidr: shared.kubernetes_pod_network.cidr,
      nodes: nodes.length,
      directEndpoint: skipsAddon(shared, 'kube-proxy') ? clusterOf(controller).endpoint : undefined,
    };
    const values = ciliumValues(site, setting(controller, 'kubernetes_cilium_values'));
    const release = { name: 'cilium', release_namespace: 'kube-system', chart_ref: chart, binary_path: helm, values };
    return validateValue(release, helmRelease.params, 'helm');
  },
  probe: (release, master) => helmRelease.probe(release, master),
  diff: (release, observed) => helmRelease.diff(release, observed),
});
