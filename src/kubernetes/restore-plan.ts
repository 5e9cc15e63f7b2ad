import { unclaimed, withInherited } from './adoption/inheritance.ts';
import type { Backup } from './backup-file.ts';
import { hostOfEndpoint, recordedForm, type ClusterSettings } from './cluster-settings.ts';
import { foreignHosts, holdsCluster, names, refusal, type Candidate } from './identity.ts';
import { impossibleChanges } from './live-changes.ts';
import { membersSeenBy, type NodeState } from './node-state.ts';
import { lineageOf, nextRestore } from './old-masters.ts';
import { RECORD_FOLDER, type NodeRecord, type Restoration } from './record.ts';
import { compareVersions } from './versions.ts';

/** What `kprov restore` hands to the role. */
export interface RestoreRequest {
  backup: Backup;
  /** Why the inventory's roles would leave its data unreadable. */
  unreadable?: readonly string[];
}

export interface RestoreSurvey extends RestoreRequest {
  name: string;
  candidates: readonly Candidate[];
  declared: ClusterSettings;
  version: string | undefined;
}

export interface RestorePlan {
  /** The master that starts from the backup. The others join it. */
  founder: string;
  /** It has no container runtime, or is no node yet. */
  founder_is_new: boolean;
  /** Some host holds the cluster, and will lose it. */
  destroys: boolean;
  /** A master whose etcd answers. */
  live: string | null;
  /** Workers at the backup's version are not among these: they keep their pods. */
  dismantled: string[];
  /** Where each of those keeps what it had. */
  aside: string;
  /** Those of them that start again, and have a runtime with which to fetch their images beforehand. */
  rejoining: string[];
  /** The workers that keep their pods. */
  kept: string[];
  restore: Restoration;
}

/** A new folder for what a node had before a restore. */
export function asideFolder(): string {
  return `${RECORD_FOLDER}/before-restore-${new Date().toISOString().replace(/[-:]|\..*/g, '')}`;
}

/** The inventory's settings, over those that the backup's cluster had when it was adopted. */
export function restoredSettings({ inherited_settings: own }: NodeRecord, declared: ClusterSettings): ClusterSettings {
  return withInherited(declared, own ? unclaimed(own, declared) : null);
}

export function planRestore({
  name,
  backup,
  unreadable = [],
  candidates,
  declared,
  version,
}: RestoreSurvey): RestorePlan {
  const { record } = backup;
  const masters = candidates.filter(({ role, absent }) => role === 'master' && !absent);
  const unread = masters.filter(({ state }) => !state);
  const others = candidates.filter(({ state }) => state?.ca && state.ca !== record.ca);
  const restore = nextRestore(backup, candidates, Date.now());
  const unreadWorkers = candidates.filter(({ role, absent, state }) => role === 'worker' && !absent && !state);
  const shared = restoredSettings(record, declared);
  const endpointIsOwn = hostOfEndpoint(shared.kubernetes_api_endpoint ?? '') === record.ip;
  const hasRuntime = (master: Candidate): boolean => holdsCluster(master, name) && Boolean(master.state?.containerd);
  // On a master that has a runtime, the trial needs nothing that the user's own roles might have to set up first.
  const eligible = !endpointIsOwn && masters.some(hasRuntime) ? masters.filter(hasRuntime) : masters;
  const founder = eligible.find((master) => master.name === record.node) ?? eligible[0];
  if (record.cluster !== name)
    throw refusal([`${backup.path} is a backup of the cluster "${record.cluster}", but this inventory is "${name}"`]);
  const refusals = [
    ...foreignHosts(candidates, name),
    others.length > 0 && `${names(others)} has another CA than the backup, so it is another cluster: reset that first`,
    unread.length > 0 && `the master ${names(unread)} could not be read: bring it back, or mark it absent`,
    restore.old_masters.length > 0 &&
      unreadWorkers.length > 0 &&
      `the worker ${names(unreadWorkers)} could not be read, and would go on using ${names(restore.old_masters)}: bring it back, or mark it absent`,
    compareVersions(version ?? record.version, record.version) !== 0 &&
      `the backup is of ${record.version}: set kubernetes_version to that`,
    endpointIsOwn &&
      founder?.state?.facts.addresses.every(({ address }) => address !== record.ip) &&
      `the cluster's endpoint is ${record.ip}, so ${founder.name} needs that address`,
    ...(record.settings ? impossibleChanges(record.settings, recordedForm(shared)) : []),
    ...unreadable,
  ].filter((reason) => typeof reason === 'string');
  if (refusals.length > 0 || !founder) throw refusal(refusals);

  const mustStartAfresh = (candidate: Candidate): boolean =>
    holdsCluster(candidate, name) &&
    (candidate.role === 'master' ||
      candidate.state?.unfinished === 'clean' ||
      candidate.state?.record?.version !== record.version);
  const answering = lineageOf(candidates, name).candidates.filter(({ state }) => state?.etcd);
  const staying = candidates.filter((candidate) => !candidate.absent && holdsCluster(candidate, name));
  return {
    founder: founder.name,
    founder_is_new: !hasRuntime(founder),
    destroys: candidates.some(mustStartAfresh),
    live: (answering.find(({ state }) => membersSeenBy(state)) ?? answering[0])?.name ?? null,
    dismantled: candidates
      .filter((candidate) => candidate === founder || mustStartAfresh(candidate))
      .map((host) => host.name),
    aside: asideFolder(),
    rejoining: staying.filter((node) => mustStartAfresh(node) && hasRuntime(node)).map((host) => host.name),
    kept: staying.filter((node) => !mustStartAfresh(node) && node.state?.has.kubeletConf).map((host) => host.name),
    restore,
  };
}

export function restoredRecord({ record }: Backup, node: string, restore: Restoration): NodeRecord {
  return { ...record, node, files: {}, restore };
}

/** The hosts as the survey will find them once they are cleaned, and the first master has the backup's files. */
export function afterCleaning(candidates: readonly Candidate[], plan: RestorePlan, backup: Backup): Candidate[] {
  return candidates.map((candidate) => {
    const { name, state } = candidate;
    if (!state || !plan.dismantled.includes(name)) return candidate;
    const isFounder = name === plan.founder;
    const cleaned: NodeState = {
      ...state,
      ...{ foundingCa: null, apiServerVersion: null, credentials: null, etcd: null, found: null, api: null },
      kubeletRuns: false,
      has: { ca: isFounder, kubeletConf: false, apiServer: false, etcdData: false },
      record: isFounder ? restoredRecord(backup, name, plan.restore) : null,
      unfinished: isFounder ? 'restore' : null,
      ca: isFounder ? backup.record.ca : null,
    };
    return { ...candidate, state: cleaned };
  });
}
