import { isIP } from 'node:net';
import type { Ssh } from '../config/inventory-schema.ts';
import { InputError } from '../diagnostics/diagnostic.ts';
import { didYouMean } from '../diagnostics/suggest.ts';

/** Is written to an inventory as `!env NAME`. */
export class FromEnvironment {
  constructor(readonly name: string) {}
}

export type DraftLogin = { [Key in keyof Ssh]?: Ssh[Key] | FromEnvironment | undefined };

/** One host with all that applies to it. What hosts have in common is found when they are written. */
export interface DraftHost {
  name: string;
  address: string;
  /** `masters`, `workers`, and any others. */
  groups: string[];
  ssh: DraftLogin;
  vars: Record<string, unknown>;
}

export interface Draft {
  hosts: DraftHost[];
  /** What the user should know about the result. No note holds a variable's value. */
  notes: string[];
}

/** What `--masters` and `--workers` say. */
export interface Choice {
  masters?: string[] | undefined;
  workers?: string[] | undefined;
}

export interface SourceHost {
  name: string;
  /** Its groups in the source, by which it may be chosen. */
  groups: readonly string[];
}

export const HOST_NAME = /^[\w:][\w.:-]*$/;

/** The hosts that the flags name, and for a flag that is not given, those that `guess` takes for the role. */
export function assignRoles<Host extends SourceHost>(
  hosts: readonly Host[],
  choice: Choice,
  guess: (host: Host, role: keyof Choice) => boolean,
): Map<Host, (keyof Choice)[]> {
  const namesOf = ({ name, groups }: Host): string[] => [name, ...groups];
  const known = new Set(hosts.flatMap(namesOf));
  const [masters, workers] = [new Set(choice.masters), new Set(choice.workers)];
  for (const name of [...masters, ...workers].filter((one) => !known.has(one)))
    throw new InputError({ message: `there is no host or group "${name}"`, hint: didYouMean(name, known) });

  const rolesOf = (host: Host): (keyof Choice)[] => {
    const chosen = {
      masters: namesOf(host).some((name) => masters.has(name)),
      workers: namesOf(host).some((name) => workers.has(name)),
    };
    const isChosen = chosen.masters || chosen.workers;
    return (['masters', 'workers'] as const).filter((role) =>
      choice[role] || isChosen ? chosen[role] : guess(host, role),
    );
  };
  const nodes = hosts.map((host) => [host, rolesOf(host)] as const).filter(([, roles]) => roles.length > 0);
  if (nodes.some(([, roles]) => roles.includes('masters'))) return new Map(nodes);
  throw new InputError({
    message: 'nothing says which hosts are the masters',
    hint: `name hosts or groups with --masters and --workers, out of ${listed([...known])}`,
  });
}

/** A host's name is its Node's, which Kubernetes wants in lower case. A bare IP address gets cp1, w1 and so on. */
export function withNodeNames({ hosts, notes }: Draft): Draft {
  const spelt = (name: string): string => name.toLowerCase().replaceAll('_', '-');
  const taken = new Set(hosts.map(({ name }) => spelt(name)));
  const counts = { cp: 0, w: 0 };
  const numbered = (prefix: keyof typeof counts): string => {
    while (taken.has(`${prefix}${++counts[prefix]}`));
    return `${prefix}${counts[prefix]}`;
  };
  const named = new Map<string, DraftHost>();
  const respelt: string[] = [];
  for (const host of hosts) {
    const name = isIP(host.name) ? numbered(host.groups.includes('masters') ? 'cp' : 'w') : spelt(host.name);
    if (named.has(name)) throw new InputError({ message: `two hosts would be named ${name}` });
    if (name !== host.name && !isIP(host.name)) respelt.push(`${host.name} is ${name}`);
    named.set(name, { ...host, name });
  }
  const note = `A node's name has no capitals or underscores, so ${listed(respelt)}.`;
  return { hosts: [...named.values()], notes: respelt.length > 0 ? [...notes, note] : notes };
}

/** Each master runs one member of etcd, which needs more than half of them. */
export function quorumNotes(hosts: readonly DraftHost[]): string[] {
  const count = hosts.filter(({ groups }) => groups.includes('masters')).length;
  if (count % 2 === 1) return [];
  const meaning =
    count === 2 ? 'the cluster stops if either fails' : `they tolerate no more failures than ${count - 1}`;
  return [`${count} masters make ${count} etcd members, and ${meaning}. Use ${count + 1} masters, or ${count - 1}.`];
}

const MAX_LISTED = 20;

export function listed(names: readonly string[]): string {
  const more = names.length - MAX_LISTED;
  return names.slice(0, MAX_LISTED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
