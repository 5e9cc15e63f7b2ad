import { fileContent, fileStatus } from '../../modules/files/readers.ts';
import { CHUNK_BYTES } from '../../modules/files/transfer.ts';
import { readTextFile } from '../../modules/files/write.ts';
import type { HostWriter } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { deleteOrphan, list } from '../clients/api.ts';
import { restoreImageOf, saveEtcd } from '../clients/etcd-snapshot.ts';
import { imagesOf } from '../clients/kubeadm.ts';
import { names } from '../model/inventory-host.ts';
import { CONTROL_PLANE_PODS, isReady, NODES, type Node, type Pod } from '../model/objects.ts';
import { ETCD_DATA, ETCD_FOLDER, isLeafOrKey, RECORD, RECORD_FOLDER, RESTORE_STAGE } from '../model/paths.ts';
import { parseRecord } from '../model/record.ts';
import { VERSION_VARIABLE, withoutV } from '../model/versions.ts';
import { ROUTES_SCRIPT } from '../network/bridge.ts';
import { FORGET, settingAside } from '../node/clean.ts';
import { markDown } from '../node/join-token.ts';
import { clusterNode, declaredSettings } from '../role/cluster-settings.ts';
import { oneOf, roleModule, step } from '../role/module.ts';
import { markBegun, storeRecord } from '../role/record.ts';
import { clusterName, inventoryHosts, ownRole, variable } from '../role/variables.ts';
import { archiveIn, SNAPSHOT, type Backup } from './format.ts';
import { refuseOldMasters } from './old-masters-policy.ts';
import { checkSpace, restoreStaged, tryRestore } from './restore-checks.ts';
import { assertStagedReadable, assumeKeys, checkKeys, STAGED_KEYS } from './restore-keys.ts';
import { planRestore, restoredRecord, RestorePlan, restorePlan, restoreRequest } from './restore-plan.ts';

/** What only the user can do about masters that the restore cannot clean. */
function adviceOn({ restore: { old_masters: old } }: RestorePlan, endpoint: string | null): string | undefined {
  if (old.length === 0) return undefined;
  const clients = endpoint === null ? 'any kubeconfig or load balancer of yours' : `${endpoint}, which all nodes use,`;
  return (
    `${names(old)} may still hold the old cluster, and would serve it on return: ` +
    `see that ${clients} no longer leads to ${old.map(({ ip }) => ip).join(', ')}`
  );
}

async function sendArchive(master: HostWriter, { path, keys }: Backup): Promise<undefined> {
  await master.run(sh`mkdir -p ${RECORD_FOLDER}; rm -rf ${RESTORE_STAGE}; mkdir -m 700 ${RESTORE_STAGE}`);
  const append = (chunks: Uint8Array[]): Promise<string> =>
    master.run(sh`cat >>${RESTORE_STAGE}/archive`, { stdin: Buffer.concat(chunks) });
  let [pending, size] = [new Array<Uint8Array>(), 0];
  for await (const chunk of await archiveIn(path)) {
    pending.push(chunk);
    if ((size += chunk.length) < CHUNK_BYTES) continue;
    await append(pending);
    [pending, size] = [[], 0];
  }
  await append(pending);
  await master.run(sh`cd ${RESTORE_STAGE}; tar -xzf archive; rm archive; cat >${STAGED_KEYS}; sync -f .`, {
    stdin: JSON.stringify(keys),
    timeout: 3600,
  });
}

const wantedVersion = variable(VERSION_VARIABLE, 'kubernetes_version');

/** Decides what the restore does with each host, or refuses. */
const plan = step({
  variables: {
    cluster: clusterName,
    request: restoreRequest,
    hosts: inventoryHosts,
    declared: declaredSettings,
    version: wantedVersion,
  },
  result: RestorePlan,
  diff({ cluster, request, hosts, declared, version }) {
    const result = planRestore({ name: cluster, ...request, hosts, declared, version: withoutV(version) });
    return {
      result,
      message: adviceOn(result, declared.kubernetes_api_endpoint),
      irreversible: `put the cluster ${cluster} back as it was at ${request.backup.created}`,
    };
  },
});

/** Unpacks the backup on the first master, where it disturbs nothing yet. */
const send = step({
  variables: { request: restoreRequest },
  diff: ({ request: { backup } }) => ({
    changes: [{ summary: `send ${backup.path}`, apply: (master) => sendArchive(master, backup) }],
  }),
});

const saveLive = step({
  variables: { plan: restorePlan },
  diff: ({ plan }) => ({ changes: [saveEtcd(`${plan.aside}.db`)] }),
});

/** Cleans a node, keeping its files and etcd's data. The first master then gets the backup's. */
const setAside = step({
  variables: { request: restoreRequest, plan: restorePlan, role: ownRole },
  probe: (_, host) => host.read(fileContent, ROUTES_SCRIPT),
  diff({ request: { backup }, plan, name, role }, routesScript) {
    const [isMaster, isFirst] = [role === 'master', name === plan.first_master];
    // A master that joins gets the files that it lacks from the first.
    const dropFiles = { summary: 'delete the files that the backup replaces', apply: sh`rm -f ${backup.files}` };
    return {
      changes: [
        ...settingAside(plan.aside, backup.files, isMaster, routesScript),
        ...(isMaster && (isFirst || plan.rejoining.includes(name)) ? [dropFiles] : []),
        ...(isFirst ? [] : [FORGET]),
      ],
    };
  },
});

/** Notes the restore in a worker's record, so that no run takes the masters from before it for the cluster. */
const note = step({
  variables: { plan: restorePlan },
  probe: (_, worker) => readTextFile(worker, RECORD),
  diff: ({ plan: { restore } }, file) => ({ changes: storeRecord(file, { ...parseRecord(file.text ?? ''), restore }) }),
});

/** Gives the first master the backup's files and record. From here on an apply finishes the restore. */
const placeFiles = step({
  variables: { request: restoreRequest, plan: restorePlan },
  probe: (_, master) => readTextFile(master, RECORD),
  diff({ request: { backup }, plan, name }, file) {
    // kubeadm makes the master's own certificates anew, since the backup's may have expired or name another host.
    const files = backup.files.filter((path) => !isLeafOrKey(path));
    const apply = sh`for path in ${files}; do
      mkdir -p "$(dirname "$path")"; cp -p ${RESTORE_STAGE}/files"$path" "$path"; sync -f "$path"
    done
    ${markBegun('restore')}`;
    const record = storeRecord(file, restoredRecord(backup, name, plan.restore));
    return { changes: [...record, { summary: `put the PKI and the API server's files in place`, apply }] };
  },
});

/** Makes etcd's data from the backup's snapshot, unless an earlier run has. */
const etcd = step({
  variables: { node: clusterNode },
  probe: ({ node }, master) =>
    Promise.all([
      master.read(fileStatus, `${RESTORE_STAGE}/${SNAPSHOT}`),
      imagesOf(node, master),
      assertStagedReadable(node, master),
    ]),
  diff({ node }, [snapshot, images]) {
    // Another role may have mounted a disk with older data there since the host was cleaned.
    const apply = sh`[ ! -e ${ETCD_DATA} ] || mv ${ETCD_DATA} ${RECORD_FOLDER}/before-restore-"$(date -u +%Y%m%dT%H%M%S)".member
      ${restoreStaged(node, restoreImageOf(images))}
      rm -rf ${ETCD_DATA}.part; mkdir -p -m 700 ${ETCD_FOLDER}
      mv ${RESTORE_STAGE}/data/member ${ETCD_DATA}.part; sync -f ${ETCD_DATA}.part; mv -T ${ETCD_DATA}.part ${ETCD_DATA}
      sync -f ${ETCD_DATA}; rm -rf ${RESTORE_STAGE}; sync -d ${RECORD_FOLDER}`;
    return { changes: snapshot ? [{ summary: "make etcd's data from the backup", apply }] : [] };
  },
});

/** Marks as down the Nodes that were Ready when the backup was made, until their kubelets say otherwise. */
const staleNodes = step({
  probe: (_, master) => Promise.all([list<Node>(master, NODES), list<Pod>(master, CONTROL_PLANE_PODS)]),
  diff: ({ name }, [nodes, pods]) => ({
    changes: [
      ...nodes
        .filter((node) => node.metadata.name !== name && isReady(node))
        .map(({ metadata }) => markDown(metadata.name)),
      // kubeadm looks for etcd at the addresses that these give, and could add a new master to the old cluster.
      ...pods.filter(({ spec }) => spec.nodeName !== name).map(deleteOrphan),
    ],
  }),
});

export const restore = roleModule(
  {
    name: 'kubernetes_restore',
    summary: 'Restores a cluster from a backup. The phases are in their order.',
    keepsSecrets: true,
  },
  oneOf('phase', {
    assume_keys: assumeKeys,
    check_keys: checkKeys,
    plan,
    check_space: checkSpace,
    send,
    try: tryRestore,
    save_live_etcd: saveLive,
    set_aside: setAside,
    note,
    place_files: placeFiles,
    etcd,
    stale_nodes: staleNodes,
    refuse_old_masters: refuseOldMasters,
  }),
);
