import { isDeepStrictEqual } from 'node:util';
import { Type, type Static } from '../../schema/types.ts';
import { Volume } from '../model/cluster-settings.ts';
import type { PodContainer } from '../model/objects.ts';
import { opaque } from '../model/schemas.ts';
import { flagsOf, type StaticPod } from '../model/static-pod.ts';

/** One component's part of kubeadm's ClusterConfiguration. */
export const Extras = Type.Object({
  extraArgs: Type.Optional(Type.Array(Type.Object({ name: Type.String(), value: Type.String({ default: '' }) }))),
  extraVolumes: Type.Optional(Type.Array(Type.Object(Volume.properties))),
  extraEnvs: Type.Optional(Type.Array(opaque<NonNullable<PodContainer['env']>[number]>())),
});
export type Extras = Static<typeof Extras>;

/** Written for each member as it joins. */
const MEMBERSHIP = /^initial-cluster(-state)?$/;

function additions<Item>(live: readonly Item[] = [], generated: readonly Item[] = []): Item[] {
  return live.filter((item) => !generated.some((other) => isDeepStrictEqual(item, other)));
}

function overlaid<Item extends { name: string }>(stored: readonly Item[] = [], edits: readonly Item[]): Item[] {
  return [...stored.filter(({ name }) => !edits.some((edit) => edit.name === name)), ...edits];
}

function volumesOf({ spec }: StaticPod): NonNullable<Extras['extraVolumes']> {
  return (spec.containers[0].volumeMounts ?? []).flatMap(({ name, mountPath, readOnly }) => {
    const source = spec.volumes?.find((volume) => volume.name === name)?.hostPath;
    if (!source) return [];
    const options = { ...(readOnly && { readOnly }), ...(source.type && { pathType: source.type }) };
    return { name, hostPath: source.path, mountPath, ...options };
  });
}

/** What the stored configuration must say, for kubeadm to write a manifest that was edited by hand since. */
export function withHandEdits(stored: Extras, live: StaticPod, generated: StaticPod): Required<Extras> {
  const edited = new Set(additions(flagsOf(live), flagsOf(generated)).map(({ name }) => name));
  const flags = flagsOf(live).filter(({ name }) => edited.has(name) && !MEMBERSHIP.test(name));
  const stillSet = stored.extraArgs?.filter(({ name }) => flagsOf(live).some((flag) => flag.name === name));
  return {
    extraArgs: overlaid(stillSet, flags),
    extraVolumes: overlaid(stored.extraVolumes, additions(volumesOf(live), volumesOf(generated))),
    extraEnvs: overlaid(stored.extraEnvs, additions(live.spec.containers[0].env, generated.spec.containers[0].env)),
  };
}

/** The fields in which the manifests differ, and which kubeadm's configuration cannot express. */
export function inexpressibleEdits(live: StaticPod, generated: StaticPod): string[] {
  const differing = (one: object, other: object, apart: readonly string[]): string[] =>
    Object.keys({ ...one, ...other }).filter(
      (key) => !apart.includes(key) && !isDeepStrictEqual(Reflect.get(one, key), Reflect.get(other, key)),
    );
  return [
    ...differing(live.spec, generated.spec, ['containers', 'volumes']),
    ...differing(live.spec.containers[0], generated.spec.containers[0], ['command', 'env', 'volumeMounts']),
    ...(live.spec.containers.length > 1 ? ['containers'] : []),
    ...(live.spec.volumes?.some(({ hostPath }) => !hostPath) ? ['volumes'] : []),
  ];
}
