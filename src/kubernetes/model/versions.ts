import type { Program } from './flags.ts';
import { clusterWide, orNull, text } from './schemas.ts';

/** What differs from one minor release to the next. Image tags are not here: kubeadm on the host is asked for those. */
export interface Release {
  /** The last day on which upstream fixes it. */
  endOfLife: string;
  /** kubeadm's configuration API. */
  kubeadmApi: string;
  /** The oldest containerd that is recommended for it, as major and minor. */
  containerd: string;
  /** Whether its kubelet starts on cgroup v1 without being told to. */
  cgroupV1: boolean;
  /** The oldest etcd that takes the flags which its kubeadm writes. */
  oldestEtcd: string;
}

const V1BETA4 = 'kubeadm.k8s.io/v1beta4';

const RELEASES: Readonly<Record<string, Release>> = {
  '1.32': { endOfLife: '2026-02-28', kubeadmApi: V1BETA4, containerd: '1.7', cgroupV1: true, oldestEtcd: '3.5' },
  '1.33': { endOfLife: '2026-06-28', kubeadmApi: V1BETA4, containerd: '1.7', cgroupV1: true, oldestEtcd: '3.5' },
  '1.34': { endOfLife: '2026-10-27', kubeadmApi: V1BETA4, containerd: '1.7', cgroupV1: true, oldestEtcd: '3.5' },
  '1.35': { endOfLife: '2027-02-28', kubeadmApi: V1BETA4, containerd: '1.7', cgroupV1: false, oldestEtcd: '3.5' },
  '1.36': { endOfLife: '2027-06-28', kubeadmApi: V1BETA4, containerd: '2.2', cgroupV1: false, oldestEtcd: '3.6' },
  '1.37': { endOfLife: '2027-10-28', kubeadmApi: V1BETA4, containerd: '2.2', cgroupV1: false, oldestEtcd: '3.6' },
};

export const MINORS = Object.keys(RELEASES);

/** For a new cluster whose inventory names no version: the newest minor that the test suite builds. */
export const DEFAULT_MINOR = '1.34';

/** The containerd that a distribution's own repository has, where it is known to lag. */
export const DISTRIBUTION_CONTAINERD: Readonly<Record<string, string>> = {
  'debian 11': '1.4',
  'debian 12': '1.6',
  'debian 13': '1.7',
};

export function minorOf(version: string): string {
  return version.split('.', 2).join('.');
}

export function releaseOf(version: string): Release {
  const release = RELEASES[minorOf(version)];
  if (!release) throw new Error(`no release ${version}`);
  return release;
}

/** Compares only the parts that both have, so 1.7.24 equals 1.7. */
export function compareVersions(a: string, b: string): number {
  const [left, right] = [a.split('.').map(Number), b.split('.').map(Number)];
  return left.map((part, index) => part - (right[index] ?? part)).find(Boolean) ?? 0;
}

/**
 * By the first minor that lacks them. For etcd, this goes by the image that kubeadm chooses. Old guides still give those
 * that went before the oldest release above.
 */
const REMOVED_FLAGS: Readonly<Record<string, Partial<Record<Program, RegExp>>>> = {
  '1.15': { kubelet: /^allow-privileged$/ },
  '1.19': { 'kube-apiserver': /^basic-auth-file$/ },
  '1.23': { 'kube-scheduler': /^(policy-config(-file|map|map-namespace)|use-legacy-policy-config)$/ },
  '1.24': {
    'kube-apiserver': /^(address|port|insecure-(bind-address|port)|target-ram-mb)$/,
    'kube-controller-manager': /^(address|port)$/,
    'kube-scheduler': /^(address|port)$/,
    kubelet: /^(network-plugin(-mtu)?|cni-(bin|cache|conf)-dir|docker-endpoint|image-pull-progress-deadline)$/,
  },
  '1.25': {
    'kube-apiserver': /^service-account-api-audiences$/,
    'kube-controller-manager': /^experimental-cluster-signing-duration$/,
  },
  '1.27': {
    kubelet: /^container-runtime$/,
    'kube-controller-manager': /^(enable-taint-manager|pod-eviction-timeout)$/,
  },
  '1.32': { kubelet: /^(runonce|keep-terminated-pod-volumes|iptables-(masquerade|drop)-bit)$/ },
  '1.33': { 'kube-apiserver': /^cloud-(provider|config)$/ },
  '1.34': {
    kubelet: /^(cloud-config|register-schedulable)$/,
    etcd: /^(enable-v2|experimental-enable-v2v3|proxy(-.*)?)$/,
  },
  '1.35': { kubelet: /^pod-infra-container-image$/ },
  '1.37': {
    kubelet:
      /^(containerd(-namespace)?|(boot|machine)-id-file|container-hints|enable-load-reader|log-cadvisor-usage|global-housekeeping-interval|application-metrics-count-limit|(event-storage|storage-driver)-.*)$/,
    'kube-controller-manager': /^concurrent-service-syncs$/,
    etcd: /^(experimental-.*|discovery(-proxy)?)$/,
  },
};

/** The minor, up to that of `version`, in which the program lost the flag. */
export function flagRemovedIn(program: Program, flag: string, version: string): string | undefined {
  return Object.keys(REMOVED_FLAGS).find(
    (minor) => compareVersions(minor, version) <= 0 && REMOVED_FLAGS[minor]?.[program]?.test(flag),
  );
}

/** Undefined while upstream maintains the version's minor. */
export function endOfLifeNotice(version: string, today: Date): string | undefined {
  const isOver = (minor: string): boolean => releaseOf(minor).endOfLife < today.toISOString().slice(0, 10);
  const minor = minorOf(version.replace(/^v/, ''));
  if (!MINORS.includes(minor) || !isOver(minor)) return undefined;
  const maintained = MINORS.filter((one) => !isOver(one));
  const choice =
    maintained.length > 0 ? `Maintained: ${maintained.join(', ')}` : 'This kprov knows no maintained release';
  return `Kubernetes ${minor} reached its end of life on ${releaseOf(minor).endOfLife}, and gets no security fixes. ${choice}`;
}

/** The release in a package's version, such as 1.7.24 in 1.7.24~ds1-6. A minor stays as it is. */
export function releaseIn(packageVersion: string): string {
  return /\d+\.\d+(\.\d+)?/.exec(packageVersion)?.[0] ?? packageVersion;
}

/** The version of Kubernetes or containerd as the inventory may write it, without its `v`. */
export function withoutV(version: string | null): string | undefined {
  return version?.replace(/^v/, '');
}

export const VERSION_VARIABLE = {
  kubernetes_version: clusterWide(
    orNull(
      text(
        `^v?(${MINORS.join('|').replaceAll('.', '\\.')})(\\.(0|[1-9]\\d*))?$`,
        `a version from ${MINORS[0] ?? ''} to ${MINORS.at(-1) ?? ''}, such as 1.34.3`,
      ),
    ),
    'An exact version, or a minor for its newest patch when it is installed. A later one upgrades the cluster. Unset, a live cluster keeps its own.',
  ),
};

/** Negative if `to` is the older. */
export function minorsBetween(from: string, to: string): number {
  return Number(to.split('.')[1]) - Number(from.split('.')[1]);
}
