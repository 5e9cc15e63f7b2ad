import { isIPv6 } from 'node:net';
import ipaddr from 'ipaddr.js';

/** One for each address family, the primary first. */
export type Addresses = [string, ...string[]];

/** Ranges of different families never overlap. */
export function overlap(a: string, b: string): boolean {
  return isWithin(a, b) || isWithin(b, a);
}

/** The range with its host bits cleared. */
export function networkOf(cidr: string): string {
  const family = cidr.includes(':') ? ipaddr.IPv6 : ipaddr.IPv4;
  return cidr.replace(/^[^/]+/, family.networkAddressFromCIDR(cidr).toString());
}

export function firstHost(cidr: string): string {
  const bytes = ipaddr.parseCIDR(cidr)[0].toByteArray();
  return ipaddr.fromByteArray(bytes.with(-1, (bytes.at(-1) ?? 0) + 1)).toString();
}

export function prefixOf(cidr: string): number {
  return Number(cidr.split('/')[1]);
}

/** Whether an address or a range, of either family, lies inside `range`. Text that is neither lies nowhere. */
export function isWithin(inner: string, range: string): boolean {
  const [address = '', bits = 128] = inner.split('/');
  if (!ipaddr.isValid(address) || !ipaddr.isValidCIDR(range)) return false;
  const [start, [network, prefix]] = [ipaddr.parse(address), ipaddr.parseCIDR(range)];
  return start.kind() === network.kind() && Number(bits) >= prefix && start.match(network, prefix);
}

/** The name or address in `HOST:PORT`, or in a URL. */
export function hostOf(endpoint: string): string {
  return endpoint.replace(/^\w+:\/\/|(:\d+)?(\/.*)?$/g, '').replace(/^\[(.*)\]$/, '$1');
}

export const isLoopback = (address: string): boolean => /^(127\.|::1$|localhost$)/.test(address);

/** Whether Go programs spare a name, an address or a whole range the proxy, given the entries of NO_PROXY. */
export function isExempt(target: string, entries: readonly string[]): boolean {
  const matches = (entry: string): boolean => {
    const domain = entry.replace(/^([^:]*):\d+$/, '$1').replace(/^\*?\./, '');
    return entry === '*' || isWithin(target, entry) || `.${target}`.toLowerCase().endsWith(`.${domain}`.toLowerCase());
  };
  return isLoopback(target) || entries.some(matches);
}

/** Links that runtimes and CNIs make for themselves. */
export const VIRTUAL_LINK = /^(docker|br-|cni|flannel|cali|tunl|cilium|kube-|virbr|veth|podman)/;

export function endpointAt(address: string, port: number): string {
  return `${isIPv6(address) ? `[${address}]` : address}:${port}`;
}
