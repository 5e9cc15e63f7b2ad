import { readTextFile, writeTextFile } from '../../modules/files/write.ts';
import type { Change } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { saveEtcd } from '../etcd/snapshot.ts';
import { UPGRADE_SNAPSHOTS } from '../model/paths.ts';
import { readStaticPod } from '../observe/files.ts';
import { step } from '../role/module.ts';
import { clusterPlan, exactVersion, inventoryHosts } from '../role/variables.ts';

const KEPT_VERSIONS = 3;
const RESUMED = `${UPGRADE_SNAPSHOTS}resuming.db`;

function prune(newest: string): Change {
  const apply = sh`rm -f ${RESUMED}
    ls -t ${UPGRADE_SNAPSHOTS}*.db | grep -Fxv ${newest} | tail -n ${`+${KEPT_VERSIONS}`} |
      while read -r old; do rm -f "$old" "$old.origin"; done`;
  return { summary: `keep only the last ${KEPT_VERSIONS} such snapshots`, apply };
}

const snapshotPath = (version: string): string => `${UPGRADE_SNAPSHOTS}${version}.db`;

/** Saves etcd on the master for each attempt at an upgrade, keeping the last from before any master moved. */
export const snapshotEtcd = step({
  variables: {
    version: exactVersion,
    cluster: clusterPlan,
    masters: (controller) => inventoryHosts(controller, clusterPlan(controller).live_masters),
  },
  probe: ({ version }, master) =>
    Promise.all([readTextFile(master, `${snapshotPath(version)}.origin`), readStaticPod(master, 'etcd')]),
  diff({ version, cluster, masters }, [noted, etcd]) {
    const [path, from] = [snapshotPath(version), cluster.upgrade?.from ?? ''];
    const origin = `${from} ${etcd?.spec.containers[0].image ?? ''}\n`;
    // kubeadm upgrades etcd first, and the old etcd may be unable to read what the new one saves.
    const etcdMoved = noted.text?.startsWith(`${from} `) === true && noted.text !== origin;
    if (etcdMoved || masters.some(({ state }) => state?.apiServerVersion === version))
      return { changes: [saveEtcd(RESUMED)] };
    return { changes: [saveEtcd(path), ...writeTextFile(noted, origin), prune(path)] };
  },
});
