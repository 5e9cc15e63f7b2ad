import { isIPv4 } from 'node:net';
import { REVISION_MARGIN } from '../clients/etcd-snapshot.ts';
import type { InventoryHost } from '../model/inventory-host.ts';
import { latestRestore, predates, type MasterAddress, type Restoration } from '../model/record.ts';
import type { Backup } from './format.ts';

// A master that was out of reach during a restore keeps the cluster as it was, with the same name and CAs.
// It cannot be told anything, so the other nodes' records remember the restore, and where such masters were.

export interface RestoreHistory {
  /** Its list is without the old masters that have been cleaned since. */
  restore: Restoration | undefined;
  /** The old masters that could be read. */
  returned: InventoryHost[];
  /** All hosts, with those as if they could not be read, since nothing that they say is true of the cluster. */
  hosts: InventoryHost[];
}

export function restoreHistoryOf(all: readonly InventoryHost[], cluster: string): RestoreHistory {
  const own = all.filter(({ state }) => state?.record?.cluster === cluster);
  const latest = latestRestore(own.map(({ state }) => state?.record));
  const restored = own.filter(({ state }) => latest && state?.record?.restore?.revision === latest.revision);
  const caOf = ({ state }: InventoryHost): string | null | undefined => state?.ca ?? state?.record?.ca;
  const [cas, members] = [new Set(restored.map(caOf)), restored.flatMap(({ state }) => state?.etcd ?? [])];
  const returned = own.filter(
    (host) =>
      predates(host.state?.record, latest) &&
      cas.has(caOf(host)) &&
      !members.some(({ ip }) => ip === host.state?.record?.ip),
  );
  const hosts = all.map((host) => (returned.includes(host) ? { ...host, state: undefined } : host));
  const restore = latest && { ...latest, old_masters: notAmong(hosts, latest.old_masters) };
  return { restore, returned, hosts };
}

/** Those whose address no host has that could be read. */
function notAmong(hosts: readonly InventoryHost[], masters: readonly MasterAddress[]): MasterAddress[] {
  const read = new Set(hosts.flatMap(({ state }) => state?.facts.addresses.map(({ address }) => address) ?? []));
  return masters.filter(({ ip }) => !read.has(ip));
}

/**
 * What the nodes are to record of a restore that cleans every master which could be read.
 * The revision is the time in microseconds. No etcd writes that fast, so it is above any that a client has seen,
 * even when no host is left that could tell.
 */
export function nextRestore(backup: Backup, hosts: readonly InventoryHost[], now: number): Restoration {
  const earlier = latestRestore([backup.record, ...hosts.map(({ state }) => state?.record)]);
  const known = [
    ...hosts.flatMap(({ state }) => state?.etcd ?? []),
    ...(backup.masters ?? [{ name: backup.record.node, ip: backup.record.ip }]),
    ...(earlier?.old_masters ?? []),
  ];
  const listed = hosts
    .filter(({ name, role, state }) => role === 'master' && !state && !known.some((master) => master.name === name))
    .flatMap(({ name, address }) => (isIPv4(address) ? [{ name, ip: address }] : []));
  const masters = new Map([...listed, ...known.toReversed()].map(({ name, ip }) => [ip, { name: name || ip, ip }]));
  const last = earlier?.revision ?? 0;
  return {
    count: (earlier?.count ?? 0) + 1,
    revision: now * 1000 > last ? now * 1000 : last + REVISION_MARGIN,
    old_masters: notAmong(hosts, [...masters.values()]).sort((a, b) => a.name.localeCompare(b.name)),
  };
}
