import { isIPv6 } from 'node:net';
import { expandRanges } from '../config/host-ranges.ts';
import { InputError } from '../diagnostics/diagnostic.ts';
import { HOST_NAME, type Choice, type Draft, type DraftHost } from './draft.ts';

/** From `--masters` and `--workers`. A host that is in both is a master that runs pods too. */
export function fromAddresses(choice: Choice, user?: string): Draft {
  const hosts = new Map<string, DraftHost>();
  for (const group of ['masters', 'workers'] as const) {
    for (const host of (choice[group] ?? []).filter(Boolean).flatMap((entry) => hostsIn(entry, group, user))) {
      const key = JSON.stringify(host);
      const known = hosts.get(key) ?? host;
      hosts.set(key, { ...known, groups: [...new Set([...known.groups, group])] });
    }
  }
  if (choice.masters?.some(Boolean)) return { hosts: [...hosts.values()], notes: [] };
  throw new InputError({
    message: 'init needs at least one master',
    hint: 'write "kprov init --masters 10.0.0.11 --workers 10.0.0.21,10.0.0.22", or name a file with --from',
  });
}

/** Splits `host:22` and `[::1]:22`, but not `::1` or `w[1:3]`. */
export function splitPort(text: string): { host: string; port: number | undefined } {
  const [, host = text, port] = isIPv6(text) ? [] : (/^(.*):(\d+)$/.exec(text) ?? []);
  const inner = /^\[(.*)\]$/.exec(host)?.[1];
  return { host: inner !== undefined && isIPv6(inner) ? inner : host, port: port ? Number(port) : undefined };
}

function hostsIn(entry: string, group: string, usualUser: string | undefined): DraftHost[] {
  const [, given, user = usualUser, rest = ''] = /^(?:([^=@]+)=)?(?:([\w.$@\\-]+)@)?(.*)$/s.exec(entry) ?? [];
  const { host, port } = splitPort(rest);
  const addresses = expandRanges(host, undefined);
  const names = given === undefined ? addresses : expandRanges(given, undefined);
  if (![...names, ...addresses].every((name) => HOST_NAME.test(name))) {
    // It is not quoted, since user:password@host is a likely mistake.
    const hint = 'write each as [NAME=][USER@]ADDRESS[:PORT], as in 10.0.0.11 or cp1=ops@10.0.0.11:2222';
    throw new InputError({ message: `one of --${group} is not a host`, hint });
  }
  if (names.length !== addresses.length)
    throw new InputError({ message: `${entry} has ${names.length} names for ${addresses.length} addresses` });
  return addresses.map((address, i) => ({
    name: names[i] ?? address,
    address,
    groups: [],
    ssh: { user, port },
    vars: {},
  }));
}
