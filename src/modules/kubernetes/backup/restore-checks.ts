import { ETCD_FOLDER, nearest } from '../../../kubernetes/checks/hosts/inspection.ts';
import { told } from '../../../kubernetes/checks/hosts/told.ts';
import { restoreImageOf } from '../../../kubernetes/etcd.ts';
import { imagesOf } from '../../../kubernetes/generator.ts';
import { ETCD_DATA, RECORD_FOLDER, RESTORE_STAGE as STAGE } from '../../../kubernetes/record.ts';
import { afterCleaning } from '../../../kubernetes/restore-plan.ts';
import { decide, type Survey } from '../../../kubernetes/survey.ts';
import { sh } from '../../../remote/script.ts';
import { fields } from '../../../schema/types.ts';
import { defineModule, TaskFailure, type HostWriter } from '../../module.ts';
import { clusterNodeOf, VERSION_PARAM } from '../cluster-node.ts';
import { surveyOf } from '../survey.ts';
import { restoreOf, restoreStaged } from './restore.ts';

// What a restore tries before it cleans any node.

export const restoreCluster = defineModule({
  name: 'kubernetes_restore_cluster',
  summary: 'Surveys the hosts as they will be once they are cleaned, so that a refusal comes before that.',
  params: fields({}),
  keepsSecrets: true,
  prepare(_, controller): Survey {
    const { backup, ...plan } = restoreOf(controller);
    const survey = surveyOf(controller);
    return { ...survey, candidates: afterCleaning(survey.candidates, plan, backup), rejoining: plan.rejoining };
  },
  probe: () => undefined,
  diff: (survey) => ({ result: { ...decide(survey) } }),
});

/** etcd allocates two log files of 64 MB in advance. */
const WAL_KIB = 128 * 1024;

const SPACE = sh`for folder in ${RECORD_FOLDER} ${ETCD_FOLDER}; do
    ${nearest(sh`$folder`)}
    df -k --output=avail,target "$near" | sed -n '2s/^/free /p'
  done
  du -sk ${ETCD_DATA} | sed 's/^/data /'
  du -sk ${ETCD_DATA}/snap/db | sed 's/^/database /'
  du -sk ${STAGE} | sed 's/^/staged /'`;

export const restoreSpace = defineModule({
  name: 'kubernetes_restore_space',
  summary: "Refuses a restore for which the master's disks have no room.",
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => restoreOf(controller),
  probe: (_, master) => master.query(SPACE, { slow: true }),
  diff({ backup, name, founder, live }, output) {
    const kib = (tag: string): number => Number(told(output, tag)[0]?.[0] ?? 0);
    const [own, etcd] = told(output, 'free').map(([free, ...mount]) => ({
      free: Number(free),
      mount: mount.join(' '),
    }));
    if (!own || !etcd) throw new TaskFailure(`cannot read the free space: ${output.stderr.toString().trim()}`);
    const snapshot = backup.snapshotBytes / 1024;
    const restored = snapshot + WAL_KIB;
    const copies = (name === founder ? snapshot - kib('staged') : 0) + (name === live ? kib('database') : 0);
    // The old data is kept beside kprov's records, and the first master makes the new data there too.
    const needs =
      own.mount === etcd.mount
        ? [{ ...own, needed: copies + restored }]
        : [
            { ...own, needed: copies + kib('data') + (name === founder ? restored : 0) },
            { ...etcd, needed: restored - kib('data') },
          ];
    const short = needs.find(({ free, needed }) => free < needed);
    if (!short) return {};
    throw new TaskFailure(
      `the restore needs ${Math.ceil(short.needed / 1024)} MiB on ${short.mount}, which has ${Math.floor(short.free / 1024)} MiB free`,
      { hint: `free some space there. Earlier restores keep data in ${RECORD_FOLDER}/before-restore-*` },
    );
  },
});

export const tryRestore = defineModule({
  name: 'kubernetes_try_restore',
  summary: "Restores the backup's snapshot into a temporary folder, and deletes the result.",
  params: fields({ version: VERSION_PARAM }),
  keepsSecrets: true,
  prepare: clusterNodeOf,
  probe: imagesOf,
  diff(node, images) {
    const image = restoreImageOf(images);
    const apply = async (master: HostWriter): Promise<undefined> => {
      const script = sh`trap ${`rm -rf ${STAGE}/data`} EXIT
        ${restoreStaged(node, image)}`;
      const { status, stderr } = await master.attempt(script, { timeout: 3600 });
      if (status === 0) return undefined;
      throw new TaskFailure(`${image} cannot restore the snapshot, so no node was cleaned`, {
        detail: stderr.toString().trim().split('\n').slice(-8).join('\n'),
      });
    };
    return { changes: [{ summary: `try the snapshot's restore with ${image}`, apply }] };
  },
});
