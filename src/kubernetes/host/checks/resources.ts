import { groupsOf } from '../../../groups-of.ts';
import { eachInspected, faultIf, ignores, type Check } from '../../model/check.ts';
import { ALWAYS, isJoining, JOINING } from '../../model/cluster-state.ts';
import type { Disk } from '../../model/inspection.ts';

/** What kubeadm asks of a master. */
const MASTER = { cpus: 2, memoryMb: 1700 };

/** The shares of a disk below which the kubelet evicts pods, unless it is told others. */
const EVICTS_BELOW: Record<string, number> = { '/var/lib/containerd': 0.15, '/var/lib/kubelet': 0.1 };
const EVICTS_BELOW_INODES = 0.05;

/** In MiB: room for the first images, and for etcd's first logs. */
const NEW_HOST_NEEDS: Record<string, number> = { '/var/lib/containerd': 1536, '/var/lib/etcd': 256 };

const cpuCount: Check = {
  id: 'cpu-count',
  symptom: 'kubeadm stops at NumCPU.',
  fix: `Give each master ${MASTER.cpus} CPUs or more.`,
  kubeadm: ['NumCPU'],
  find: eachInspected([...JOINING, 'serving'], (_, host) => {
    const { cpus } = host.state.facts;
    if (host.role !== 'master' || cpus >= MASTER.cpus || ignores(host, 'NumCPU')) return undefined;
    return { summary: `a master needs ${MASTER.cpus} CPUs, and has ${cpus}`, severity: faultIf(isJoining(host)) };
  }),
};

const memory: Check = {
  id: 'memory-size',
  symptom: 'kubeadm stops at Mem, or the control plane is killed.',
  fix: 'Give each master 2 GB of memory or more.',
  kubeadm: ['Mem'],
  find: eachInspected([...JOINING, 'serving'], (_, host) => {
    const { memory_mb: memoryMb } = host.state.facts;
    if (host.role !== 'master' || memoryMb >= MASTER.memoryMb || ignores(host, 'Mem')) return undefined;
    const summary = `a master needs ${MASTER.memoryMb} MB of memory, and has ${memoryMb} MB`;
    return { summary, severity: faultIf(isJoining(host)) };
  }),
};

function shortage(
  { folder, size, free, inodes, freeInodes }: Disk,
  isNew: boolean,
  evicts: boolean,
): string | undefined {
  const [share, needs] = [evicts ? EVICTS_BELOW[folder] : undefined, isNew ? (NEW_HOST_NEEDS[folder] ?? 0) : 1];
  if (free / 1024 < needs) return isNew ? `${folder} needs ${needs} MiB` : `${folder} can take nothing more`;
  if (share === undefined) return undefined;
  if (free < size * share) return `the kubelet evicts pods when ${folder} has less than ${share * 100}% free`;
  return freeInodes < inodes * EVICTS_BELOW_INODES ? `${folder} has ${freeInodes} of ${inodes} inodes left` : undefined;
}

const diskSpace: Check = {
  id: 'disk-space',
  subject: 'disk',
  symptom: 'Pods are evicted or never scheduled, and images vanish.',
  fix: 'Free some space there, or enlarge the file system.',
  find: eachInspected(ALWAYS, ({ disks, kubeletSetsEviction }, host, { settings }) => {
    const ownLimits =
      'evictionHard' in (settings?.kubernetes_config_kubelet_configuration ?? {}) ||
      host.settings.kubeletFlags.includes('eviction-hard');
    const evicts = !ownLimits && !kubeletSetsEviction;
    const short = disks
      .filter(({ folder }) => host.role === 'master' || folder in EVICTS_BELOW)
      .map((disk) => ({ ...disk, reason: shortage(disk, host.stage === 'new', evicts) }));
    return [...groupsOf(short, ({ mount, reason }) => reason && mount).values()].map(
      ([{ mount, free, size, reason = '' }]) => ({
        summary: `the file system at ${mount} is too full: ${reason}`,
        evidence: `${Math.floor(free / 1024)} of ${Math.floor(size / 1024)} MiB are free`,
      }),
    );
  }),
};

const powerSupply: Check = {
  id: 'undervoltage',
  symptom: 'A Raspberry Pi is slow, or freezes under load.',
  fix: 'Use a stronger power supply, or a shorter cable.',
  find: eachInspected(
    ALWAYS,
    ({ undervoltage }) =>
      undervoltage !== undefined && {
        severity: 'warning',
        summary: 'the supply voltage has dropped too low since the host booted',
        evidence: undervoltage,
      },
  ),
};

export const RESOURCE_CHECKS = [cpuCount, memory, diskSpace, powerSupply];
