import { fields, Type, type Static } from '../../schema/types.ts';
import { impossibleChanges } from '../control-plane/immutable-settings.ts';
import { recordedForm, type ClusterSettings } from '../model/cluster-settings.ts';
import { unclaimed, withInherited } from '../model/inheritance.ts';
import { foreignHosts, holdsCluster, names, refusal, type InventoryHost } from '../model/inventory-host.ts';
import { nodesSeenBy, type NodeState } from '../model/node-state.ts';
import { hostOf } from '../model/ranges.ts';
import type { NodeRecord, Restoration } from '../model/record.ts';
import { Names, opaque, orNull } from '../model/schemas.ts';
import { compareVersions } from '../model/versions.ts';
import { asideFolder } from '../node/clean.ts';
import { registered } from '../role/variables.ts';
import type { Backup } from './format.ts';
import { nextRestore, restoreHistoryOf } from './old-masters.ts';

/** What `kprov restore` hands to the role. `unreadable` says why the inventory's roles would leave the data unreadable. */
export const RestoreRequest = fields({ backup: opaque<Backup>(), unreadable: Type.Optional(Names) });
export type RestoreRequest = Static<typeof RestoreRequest>;

export const RestorePlan = fields({
  /** The master that starts from the backup. The others join it. */
  first_master: Type.String(),
  /** It has no container runtime, or is no node yet. */
  first_master_is_new: Type.Boolean(),
  /** Some host holds the cluster, and will lose it. */
  destroys: Type.Boolean(),
  /** A master whose etcd answers. */
  live: orNull(Type.String()),
  /** Workers at the backup's version are not among these: they keep their pods. */
  cleaned: Names,
  /** Where each of those keeps what it had. */
  aside: Type.String(),
  /** Those of them that start again, and have a runtime with which to fetch their images beforehand. */
  rejoining: Names,
  /** The workers that keep their pods. */
  kept: Names,
  restore: opaque<Restoration>(),
});
export type RestorePlan = Static<typeof RestorePlan>;

export interface RestoreInput extends RestoreRequest {
  name: string;
  hosts: readonly InventoryHost[];
  declared: ClusterSettings;
  version: string | undefined;
}

export const restoreRequest = registered('kprov_command', RestoreRequest);
export const restorePlan = registered('kubernetes_restore', RestorePlan);

/** The inventory's settings, over those that the backup's cluster had when it was adopted. */
export function restoredSettings({ inherited_settings: own }: NodeRecord, declared: ClusterSettings): ClusterSettings {
  return withInherited(declared, own ? unclaimed(own, declared) : null);
}

export function planRestore({ name, backup, unreadable = [], hosts, declared, version }: RestoreInput): RestorePlan {
  const { record } = backup;
  const masters = hosts.filter(({ role, absent }) => role === 'master' && !absent);
  const unread = masters.filter(({ state }) => !state);
  const others = hosts.filter(({ state }) => state?.ca && state.ca !== record.ca);
  const restore = nextRestore(backup, hosts, Date.now());
  const unreadWorkers = hosts.filter(({ role, absent, state }) => role === 'worker' && !absent && !state);
  const settings = restoredSettings(record, declared);
  const endpointIsOwn = hostOf(settings.kubernetes_api_endpoint ?? '') === record.ip;
  const hasRuntime = (master: InventoryHost): boolean =>
    holdsCluster(master, name) && Boolean(master.state?.containerd);
  // On a master that has a runtime, the test restore needs nothing that the user's own roles might have to set up first.
  const eligible = !endpointIsOwn && masters.some(hasRuntime) ? masters.filter(hasRuntime) : masters;
  const first = eligible.find((master) => master.name === record.node) ?? eligible[0];
  if (record.cluster !== name)
    throw refusal([`${backup.path} is a backup of the cluster "${record.cluster}", but this inventory is "${name}"`]);
  const refusals = [
    ...foreignHosts(hosts, name),
    others.length > 0 && `${names(others)} has another CA than the backup, so it is another cluster: reset that first`,
    unread.length > 0 && `the master ${names(unread)} could not be read: bring it back, or mark it absent`,
    restore.old_masters.length > 0 &&
      unreadWorkers.length > 0 &&
      `the worker ${names(unreadWorkers)} could not be read, and would go on using ${names(restore.old_masters)}: bring it back, or mark it absent`,
    compareVersions(version ?? record.version, record.version) !== 0 &&
      `the backup is of ${record.version}: set kubernetes_version to that`,
    endpointIsOwn &&
      first?.state?.facts.addresses.every(({ address }) => address !== record.ip) &&
      `the cluster's endpoint is ${record.ip}, so ${first.name} needs that address`,
    ...(record.settings ? impossibleChanges(record.settings, recordedForm(settings)) : []),
    ...unreadable,
  ].filter((reason) => typeof reason === 'string');
  if (refusals.length > 0 || !first) throw refusal(refusals);

  const mustStartAfresh = (host: InventoryHost): boolean =>
    holdsCluster(host, name) &&
    (host.role === 'master' || host.state?.unfinished === 'clean' || host.state?.record?.version !== record.version);
  const answering = restoreHistoryOf(hosts, name).hosts.filter(({ state }) => state?.etcd);
  const staying = hosts.filter((host) => !host.absent && holdsCluster(host, name));
  return {
    first_master: first.name,
    first_master_is_new: !hasRuntime(first),
    destroys: hosts.some(mustStartAfresh),
    live: (answering.find(({ state }) => nodesSeenBy(state)) ?? answering[0])?.name ?? null,
    cleaned: hosts.filter((host) => host === first || mustStartAfresh(host)).map((host) => host.name),
    aside: asideFolder(),
    rejoining: staying.filter((node) => mustStartAfresh(node) && hasRuntime(node)).map((host) => host.name),
    kept: staying.filter((node) => !mustStartAfresh(node) && node.state?.has.kubeletConf).map((host) => host.name),
    restore,
  };
}

export function restoredRecord({ record }: Backup, node: string, restore: Restoration): NodeRecord {
  return { ...record, node, files: {}, restore };
}

/** The hosts as `apply` will find them once they are cleaned, and the first master has the backup's files. */
export function afterCleaning(hosts: readonly InventoryHost[], plan: RestorePlan, backup: Backup): InventoryHost[] {
  return hosts.map((host) => {
    const { name, state } = host;
    if (!state || !plan.cleaned.includes(name)) return host;
    const isFirst = name === plan.first_master;
    const cleaned: NodeState = {
      ...state,
      ...{ foundingCa: null, apiServerVersion: null, credentials: null, etcd: null, existing: undefined, api: null },
      kubeletRuns: false,
      has: { ca: isFirst, kubeletConf: false, apiServer: false, etcdData: false },
      record: isFirst ? restoredRecord(backup, name, plan.restore) : null,
      unfinished: isFirst ? 'restore' : null,
      ca: isFirst ? backup.record.ca : null,
    };
    return { ...host, state: cleaned };
  });
}
