import { createHash, X509Certificate } from 'node:crypto';
import { fileContent } from '../modules/files/readers.ts';
import { TaskFailure, type HostReader } from '../modules/module.ts';
import { sh, type Script } from '../remote/script.ts';
import { isMap } from '../schema/types.ts';
import type { ClusterSettings } from './cluster-settings.ts';
import type { Flag } from './flags.ts';

export const RECORD_FOLDER = '/var/lib/kprov/kubernetes';
export const RECORD = `${RECORD_FOLDER}/node.json`;
/** Exists while a node is between two states, and holds the step that it is in. */
export const UNFINISHED = `${RECORD_FOLDER}/unfinished`;
/** `restore` is an init from a backup. */
export const STEPS = ['init', 'restore', 'clean', 'join'] as const;
export type Step = (typeof STEPS)[number];

export function markBegun(step: Step): Script {
  return sh`mkdir -p ${RECORD_FOLDER}; printf %s ${step} >${UNFINISHED}.next; sync -d ${UNFINISHED}.next
    mv ${UNFINISHED}.next ${UNFINISHED}; sync -d ${RECORD_FOLDER}`;
}

/** A copy of the CA's certificate on the cluster's first nodes, which vouches for it while the record has no fingerprint. */
export const FOUNDING_CA = `${RECORD_FOLDER}/founding-ca.crt`;

/** A backup, unpacked on the first master until that has started from it. */
export const RESTORE_STAGE = `${RECORD_FOLDER}/restore`;
/** How the paths of the snapshots from before upgrades begin. */
export const UPGRADE_SNAPSHOTS = `${RECORD_FOLDER}/etcd-before-`;

export const PROGRAM_FOLDERS = ['/usr/bin', '/usr/local/bin'];
export const PKI = '/etc/kubernetes/pki';
export const CA_CERTIFICATE = `${PKI}/ca.crt`;
export const ADMIN_CONF = '/etc/kubernetes/admin.conf';
export const API_SERVER_MANIFEST = '/etc/kubernetes/manifests/kube-apiserver.yaml';
export const ETCD_DATA = '/var/lib/etcd/member';

/** What all masters share. kubeadm makes each master's own certificates from these. */
export const SHARED_PKI = [
  'ca.crt',
  'ca.key',
  'sa.key',
  'sa.pub',
  'front-proxy-ca.crt',
  'front-proxy-ca.key',
  'etcd/ca.crt',
  'etcd/ca.key',
].map((name) => `${PKI}/${name}`);

export const CONTAINERD_CONFIG = '/etc/containerd/config.toml';
export const KUBELET_ARGS = '/etc/default/kubelet';
export const RPM_KUBELET_ARGS = '/etc/sysconfig/kubelet';
export const KUBELET_CONFIG = '/var/lib/kubelet/config.yaml';
/** kubeadm writes it once, so the recorded copy is the only word on what it should hold. */
export const KUBEADM_FLAGS = '/var/lib/kubelet/kubeadm-flags.env';

/** The record keeps these as they were when the node last worked, for a rollback. */
export const KEPT_FILES = [CONTAINERD_CONFIG, KUBELET_ARGS, RPM_KUBELET_ARGS, KUBELET_CONFIG, KUBEADM_FLAGS];

/** Those that the host has, by path. */
export async function readKeptFiles(host: HostReader): Promise<Record<string, string>> {
  const contents = await Promise.all(KEPT_FILES.map((path) => host.read(fileContent, path)));
  return Object.fromEntries(KEPT_FILES.flatMap((path, i) => (contents[i] ? [[path, contents[i].toString()]] : [])));
}

export const RECORD_FORMAT = 1;
/** Format 1 with `restore`. A release that does not know of that would take the old masters for members. */
const RESTORED_FORMAT = 2;

export type NodeRole = 'master' | 'worker';

/** What an adopted node had of its own. The inventory's settings go on top. */
export interface NodeInheritance {
  kubelet_args: Flag[];
  /** Where its KubeletConfiguration differed from the cluster's. */
  kubelet: Record<string, unknown>;
  containerd: Record<string, unknown>;
  schedulable: boolean;
}

export interface MasterAddress {
  name: string;
  ip: string;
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
  /** Set while the node has its turn in an upgrade, which goes on after its kubelet is new. */
  upgrading?: true;
  /** The sandbox image that kubeadm names for that version. */
  pause?: string;
  /** The content of `KEPT_FILES`, by path. */
  files: Record<string, string>;
  /** On masters: the cluster-wide settings as they were applied, by variable. */
  settings?: Record<string, unknown>;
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
  let record: unknown;
  try {
    record = JSON.parse(text);
  } catch {
    // Reported below, without the parser's message, which would quote the file.
  }
  if (isMap(record) && Number(record['format']) > RESTORED_FORMAT) {
    throw new TaskFailure(`${RECORD} was written by a newer kprov`, { hint: 'upgrade kprov' });
  }
  const texts = ['cluster', 'node', 'role', 'ip', 'version'];
  if (
    isMap(record) &&
    record['format'] === (isMap(record['restore']) ? RESTORED_FORMAT : RECORD_FORMAT) &&
    isMap(record['files']) &&
    texts.every((key) => typeof record[key] === 'string')
  ) {
    return record as unknown as NodeRecord;
  }
  throw new TaskFailure(`${RECORD} is damaged`, { hint: 'restore it from a backup of the host' });
}

/** Undefined for what is none: a run that died may have left half a file. */
export function parseCertificate(pem: Buffer | string): X509Certificate | undefined {
  try {
    return new X509Certificate(pem);
  } catch {
    return undefined;
  }
}

/** Of the CA's public key, as in `kubeadm join --discovery-token-ca-cert-hash`. It outlasts a renewed certificate. */
export function fingerprint(certificate: Buffer): string | undefined {
  const key = parseCertificate(certificate)?.publicKey.export({ type: 'spki', format: 'der' });
  return key && `sha256:${createHash('sha256').update(key).digest('hex')}`;
}
