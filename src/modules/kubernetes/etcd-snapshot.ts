import { clusterOf } from '../../kubernetes/cluster.ts';
import { saveSnapshot } from '../../kubernetes/etcd.ts';
import { RECORD_FOLDER, UPGRADE_SNAPSHOTS } from '../../kubernetes/record.ts';
import { manifestPath, parseStaticPod } from '../../kubernetes/static-pod.ts';
import { sh } from '../../remote/script.ts';
import { fields } from '../../schema/types.ts';
import { fileContent } from '../files/readers.ts';
import { readTextFile, writeTextFile } from '../files/write.ts';
import { defineModule, type Change } from '../module.ts';
import { VERSION_PARAM } from './cluster-node.ts';
import { candidatesOf } from './survey.ts';

const WORK = `${RECORD_FOLDER}/snapshot`;
const KEPT_VERSIONS = 3;
const RESUMED = `${UPGRADE_SNAPSHOTS}resuming.db`;

/** The path must be on the file system of kprov's records. A file that is there stays until the new one is whole. */
export function saveEtcd(path: string): Change {
  const apply = sh`trap ${`rm -rf ${WORK}`} EXIT; rm -rf ${WORK}; mkdir -m 700 ${WORK}
    ${saveSnapshot(WORK)}
    chmod 600 ${WORK}/etcd.db; sync -d ${WORK}/etcd.db; mv ${WORK}/etcd.db ${path}; sync -d ${RECORD_FOLDER}`;
  return { summary: `save etcd to ${path}`, apply };
}

function prune(newest: string): Change {
  const apply = sh`rm -f ${RESUMED}
    ls -t ${UPGRADE_SNAPSHOTS}*.db | grep -Fxv ${newest} | tail -n ${`+${KEPT_VERSIONS}`} |
      while read -r old; do rm -f "$old" "$old.origin"; done`;
  return { summary: `keep only the last ${KEPT_VERSIONS} such snapshots`, apply };
}

export const etcdSnapshot = defineModule({
  name: 'kubernetes_etcd_snapshot',
  summary: 'Saves etcd on the master for each attempt at an upgrade, keeping the last from before any master moved.',
  params: fields({ version: VERSION_PARAM }),
  prepare({ version }, controller) {
    const { upgrade, live_masters: masters } = clusterOf(controller);
    return {
      path: `${UPGRADE_SNAPSHOTS}${version}.db`,
      from: upgrade?.from ?? '',
      hasBegun: candidatesOf(controller, masters).some(({ state }) => state?.apiServerVersion === version),
    };
  },
  probe: ({ path }, master) =>
    Promise.all([readTextFile(master, `${path}.origin`), master.read(fileContent, manifestPath('etcd'))]),
  diff({ path, from, hasBegun }, [noted, manifest]) {
    const origin = `${from} ${parseStaticPod(manifest?.toString())?.spec.containers[0].image ?? ''}\n`;
    // kubeadm upgrades etcd first, and the old etcd may be unable to read what the new one saves.
    const etcdMoved = noted.text?.startsWith(`${from} `) === true && noted.text !== origin;
    if (hasBegun || etcdMoved) return { changes: [saveEtcd(RESUMED)] };
    return { changes: [saveEtcd(path), ...writeTextFile(noted, origin), prune(path)] };
  },
});
