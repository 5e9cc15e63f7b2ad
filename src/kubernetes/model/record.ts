import { TaskFailure } from '../../modules/module.ts';
import { fields, isMap, Type, valueAt, type Static } from '../../schema/types.ts';
import { jsonIn } from '../../unless-thrown.ts';
import type { ClusterSettings, RecordedSettings } from './cluster-settings.ts';
import type { Flag } from './flags.ts';
import { RECORD } from './paths.ts';

export const RECORD_FORMAT = 1;
/** Format 1 with `restore`. A release that does not know of that would take the old masters for members. */
const RESTORED_FORMAT = 2;

/** What `UNFINISHED` can hold. `restore` is an init from a backup. */
export const Operation = Type.Enum(['init', 'restore', 'clean', 'join']);
export type Operation = Static<typeof Operation>;
export const NodeRole = Type.Enum(['master', 'worker']);

export type NodeRole = Static<typeof NodeRole>;
export const MasterAddress = fields({ name: Type.String(), ip: Type.String() });

/** What an adopted node had of its own. The inventory's settings go on top. */
export interface NodeInheritance {
  kubelet_args: Flag[];
  /** Where its KubeletConfiguration differed from the cluster's. */
  kubelet: Record<string, unknown>;
  containerd: Record<string, unknown>;
  schedulable: boolean;
}

export type MasterAddress = Static<typeof MasterAddress>;
function isNodeRecord(value: unknown): value is NodeRecord {
  return (
    isMap(value) &&
    value['format'] === (isMap(value['restore']) ? RESTORED_FORMAT : RECORD_FORMAT) &&
    isMap(value['files']) &&
    ['cluster', 'node', 'role', 'ip', 'version'].every((key) => typeof value[key] === 'string')
  );
}

/** The last restore of a cluster. */
export interface Restoration {
  /** 1 for the first. */
  count: number;
  /** Where etcd's revision began. Every later restore has a higher one. */
  revision: number;
  /** The masters that may still hold the cluster as it was before. */
  old_masters: MasterAddress[];
}

/** What kprov remembers on a node. Every later release must read it. */
export interface NodeRecord {
  format: typeof RECORD_FORMAT | typeof RESTORED_FORMAT;
  cluster: string;
  /** Null on the cluster's first nodes, until they work. */
  ca: string | null;
  node: string;
  role: NodeRole;
  ip: string;
  version: string;
  /** Set while the node is being upgraded, which goes on after its kubelet is new. */
  upgrading?: true;
  /** The sandbox image that kubeadm names for that version. */
  pause?: string;
  /** The content of `KEPT_FILES`, by path. */
  files: Record<string, string>;
  /** On masters: the cluster-wide settings as they were applied, by variable. */
  settings?: RecordedSettings;
  /** On masters, if kprov downloads the pod network. */
  cni_version?: string;
  /** On masters of an adopted cluster: its own settings, but for those that the inventory has set since. */
  inherited_settings?: ClusterSettings;
  /** On an adopted node. */
  inherited?: NodeInheritance;
  restore?: Restoration | undefined;
}

export function formatRecord(record: NodeRecord): string {
  return `${JSON.stringify({ ...record, format: record.restore ? RESTORED_FORMAT : RECORD_FORMAT }, null, 2)}\n`;
}

export function parseRecord(text: string): NodeRecord {
  const record = jsonIn(text);
  if (isNodeRecord(record)) return record;
  if (Number(valueAt(record, ['format'])) > RESTORED_FORMAT)
    throw new TaskFailure(`${RECORD} was written by a newer kprov`, { hint: 'upgrade kprov' });
  throw new TaskFailure(`${RECORD} is damaged`, { hint: 'restore it from a backup of the host' });
}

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
