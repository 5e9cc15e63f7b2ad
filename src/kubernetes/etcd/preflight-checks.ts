import { valueAt } from '../../schema/types.ts';
import { textIn } from '../clients/containerd-config.ts';
import { eachInspected, faultIf, ignores, ofRelease, type Check } from '../model/check.ts';
import { JOINING, type ClusterSpec } from '../model/cluster-state.ts';
import { compareVersions, minorOf, releaseOf } from '../model/versions.ts';

/**
 * By the minor of Kubernetes that moves etcd to its next one. From below `needed`, voters may become learners. etcd
 * asks for `advised`, but kubeadm may never deploy that, so it is no reason to refuse.
 */
const MINOR_UPGRADES: Readonly<Record<string, { to: string; advised: string; needed?: string }>> = {
  '1.34': { to: '3.6', advised: '3.5.26', needed: '3.5.20' },
  '1.37': { to: '3.7', advised: '3.6.11' },
};

const etcdTooOld: Check = {
  id: 'etcd-too-old',
  symptom: 'After an upgrade etcd has too many learners, or members that were removed long ago are back.',
  fix: "Upgrade to the newest patch of the cluster's present minor first. If its etcd is still older, make a backup.",
  find(cluster) {
    const upgrade = MINOR_UPGRADES[minorOf(cluster.spec.version ?? '')];
    if (!upgrade || pinnedEtcdTag(cluster.spec) !== undefined) return [];
    const { to, advised, needed = '0' } = upgrade;
    const hasPeers = cluster.checked.filter(({ role }) => role === 'master').length > 1;
    return eachInspected(
      ['upgrading'],
      ({ etcdVersion }) =>
        etcdVersion !== undefined &&
        compareVersions(etcdVersion, advised) < 0 && {
          severity: faultIf(hasPeers && compareVersions(etcdVersion, needed) < 0),
          summary: `the upgrade moves etcd from ${etcdVersion} to ${to}, and etcd asks for ${advised} first`,
        },
    )(cluster);
  },
};

const etcdFolder: Check = {
  id: 'etcd-folder-in-use',
  symptom: 'kubeadm says that /var/lib/etcd is not empty.',
  fix: 'Move that away. The lost+found of a new disk can be removed.',
  kubeadm: ['DirAvailable--var-lib-etcd'],
  find: eachInspected(['new'], ({ etcdEntries }, host) => {
    const isInUse = host.role === 'master' && etcdEntries.length > 0 && !ignores(host, 'DirAvailable--var-lib-etcd');
    return isInUse && { summary: '/var/lib/etcd is not empty', evidence: `it holds ${etcdEntries.join(', ')}` };
  }),
};

const SLOW_WRITE_MS = 50;

const etcdDisk: Check = {
  id: 'etcd-disk-slow',
  symptom: 'The scheduler and the controller manager keep losing their leases and restarting.',
  fix: 'Put /var/lib/etcd on a faster disk, such as an SSD.',
  find: eachInspected(
    JOINING,
    ({ etcdWriteMs = 0 }) =>
      etcdWriteMs > SLOW_WRITE_MS && {
        severity: 'warning',
        summary: "etcd's disk is slow",
        evidence: `a synchronous write takes ${Math.round(etcdWriteMs)} ms at best, and etcd wants about 10`,
      },
  ),
};

const pinnedEtcd: Check = {
  id: 'etcd-image-too-old',
  symptom: 'etcd exits at once over the flag feature-gates.',
  fix: 'Choose an older kubernetes_version. For a new cluster, take out etcd.local.imageTag.',
  find: ofRelease((version, spec) => {
    const etcdTag = pinnedEtcdTag(spec) ?? '';
    const [pinned, { oldestEtcd }] = [/^v?(\d+\.\d+)\./.exec(etcdTag)?.[1], releaseOf(version)];
    if (pinned === undefined || compareVersions(pinned, oldestEtcd) >= 0) return [];
    return [{ summary: `etcd's image is pinned to ${etcdTag}, but kubeadm ${minorOf(version)} needs ${oldestEtcd}` }];
  }),
};

/** The tag of etcd's image, if the user has chosen one. An upgrade leaves such an etcd alone. */
export function pinnedEtcdTag({ settings }: ClusterSpec): string | undefined {
  return textIn(valueAt(settings?.kubernetes_config_cluster_configuration, ['etcd', 'local', 'imageTag']));
}

export const ETCD_PREFLIGHT_CHECKS = [etcdFolder, etcdDisk, etcdTooOld, pinnedEtcd];
