import { fileContent } from '../../modules/files/readers.ts';
import { readTextFile, writeTextFile, type TextFile } from '../../modules/files/write.ts';
import { TaskFailure, type Change } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { Type } from '../../schema/types.ts';
import { pauseImageOf } from '../clients/kubeadm.ts';
import { fingerprint } from '../model/certificates.ts';
import type { ClusterNode } from '../model/cluster-plan.ts';
import { recordedForm } from '../model/cluster-settings.ts';
import { CA_CERTIFICATE, KEPT_FILES, RECORD } from '../model/paths.ts';
import { RECORD_FORMAT, type NodeRecord } from '../model/record.ts';
import { readKeptFiles, readRecord } from '../observe/files.ts';
import { clusterNode } from '../role/cluster-settings.ts';
import { oneOf, roleModule, step } from '../role/module.ts';
import { storeRecord, withoutDiffs } from '../role/record.ts';

export function writeRecord(
  file: TextFile,
  node: ClusterNode,
  known: Pick<NodeRecord, 'ca' | 'pause' | 'files'>,
): Change[] {
  const { cluster, name, plan, version, settings } = node;
  return storeRecord(file, {
    format: RECORD_FORMAT,
    cluster: cluster.name,
    node: name,
    role: plan.role,
    ip: plan.ips[0],
    version,
    ...known,
    ...(plan.inherited && { inherited: plan.inherited }),
    ...(plan.role === 'master' && {
      settings: recordedForm(settings),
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

/** Records on a node that works which cluster it belongs to, and the settings that it works with. */
const write = step({
  variables: { node: clusterNode },
  probe: ({ node }, host) =>
    Promise.all([
      readTextFile(host, RECORD),
      host.read(fileContent, CA_CERTIFICATE),
      pauseImageOf(node, host),
      readKeptFiles(host),
    ]),
  diff({ node }, [file, certificate, pause, files]) {
    const ca = certificate && fingerprint(certificate);
    if (ca === undefined) throw new TaskFailure(`${node.name} has not joined the cluster`);
    const changes = writeRecord(file, node, { ca, pause, files });
    return { changes: changes.length > 0 ? [SYNC_NODE, ...changes] : [] };
  },
});

/** Puts files back as the record has them. */
const rollBack = step({
  params: { paths: Type.Array(Type.Enum(KEPT_FILES)) },
  probe: ({ paths }, host) => Promise.all([readRecord(host), ...paths.map((path) => readTextFile(host, path))]),
  diff(_, [record, ...files]) {
    const changes = files.flatMap((file) => {
      const text = record?.files[file.path];
      return text === undefined ? [] : writeTextFile(file, text);
    });
    // Either side may hold a secret, which this task has no way of knowing.
    return { changes: withoutDiffs(changes) };
  },
});

export const nodeRecord = roleModule(
  {
    name: 'kubernetes_record',
    summary: "Writes the node's record, or goes back to the files in it.",
    keepsSecrets: true,
  },
  oneOf('action', { write, roll_back: rollBack }),
);
