import type { Change } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { saveSnapshot } from '../clients/etcd-snapshot.ts';
import { RECORD_FOLDER } from '../model/paths.ts';

const WORK = `${RECORD_FOLDER}/snapshot`;

/** The path must be on the file system of kprov's records. A file that is there stays until the new one is whole. */
export function saveEtcd(path: string): Change {
  const apply = sh`trap ${`rm -rf ${WORK}`} EXIT; rm -rf ${WORK}; mkdir -m 700 ${WORK}
    ${saveSnapshot(WORK)}
    chmod 600 ${WORK}/etcd.db; sync -d ${WORK}/etcd.db; mv ${WORK}/etcd.db ${path}; sync -d ${RECORD_FOLDER}`;
  return { summary: `save etcd to ${path}`, apply };
}
