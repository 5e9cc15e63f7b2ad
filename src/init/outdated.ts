// What an imported inventory holds for the sake of the Kubernetes that it was written for.
import { InputError } from '../diagnostics/diagnostic.ts';
import { COMPONENTS, FLAG_VARIABLE_OF, flagMap, parseFlags, type Flag } from '../kubernetes/model/flags.ts';
import { flagRemovedIn, minorOf, MINORS } from '../kubernetes/model/versions.ts';
import { isMap } from '../schema/types.ts';
import type { DraftHost } from './draft.ts';
import { PINNED_VERSION } from './drop-invalid.ts';

type DraftVariables = DraftHost['vars'];

const REPOSITORY = 'kubernetes_image_repository';
/** Upstream's earlier registries, which get no new images. */
const FROZEN_REGISTRY = /^(k8s\.gcr\.io|gcr\.io\/google[-_]containers)\/?$/;

/** They name features and APIs that come and go with releases, and a component exits over one that it does not know. */
const FLAGS_OF_A_RELEASE = ['feature-gates', 'runtime-config'];

function versionIn(value: unknown): string | undefined {
  return typeof value === 'string' || typeof value === 'number' ? String(value).replace(/^v/, '') : undefined;
}

/** Takes out of the hosts' variables what the cluster's version cannot use, and returns a note on each. */
export function dropOutdated(hosts: readonly DraftHost[], chosen: string | undefined): string[] {
  const imported = versionIn(hosts[0]?.vars['kubernetes_version']);
  const version = [versionIn(chosen), imported].find((one) => MINORS.includes(minorOf(one ?? ''))) ?? PINNED_VERSION;
  const earlier = imported !== undefined && minorOf(imported) !== minorOf(version) ? minorOf(imported) : undefined;
  const notes = hosts.flatMap(({ vars }) => [
    ...dropRepository(vars, version, earlier),
    ...dropFlags(vars, version, earlier),
    ...dropConfigs(vars, earlier),
  ]);
  return [...new Set(notes)];
}

function dropRepository(vars: DraftVariables, version: string, earlier: string | undefined): string[] {
  const repository = vars[REPOSITORY];
  if (typeof repository !== 'string' || repository === 'registry.k8s.io') return [];
  if (!FROZEN_REGISTRY.test(repository))
    return earlier === undefined ? [] : [`Check that ${REPOSITORY} has the images of Kubernetes ${version}.`];
  vars[REPOSITORY] = undefined;
  return [`Not carried over: ${REPOSITORY} (that registry gets no new images).`];
}

/** None for a value that validation is about to refuse. */
function flagsIn(value: unknown): Flag[] {
  try {
    return typeof value === 'string' || isMap(value) ? parseFlags(value, '') : [];
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}

function dropFlags(vars: DraftVariables, version: string, earlier: string | undefined): string[] {
  return [...COMPONENTS, 'kubelet' as const].flatMap((program) => {
    const variable = FLAG_VARIABLE_OF[program];
    const reasonFor = ({ name }: Flag): string | undefined => {
      const since = flagRemovedIn(program, name, version);
      if (since !== undefined) return `it was removed in ${since}`;
      return earlier !== undefined && FLAGS_OF_A_RELEASE.includes(name) ? `it was written for ${earlier}` : undefined;
    };
    const flags = flagsIn(vars[variable]);
    const kept = flags.filter((flag) => reasonFor(flag) === undefined);
    if (kept.length === flags.length) return [];
    const entries = Object.entries(flagMap(kept)).map(([name, values]) => [
      name,
      values.length > 1 ? values : values[0],
    ]);
    vars[variable] = kept.length > 0 ? Object.fromEntries(entries) : undefined;
    return flags.flatMap((flag) => {
      const reason = reasonFor(flag);
      return reason === undefined ? [] : `Not carried over: ${flag.name} in ${variable} (${reason}).`;
    });
  });
}

function dropConfigs(vars: DraftVariables, earlier: string | undefined): string[] {
  return Object.entries(vars).flatMap(([variable, config]) => {
    if (!variable.startsWith('kubernetes_config_') || !isMap(config)) return [];
    if (/"(kubeletE|e)xtraArgs":\{/.test(JSON.stringify(config))) {
      vars[variable] = undefined;
      return `Not carried over: ${variable} (its flags are in the form that kubeadm had before 1.31).`;
    }
    const { featureGates, ...rest } = config;
    if (earlier === undefined || featureGates === undefined) return [];
    vars[variable] = Object.keys(rest).length > 0 ? rest : undefined;
    return `Not carried over: featureGates in ${variable} (it was written for ${earlier}).`;
  });
}
