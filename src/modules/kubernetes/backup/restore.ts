import { list } from '../../../kubernetes/api.ts';
import { archiveIn, SNAPSHOT, type Backup } from '../../../kubernetes/backup-file.ts';
import { isLeafOrKey } from '../../../kubernetes/certificates.ts';
import { declaredSettings } from '../../../kubernetes/cluster-settings.ts';
import { restoreImageOf, restoreSnapshot } from '../../../kubernetes/etcd.ts';
import { imagesOf } from '../../../kubernetes/generator.ts';
import { names } from '../../../kubernetes/identity.ts';
import type { ClusterNode } from '../../../kubernetes/kubeadm-config.ts';
import { conditionOf, CONTROL_PLANE_PODS, NODES, type Node, type Pod } from '../../../kubernetes/objects.ts';
import {
  ETCD_DATA,
  formatRecord,
  markBegun,
  parseRecord,
  RECORD,
  RECORD_FOLDER,
  RESTORE_STAGE as STAGE,
} from '../../../kubernetes/record.ts';
import { planRestore, restoredRecord, type RestorePlan } from '../../../kubernetes/restore-plan.ts';
import { setting } from '../../../kubernetes/variables.ts';
import { sh, type Script } from '../../../remote/script.ts';
import { fields } from '../../../schema/types.ts';
import { fileStatus } from '../../files/readers.ts';
import { CHUNK_BYTES } from '../../files/transfer.ts';
import { readTextFile } from '../../files/write.ts';
import { defineModule, type Controller, type HostWriter } from '../../module.ts';
import { clusterNodeOf, VERSION_PARAM } from '../cluster-node.ts';
import { deleteOrphan } from '../deleted-node.ts';
import { saveEtcd } from '../etcd-snapshot.ts';
import { storeRecord } from '../record.ts';
import { FORGET, settingAside } from '../removal/clean.ts';
import { candidatesOf } from '../survey.ts';
import { markDown } from '../token.ts';
import { assertStagedReadable, requestOf, STAGED_KEYS } from './restore-keys.ts';

export function restoreOf(controller: Controller): RestorePlan & { backup: Backup; name: string } {
  const { backup } = requestOf(controller);
  return { ...(controller.variable('kubernetes_restore') as RestorePlan), backup, name: controller.hostName };
}

/** What only the user can do about masters that the restore cannot clean. */
function adviceOn({ restore: { old_masters: old } }: RestorePlan, endpoint: string | null): string | undefined {
  if (old.length === 0) return undefined;
  const clients = endpoint === null ? 'any kubeconfig or load balancer of yours' : `${endpoint}, which all nodes use,`;
  return (
    `${names(old)} may still hold the old cluster, and would serve it on return: ` +
    `see that ${clients} no longer leads to ${old.map(({ ip }) => ip).join(', ')}`
  );
}

export const restoreSurvey = defineModule({
  name: 'kubernetes_restore_survey',
  summary: 'Decides what a restore does with each host, or refuses.',
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => ({
    name: controller.inventoryName,
    ...requestOf(controller),
    candidates: candidatesOf(controller),
    declared: declaredSettings(controller),
    version: setting(controller, 'kubernetes_version')?.replace(/^v/, ''),
  }),
  probe: () => undefined,
  diff(survey) {
    const plan = planRestore(survey);
    return {
      result: { ...plan },
      message: adviceOn(plan, survey.declared.kubernetes_api_endpoint),
      irreversible: `put the cluster ${survey.name} back as it was at ${survey.backup.created}`,
    };
  },
});

async function send(master: HostWriter, { path, keys }: Backup): Promise<undefined> {
  await master.run(sh`mkdir -p ${RECORD_FOLDER}; rm -rf ${STAGE}; mkdir -m 700 ${STAGE}`);
  const append = (chunks: Uint8Array[]): Promise<string> =>
    master.run(sh`cat >>${STAGE}/archive`, { stdin: Buffer.concat(chunks) });
  let [pending, size] = [[] as Uint8Array[], 0];
  for await (const chunk of await archiveIn(path)) {
    pending.push(chunk);
    if ((size += chunk.length) < CHUNK_BYTES) continue;
    await append(pending);
    [pending, size] = [[], 0];
  }
  await append(pending);
  await master.run(sh`cd ${STAGE}; tar -xzf archive; rm archive; cat >${STAGED_KEYS}; sync -f .`, {
    stdin: JSON.stringify(keys),
    timeout: 3600,
  });
  return undefined;
}

export const sendBackup = defineModule({
  name: 'kubernetes_send_backup',
  summary: 'Unpacks the backup on the first master, where it disturbs nothing yet.',
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => restoreOf(controller),
  probe: () => undefined,
  diff: ({ backup }) => ({ changes: [{ summary: `send ${backup.path}`, apply: (master) => send(master, backup) }] }),
});

export const saveLive = defineModule({
  name: 'kubernetes_save_live_etcd',
  summary: 'Saves the etcd that a restore is about to replace.',
  params: fields({}),
  prepare: (_, controller) => restoreOf(controller),
  probe: () => undefined,
  diff: ({ aside }) => ({ changes: [saveEtcd(`${aside}.db`)] }),
});

export const setAside = defineModule({
  name: 'kubernetes_set_aside',
  summary: "Cleans a node for a restore, keeping its files and etcd's data. The first master then gets the backup's.",
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => ({
    ...restoreOf(controller),
    isMaster: (controller.variable('group_names') as string[]).includes('masters'),
  }),
  probe: () => undefined,
  diff({ aside, backup, founder, rejoining, name, isMaster }) {
    // A master that joins gets the files that it lacks from the first.
    const dropFiles = { summary: 'delete the files that the backup replaces', apply: sh`rm -f ${backup.files}` };
    return {
      changes: [
        ...settingAside(aside, backup.files, isMaster),
        ...(isMaster && (name === founder || rejoining.includes(name)) ? [dropFiles] : []),
        ...(name === founder ? [] : [FORGET]),
      ],
    };
  },
});

export const noteRestore = defineModule({
  name: 'kubernetes_note_restore',
  summary: "Notes the restore in a worker's record, so that no run takes the masters from before it for the cluster.",
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => restoreOf(controller),
  probe: (_, worker) => readTextFile(worker, RECORD),
  diff: ({ restore }, file) => ({ changes: storeRecord(file, { ...parseRecord(file.text ?? ''), restore }) }),
});

export const placeBackup = defineModule({
  name: 'kubernetes_place_backup',
  summary: "Gives the first master the backup's files and record. From here on an apply finishes the restore.",
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => restoreOf(controller),
  probe: () => undefined,
  diff({ backup, name, restore }) {
    const record = formatRecord(restoredRecord(backup, name, restore));
    // kubeadm makes the master's own certificates anew, since the backup's may have expired or name another host.
    const files = backup.files.filter((path) => !isLeafOrKey(path));
    const apply = sh`(umask 077; printf %s ${record} >${RECORD}.next); sync -d ${RECORD}.next; mv ${RECORD}.next ${RECORD}
      for path in ${files}; do mkdir -p "$(dirname "$path")"; cp -p ${STAGE}/files"$path" "$path"; sync -f "$path"; done
      ${markBegun('restore')}`;
    return { changes: [{ summary: `put the PKI and the API server's files in place`, apply }] };
  },
});

/** Makes `data/member` in the stage. A restore that an earlier release began has recorded no revision. */
export function restoreStaged({ name, plan, cluster }: ClusterNode, image: string): Script {
  return restoreSnapshot(image, STAGE, { name, ip: plan.ip, revision: cluster.restore?.revision ?? 0 });
}

export const restoreEtcd = defineModule({
  name: 'kubernetes_restore_etcd',
  summary: "Makes etcd's data from the backup's snapshot, unless an earlier run has.",
  params: fields({ version: VERSION_PARAM }),
  keepsSecrets: true,
  prepare: clusterNodeOf,
  probe: (node, master) =>
    Promise.all([
      master.read(fileStatus, `${STAGE}/${SNAPSHOT}`),
      imagesOf(node, master),
      assertStagedReadable(node, master),
    ]),
  diff(node, [snapshot, images]) {
    // Another role may have mounted a disk with older data there since the host was cleaned.
    const apply = sh`[ ! -e ${ETCD_DATA} ] || mv ${ETCD_DATA} ${RECORD_FOLDER}/before-restore-"$(date -u +%Y%m%dT%H%M%S)".member
      ${restoreStaged(node, restoreImageOf(images))}
      rm -rf ${ETCD_DATA}.part; mkdir -p -m 700 "$(dirname ${ETCD_DATA})"
      mv ${STAGE}/data/member ${ETCD_DATA}.part; sync -f ${ETCD_DATA}.part; mv -T ${ETCD_DATA}.part ${ETCD_DATA}
      sync -f ${ETCD_DATA}; rm -rf ${STAGE}; sync -d ${RECORD_FOLDER}`;
    return { changes: snapshot ? [{ summary: "make etcd's data from the backup", apply }] : [] };
  },
});

export const staleNodes = defineModule({
  name: 'kubernetes_stale_nodes',
  summary: 'Marks as down the Nodes that were Ready when the backup was made, until their kubelets say otherwise.',
  params: fields({}),
  prepare: (_, controller) => controller.hostName,
  probe: (_, master) => Promise.all([list<Node>(master, NODES), list<Pod>(master, CONTROL_PLANE_PODS)]),
  diff: (own, [nodes, pods]) => ({
    changes: [
      ...nodes
        .filter((node) => node.metadata.name !== own && conditionOf(node, 'Ready')?.status === 'True')
        .map(({ metadata }) => markDown(metadata.name)),
      // kubeadm looks for etcd at the addresses that these give, and could add a new master to the old cluster.
      ...pods.filter(({ spec }) => spec.nodeName !== own).map(deleteOrphan),
    ],
  }),
});
