import { parse } from 'yaml';
import { readTextFile } from '../../modules/files/write.ts';
import type { HostWriter } from '../../modules/module.ts';
import { lines, sh, type Part, type Script } from '../../remote/script.ts';
import { valueAt } from '../../schema/types.ts';
import { get } from '../clients/api.ts';
import { ofUpgrade } from '../diagnosis/diagnosers.ts';
import type { ClusterNode } from '../model/cluster-plan.ts';
import { KUBEADM_CONFIG_MAP, type ConfigMap } from '../model/objects.ts';
import { RECORD } from '../model/paths.ts';
import { parseRecord } from '../model/record.ts';
import { JOB_SECONDS, runWatched } from '../node/kubeadm-job.ts';
import { clusterNode } from '../role/cluster-settings.ts';
import { oneOf, roleModule, step } from '../role/module.ts';
import { storeRecord } from '../role/record.ts';
import { snapshotEtcd } from './etcd-snapshot.ts';
import { recoverFiles, SAVE_FILES, SYNC_FILES } from './saved-files.ts';

function runUpgrade(
  host: HostWriter,
  { plan: { ignored_checks: ignoredChecks }, shared }: ClusterNode,
  verb: Part,
): Promise<undefined> {
  const patches = valueAt(shared.kubernetes_config_init_configuration, ['patches', 'directory']);
  const options = [
    ignoredChecks.length > 0 && `--ignore-preflight-errors=${ignoredChecks.join()}`,
    typeof patches === 'string' && `--patches=${patches}`,
  ];
  return runUpgradeWatched(host, sh`kubeadm upgrade ${verb} ${options}`);
}

/**
 * kubeadm would wait five minutes for a component before it takes back the manifests that it has replaced.
 * When it is ended sooner, the job does that in its place. etcd, which is healthy by then, stays new.
 */
function runUpgradeWatched(host: HostWriter, kubeadm: Script): Promise<undefined> {
  const takeBack = sh`for kept in $(find /etc/kubernetes/tmp -path '*/kubeadm-backup-manifests-*/kube-*.yaml' -cnewer "$began"); do
      mv "$kept" /etc/kubernetes/manifests
    done; exit 143`;
  const script = lines([
    SAVE_FILES,
    sh`[ $? = 0 ] || exit; trap ${sh`${SYNC_FILES} || exit 1`.text} EXIT`,
    sh`began=$(mktemp -p "$KPROV_TMP"); trap ${takeBack.text} TERM`,
    kubeadm,
  ]);
  return runWatched(host, script, ofUpgrade, JOB_SECONDS);
}

/** Upgrades what kubeadm manages on the node. The first master to get here moves the cluster's own version. */
const upgrade = step({
  variables: { node: clusterNode },
  async probe({ node: { cluster } }, host) {
    const stored = await get<ConfigMap>(await host.on(cluster.leader), KUBEADM_CONFIG_MAP);
    return valueAt(parse(stored?.data?.['ClusterConfiguration'] ?? ''), ['kubernetesVersion']);
  },
  diff({ node }, stored) {
    const { name, version, plan } = node;
    const verb = plan.role === 'master' && stored !== `v${version}` ? ['apply', '--yes', `v${version}`] : 'node';
    const summary = `upgrade ${plan.role === 'master' ? 'the control plane' : "the kubelet's config"} on ${name} to ${version}`;
    const disruption = plan.role === 'master' ? 'restart' : undefined;
    return { changes: [{ summary, disruption, apply: (host) => runUpgrade(host, node, verb) }] };
  },
});

/** Notes in the record that the node's upgrade has begun. The next record takes the note away. */
const mark = step({
  probe: (_, host) => readTextFile(host, RECORD),
  diff: (_, file) => ({ changes: storeRecord(file, { ...parseRecord(file.text ?? ''), upgrading: true }) }),
});

export const kubeadmUpgrade = roleModule(
  {
    name: 'kubeadm_upgrade',
    summary: 'Runs `kubeadm upgrade`, and what keeps an interrupted one safe.',
    keepsSecrets: true,
  },
  oneOf('phase', { snapshot_etcd: snapshotEtcd, upgrade, mark, recover_files: recoverFiles }),
);
