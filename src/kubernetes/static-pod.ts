import { join, relative } from 'node:path/posix';
import { isDeepStrictEqual } from 'node:util';
import { parse, stringify } from 'yaml';
import { isLeafOrKey } from './certificates.ts';
import type { Flag } from './flags.ts';
import { START_MINUTES } from './kubeadm-config.ts';
import type { Component } from './live-changes.ts';
import { SHARED_PKI } from './record.ts';

interface Container {
  image?: string;
  command: string[];
  env?: { name: string; value?: string }[];
  volumeMounts?: { name: string; mountPath: string; readOnly?: boolean }[];
  ports?: { name?: string; containerPort: number }[];
  livenessProbe: Probe;
  readinessProbe?: Probe;
  startupProbe?: { failureThreshold?: number };
}

interface Probe {
  httpGet: { host: string; port: number | string; path: string; scheme: string };
}

export interface StaticPod {
  metadata?: { name?: string; annotations?: Record<string, string> };
  spec: {
    containers: [Container, ...Container[]];
    volumes?: { name: string; hostPath?: { path: string; type?: string } }[];
  };
}

/** The startup probes' `failureThreshold`, at ten seconds each. An upgrade writes kubeadm's. */
const STARTUP_TRIES = { kubeadm: 24, kprov: START_MINUTES * 6 };

/** The time of the last renewal, and the container that was last replaced because its files had changed. */
const RESTART_NOTES = { renewal: 'kprov/certificates-renewed', files: 'kprov/files-changed-after' };

export const MANIFESTS = '/etc/kubernetes/manifests';

export function manifestPath(component: Component): string {
  return `${MANIFESTS}/${component}.yaml`;
}

/**
 * Undefined for text that is no pod, as a hand edit may leave.
 * kprov's longer time to start is worth no restart, so it reads as kubeadm's.
 */
export function parseStaticPod(text: string | undefined): StaticPod | undefined {
  try {
    const pod = parse(text ?? '', { version: '1.1' }) as StaticPod;
    const { command, startupProbe } = pod.spec.containers[0];
    if (startupProbe?.failureThreshold === STARTUP_TRIES.kprov) startupProbe.failureThreshold = STARTUP_TRIES.kubeadm;
    return Array.isArray(command) ? pod : undefined;
  } catch {
    return undefined;
  }
}

/** Flags in another order are not worth a restart. */
export function isSamePod(one: StaticPod, other: StaticPod): boolean {
  const nameOf = (word: string): string => word.split('=', 1).join();
  const ordered = (pod: StaticPod): StaticPod => {
    const copy = structuredClone(pod);
    const { command } = copy.spec.containers[0];
    if (command.slice(1).every((word) => word.startsWith('--')))
      command.sort((a, b) => nameOf(a).localeCompare(nameOf(b)));
    return copy;
  };
  return isDeepStrictEqual(ordered(one), ordered(other));
}

export function flagsOf(pod: StaticPod): Flag[] {
  const flags = pod.spec.containers[0].command.flatMap((word) => {
    const [, name, value = 'true'] = /^--([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    return name === undefined ? [] : [{ name, value }];
  });
  const data = pod.spec.volumes?.find(({ name }) => name === 'etcd-data')?.hostPath?.path;
  return data === undefined ? flags : [...flags, { name: 'data-dir', value: data }];
}

/** These flags name what the component writes. */
const OUTPUTS = /^(audit-log-path|log-file|log-outputs)$/;

/** The components watch these certificates and keys, or read them for each connection, so that they can be rotated. */
const RELOADED =
  /^(tls-(cert-file|private-key-file|sni-cert-key)|(requestheader-)?client-ca-file|proxy-client-(cert|key)-file|cluster-signing-.*-file|(peer-)?(client-)?(cert|key)-file)$/;

/** Where the host has what these flags name, besides kubeadm's PKI. Some may not exist, or be no files. */
function hostPaths(pod: StaticPod | undefined, isWanted: (flag: string) => boolean): string[] {
  if (!pod) return [];
  const mounts = (pod.spec.containers[0].volumeMounts ?? []).toSorted(
    (a, b) => b.mountPath.length - a.mountPath.length,
  );
  const onHost = (path: string): string[] => {
    const mount = mounts.find(({ mountPath }) => `${path}/`.startsWith(join(mountPath, '/')));
    const source = pod.spec.volumes?.find(({ name }) => name === mount?.name)?.hostPath?.path;
    return mount && source !== undefined ? [join(source, relative(mount.mountPath, path))] : [];
  };
  const inputs = flagsOf(pod).filter(({ name }) => isWanted(name) && !OUTPUTS.test(name) && name !== 'data-dir');
  const paths = inputs.flatMap(({ value }) => value.split(/[,:]/)).flatMap(onHost);
  const isKubeadms = (path: string): boolean => SHARED_PKI.includes(path) || isLeafOrKey(path);
  return [...new Set(paths)].filter((path) => !isKubeadms(path));
}

/** The files that the API server reads besides the PKI, such as an audit policy. */
export function namedFiles(apiServerManifest: string | undefined): string[] {
  return hostPaths(parseStaticPod(apiServerManifest), () => true);
}

/**
 * The files for whose change the component restarts. They include the configs that the API server can reload, since it
 * reloads only some of their fields, and goes on with the old one if the new one is wrong.
 */
export function startupFiles(pod: StaticPod | undefined): string[] {
  return hostPaths(pod, (flag) => !RELOADED.test(flag));
}

export function encryptionConfigOf(apiServer: StaticPod | undefined): string | undefined {
  return hostPaths(apiServer, (flag) => flag === 'encryption-provider-config').at(-1);
}

/** A member that joined was told of its peers, which a generated manifest knows nothing of. etcd reads that only once. */
export function keepingMembership(generated: string, live: StaticPod | undefined): string {
  const told = live?.spec.containers[0].command.filter((word) => /^--initial-cluster(-state)?=/.test(word)) ?? [];
  if (told.length === 0) return generated;
  return generated.replace(/^( *- )--initial-cluster=.*\n/m, (_, dash: string) =>
    told.map((flag) => dash + stringify(flag, { lineWidth: 0 })).join(''),
  );
}

/** A pod restarts when its manifest changes, so other reasons for a restart are noted there. The live notes stay. */
export function notingRestarts(
  generated: string,
  live: StaticPod | undefined,
  reasons: Partial<Record<keyof typeof RESTART_NOTES, string | undefined>>,
): string {
  const notes = (['renewal', 'files'] as const).flatMap((reason) => {
    const value = reasons[reason] ?? live?.metadata?.annotations?.[RESTART_NOTES[reason]];
    return value === undefined ? [] : [`    ${RESTART_NOTES[reason]}: ${JSON.stringify(value)}\n`];
  });
  if (notes.length === 0) return generated;
  return generated.replace(/^metadata:\n( {2}annotations:\n)?/m, () => `metadata:\n  annotations:\n${notes.join('')}`);
}

export function healthUrl({ spec: { containers } }: StaticPod): string {
  const [{ readinessProbe, livenessProbe, ports }] = containers;
  const { scheme, host, port, path } = (readinessProbe ?? livenessProbe).httpGet;
  return `${scheme.toLowerCase()}://${host}:${ports?.find(({ name }) => name === port)?.containerPort ?? port}${path}`;
}
