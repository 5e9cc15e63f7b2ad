// An Ansible inventory as Ansible understands it.
import { expandRanges, MAX_HOSTS } from '../../config/host-ranges.ts';
import { InputError } from '../../diagnostics/diagnostic.ts';
import { memoize } from '../../memoize.ts';
import { splitPort } from '../addresses.ts';
import { HOST_NAME } from '../draft.ts';

/** Variables from one place. */
export interface VariableSet {
  /** The file. */
  origin: string;
  values: Map<string, unknown>;
}

interface AnsibleGroup {
  name: string;
  parents: Set<AnsibleGroup>;
  vars: Map<string, unknown>;
}

export interface AnsibleHost {
  name: string;
  /** With their parents and `all`, the least specific first. */
  groups: string[];
  /** The least specific first. */
  sets: VariableSet[];
}

/** The variables that `group_vars` or `host_vars` holds for a name. */
export type VariableFiles = (folder: 'group_vars' | 'host_vars', name: string) => VariableSet[];

/** The line is not shown, as other mistakes' are: in a file that is not understood, a password may be anywhere. */
export function mistake(place: string, message: string, hint?: string): InputError {
  return new InputError({ message: `${place}: ${message}`, hint });
}

export class AnsibleInventory {
  readonly #groups = new Map<string, AnsibleGroup>();
  readonly #hosts = new Map<string, { groups: Set<AnsibleGroup>; vars: Map<string, unknown> }>();
  readonly #entered = new Set<AnsibleGroup>();

  constructor(private readonly origin: string) {}

  /** Makes the group if it is new. */
  group(name: string): AnsibleGroup {
    return memoize(this.#groups, name, () => ({ name, parents: new Set(), vars: new Map() }));
  }

  has(group: string): boolean {
    return this.#groups.has(group);
  }

  addChild(parent: string, child: string): void {
    this.group(child).parents.add(this.group(parent));
  }

  /** `pattern` may have ranges and a port. */
  addHosts(pattern: string, group: string, vars: Iterable<[string, unknown]>, place: string): void {
    const { host, port } = splitPort(pattern);
    const given = [...(port === undefined ? [] : [['ansible_port', port] as const]), ...vars];
    for (const name of expand(host, place)) {
      if (!HOST_NAME.test(name) || /^[^:]*:$/.test(name)) {
        const hint = "a group's variables go under [GROUP:vars] in INI, and under vars in YAML";
        throw mistake(place, "a host's name is expected here", hint);
      }
      const entry = memoize(this.#hosts, name, () => ({ groups: new Set<AnsibleGroup>(), vars: new Map() }));
      entry.groups.add(this.group(group));
      for (const [key, value] of given) entry.vars.set(key, value);
    }
    if (this.#hosts.size > MAX_HOSTS) throw mistake(place, `more than ${MAX_HOSTS} hosts`);
  }

  /** In the order written, each with its variables in Ansible's order of precedence. It ends the reading. */
  hosts(files: VariableFiles): AnsibleHost[] {
    const { origin } = this;
    const ancestries = new Map<AnsibleGroup, Ancestry>();
    const groupFiles = new Map<AnsibleGroup, VariableSet[]>();
    const ancestryOf = (group: AnsibleGroup): Ancestry =>
      memoize(ancestries, group, () => this.#ancestry(group, ancestryOf));
    const priority = ({ vars }: AnsibleGroup): number => Number(vars.get('ansible_group_priority') ?? 1);
    const rank = (a: AnsibleGroup, b: AnsibleGroup): number =>
      ancestryOf(a).depth - ancestryOf(b).depth || priority(a) - priority(b) || (a.name < b.name ? -1 : 1);
    return [...this.#hosts].map(([name, { groups: direct, vars }]) => {
      const groups = [...new Set([...direct].flatMap((group) => ancestryOf(group).groups))].sort(rank);
      const sets = [
        ...groups.map((group) => ({ origin, values: group.vars })),
        ...groups.flatMap((group) => memoize(groupFiles, group, () => files('group_vars', group.name))),
        { origin, values: vars },
        ...files('host_vars', name),
      ];
      return { name, groups: groups.map((group) => group.name), sets };
    });
  }

  #ancestry(group: AnsibleGroup, ancestryOf: (group: AnsibleGroup) => Ancestry): Ancestry {
    if (this.#entered.has(group)) throw mistake(this.origin, `the group ${group.name} contains itself`);
    this.#entered.add(group);
    const parents = [...group.parents, ...(group.name === 'all' ? [] : [this.group('all')])].map(ancestryOf);
    return {
      depth: Math.max(-1, ...parents.map(({ depth }) => depth)) + 1,
      groups: [...new Set([group, ...parents.flatMap(({ groups }) => groups)])],
    };
  }
}

interface Ancestry {
  /** The longest way down from `all`. */
  depth: number;
  /** The group and all that it is inside of. */
  groups: AnsibleGroup[];
}

/** Ansible's ranges may also have a step, and leave out a first number of 0. */
function expand(pattern: string, place: string): string[] {
  const [, head, first, last = '', step = '1', tail = ''] =
    /^(.*?)\[(\w*):(\w+)(?::([1-9]\d*))?\](.*)$/.exec(pattern) ?? [];
  if (head === undefined) return [pattern];
  const range = `[${first || '0'}:${last}]`;
  const middles = expandRanges(range, undefined).filter((_, index) => index % Number(step) === 0);
  const endings = expand(tail, place);
  if (middles.length * endings.length > MAX_HOSTS) throw mistake(place, `more than ${MAX_HOSTS} hosts`);
  return middles.flatMap((middle) => endings.map((ending) => head + middle + ending));
}
