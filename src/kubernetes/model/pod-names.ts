import { COMPONENTS, type Component } from './flags.ts';
import { podNetworkOf, type Pod } from './objects.ts';

// What a pod's name says of its part in the cluster.

export type PodName = { namespace: string; pod: string };

/** Where Kubernetes and the pod networks usually run, for when the API cannot tell. */
export const SYSTEM_NAMESPACES = ['kube-system', 'kube-flannel', 'calico-system', 'tigera-operator'];

export function nameOf({ metadata }: Pod): PodName {
  return { namespace: metadata.namespace ?? '', pod: metadata.name };
}

export function fullName({ namespace, pod }: PodName): string {
  return `${namespace}/${pod}`;
}

export function componentOf({ namespace, pod }: PodName): Component | undefined {
  return namespace === 'kube-system' ? COMPONENTS.find((name) => pod.startsWith(`${name}-`)) : undefined;
}

/** The name that a pod shares with the other pods of its workload. Kubernetes makes its suffixes without vowels. */
export function workloadOf(pod: string): string {
  return pod.replace(/(-[b-df-hj-np-tv-xz2-9]{8,10})?-[b-df-hj-np-tv-xz2-9]{5}$/, '');
}

/** What is broken when the pod is. Cilium's agent does not work without its helpers. */
export function subjectOf(name: PodName): string {
  if (name.pod.startsWith('kube-proxy-')) return 'kube-proxy';
  const isNetwork = podNetworkOf({ metadata: { name: workloadOf(name.pod) } }) ?? name.pod.startsWith('cilium-');
  return isNetwork ? 'cni' : (componentOf(name) ?? fullName(name));
}

/** A pod depends on those with a lower number. */
export function depthOf(name: PodName): number {
  const component = componentOf(name);
  if (component) return COMPONENTS.indexOf(component);
  return COMPONENTS.length + (name.pod.startsWith('kube-proxy-') ? 0 : name.pod.startsWith('coredns-') ? 2 : 1);
}
