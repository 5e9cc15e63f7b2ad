import type { HostReader } from '../../../modules/module.ts';
import { iptablesDrops, nftDrops, type DropRule } from './drop-rules.ts';
import printNetwork from './node-network.sh';

/** What decides, on one node, the fate of a pod's packet to some address. */
export interface NodeNetwork {
  name: string;
  forwards: boolean;
  /** Its pods are on a bridge whose traffic netfilter does not see. */
  bridgeUnfiltered: boolean;
  /** The link on which the packet leaves, or undefined if only a default route leads to the address. */
  route: string | undefined;
  /** `NAME MTU` for each link that is up, but for those of single pods. */
  mtus: string[];
  tunnel: { link: string; port: number; sent: number; received: number } | undefined;
  drops: DropRule[];
  /** Whether iptables, nftables or IPVS knows the address. */
  knowsAddress: boolean;
}

interface Link {
  ifname: string;
  mtu: number;
  master?: string;
  linkinfo?: { info_kind?: string; info_data?: { port?: number } };
  stats64?: Record<'rx' | 'tx', { packets: number }>;
}

const SEPARATOR = '\x1e';
const POD_LINK = /^(lo$|veth|cali|lxc)/;

export async function readNodeNetwork(host: HostReader, address: string): Promise<NodeNetwork> {
  const { stdout } = await host.query(printNetwork(address), { slow: true });
  const [forwards, filtered, route = '', json = '', iptables = '', nft = '', mentions] = stdout
    .toString()
    .split(SEPARATOR);
  const links = (json.startsWith('[') ? (JSON.parse(json) as Partial<Link>[]) : []).filter(
    (link): link is Link => link.ifname !== undefined,
  );
  const vxlan = links.find(({ linkinfo }) => linkinfo?.info_kind === 'vxlan');
  return {
    name: host.name,
    forwards: forwards?.trim() !== '0',
    bridgeUnfiltered: filtered?.trim() !== '1' && links.some(({ master }) => master === 'cni0'),
    route: route.startsWith('default') ? undefined : /\bdev (\S+)/.exec(route)?.[1],
    mtus: links.filter(({ ifname }) => !POD_LINK.test(ifname)).map(({ ifname, mtu }) => `${ifname} ${mtu}`),
    tunnel: vxlan && {
      link: vxlan.ifname,
      port: vxlan.linkinfo?.info_data?.port ?? 0,
      sent: vxlan.stats64?.tx.packets ?? 0,
      received: vxlan.stats64?.rx.packets ?? 0,
    },
    drops: [...iptablesDrops(iptables), ...nftDrops(nft)],
    knowsAddress: Number(mentions) > 0,
  };
}
