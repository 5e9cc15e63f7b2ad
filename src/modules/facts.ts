import printFacts from './facts.sh';

export interface Address {
  address: string;
  prefix: number;
  interface: string;
}

/** What templates see as `facts`. */
export interface Facts {
  hostname: string;
  /** `id`, `version` and `codename` are those of os-release. */
  os: { id: string; family: 'debian' | 'redhat' | 'other'; name: string; version: string; codename: string };
  /** As Debian and Go name it: `amd64`, `arm64`. */
  architecture: string;
  /** As `uname -m` names it. */
  machine: string;
  kernel: string;
  cpus: number;
  memory_mb: number;
  /** Those of global scope, IPv4 and IPv6. */
  addresses: Address[];
  /** The first address on the interface of the default IPv4 route. */
  default_address: string | null;
  /** The address that accepted the SSH connection. */
  ssh_address: string | null;
  /** The account that logged in. */
  user: string;
  /** As `systemd-detect-virt` names it; `none` on bare metal. */
  virtualization: string;
}

export const FACTS_SCRIPT = printFacts();

const ARCHITECTURES: Record<string, string> = { x86_64: 'amd64', aarch64: 'arm64', armv7l: 'arm', armv6l: 'arm' };

export function parseFacts(output: string, login: Pick<Facts, 'user' | 'ssh_address'>): Facts {
  const field = (name: string): string => new RegExp(`^${name} (.*)$`, 'm').exec(output)?.[1] ?? '';
  const [hostname = '', kernel = '', machine = ''] = field('uname').split(' ');
  const addresses = [...output.matchAll(/^\d+: (\S+)\s+inet6? ([\da-f.:]+)(?: peer [\da-f.:]+)?\/(\d+)/gm)].map(
    ([, device = '', address = '', prefix]) => ({ address, prefix: Number(prefix), interface: device }),
  );
  return {
    hostname,
    os: {
      id: field('id'),
      family: familyOf([field('id'), ...field('like').split(' ')]),
      name: field('name'),
      version: field('version'),
      codename: field('codename'),
    },
    architecture: ARCHITECTURES[machine] ?? machine,
    machine,
    kernel,
    cpus: Number(field('cpus')),
    memory_mb: Math.floor(Number(field('memory')) / 1024),
    addresses,
    default_address: addresses.find((entry) => entry.interface === field('route'))?.address ?? null,
    virtualization: field('virtualization') || 'unknown',
    ...login,
  };
}

function familyOf(ids: string[]): Facts['os']['family'] {
  if (ids.includes('debian') || ids.includes('ubuntu')) return 'debian';
  return ids.includes('rhel') || ids.includes('fedora') ? 'redhat' : 'other';
}
