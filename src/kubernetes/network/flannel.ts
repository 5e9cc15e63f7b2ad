import { TaskFailure } from '../../modules/module.ts';
import type { ApiObject } from '../clients/server-side-apply.ts';
import { editableCopy } from './upstream-manifest.ts';

/** Sets the pod range and the interface in upstream's objects. */
export function configureFlannel(upstream: readonly ApiObject[], podCidr: string): ApiObject[] {
  const { objects, data, container } = editableCopy(upstream, {
    network: 'flannel',
    configMap: '',
    container: 'kube-flannel',
  });
  const network = data['net-conf.json'];
  if (typeof network !== 'string') throw new TaskFailure("the manifest is not laid out as flannel's is");

  data['net-conf.json'] = `${JSON.stringify({ ...JSON.parse(network), Network: podCidr }, null, 2)}\n`;
  // Left to itself flannel takes the interface of the default route, which need not lead to the other nodes.
  container.env = [
    ...(container.env ?? []),
    { name: 'NODE_IP', valueFrom: { fieldRef: { fieldPath: 'status.hostIP' } } },
  ];
  container.args = [...(container.args ?? []), '--iface=$(NODE_IP)'];
  // Upstream's timing has a working pod unready for up to 15 s. It is still marked unready after 30 s of failure.
  container.readinessProbe &&= {
    ...container.readinessProbe,
    initialDelaySeconds: 1,
    periodSeconds: 2,
    failureThreshold: 15,
  };
  return objects;
}
