import type { Change } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { Type } from '../../schema/types.ts';
import { applyVerdict, compare, readManifest } from '../clients/server-side-apply.ts';
import { oneOf, roleModule, step, type Step } from '../role/module.ts';
import { bridge, BRIDGE_CONFLIST } from './bridge.ts';
import { cilium } from './cilium.ts';
import { configureCalico, configureFlannel } from './manifests.ts';

/** Applies upstream's manifest, which is at `manifest` on the master, with kprov's settings. */
function fromManifest(configure: typeof configureFlannel, namespace: string): Step {
  return step({
    params: { manifest: Type.String(), cidr: Type.String() },
    probe: async ({ manifest, cidr }, master) =>
      compare(master, configure(await readManifest(master, manifest), cidr), namespace, true),
    diff: (_, comparisons) => applyVerdict(comparisons),
  });
}

export const cni = roleModule(
  { name: 'kubernetes_cni', summary: 'Installs the pod network.' },
  oneOf('plugin', {
    flannel: fromManifest(configureFlannel, 'kube-flannel'),
    calico: fromManifest(configureCalico, 'kube-system'),
    cilium,
    bridge,
  }),
);

/** A Node that was deleted comes back with another pod range, so what used the old one must go first. */
export const CLEAR_NETWORK = {
  summary: "remove the node's earlier pod network",
  apply: sh`for link in cni0 flannel.1; do ip link del "$link" 2>/dev/null || :; done
    rm -rf /var/lib/cni/networks/cbr0 /var/lib/cni/networks/kprov /run/flannel/subnet.env \
      /etc/cni/net.d/10-flannel.conflist ${BRIDGE_CONFLIST}`,
} satisfies Change;
