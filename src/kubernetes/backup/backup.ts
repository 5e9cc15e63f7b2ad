import { isSystemError } from '../../local/errors.ts';
import { requireProgram } from '../../modules/files/programs.ts';
import { fileContent } from '../../modules/files/readers.ts';
import { CHUNK_BYTES, chunkNumbers, readChunk, withScratchFolder } from '../../modules/files/transfer.ts';
import { TaskFailure, type HostWriter } from '../../modules/module.ts';
import { lines, sh } from '../../remote/script.ts';
import { fields, Type, type Static } from '../../schema/types.ts';
import { adopt } from '../adoption/adopt.ts';
import { saveSnapshot } from '../clients/etcd-snapshot.ts';
import { foreignHosts, refusal } from '../model/inventory-host.ts';
import { nodesSeenBy } from '../model/node-state.ts';
import { API_SERVER_MANIFEST, PKI } from '../model/paths.ts';
import { MasterAddress, type NodeRecord } from '../model/record.ts';
import { Names, opaque, orNull } from '../model/schemas.ts';
import { namedFiles } from '../model/static-pod.ts';
import { declaredSettings } from '../role/cluster-settings.ts';
import { oneOf, roleModule, step } from '../role/module.ts';
import { clusterName, inventoryHosts, registered } from '../role/variables.ts';
import { BACKUP_FORMAT, INDEX, SNAPSHOT, writeBackup, type BackupIndex } from './format.ts';
import makeArchive from './make-archive.sh';
import { restoreHistoryOf } from './old-masters.ts';

/** What `kprov backup` was asked for. */
export const BackupRequest = fields({ path: Type.String(), recipients: orNull(Names) });
export type BackupRequest = Static<typeof BackupRequest>;

/** The master that is backed up, and what the backup's index says of it. */
const BackupSource = fields({
  master: Type.String(),
  record: opaque<NodeRecord>(),
  masters: Type.Array(MasterAddress),
});

async function* chunksOf(master: HostWriter, path: string, size: number): AsyncGenerator<Buffer> {
  for (const number of chunkNumbers(size)) {
    const chunk = await readChunk(master, path, number);
    if (chunk.length !== Math.min(CHUNK_BYTES, size - number * CHUNK_BYTES))
      throw new TaskFailure(`cannot read ${path}`);
    yield chunk;
  }
}

function save(
  master: HostWriter,
  { path, recipients }: BackupRequest,
  { record, masters }: Static<typeof BackupSource>,
  named: readonly string[],
): Promise<undefined> {
  const index: BackupIndex = { format: BACKUP_FORMAT, created: new Date().toISOString(), record, masters };
  return withScratchFolder(master, { locate: sh`folder=/var/lib/`, purpose: 'backup' }, async (folder) => {
    const archive = makeArchive(folder, INDEX, SNAPSHOT, PKI, named);
    const script = lines([requireProgram('tar'), requireProgram('gzip'), saveSnapshot(folder), archive]);
    const size = await master.run(script, { stdin: JSON.stringify(index, null, 2), timeout: 3600 });
    await writeBackup(path, chunksOf(master, `${folder}/archive`, Number(size)), recipients).catch((error: unknown) => {
      throw isSystemError(error) ? new TaskFailure(error.message) : error;
    });
    return undefined;
  });
}

/** Chooses a master whose API server answers, or else one whose etcd does. */
const choose = step({
  variables: { cluster: clusterName, hosts: inventoryHosts, declared: declaredSettings },
  result: BackupSource,
  diff({ cluster, hosts, declared }) {
    const refusals: string[] = [];
    const masters = restoreHistoryOf(hosts, cluster).hosts.filter(({ role }) => role === 'master');
    const adopted = adopt(masters, cluster, declared, refusals).hosts;
    refusals.push(...foreignHosts(adopted, cluster));
    const usable = adopted.filter(({ state }) => state?.etcd && state.record?.ca && !state.unfinished);
    const chosen = usable.find((one) => nodesSeenBy(one.state)) ?? usable[0];
    if (refusals.length > 0) throw refusal(refusals);
    if (!chosen?.state?.record || !chosen.state.etcd) throw refusal(["no master's etcd answers"]);
    const { record, apiServerVersion, etcd } = chosen.state;
    const version = apiServerVersion ?? record.version;
    return { result: { master: chosen.name, record: { ...record, version }, masters: etcd } };
  },
});

const backupRequest = registered('kprov_command', BackupRequest);
const backupSource = registered('kubernetes_source', BackupSource);

const write = step({
  variables: { request: backupRequest, source: backupSource },
  probe: (_, master) => master.read(fileContent, API_SERVER_MANIFEST),
  diff({ request, source }, manifest) {
    const summary = `write ${request.path}${request.recipients ? ', encrypted' : ''}`;
    return { changes: [{ summary, apply: (master) => save(master, request, source, namedFiles(manifest)) }] };
  },
});

export const backup = roleModule(
  {
    name: 'kubernetes_backup',
    summary: "Writes a backup of a master's etcd, PKI and API server files to the controller.",
    keepsSecrets: true,
  },
  oneOf('phase', { choose_master: choose, write }),
);
