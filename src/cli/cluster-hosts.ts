import type { Host, Inventory } from '../config/inventory.ts';
import { InputError } from '../diagnostics/diagnostic.ts';
import { inventoryHost, NO_SETTINGS, type InventoryHost } from '../kubernetes/model/inventory-host.ts';

/** The hosts of `masters` and `workers`, whatever roles the inventory lists, each as the Kubernetes code sees it. */
export function clusterHosts(inventory: Inventory): { host: Host; node: InventoryHost }[] {
  const nodes = [...inventory.hosts.values()].flatMap((host) => {
    const node = inventoryHost({ ...host, selected: true }, NO_SETTINGS);
    return node ? { host, node } : [];
  });
  if (nodes.length === 0) throw new InputError({ message: 'the inventory has no host in "masters" or "workers"' });
  return nodes;
}
