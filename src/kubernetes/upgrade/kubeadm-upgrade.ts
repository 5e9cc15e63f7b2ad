import { parse } from 'yaml';
import { fileStatus } from '../../modules/files/readers.ts';
import { readTextFile, writeTextFile } from '../../modules/files/write.ts';
import type { Change } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { valueAt } from '../../schema/types.ts';
import { get } from '../clients/api.ts';
import { saveEtcd } from '../clients/etcd-snapshot.ts';
import { upgradeDiagnoser } from '../diagnosis/diagnosers.ts';
import { KUBEADM_CONFIG_MAP, type ConfigMap } from '../model/objects.ts';
import { BEFORE_UPGRADE, RECORD, UPGRADE_SNAPSHOTS } from '../model/paths.ts';
import { parseRecord } from '../model/record.ts';
import { JOB_SECONDS, runWatched } from '../node/kubeadm-job.ts';
import { readStaticPod } from '../observe/files.ts';
import { clusterNode } from '../role/cluster-settings.ts';
import { oneOf, roleModule, step } from '../role/module.ts';
import { storeRecord } from '../role/record.ts';
import { clusterPlan, exactVersion, inventoryHosts } from '../role/variables.ts';
import upgradeJob from './upgrade.sh';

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

/** Upgrades what kubeadm manages on the node. The first master to get here moves the cluster's own version. */
const upgrade = step({
  variables: { node: clusterNode },
  async probe({ node: { cluster } }, host) {
    const stored = await get<ConfigMap>(await host.on(cluster.leader), KUBEADM_CONFIG_MAP);
    return valueAt(parse(stored?.data?.['ClusterConfiguration'] ?? ''), ['kubernetesVersion']);
  },
  diff({ node }, stored) {
    const { name, version, plan, settings } = node;
    const isMaster = plan.role === 'master';
    const args = isMaster && stored !== `v${version}` ? ['apply', '--yes', `v${version}`] : ['node'];
    const patches = valueAt(settings.kubernetes_config_init_configuration, ['patches', 'directory']);
    if (plan.ignored_checks.length > 0) args.push(`--ignore-preflight-errors=${plan.ignored_checks.join()}`);
    if (typeof patches === 'string') args.push(`--patches=${patches}`);
    const summary = `upgrade ${isMaster ? 'the control plane' : "the kubelet's config"} on ${name} to ${version}`;
    const apply: Change['apply'] = (host) =>
      runWatched(host, upgradeJob(BEFORE_UPGRADE, 'upgrade', args), upgradeDiagnoser, JOB_SECONDS);
    return { changes: [{ summary, disruption: isMaster ? 'restart' : undefined, apply }] };
  },
});

/** Notes in the record that the node's upgrade has begun. The next record takes the note away. */
const mark = step({
  probe: (_, host) => readTextFile(host, RECORD),
  diff: (_, file) => ({ changes: storeRecord(file, { ...parseRecord(file.text ?? ''), upgrading: true }) }),
});

/** After a power cut during `kubeadm upgrade`, puts back the files that it may have left empty. */
const recoverFiles = step({
  probe: (_, host) => host.read(fileStatus, BEFORE_UPGRADE),
  diff(_, saved) {
    const summary = 'put back the files that an interrupted upgrade had not synced';
    return { changes: saved ? [{ summary, apply: upgradeJob(BEFORE_UPGRADE, 'put_back_files') }] : [] };
  },
});

export const kubeadmUpgrade = roleModule(
  {
    name: 'kubeadm_upgrade',
    summary: 'Runs `kubeadm upgrade`, and what keeps an interrupted one safe.',
    keepsSecrets: true,
  },
  oneOf('phase', { snapshot_etcd: snapshotEtcd, upgrade, mark, recover_files: recoverFiles }),
);
