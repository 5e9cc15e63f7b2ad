import type { HostReader } from '../../../modules/module.ts';
import { checkedJson } from '../../../modules/outside-data.ts';
import { alike, optional } from '../../../modules/schemas.ts';
import { Type, valueAt } from '../../../schema/types.ts';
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

const Counter = Type.Object({ packets: Type.Number() });
/** Older versions of `ip` print an empty entry for a link that is down. What `info_data` holds depends on the kind. */
const Link = Type.Object(
  optional({
    ...alike(['ifname', 'master'], Type.String()),
    mtu: Type.Number(),
    linkinfo: Type.Object(optional({ info_kind: Type.String(), info_data: Type.Unknown() })),
    stats64: Type.Object({ rx: Counter, tx: Counter }),
  }),
);
const Links = Type.Array(Link);

const SEPARATOR = '\x1e';
const POD_LINK = /^(lo$|veth|cali|lxc)/;

export async function readNodeNetwork(host: HostReader, address: string): Promise<NodeNetwork> {
  const { stdout } = await host.query(printNetwork(address), { slow: true });
  const sections = stdout.toString().split(SEPARATOR);
  const [forwards, filtered, route = '', json = '', iptables = '', nft = '', mentions] = sections;
  const listed = json.startsWith('[') ? checkedJson(json, Links, `the output of ip link on ${host.name}`) : [];
  const links = listed.flatMap(({ ifname, mtu = 0, ...link }) => (ifname ? { ifname, mtu, ...link } : []));
  const vxlan = links.find(({ linkinfo }) => linkinfo?.info_kind === 'vxlan');
  return {
    name: host.name,
    forwards: forwards?.trim() !== '0',
    bridgeUnfiltered: filtered?.trim() !== '1' && links.some(({ master }) => master === 'cni0'),
    route: route.startsWith('default') ? undefined : /\bdev (\S+)/.exec(route)?.[1],
    mtus: links.filter(({ ifname }) => !POD_LINK.test(ifname)).map(({ ifname, mtu }) => `${ifname} ${mtu}`),
    tunnel: vxlan && {
      link: vxlan.ifname,
      port: Number(valueAt(vxlan.linkinfo?.info_data, ['port']) ?? 0),
      sent: vxlan.stats64?.tx.packets ?? 0,
      received: vxlan.stats64?.rx.packets ?? 0,
    },
    drops: [...iptablesDrops(iptables), ...nftDrops(nft)],
    knowsAddress: Number(mentions) > 0,
  };
}

/** A firewall rule or policy that drops or rejects. */
export interface DropRule {
  /** Without its counters, so that it is the same in two readings. */
  text: string;
  /** It judges packets that pass through the host, as those of pods do. */
  forwards: boolean;
  /** Undefined for a rule that counts nothing. */
  packets: number | undefined;
}

/** These belong to kube-proxy and the pod networks, which drop by design. */
const CLUSTERS_OWN = /^(kube-|cali|cilium)/i;
const FORWARDING_CHAIN = /forward|fwd|^DOCKER-USER$/i;

/** From `iptables-save -c`. */
export function iptablesDrops(saved: string): DropRule[] {
  const policies = [...saved.matchAll(/^:(\S+) DROP \[(\d+):/gm)].map(([, chain = '', packets]) => ({
    chain,
    packets,
    text: `-P ${chain} DROP`,
  }));
  const rules = [...saved.matchAll(/^\[(\d+):\d+\] (-A (\S+) .*-j (?:DROP|REJECT)\b.*)/gm)].map(
    ([, packets, text = '', chain = '']) => ({ chain, packets, text }),
  );
  return [...rules, ...policies]
    .filter(({ chain }) => !CLUSTERS_OWN.test(chain))
    .map(({ chain, packets, text }) => ({
      text: `iptables ${text}`,
      forwards: FORWARDING_CHAIN.test(chain),
      packets: Number(packets),
    }));
}

/** From `nft list ruleset`, but for the chains that iptables keeps there. */
export function nftDrops(ruleset: string): DropRule[] {
  return ruleset.split(/^table /m).flatMap((table) => {
    const [, family, name = ''] = /^(ip|inet|bridge|netdev) (\S+)/.exec(table) ?? [];
    if (!family || CLUSTERS_OWN.test(name)) return [];
    return [...table.matchAll(/^\tchain (\S+) \{\n([^]*?)^\t\}/gm)].flatMap(([, chain = '', body = '']) => {
      const isOfIptables = family === 'ip' && /^(filter|nat|mangle|raw)$/.test(name) && !/^[a-z]+$/.test(chain);
      if (isOfIptables) return [];
      const forwards = body.includes('hook forward') || FORWARDING_CHAIN.test(chain);
      return (body.match(/^.*\s(drop|reject)\b.*/gm) ?? []).map((rule) => {
        const counter = /counter packets (\d+) bytes \d+ /.exec(rule);
        const text = `nft ${family} ${name} ${chain}: ${rule.replace(counter?.[0] ?? '', '').trim()}`;
        return { text, forwards, packets: counter ? Number(counter[1]) : undefined };
      });
    });
  });
}
