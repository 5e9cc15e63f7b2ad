import { join, relative } from 'node:path/posix';
import type { V1Container, V1ObjectMeta, V1PodSpec } from '@kubernetes/client-node';
import { parse } from 'yaml';
import { valueAt } from '../../schema/types.ts';
import { unlessThrown } from '../../unless-thrown.ts';
import type { Flag } from './flags.ts';
import type { Json } from './objects.ts';
import { isLeafOrKey, SHARED_PKI } from './paths.ts';

type StaticContainer = Json<V1Container> & { command: string[] };

export interface StaticPod {
  metadata?: Json<V1ObjectMeta>;
  spec: Pick<Json<V1PodSpec>, 'volumes'> & { containers: [StaticContainer, ...StaticContainer[]] };
}
function isStaticPod(value: unknown): value is StaticPod {
  const containers = valueAt(value, ['spec', 'containers']);
  return Array.isArray(containers) && Array.isArray(valueAt(containers[0], ['command']));
}

/**
 * kubeadm's four minutes are too few for a slow host, and kprov ends a wait that goes nowhere by itself.
 * kubeadm also gives the control plane's startup probes this long, so the kubelet kills nothing that is still starting.
 */
export const START_MINUTES = 15;
/** The startup probes' `failureThreshold`, at ten seconds each. An upgrade writes kubeadm's. */
const STARTUP_TRIES = { kubeadm: 24, kprov: START_MINUTES * 6 };

/**
 * Undefined for text that is no pod, as a hand edit may leave.
 * kprov's longer time to start is worth no restart, so it reads as kubeadm's.
 */
export function parseStaticPod(text: Buffer | string | undefined): StaticPod | undefined {
  const pod = unlessThrown<unknown>(() => parse(text?.toString() ?? '', { version: '1.1' }));
  if (!isStaticPod(pod)) return undefined;
  const { startupProbe } = pod.spec.containers[0];
  if (startupProbe?.failureThreshold === STARTUP_TRIES.kprov) startupProbe.failureThreshold = STARTUP_TRIES.kubeadm;
  return pod;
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
export function namedFiles(apiServerManifest: Buffer | undefined): string[] {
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

/** Undefined if a hand edit has taken the probes out. */
export function healthUrl({ spec: { containers } }: StaticPod): string | undefined {
  const [{ readinessProbe, livenessProbe, ports }] = containers;
  const probe = (readinessProbe ?? livenessProbe)?.httpGet;
  if (!probe) return undefined;
  const { scheme = 'http', host = '127.0.0.1', port, path = '/' } = probe;
  return `${scheme.toLowerCase()}://${host}:${ports?.find(({ name }) => name === port)?.containerPort ?? port}${path}`;
}
/** The last value counts. */
export function flagOf(pod: StaticPod | undefined, name: string): string | undefined {
  return pod && flagsOf(pod).findLast((flag) => flag.name === name)?.value;
}
