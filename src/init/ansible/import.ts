import { resolve } from 'node:path';
import { InputError, type SourceFile } from '../../diagnostics/diagnostic.ts';
import { groupsOf } from '../../groups-of.ts';
import { KubernetesVariables } from '../../kubernetes/index.ts';
import { memoize } from '../../memoize.ts';
import { assignRoles, listed, type Choice, type Draft, type DraftHost } from '../draft.ts';
import { addressOf, jumpThrough, loginOf } from './connection.ts';
import { HostVariables, ImportLog } from './host-variables.ts';
import { readIni } from './ini.ts';
import type { AnsibleHost, AnsibleInventory } from './inventory.ts';
import { roleVariables } from './variables.ts';
import { readVariables, readYaml, VAULT, variableFilesIn } from './yaml.ts';

const MASTERS = /^((kube|k8s|kubernetes)[-_]?)?(masters?|control[-_]?planes?|controllers?)([-_]nodes?)?$/i;
const WORKERS = /^(kube[-_]node|((kube|k8s|kubernetes)[-_]?)?workers?([-_]nodes?)?)$/i;
/** Such a group may be the workers, or the whole cluster. */
const NODES = /^((kube|k8s|kubernetes)[-_]?)?nodes?$/i;
const KUBESPRAY_NODES = ['kube_control_plane', 'kube-master', 'kube-controlplane', 'kube_node', 'kube-node'];
const STRUCTURAL = /^(all|ungrouped|etcd|k8s[-_]cluster)$/;

export interface AnsibleSource {
  file: SourceFile;
  /** Where its `group_vars` and `host_vars` are. Standard input has none. */
  folder: string | undefined;
  /** Files of variables that win over the inventory's. */
  variableFiles: readonly string[];
}

export function fromAnsible({ file, folder, variableFiles }: AnsibleSource, choice: Choice): Draft {
  const notes: string[] = [];
  const log = new ImportLog();
  const inventory = readInventory(file);
  const kubespray = KUBESPRAY_NODES.some((group) => inventory.has(group));
  // Newer releases of kubespray make this group while they run.
  if (kubespray && !inventory.has('k8s-cluster'))
    for (const group of KUBESPRAY_NODES) inventory.addChild('k8s_cluster', group);
  const extra = variableFiles.map((path) => readVariables(path, notes));
  const all = inventory
    .hosts(folder === undefined ? () => [] : variableFilesIn(folder, notes))
    .map((host) => ({ ...host, sets: [...host.sets, ...extra] }));
  if (all.length === 0) throw new InputError({ message: `${file.path} lists no hosts` });

  const variablesOf = (host: AnsibleHost): HostVariables =>
    new HostVariables(host, { inventory_hostname: host.name, inventory_dir: resolve(folder ?? '.') }, log);
  const nodes = assignRoles(all, choice, (host, role) => hasRole(variablesOf(host), role));
  const bastion = all.find((host) => kubespray && host.name === 'bastion' && !nodes.has(host));
  const jump = bastion && jumpThrough(variablesOf(bastion));
  const hosts = [...nodes].map(([host, roles]): DraftHost => {
    const vars = variablesOf(host);
    const others = host.groups.filter((name) => ![MASTERS, WORKERS, NODES, STRUCTURAL].some((kind) => kind.test(name)));
    return {
      name: host.name,
      address: addressOf(vars),
      groups: [...roles, ...others],
      ssh: { jump, ...loginOf(vars) },
      vars: roleVariables(vars, { master: roles.includes('masters'), kubespray }),
    };
  });
  shareClusterVariables(hosts, log);

  const leftOut = all.filter((host) => !nodes.has(host) && host !== bastion).map(({ name }) => name);
  if (leftOut.length > 0) notes.push(`Not carried over, being neither masters nor workers: ${listed(leftOut)}.`);
  if (
    all.some((host) => host.groups.includes('etcd') !== (nodes.get(host) ?? []).includes('masters')) &&
    inventory.has('etcd')
  )
    notes.push(etcdNote(all, hosts));
  return { hosts, notes: [...notes, ...notesOn(log, [...nodes.keys()])] };
}

function etcdNote(all: readonly AnsibleHost[], hosts: readonly DraftHost[]): string {
  const members = all.filter(({ groups }) => groups.includes('etcd')).length;
  const masters = hosts.filter(({ groups }) => groups.includes('masters')).length;
  const note = 'Not carried over: the group etcd. kprov runs etcd on each master, and nowhere else.';
  return members > masters ? `${note} To keep its ${members} members, pass --masters etcd.` : note;
}

function readInventory(file: SourceFile): AnsibleInventory {
  if (file.text.startsWith(VAULT)) {
    const hint = 'write: ansible-vault view FILE | kprov init --from -';
    throw new InputError({ message: `${file.path} is a vault`, hint });
  }
  const firstLine = /^[ \t]*([^#;\s].*)/m.exec(file.text)?.[1] ?? '';
  return /^(---|%YAML|\{|- |["']?[\w.-]+["']?:(\s|$))/.test(firstLine) ? readYaml(file) : readIni(file);
}

/** geerlingguy's variable decides, and else the names of the groups. */
function hasRole(vars: HostVariables, role: keyof Choice): boolean {
  const stated = vars.text(/^(control_plane|master|node)$/, 'kubernetes_role');
  if (stated !== undefined) return (stated === 'node') === (role === 'workers');
  const isIn = (kind: RegExp): boolean => vars.host.groups.some((name) => kind.test(name));
  return role === 'masters' ? isIn(MASTERS) : isIn(WORKERS) || (isIn(NODES) && !isIn(MASTERS));
}

/** Ansible's roles read the cluster's settings on the masters alone, and kprov wants them on every host. */
function shareClusterVariables(hosts: readonly DraftHost[], log: ImportLog): void {
  for (const [name, schema] of Object.entries(KubernetesVariables.properties)) {
    if (!('same_on_all_hosts' in schema)) continue;
    const values = groupsOf(hosts, ({ vars }) => (name in vars ? JSON.stringify(vars[name]) : undefined));
    if (values.size > 1) log.reasons.set(name, 'it differs between hosts');
    const value = values.size === 1 ? [...values.values()][0]?.[0].vars[name] : undefined;
    for (const { vars } of hosts) vars[name] = value;
  }
  for (const sharers of groupsOf(hosts, ({ vars }) => JSON.stringify(vars['kubernetes_node_ip'])).values()) {
    if (sharers.length === 1) continue;
    log.reasons.set('kubernetes_node_ip', 'several hosts would have the same');
    for (const { vars } of sharers) vars['kubernetes_node_ip'] = undefined;
  }
}

function notesOn({ used, reasons, passwords }: ImportLog, hosts: readonly AnsibleHost[]): string[] {
  const unused = new Map<string, Set<string>>();
  const sets = new Map(hosts.flatMap((host) => host.sets).map(({ origin, values }) => [values, origin]));
  for (const [values, origin] of sets) {
    for (const [name, value] of values) {
      if (used.has(name) || reasons.has(name) || (value ?? '') === '') continue;
      memoize(unused, origin, () => new Set()).add(name);
    }
  }
  return [
    ...[...unused].map(([origin, names]) => `Not carried over from ${origin}: ${[...names].join(', ')}.`),
    ...[...reasons].map(([name, reason]) => `Not carried over: ${name} (${reason}).`),
    ...[...passwords].map(([name, source]) => `Set ${name} in the environment: ${source} was not copied.`),
  ];
}
