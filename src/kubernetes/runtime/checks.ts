import { each, eachHost, eachInspected, faultIf, type Check, type Observation } from '../model/check.ts';
import { ALWAYS, apiServerImage, controlPlanes, examinedHosts, JOINING } from '../model/cluster-state.ts';
import { compareVersions } from '../model/versions.ts';
import { targetOf } from './choose-package.ts';

const OLDEST_CONTAINERD = '1.7';

const containerdVersion: Check = {
  id: 'containerd-version',
  symptom: 'The kubelet cannot use the runtime, or the control plane never settles.',
  fix: 'Set kubernetes_containerd_source to docker.',
  find: eachHost(ALWAYS, (host, { plan }) => {
    const version = plan && targetOf(host, plan.minor).version;
    const isTooOld = version !== undefined && compareVersions(version, OLDEST_CONTAINERD) < 0;
    return isTooOld && { summary: `containerd ${version} is older than ${OLDEST_CONTAINERD}` };
  }),
};

const secondRuntime: Check = {
  id: 'second-runtime',
  symptom: 'kubeadm, run by hand, finds several container runtimes and stops.',
  fix: 'Remove the runtime that you do not need. kprov itself uses containerd.',
  find: eachInspected(JOINING, ({ otherRuntimes }, { state }, { purpose }) =>
    (purpose === 'apply' || state.containerd ? otherRuntimes : []).map((socket) => ({
      severity: 'warning',
      summary: `a runtime other than containerd has the socket ${socket}`,
    })),
  ),
};

const runtimeWithoutProxy: Check = {
  id: 'runtime-without-proxy',
  symptom: 'curl reaches the registry, but images cannot be pulled.',
  fix: 'Set kubernetes_http_proxy, which containerd gets too.',
  find: eachInspected(JOINING, ({ proxy }, { settings }) => {
    const lacksIt = proxy !== null && !proxy.reachesContainerd && !settings.hasImageRoute;
    return (
      lacksIt && { severity: 'warning', summary: 'root has an https_proxy, but containerd would pull without one' }
    );
  }),
};

export function driverMismatch(kubelet: string, containerd: string): Observation | false {
  const summary = `the kubelet uses the ${kubelet} cgroup driver, but containerd uses ${containerd}`;
  return kubelet !== containerd && { summary, evidence: `containerd has SystemdCgroup = ${containerd === 'systemd'}` };
}

/** `apply` makes this one when it writes containerd's config. */
export const CGROUP_DRIVER: Check = {
  id: 'cgroup-driver-mismatch',
  subject: 'runtime',
  symptom: 'Pods are restarted every few minutes, and the API comes and goes.',
  fix: "Make SystemdCgroup, in the options of containerd's runc runtime, match the kubelet's cgroupDriver, and restart containerd.",
  find: (cluster) =>
    each(
      examinedHosts(cluster),
      ({ runtime, kubelet }) => runtime?.driverMatters && driverMismatch(kubelet.cgroupDriver, runtime.cgroupDriver),
    ),
};

export const RUNTIME_CHECKS = [containerdVersion, secondRuntime, runtimeWithoutProxy, CGROUP_DRIVER];

export const sandboxImage: Check = {
  id: 'sandbox-image',
  subject: 'sandbox',
  symptom: 'No pod starts where the public registry is out of reach, although all other images are there.',
  fix: "Set containerd's sandbox image to the pause image in kubeadm config images list, and restart containerd.",
  find(cluster) {
    const [repository] = controlPlanes(cluster).flatMap(({ plane }) => apiServerImage(plane).repository ?? []);
    return each(examinedHosts(cluster), ({ runtime }) => {
      // Any pause image does, so one that is on the host is no fault, whatever its name.
      if (runtime?.sandboxImage === undefined || runtime.hasSandboxImage) return undefined;
      return {
        severity: faultIf(repository !== undefined && !runtime.sandboxImage.startsWith(`${repository}/`)),
        summary: `containerd's sandbox image, ${runtime.sandboxImage}, is not on the host, and no pod starts without it`,
        evidence: repository && `the cluster's own images come from ${repository}`,
      };
    });
  },
};
