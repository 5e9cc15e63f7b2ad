import { basename } from 'node:path/posix';
import { eachHost, eachInspected, targetVersion, type Check } from '../../model/check.ts';
import { ALWAYS, JOINING, type CheckedHost, type ClusterSpec } from '../../model/cluster-state.ts';
import type { KubeletFile } from '../../model/inspection.ts';
import { KUBEADM_FLAGS } from '../../model/paths.ts';
import { flagRemovedIn } from '../../model/versions.ts';

const isUnitFile = ({ path }: KubeletFile): boolean => path.startsWith('/etc/systemd/');

const kubeletDropIn: Check = {
  id: 'kubelet-drop-in',
  symptom: "The kubelet ignores kubeadm's settings, or does not start.",
  fix: 'Remove that file, and put the flags that you need in kubernetes_kubelet_extra_args.',
  find: eachInspected(JOINING, ({ kubeletFiles }, _, { purpose }) => {
    // The package's own drop-in overrides the unit, and drop-ins with earlier names.
    const last = kubeletFiles.findLast(
      ({ path, starts }) => starts && path.endsWith('.conf') && basename(path) >= '10-kubeadm.conf',
    );
    if (!last?.starts) return undefined;
    const passed = ['KUBECONFIG', 'CONFIG', 'KUBEADM', 'EXTRA'].map((kind) => `KUBELET_${kind}_ARGS`);
    const lacking = [...(purpose === 'apply' ? ['/usr/bin/kubelet'] : []), ...passed].filter(
      (word) => !last.starts?.includes(word),
    );
    const evidence = `its ExecStart lacks ${lacking.join(', ')}`;
    return lacking.length > 0 && { summary: `${last.path} starts the kubelet in a way of its own`, evidence };
  }),
};

const INHERITED = "the adopted node's kubelet";
const DROP_INHERITED =
  "At the cluster's present version, set the flag in kubernetes_kubelet_extra_args and apply. Then take it out again.";

function flagSources(
  { state, settings, stage, plan }: CheckedHost,
  { purpose }: ClusterSpec,
): Pick<KubeletFile, 'path' | 'flags'>[] {
  const files = state.inspection?.kubeletFiles ?? [];
  if (purpose === 'doctor') return files;
  // kprov rewrites its file of flags, and so does a join. An upgrade takes only this one flag out of kubeadm's.
  const kubeadms = files
    .filter(({ path }) => stage === 'upgrading' && path === KUBEADM_FLAGS)
    .map(({ path, flags }) => ({ path, flags: flags.filter((flag) => flag !== 'pod-infra-container-image') }));
  return [
    { path: 'kubernetes_kubelet_extra_args', flags: settings.kubeletFlags },
    { path: INHERITED, flags: plan?.inherited?.kubelet_args.map(({ name }) => name) ?? [] },
    ...(stage === 'serving' ? [] : files.filter(isUnitFile)),
    ...kubeadms,
  ];
}

const removedFlag: Check = {
  id: 'kubelet-flag-removed',
  subject: 'kubelet',
  symptom: 'The kubelet exits at once over an unknown flag, often after an upgrade.',
  fix: 'Take the flag out of there.',
  find: eachHost(ALWAYS, (host, spec) => {
    const installed = host.state.inspection?.programs.find(({ path }) => path.endsWith('/kubelet'))?.version;
    const version = spec.purpose === 'doctor' ? installed : targetVersion(spec);
    if (version === undefined) return undefined;
    return flagSources(host, spec).flatMap(({ path, flags }) =>
      flags.flatMap((flag) => {
        const since = flagRemovedIn('kubelet', flag, version);
        if (since === undefined) return [];
        const summary = `${path} has ${flag}, which the kubelet lacks since ${since}`;
        return { summary, ...(path === INHERITED && { fix: DROP_INHERITED }) };
      }),
    );
  }),
};

const hostnameChanged: Check = {
  id: 'hostname-changed',
  subject: 'kubelet',
  symptom: 'After a reboot the node is NotReady, and its kubelet is denied everything.',
  fix: "Set the hostname back for good, or give the kubelet the node's name with --hostname-override.",
  find: eachInspected(['serving'], ({ kubeletFiles }, { state }) => {
    const [{ hostname }, nodeName] = [state.facts, state.credentials?.node];
    const isNamedElsewhere = kubeletFiles.some(
      ({ flags }) => flags.includes('hostname-override') || flags.includes('cloud-provider'),
    );
    if (nodeName === undefined || isNamedElsewhere || nodeName === hostname.toLowerCase()) return undefined;
    return { summary: `the hostname is ${hostname}, but the kubelet's certificate is for the node ${nodeName}` };
  }),
};

export const KUBELET_CHECKS = [kubeletDropIn, removedFlag, hostnameChanged];
