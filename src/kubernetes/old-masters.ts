// A master that was out of reach during a restore keeps the cluster as it was, with the same name and CAs.
// It cannot be told anything, so the other nodes' records remember the restore, and where such masters were.
import { isIPv4 } from 'node:net';
import type { Backup } from './backup-file.ts';
import type { Candidate } from './identity.ts';
import type { MasterAddress, NodeRecord, Restoration } from './record.ts';

/** Where clocks are no guide, a restore starts this far above the last revision that is known. */
export const REVISION_MARGIN = 1_000_000_000;

/** What these records agree on. The list of old masters only shrinks, so the shortest is the newest. */
export function latestRestore(records: readonly (NodeRecord | null | undefined)[]): Restoration | undefined {
  return records
    .flatMap((record) => record?.restore ?? [])
    .sort((a, b) => b.revision - a.revision || a.old_masters.length - b.old_masters.length)[0];
}

/** Whether the record is that of a master which took no part in the restore. */
export function predates(record: NodeRecord | null | undefined, restore: Restoration | undefined): boolean {
  return record?.role === 'master' && record.restore?.revision !== restore?.revision;
}

export interface Lineage {
  /** Its list is without the old masters that have been cleaned since. */
  restore: Restoration | undefined;
  /** The old masters that could be read. */
  returned: Candidate[];
  /** All hosts, with those as if they could not be read, since nothing that they say is true of the cluster. */
  candidates: Candidate[];
}

export function lineageOf(all: readonly Candidate[], cluster: string): Lineage {
  const own = all.filter(({ state }) => state?.record?.cluster === cluster);
  const latest = latestRestore(own.map(({ state }) => state?.record));
  const restored = own.filter(({ state }) => latest && state?.record?.restore?.revision === latest.revision);
  const caOf = ({ state }: Candidate): string | null | undefined => state?.ca ?? state?.record?.ca;
  const [cas, members] = [new Set(restored.map(caOf)), restored.flatMap(({ state }) => state?.etcd ?? [])];
  const returned = own.filter(
    (host) =>
      predates(host.state?.record, latest) &&
      cas.has(caOf(host)) &&
      !members.some(({ ip }) => ip === host.state?.record?.ip),
  );
  const candidates = all.map((host) => (returned.includes(host) ? { ...host, state: undefined } : host));
  const restore = latest && { ...latest, old_masters: notAmong(candidates, latest.old_masters) };
  return { restore, returned, candidates };
}

/** Those whose address no host has that could be read. */
function notAmong(candidates: readonly Candidate[], masters: readonly MasterAddress[]): MasterAddress[] {
  const read = new Set(candidates.flatMap(({ state }) => state?.facts.addresses.map(({ address }) => address) ?? []));
  return masters.filter(({ ip }) => !read.has(ip));
}

/**
 * What the nodes are to record of a restore that cleans every master which could be read.
 * The revision is the time in microseconds. No etcd writes that fast, so it is above any that a client has seen,
 * even when no host is left that could tell.
 */
export function nextRestore(backup: Backup, candidates: readonly Candidate[], now: number): Restoration {
  const earlier = latestRestore([backup.record, ...candidates.map(({ state }) => state?.record)]);
  const known = [
    ...candidates.flatMap(({ state }) => state?.etcd ?? []),
    ...(backup.masters ?? [{ name: backup.record.node, ip: backup.record.ip }]),
    ...(earlier?.old_masters ?? []),
  ];
  const listed = candidates
    .filter(({ name, role, state }) => role === 'master' && !state && !known.some((master) => master.name === name))
    .flatMap(({ name, address }) => (isIPv4(address) ? [{ name, ip: address }] : []));
  const masters = new Map([...listed, ...known.toReversed()].map(({ name, ip }) => [ip, { name: name || ip, ip }]));
  const last = earlier?.revision ?? 0;
  return {
    count: (earlier?.count ?? 0) + 1,
    revision: now * 1000 > last ? now * 1000 : last + REVISION_MARGIN,
    old_masters: notAmong(candidates, [...masters.values()]).sort((a, b) => a.name.localeCompare(b.name)),
  };
}
