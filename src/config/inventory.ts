import { dirname, join, resolve } from 'node:path';
import { InputError, Problems, type Location } from '../diagnostics/diagnostic.ts';
import { memoize } from '../memoize.ts';
import { isDeferred } from '../schema/coerce.ts';
import { validateValue } from '../schema/validate.ts';
import { isMap } from '../schema/types.ts';
import { Template } from '../template/template.ts';
import { Conflicts } from './conflicts.ts';
import { readSource } from '../local/files.ts';
import { linkGroups, type Group, type Level } from './groups.ts';
import { addressesOf, expandRanges, MAX_HOSTS } from './host-ranges.ts';
import { InventoryFile } from './inventory-schema.ts';
import { assertLiteral } from './keywords.ts';
import { parseRoleEntry } from './parse-tasks.ts';
import type { Layer } from './scope.ts';
import type { Sourced } from './sourced.ts';
import { RoleEntries } from './task-schema.ts';
import type { RoleTask } from './task.ts';
import { addVariableFiles } from './variable-files.ts';
import { variableLayer } from './variables.ts';
import { parseYaml, type Reading } from './yaml.ts';

export interface Host {
  name: string;
  address: string;
  at: Location;
  /** Its place in the order written. */
  position: number;
  absent: boolean;
  /** Parents first. */
  groups: string[];
  /** Its own and its groups', the most specific first. */
  vars: Layer[];
  /** As `vars`, and ending with the inventory's. */
  ssh: Layer[];
  /** In running order. */
  roles: RoleTask[];
}

export interface Inventory {
  name: string;
  folder: string;
  at: Location;
  vars: Layer[];
  /** In the order written. */
  hosts: Map<string, Host>;
  /** Names of hosts by group, `all` included. */
  groups: Record<string, string[]>;
}

/** One mention of a host. A host may be listed in several groups. */
interface HostEntry extends Level {
  source: Sourced;
  address: string | undefined;
  group: Group | undefined;
}

/** A section's heading, or a host with its settings. */
const INI_LINE = /^(\[[\w.:-]+\][ \t]*$|[\w.:[\]-]+(?<!:) +ansible_\w+=)/m;

/** Reads as much as makes sense, and leaves the mistakes in `reading`. Undefined if nothing does. */
export function loadInventory(path: string, reading: Reading): Inventory | undefined {
  const file = readSource(resolve(path));
  const ini = INI_LINE.exec(file.text);
  if (ini) {
    throw new InputError({
      message: "this is Ansible's INI format, and a kprov inventory is YAML",
      at: { file, offset: ini.index, length: ini[0].length },
      hint: '"kprov init --from FILE" converts it',
    });
  }
  const source = parseYaml(file, reading);
  if (!source) return undefined;
  if (source.value === null) throw source.error('the inventory is empty');
  if (Array.isArray(source.value)) {
    throw source.error('an inventory is a map, not a list', 'there are no playbooks: list roles in the inventory');
  }
  reading.problems.attempt(() => assertLiteral(source.get('name'), 'name'));
  const checked = reading.problems.attempt(() => source.as(InventoryFile, ''), source.at);
  return new InventoryReader(source, reading).read(checked?.name ?? '');
}

/** The schema has reported what has the wrong shape, so that is skipped here. */
class InventoryReader {
  readonly #problems: Problems;
  readonly #groups = new Map<string, Group>();
  readonly #hostEntries = new Map<string, HostEntry[]>();
  readonly #conflicts = new Conflicts();
  readonly #folder: string;

  constructor(
    private readonly source: Sourced,
    private readonly reading: Reading,
  ) {
    this.#problems = reading.problems;
    this.#folder = dirname(source.at.file.path);
  }

  read(name: string): Inventory | undefined {
    this.#list(this.source.get('hosts'), undefined);
    for (const [groupName, source] of this.#entries(this.source.get('groups'), 'groups')) {
      if (groupName === 'all') {
        const hint = 'move its keys to the top level';
        this.#problems.add({ message: 'the group "all" is built in', at: source.keyAt, hint });
        continue;
      }
      this.#refuseDeferred(source, 'a group');
      const group = {
        ...this.#level(`group ${groupName}`, source),
        name: groupName,
        source,
        ancestors: new Set<Group>(),
      };
      this.#groups.set(groupName, group);
      this.#list(source.get('hosts'), group);
    }
    linkGroups(this.#groups, this.#problems);
    const everyone = this.#level('inventory', this.source);
    const groupLevels = new Map<string, Level>([['all', everyone], ...this.#groups]);
    addVariableFiles(join(this.#folder, 'group_vars'), groupLevels, this.reading);
    const hostFiles = new Map<string, { vars: Layer[] }>(
      [...this.#hostEntries.keys()].map((host) => [host, { vars: [] }]),
    );
    addVariableFiles(join(this.#folder, 'host_vars'), hostFiles, this.reading);

    const hosts = new Map<string, Host>();
    const members = new Map<string, string[]>(['all', ...this.#groups.keys()].map((group) => [group, []]));
    for (const [hostName, hostEntries] of this.#hostEntries) {
      const files = hostFiles.get(hostName)?.vars ?? [];
      const host = { position: hosts.size, ...this.#host(hostName, hostEntries, everyone, files) };
      hosts.set(hostName, host);
      if (!host.absent) for (const group of ['all', ...host.groups]) members.get(group)?.push(hostName);
    }
    const at = { ...this.source.at, length: 0 };
    if (hosts.size === 0 && this.#problems.isEmpty) this.#problems.add({ message: 'the inventory lists no hosts', at });
    if (hosts.size === 0) return undefined;
    return { name, folder: this.#folder, at, vars: everyone.vars, hosts, groups: Object.fromEntries(members) };
  }

  #entries(source: Sourced | undefined, subject: string): Iterable<[string, Sourced]> {
    this.#refuseDeferred(source, subject);
    return isMap(source?.value) ? source.parts : [];
  }

  #refuseDeferred(source: Sourced | undefined, subject: string): void {
    if (isDeferred(source?.value)) this.#problems.attempt(() => assertLiteral(source, subject));
  }

  #level(origin: string, source: Sourced): Level {
    const layers = (key: string): Layer[] => {
      const part = source.get(key);
      this.#refuseDeferred(part, key);
      return isMap(part?.value) ? [variableLayer(origin, part, this.#problems)] : [];
    };
    for (const [key, { value, at }] of source.get('ssh')?.parts ?? []) {
      const hint = 'write the value, a YAML alias, or a secret such as !env NAME';
      if (value instanceof Template) this.#problems.add({ message: `ssh.${key} cannot be a template`, at, hint });
    }
    const roles = source.get('roles')?.items() ?? [];
    return {
      vars: layers('vars'),
      ssh: layers('ssh'),
      roles: roles.flatMap((entry) => this.#roleEntry(entry) ?? []),
    };
  }

  #roleEntry(entry: Sourced): RoleTask | undefined {
    const fits = new Problems().attempt(() => validateValue([entry.value], RoleEntries, '')) !== undefined;
    return fits ? this.#problems.attempt(() => parseRoleEntry(entry, this.#problems)) : undefined;
  }

  #list(hosts: Sourced | undefined, group: Group | undefined): void {
    for (const [pattern, source] of this.#entries(hosts, 'hosts')) {
      this.#problems.attempt(() => {
        const names = expandRanges(pattern, source.keyAt);
        this.#refuseDeferred(source.get('state'), 'state');
        const addresses = this.#problems.attempt(() => addressesOf(source, names.length));
        const level = this.#level(`host ${pattern}`, source);
        for (const [index, name] of names.entries()) {
          if (!/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:-]*$/u.test(name)) {
            throw source.keyError(`"${name}" cannot name a host`, 'use letters, digits, dots, dashes and underscores');
          }
          memoize(this.#hostEntries, name, () => []).push({ ...level, source, group, address: addresses?.[index] });
        }
      });
      if (this.#hostEntries.size > MAX_HOSTS) throw source.keyError(`more than ${MAX_HOSTS} hosts`);
    }
  }

  #host(name: string, hostEntries: HostEntry[], everyone: Level, files: Layer[]): Omit<Host, 'position'> {
    const direct = hostEntries.flatMap(({ group }) => (group ? [group] : []));
    const groups = [...new Set(direct.flatMap((group) => [...group.ancestors, group]))];
    groups.sort((a, b) => a.ancestors.size - b.ancestors.size);
    this.#problems.add(...this.#conflicts.of(name, groups, hostEntries, files));

    const [addressed, other] = [
      ...new Map(hostEntries.map((hostEntry) => [hostEntry.address, hostEntry])).values(),
    ].filter(({ address }) => address !== undefined);
    if (addressed && other) {
      const related = [{ message: 'the other address', at: addressed.source.at }];
      this.#problems.add({ message: `host ${name} has two addresses`, at: other.source.at, related });
    }
    const levels = [everyone, ...groups, ...hostEntries];
    const ownVars = [...files, ...hostEntries.toReversed().flatMap(({ vars }) => vars)];
    return {
      name,
      address: addressed?.address ?? name,
      at: hostEntries[0]?.source.keyAt ?? this.source.at,
      absent: hostEntries.some(({ source }) => source.get('state')?.value === 'absent'),
      groups: groups.map((group) => group.name),
      vars: [...ownVars, ...groups.toReversed().flatMap(({ vars }) => vars)],
      ssh: levels.toReversed().flatMap(({ ssh }) => ssh),
      roles: levels.flatMap(({ roles }) => roles),
    };
  }
}
