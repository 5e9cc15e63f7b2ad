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
