import { isIP } from 'node:net';
import type { HostReader } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { taggedLines } from '../clients/shell.ts';
import type { NetworkInspection, Route } from '../model/inspection.ts';
import { hostOf } from '../model/ranges.ts';
import type { InspectionOptions } from './inspection.ts';

const NETWORK = sh`
command -v ip >/dev/null && echo 'has ip'
ip -4 route show | sed 's/^/route /'
ip -4 route show table all exact 0.0.0.0/0 | sed 's/^/default /'
ip -o link show | sed -n 's|^[0-9]*: \([^:@]*\).* link/ether \([^ ]*\).*|mac \1 \2|p'
ss -Hltnp | sed 's/^/listener /'
if [ -n "$HTTPS_PROXY$https_proxy" ]; then
  echo "proxy \${NO_PROXY:-$no_proxy}"
  ! grep -qsi 'https_proxy\|^EnvironmentFile' /etc/systemd/system/containerd.service.d/*.conf || echo 'has proxied-containerd'
  ! systemctl show-environment | grep -qi ^https_proxy= || echo 'has proxied-containerd'
fi
sed 's/^/forwards /' /proc/sys/net/ipv4/ip_forward
sed 's/^/filters /' /proc/sys/net/bridge/bridge-nf-call-iptables`;

const NOT_FOUND = 2;

async function resolve(host: HostReader, name: string): Promise<[string, string[] | null]> {
  const { status, stdout } = await host.query(sh`timeout 4 getent ahosts ${name}`, { slow: true });
  const addresses = [...new Set(stdout.toString().match(/^\S+/gm))];
  return [name, status === 0 || status === NOT_FOUND ? addresses : null];
}

function parseRoute([destination = '', ...words]: string[]): Route[] {
  if (!/^\d/.test(destination)) return [];
  const cidr = destination.includes('/') ? destination : `${destination}/32`;
  const isDirect = words.includes('dev') && !words.includes('via');
  return [{ cidr, link: words.includes('dev') ? (words[words.indexOf('dev') + 1] ?? '') : '', indirect: !isDirect }];
}

function parseListener([, , , local = '', ...rest]: string[]): NetworkInspection['listeners'][number] {
  const program = /"(.*?)"/.exec(rest.join(' '))?.[1] ?? 'the kernel';
  return { address: hostOf(local), port: Number(local.split(':').at(-1)), program };
}

export async function inspectNetwork(host: HostReader, { endpoint }: InspectionOptions): Promise<NetworkInspection> {
  const names = ['localhost', ...(endpoint === undefined ? [] : [hostOf(endpoint)])].filter((name) => !isIP(name));
  const [output, ...resolved] = await Promise.all([host.query(NETWORK), ...names.map((name) => resolve(host, name))]);
  const has = (what: string): boolean => taggedLines(output, 'has').flat().includes(what);
  const [exempt] = taggedLines(output, 'proxy');
  return {
    routes: has('ip') ? taggedLines(output, 'route').flatMap(parseRoute) : null,
    hasDefaultRoute: taggedLines(output, 'default').length > 0,
    macs: Object.fromEntries(taggedLines(output, 'mac').map(([link = '', mac = '']) => [link, mac])),
    listeners: taggedLines(output, 'listener').map(parseListener),
    resolved: Object.fromEntries(resolved),
    proxy: exempt
      ? { exempt: exempt.join().split(',').filter(Boolean), reachesContainerd: has('proxied-containerd') }
      : null,
    forwards: taggedLines(output, 'forwards')[0]?.[0],
    filtersBridges: taggedLines(output, 'filters')[0]?.[0],
  };
}
