import { recordedForm } from '../../kubernetes/cluster-settings.ts';
import { pauseImageOf } from '../../kubernetes/generator.ts';
import type { ClusterNode } from '../../kubernetes/kubeadm-config.ts';
import {
  CA_CERTIFICATE,
  fingerprint,
  formatRecord,
  KEPT_FILES,
  parseRecord,
  readKeptFiles,
  RECORD,
  RECORD_FORMAT,
  type NodeRecord,
} from '../../kubernetes/record.ts';
import { sh } from '../../remote/script.ts';
import { fields, Type } from '../../schema/types.ts';
import { fileContent } from '../files/readers.ts';
import { readTextFile, writeTextFile, type TextFile } from '../files/write.ts';
import { defineModule, TaskFailure, type Change } from '../module.ts';
import { clusterNodeOf, VERSION_PARAM } from './cluster-node.ts';

export function storeRecord(file: TextFile, record: NodeRecord): Change[] {
  const changes = writeTextFile(file, formatRecord(record), { mode: '0600', parents: true });
  return changes.map((change) => ({ ...change, diff: undefined }));
}

export function writeRecord(
  file: TextFile,
  node: ClusterNode,
  known: Pick<NodeRecord, 'ca' | 'pause' | 'files'>,
): Change[] {
  const { cluster, name, plan, version, shared } = node;
  return storeRecord(file, {
    format: RECORD_FORMAT,
    cluster: cluster.name,
    node: name,
    role: plan.role,
    ip: plan.ip,
    version,
    ...known,
    ...(plan.inherited && { inherited: plan.inherited }),
    ...(plan.role === 'master' && {
      settings: recordedForm(shared),
      ...(cluster.inherited && { inherited_settings: cluster.inherited }),
      ...(cluster.cni_release && { cni_version: cluster.cni_release.version }),
    }),
    ...(cluster.restore && { restore: cluster.restore }),
  });
}

/** The record says that the node is done, so all that its programs have written goes to disk first. */
const SYNC_NODE: Change = {
  summary: "sync the node's files",
  alters: [],
  apply: sh`for path in /etc/kubernetes /usr/bin /opt/cni /var/lib/kubelet /var/lib/containerd; do
    [ ! -e "$path" ] || sync -f "$path"
  done`,
};

export const record = defineModule({
  name: 'kubernetes_record',
  summary: 'Records on a node that works which cluster it belongs to, and the settings that it works with.',
  params: fields({ version: VERSION_PARAM }),
  keepsSecrets: true,
  prepare: clusterNodeOf,
  probe: (node, host) =>
    Promise.all([
      readTextFile(host, RECORD),
      host.read(fileContent, CA_CERTIFICATE),
      pauseImageOf(node, host),
      readKeptFiles(host),
    ]),
  diff(node, [file, certificate, pause, files]) {
    const ca = certificate && fingerprint(certificate);
    if (ca === undefined) throw new TaskFailure(`${node.name} has not joined the cluster`);
    const changes = writeRecord(file, node, { ca, pause, files });
    return { changes: changes.length > 0 ? [SYNC_NODE, ...changes] : [] };
  },
});

export const markUpgrade = defineModule({
  name: 'kubernetes_mark_upgrade',
  summary: "Notes in the record that the node's turn in an upgrade has begun. The next record takes the note away.",
  params: fields({}),
  probe: (_, host) => readTextFile(host, RECORD),
  diff: (_, file) => ({ changes: storeRecord(file, { ...parseRecord(file.text ?? ''), upgrading: true }) }),
});

export const restore = defineModule({
  name: 'kubernetes_restore_files',
  summary: 'Puts files back as the record has them.',
  params: fields({ paths: Type.Array(Type.Enum(KEPT_FILES), { description: 'The files.' }) }),
  probe: ({ paths }, host) =>
    Promise.all([host.read(fileContent, RECORD), ...paths.map((path) => readTextFile(host, path))]),
  diff(_, [recorded, ...files]) {
    const kept = recorded ? parseRecord(recorded.toString()).files : {};
    const changes = files.flatMap((file) => {
      const text = kept[file.path];
      return text === undefined ? [] : writeTextFile(file, text);
    });
    // Either side may hold a secret, which this task has no way of knowing.
    return { changes: changes.map((change) => ({ ...change, diff: undefined })) };
  },
});
