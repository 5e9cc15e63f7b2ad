import { isDeepStrictEqual } from 'node:util';
import { isMap, valueAt } from '../../schema/types.ts';
import type { RecordedSettings } from '../model/cluster-settings.ts';
import { COMPONENTS, FLAG_VARIABLE_OF, type Component, type Flag } from '../model/flags.ts';

/** With another value of one of these the component would come up healthy, but on other data or addresses. */
const IMMUTABLE_FLAGS: Record<Component, RegExp | undefined> = {
  etcd: /^(name|(data|wal)-dir|force-new-cluster|(listen|initial-advertise)-peer-urls)$/,
  'kube-apiserver': /^(etcd-(servers(-overrides)?|prefix)|service-cluster-ip-range|secure-port|advertise-address)$/,
  'kube-controller-manager': /^(cluster-cidr|service-cluster-ip-range|node-cidr-mask-size.*)$/,
  'kube-scheduler': undefined,
};

/** The names of the flags that differ, and must not on a live cluster. */
export function immutableFlagChanges(component: Component, before: readonly Flag[], after: readonly Flag[]): string[] {
  const valuesOf = (flags: readonly Flag[], name: string): string[] =>
    flags.filter((flag) => flag.name === name).map(({ value }) => value);
  return [...new Set([...before, ...after].map(({ name }) => name))].filter((name) => {
    const [old, next] = [valuesOf(before, name), valuesOf(after, name)];
    // Without it, whatever was encrypted can no longer be read.
    if (name === 'encryption-provider-config') return next.length === 0;
    return IMMUTABLE_FLAGS[component]?.test(name) && !isDeepStrictEqual(old, next);
  });
}

/** These hold nothing secret, so a message may quote them. */
const FIXED = [
  'kubernetes_pod_network',
  'kubernetes_service_cidr',
  'kubernetes_dns_domain',
  'kubernetes_api_endpoint',
  'kubernetes_image_repository',
];

/** The keys of the free-form configs that kubeadm reads again when kprov regenerates a node's files. */
const LIVE_KEYS: Record<string, RegExp> = {
  kubernetes_config_init_configuration: /^(timeouts|nodeRegistration\.(ignorePreflightErrors|imagePull\w+))(\.|$)/,
  kubernetes_config_cluster_configuration:
    /^(apiServer|controllerManager|scheduler|etcd\.local)\.extra(Args|Envs|Volumes)$/,
  // The kubelet's own checkpoints, and running pods' cgroups, depend on the ones left out.
  kubernetes_config_kubelet_configuration: /^(?!cgroup|cgroupsPerQOS|(cpu|memory)ManagerPolicy$|staticPodPath)/,
  kubernetes_config_kube_proxy_configuration: /^(?!mode$)/,
};

/** Compares two recorded forms of the settings, and gives one sentence for each change that cannot be made live. */
export function impossibleChanges(before: RecordedSettings, after: RecordedSettings): string[] {
  const differs = (path: string[]): boolean => !isDeepStrictEqual(valueAt(before, path), valueAt(after, path));
  const values = FIXED.filter((name) => differs([name])).map(
    (name) => `${name} changed from ${JSON.stringify(before[name])} to ${JSON.stringify(after[name])}`,
  );
  const flags = COMPONENTS.flatMap((component) => {
    const name = FLAG_VARIABLE_OF[component];
    return immutableFlagChanges(component, before[name], after[name]).map((flag) => `${flag} changed in ${name}`);
  });
  const keys = Object.entries(LIVE_KEYS).flatMap(([name, live]) =>
    [before, after]
      .flatMap((settings) => leafPaths(settings[name]))
      .filter((path) => differs([name, ...path]) && !live.test(path.join('.')))
      .map((path) => `${path.join('.')} changed in ${name}`),
  );
  return [...values, ...flags, ...new Set(keys)].map(
    (change) => `${change}, which cannot be done on a live cluster: put it back`,
  );
}

function leafPaths(value: unknown): string[][] {
  return isMap(value)
    ? Object.entries(value).flatMap(([key, part]) => leafPaths(part).map((path) => [key, ...path]))
    : [[]];
}
