import { basename } from 'node:path/posix';
import { SYSCTL_CONF } from '../../../modules/system/sysctl-files.ts';
import { eachHost, eachInspected, faultIf, ignores, targetVersion, type Check } from '../../model/check.ts';
import { ALWAYS, CHANGING, JOINING } from '../../model/cluster-state.ts';
import { compareVersions, minorOf, MINORS, releaseOf } from '../../model/versions.ts';

/** Those for which Kubernetes publishes a kubelet. */
const ARCHITECTURES = ['amd64', 'arm64', 'ppc64le', 's390x'];

const unsupportedSystem: Check = {
  id: 'unsupported-system',
  symptom: 'No kubelet package can be found.',
  fix: 'Install a 64-bit system of the Debian or RHEL family.',
  find: eachHost(ALWAYS, ({ state: { facts, is32Bit } }, { purpose }) => {
    if (purpose === 'doctor') return undefined;
    if (facts.os.family === 'other') return { summary: `the kubernetes role does not support ${facts.os.name}` };
    if (is32Bit) return { summary: 'there is no kubelet for a 32-bit system' };
    const { architecture } = facts;
    return !ARCHITECTURES.includes(architecture) && { summary: `there is no kubelet for ${architecture}` };
  }),
};

const memoryCgroup: Check = {
  id: 'memory-cgroup',
  subject: 'kubelet',
  symptom: 'The kubelet does not start, most often on a Raspberry Pi.',
  fix: "Add cgroup_enable=memory to the kernel's command line, and reboot.",
  kubeadm: ['SystemVerification'],
  find: eachHost(ALWAYS, ({ state: { memoryCgroup: isOn, bootOptionsFile: file }, settings }) => {
    if (isOn || (file !== null && settings.allowsReboot)) return undefined;
    const fix = `Set kubernetes_allow_reboot to true, and kprov turns it on in ${file ?? ''} and reboots the host.`;
    return { summary: 'the kernel has no memory cgroup, which the kubelet needs', ...(file !== null && { fix }) };
  }),
};

const cgroupV1: Check = {
  id: 'cgroup-v1',
  subject: 'kubelet',
  symptom: 'From Kubernetes 1.35, kubeadm stops and the kubelet does not start.',
  fix: 'Boot with cgroup v2. Or set failCgroupV1: false in kubernetes_config_kubelet_configuration, and skip this check.',
  kubeadm: ['SystemVerification'],
  find: eachHost(CHANGING, (host, spec) => {
    const minor = minorOf(targetVersion(spec) ?? '');
    const optedIn =
      spec.settings?.kubernetes_config_kubelet_configuration['failCgroupV1'] === false &&
      ignores(host, 'SystemVerification');
    const isRefused = !host.state.cgroupV2 && MINORS.includes(minor) && !releaseOf(minor).cgroupV1 && !optedIn;
    return isRefused && { summary: `the host uses cgroup v1, which Kubernetes ${minor} refuses` };
  }),
};

// kprov weakens no host unasked, and would rather say so now than leave a node that cannot be reached.

const selinux: Check = {
  id: 'selinux-enforcing',
  symptom: 'The control plane does not stay up, perhaps only after a reboot.',
  fix: 'Set kubernetes_selinux to permissive, or to keep if your policy allows Kubernetes.',
  find: eachHost(JOINING, ({ state: { selinuxEnforces }, settings }, { purpose }) => {
    const summary = 'SELinux is enforcing, now or after the next boot';
    return selinuxEnforces && settings.selinux === null && { summary, severity: faultIf(purpose === 'apply') };
  }),
};

const firewall: Check = {
  id: 'firewall-on',
  symptom: 'Nodes cannot join, or pods cannot reach the API and each other.',
  fix: "Set kubernetes_firewall to disabled, or to keep if your rules let the cluster's traffic through.",
  find: eachHost(JOINING, ({ state: { firewalls }, settings }, { purpose }) => {
    const summary = `${firewalls.join(' and ')} would block the cluster's traffic`;
    return firewalls.length > 0 && settings.firewall === null && { summary, severity: faultIf(purpose === 'apply') };
  }),
};

const kernelModules: Check = {
  id: 'kernel-modules',
  symptom: 'modprobe fails, or containers and Services do not work.',
  fix: "Install the running kernel's modules (kernel-modules-extra or linux-modules-extra), or reboot if it was replaced.",
  find: eachInspected(
    JOINING,
    ({ missingModules }, { state }) =>
      missingModules.length > 0 && {
        summary: `the kernel cannot load ${missingModules.join(' or ')}`,
        evidence: `modprobe -n fails for the running kernel, ${state.facts.kernel}`,
      },
  ),
};

const versionSkew: Check = {
  id: 'version-skew',
  symptom: 'A join is denied something as if it lacked rights, or hosts behave differently.',
  fix: "Remove that program, so that the package of the cluster's version is used.",
  kubeadm: ['KubeletVersion'],
  find: eachInspected(CHANGING, ({ programs }, _, { purpose, version }) => {
    if (version === undefined) return undefined;
    // Packages are moved to the cluster's version, but what hides them on the PATH is not.
    const differing = programs.filter((program) =>
      purpose === 'apply'
        ? !/^(\/usr)?\/s?bin\//.test(program.path) && compareVersions(program.version, version) !== 0
        : minorOf(program.version) !== minorOf(version),
    );
    return differing.map(({ path, version: own }) => ({
      summary: `${path} is version ${own}, but the cluster's is ${version}`,
      ...(purpose === 'doctor' && { fix: `Install kubeadm and the kubelet at ${version} before the host joins.` }),
    }));
  }),
};

/** The name of the role's own file in /etc/sysctl.d. */
const OWN_SYSCTLS = 'zz-kubernetes.conf';

const sysctlOverridden: Check = {
  id: 'sysctl-overridden',
  symptom: 'Pods lose their network after a reboot, or when the sysctl files are read again.',
  fix: 'Take that line out of the file.',
  find: eachInspected([...JOINING, 'serving'], ({ contrarySysctls }, { stage }, { purpose }) =>
    contrarySysctls
      .filter(({ path }) => stage === 'serving' || path === SYSCTL_CONF || basename(path) > OWN_SYSCTLS)
      .map(({ key, path, value }) => ({
        // systemd does not read sysctl.conf last at boot, although `sysctl --system` does.
        severity: faultIf(purpose === 'apply' && path !== SYSCTL_CONF),
        summary: `${path} is the last file to set ${key}, and sets it to ${value}`,
      })),
  ),
};

const swapOn: Check = {
  id: 'swap-on',
  subject: 'kubelet',
  symptom: 'The kubelet exits at once, often after a reboot.',
  fix: 'Run "swapoff -a", and take swap out of /etc/fstab and zram. kprov apply does both.',
  find: eachInspected(
    ['serving'],
    ({ swaps, kubeletAllowsSwap }) =>
      swaps.length > 0 &&
      !kubeletAllowsSwap && {
        summary: 'swap is on, and the kubelet does not start with it',
        evidence: `/proc/swaps lists ${swaps.join(', ')}`,
      },
  ),
};

/** kprov writes this one anew. */
const OWN_REPOSITORY = '/etc/yum.repos.d/kubernetes.repo';

const legacyRepository: Check = {
  id: 'legacy-repository',
  symptom: 'apt or dnf fails on a Kubernetes repository that has no Release file or metadata.',
  fix: 'Remove that entry. The packages are at pkgs.k8s.io now.',
  find: eachInspected(ALWAYS, ({ legacyRepositories }, { settings }, { purpose }) =>
    legacyRepositories
      .filter((path) => purpose === 'doctor' || (path !== OWN_REPOSITORY && !settings.hasBundle))
      .map((path) => ({
        severity: faultIf(purpose === 'apply'),
        summary: `${path} names Google's Kubernetes repository, which is gone`,
      })),
  ),
};

export const SYSTEM_CHECKS = [
  ...[unsupportedSystem, memoryCgroup, cgroupV1, selinux, firewall, kernelModules],
  ...[versionSkew, sysctlOverridden, swapOn, legacyRepository],
];
