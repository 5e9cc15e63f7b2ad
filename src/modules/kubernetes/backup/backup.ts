import { adopt } from '../../../kubernetes/adoption/adopt.ts';
import { BACKUP_FORMAT, INDEX, SNAPSHOT, writeBackup, type BackupIndex } from '../../../kubernetes/backup-file.ts';
import { declaredSettings } from '../../../kubernetes/cluster-settings.ts';
import { saveSnapshot } from '../../../kubernetes/etcd.ts';
import { foreignHosts, refusal } from '../../../kubernetes/identity.ts';
import { membersSeenBy } from '../../../kubernetes/node-state.ts';
import { lineageOf } from '../../../kubernetes/old-masters.ts';
import { API_SERVER_MANIFEST, PKI } from '../../../kubernetes/record.ts';
import { namedFiles } from '../../../kubernetes/static-pod.ts';
import { isSystemError } from '../../../local/errors.ts';
import { sh } from '../../../remote/script.ts';
import { fields } from '../../../schema/types.ts';
import { requireProgram } from '../../files/programs.ts';
import { fileContent } from '../../files/readers.ts';
import { CHUNK_BYTES, chunkNumbers, readChunk, withScratchFolder } from '../../files/transfer.ts';
import { defineModule, TaskFailure, type HostWriter } from '../../module.ts';
import { candidatesOf } from '../survey.ts';

/** What `kprov backup` was asked for. */
export interface BackupRequest {
  path: string;
  recipients: string[] | null;
}

/** What the index says of the master that is backed up. */
type Source = Pick<BackupIndex, 'record' | 'masters'>;

export const backupSurvey = defineModule({
  name: 'kubernetes_backup_survey',
  summary: 'Chooses the master to back up: one whose API server answers, or else one whose etcd does.',
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => ({
    name: controller.inventoryName,
    found: lineageOf(candidatesOf(controller), controller.inventoryName).candidates.filter(
      ({ role }) => role === 'master',
    ),
    declared: declaredSettings(controller),
  }),
  probe: () => undefined,
  diff({ name, found, declared }) {
    const refusals: string[] = [];
    const { candidates } = adopt(found, name, declared, refusals);
    refusals.push(...foreignHosts(candidates, name));
    const usable = candidates.filter(({ state }) => state?.etcd && state.record?.ca && !state.unfinished);
    const { name: master, state } = usable.find((one) => membersSeenBy(one.state)) ?? usable[0] ?? {};
    if (refusals.length > 0 || !state?.record)
      throw refusal(refusals.length > 0 ? refusals : ["no master's etcd answers"]);
    const record = { ...state.record, version: state.apiServerVersion ?? state.record.version };
    return { result: { master, record, masters: state.etcd } };
  },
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
  { record, masters }: Source,
  named: readonly string[],
): Promise<undefined> {
  const index: BackupIndex = { format: BACKUP_FORMAT, created: new Date().toISOString(), record, masters };
  return withScratchFolder(master, { locate: sh`folder=/var/lib/`, purpose: 'backup' }, async (folder) => {
    const size = await master.run(
      sh`cd ${folder}; cat >${INDEX}
      ${requireProgram('tar')}; ${requireProgram('gzip')}
      ${saveSnapshot(folder)}
      mkdir files; cd / # cp 9.1 (Debian 12) looks for the --parents of an absolute path in the current folder
      for file in ${named}; do [ ! -f "$file" ] || cp -pL --parents "$file" ${folder}/files; done
      cp -rpL --parents ${PKI} ${folder}/files; cd ${folder}
      { printf '%s\0' ${INDEX} ${SNAPSHOT}; find files -type f -print0; } >list
      tar -c --null -T list -I 'gzip -1' -f archive; stat -c %s archive`,
      { stdin: JSON.stringify(index, null, 2), timeout: 3600 },
    );
    await writeBackup(path, chunksOf(master, `${folder}/archive`, Number(size)), recipients).catch((error: unknown) => {
      throw isSystemError(error) ? new TaskFailure(error.message) : error;
    });
    return undefined;
  });
}

export const backup = defineModule({
  name: 'kubernetes_backup',
  summary: "Writes a backup of the master's etcd, PKI and API server files to the controller.",
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => ({
    request: controller.variable('kprov_command') as BackupRequest,
    source: controller.variable('kubernetes_source') as Source,
  }),
  probe: (_, master) => master.read(fileContent, API_SERVER_MANIFEST),
  diff: ({ request, source }, manifest) => ({
    changes: [
      {
        summary: `write ${request.path}${request.recipients ? ', encrypted' : ''}`,
        apply: (master) => save(master, request, source, namedFiles(manifest?.toString())),
      },
    ],
  }),
});
