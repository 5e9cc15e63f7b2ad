import { TaskFailure } from '../../modules/module.ts';
import { isMap, valueAt } from '../../schema/types.ts';
import type { ApiObject } from '../clients/server-side-apply.ts';
import type { PodContainer } from '../model/objects.ts';

// kprov's settings in the manifests of flannel and Calico.

/** A copy of upstream's objects, with the two parts of it that kprov edits. */
function editableCopy(
  upstream: readonly ApiObject[],
  names: { network: string; configMap: string; container: string },
): { objects: ApiObject[]; data: Record<string, unknown>; container: PodContainer } {
  const objects = structuredClone([...upstream]);
  const map = objects.find(({ kind, metadata }) => kind === 'ConfigMap' && metadata.name.endsWith(names.configMap));
  const container = objects
    .filter(({ kind }) => kind === 'DaemonSet')
    .flatMap((set) => valueAt(set, ['spec', 'template', 'spec', 'containers']))
    .find((each): each is PodContainer => valueAt(each, ['name']) === names.container);
  const data = map?.['data'];
  if (!isMap(data) || !container) throw new TaskFailure(`the manifest is not laid out as ${names.network}'s is`);
  return { objects, data, container };
}

/** Sets the pod range and the interface in upstream's objects. */
export function configureFlannel(upstream: readonly ApiObject[], podCidr: string): ApiObject[] {
  const names = { network: 'flannel', configMap: '', container: 'kube-flannel' };
  const { objects, data, container } = editableCopy(upstream, names);
  const network = data['net-conf.json'];
  if (typeof network !== 'string') throw new TaskFailure("the manifest is not laid out as flannel's is");

  data['net-conf.json'] = `${JSON.stringify({ ...JSON.parse(network), Network: podCidr }, null, 2)}\n`;
  // Left to itself flannel takes the interface of the default route, which need not lead to the other nodes.
  (container.env ??= []).push({ name: 'NODE_IP', valueFrom: { fieldRef: { fieldPath: 'status.hostIP' } } });
  (container.args ??= []).push('--iface=$(NODE_IP)');
  // Upstream's timing has a working pod unready for up to 15 s. It is still marked unready after 30 s of failure.
  const timing = { initialDelaySeconds: 1, periodSeconds: 2, failureThreshold: 15 };
  container.readinessProbe &&= { ...container.readinessProbe, ...timing };
  return objects;
}

/**
 * Sets the pod range and the node's address in upstream's objects, and swaps BGP and IP-in-IP for VXLAN,
 * which is plain UDP and so passes networks that drop the other two.
 */
export function configureCalico(upstream: readonly ApiObject[], podCidr: string): ApiObject[] {
  const names = { network: 'Calico', configMap: 'calico-config', container: 'calico-node' };
  const { objects, data, container } = editableCopy(upstream, names);
  const settings = {
    CALICO_IPV4POOL_CIDR: podCidr,
    CALICO_IPV4POOL_IPIP: 'Never',
    CALICO_IPV4POOL_VXLAN: 'Always',
    // Left to itself Calico takes the first interface that it finds.
    IP_AUTODETECTION_METHOD: 'kubernetes-internal-ip',
  };
  container.env = [
    ...(container.env ?? []).filter(({ name }) => !(name in settings)),
    ...Object.entries(settings).map(([name, value]) => ({ name, value })),
  ];
  data['calico_backend'] = 'vxlan';
  // That backend runs no BIRD, so probes that ask for it would always fail.
  for (const probe of [container.livenessProbe, container.readinessProbe]) {
    if (probe?.exec) probe.exec.command = probe.exec.command?.filter((word) => !word.startsWith('-bird-'));
  }
  return objects;
}
