import type { Address } from '../../modules/facts.ts';
import type { KnownNode } from '../model/inventory-host.ts';
import { ownAddresses } from '../model/node-state.ts';
import { isWithin, networkOf, VIRTUAL_LINK, type Addresses } from '../model/ranges.ts';

export interface NodeAddress {
  ips: Addresses;
  /** Nothing speaks for it but that it comes first, so preflight refuses it. */
  isGuess: boolean;
}

/** Picks for each node the address on which the others reach it. A joined node keeps its own. */
export function nodeAddresses(nodes: readonly KnownNode[], refusals: string[]): Map<string, NodeAddress> {
  const holders = new Map<string, number>();
  for (const { address } of nodes.flatMap(({ state }) => state.facts.addresses))
    holders.set(address, (holders.get(address) ?? 0) + 1);
  const chosen = new Map<string, NodeAddress>();
  const networks = new Set<string>();

  for (const node of nodes) {
    const { name, state, membership } = node;
    const own = ownAddresses(state);
    const recorded = membership === 'joined' ? state.record?.ip : undefined;
    // An address that several hosts have, as Vagrant's NAT gives, leads to none of them.
    const usable = own.filter((entry) => holders.get(entry.address) === 1 && !VIRTUAL_LINK.test(entry.interface));
    const certain = node.settings.ips[0] ?? recorded ?? likeliest(node, usable, networks);
    const ip = certain ?? (usable[0] ?? own[0])?.address;
    const entry = own.find(({ address }) => address === certain);
    if (entry) networks.add(networkOf(`${entry.address}/${entry.prefix}`));
    if (ip === undefined) refusals.push(`${name} has no IPv4 address, or lacks the command ip: install iproute2`);
    else chosen.set(name, { ips: [ip], isGuess: certain === undefined });
    if (recorded !== undefined && ip !== recorded)
      refusals.push(`${name} joined with the address ${recorded}, which cannot change to ${ip ?? ''}`);
  }
  return chosen;
}

function likeliest(
  { address, state }: KnownNode,
  usable: Address[],
  networks: ReadonlySet<string>,
): string | undefined {
  const named = [address, state.facts.ssh_address].find((ip) => usable.some((entry) => entry.address === ip));
  if (named) return named;
  const onSameNetwork = usable.filter((entry) => [...networks].some((network) => isWithin(entry.address, network)));
  const [only, second] = onSameNetwork.length > 0 ? onSameNetwork : usable;
  return second ? undefined : only?.address;
}
