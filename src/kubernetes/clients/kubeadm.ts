import { TaskFailure, type HostReader, type Paths } from '../../modules/module.ts';
import { sh, type Script } from '../../remote/script.ts';
import { valueAt } from '../../schema/types.ts';
import type { ClusterNode } from '../model/cluster-plan.ts';
import type { Component } from '../model/flags.ts';
import { CA_CERTIFICATE, PKI, PROGRAM_FOLDERS } from '../model/paths.ts';
import { restoreImageOf } from './etcd-snapshot.ts';
import { initObjects } from './kubeadm-config.ts';
import { IN_SCRATCH } from './shell.ts';

// What a node should have is whatever its own kubeadm would write, so kprov asks kubeadm and keeps no copy of its rules.

/** kubeadm mounts those of these folders that exist into the control plane's pods. */
const CA_FOLDERS = [
  '/etc/pki/ca-trust',
  '/etc/pki/tls/certs',
  '/etc/ca-certificates',
  '/usr/share/ca-certificates',
  '/usr/local/share/ca-certificates',
];

function inputsOf(config: readonly object[]): Paths {
  const patches = config.map((each) => valueAt(each, ['patches', 'directory'])).filter((it) => typeof it === 'string');
  return [
    ...[...PROGRAM_FOLDERS, PKI, ...patches].map((path) => ({ path, input: true })),
    ...CA_FOLDERS.map((path) => ({ path, part: 'status' as const, input: true })),
  ];
}

/** Runs `script` in a scratch folder that holds the config. kubeadm's dry runs write there too. */
async function generate(host: HostReader, config: readonly object[], script: Script): Promise<string> {
  // Nobody reads the file, so it is JSON, which kubeadm takes too and which is far quicker to write than YAML.
  const text = config.map((object) => `${JSON.stringify(object)}\n`).join('---\n');
  const whole = sh`${IN_SCRATCH}
    export KUBEADM_INIT_DRYRUN_DIR="$PWD"
    printf %s ${text} >kubeadm.yaml && ${script}`;
  const { status, stdout, stderr } = await host.query(whole, { slow: true, paths: inputsOf(config) });
  const errors = stderr.toString();
  if (status === 127) throw new TaskFailure('kubeadm is not installed');
  // kubeadm only warns of a key that it does not know, and then builds the cluster without it.
  const unknown = /unknown field .*/.exec(errors)?.[0].replaceAll('\\', '');
  if (status !== 0 || unknown)
    throw new TaskFailure(`kubeadm rejects the configuration: ${unknown ?? kubeadmError(errors)}`);
  return withoutProgress(stdout.toString());
}

/**
 * kubeadm prints lines such as "[patches] Reading patches" among its results. It also leaves the line break after "---"
 * to the next document's template, which 1.37 loses when it patches that document.
 */
function withoutProgress(output: string): string {
  return output.replace(/^\[[a-z/-]+\] .*\n/gm, '').replace(/^---(?=\w)/gm, '---\n');
}

function dryRun(...phase: string[]): Script {
  return sh`kubeadm init phase ${phase} --config kubeadm.yaml --dry-run >/dev/null`;
}

/** kubeadm's, whose tags change within a minor release, and during a restore the one with its tool. */
export async function imagesOf(node: ClusterNode, host: HostReader): Promise<string[]> {
  const listed = await generate(host, initObjects(node), sh`kubeadm config images list --config kubeadm.yaml`);
  const images = listed.trim().split('\n');
  return node.cluster.restoring ? [...new Set([...images, restoreImageOf(images)])] : images;
}

export async function pauseImageOf(node: ClusterNode, host: HostReader): Promise<string> {
  const pause = node.plan.pause_image ?? (await imagesOf(node, host)).find((image) => image.includes('/pause:'));
  if (pause === undefined) throw new TaskFailure('kubeadm names no pause image');
  return pause;
}

/** `config` is kubeadm's, as from `initObjects`. */
export async function staticPodOf(config: readonly object[], host: HostReader, component: Component): Promise<string> {
  if (component === 'etcd') return generate(host, config, sh`${dryRun('etcd', 'local')} && cat etcd.yaml`);
  // One run makes all three, and the three tasks share its answer.
  const script = sh`${dryRun('control-plane', 'all')} && for pod in kube-*.yaml; do cat "$pod"; printf '\0'; done`;
  const all = await generate(host, config, script);
  return all.split('\0').find((text) => text.includes(`\n  name: ${component}\n`)) ?? '';
}

export function kubeletConfigOf(node: ClusterNode, host: HostReader): Promise<string> {
  // On a worker kubeadm would take the CA without its key for an incomplete external one, so it is shown no PKI.
  const config = initObjects(node, {
    cluster: { certificatesDir: '/nonexistent' },
    kubelet: { authentication: { x509: { clientCAFile: CA_CERTIFICATE } } },
  });
  return generate(host, config, sh`${dryRun('kubelet-start')} && cat config.yaml`);
}

/** With its defaults filled in, as kubeadm stores it in the cluster. */
export async function clusterConfigurationOf(node: ClusterNode, host: HostReader): Promise<string> {
  const documents = await generate(host, initObjects(node), sh`kubeadm config migrate --old-config kubeadm.yaml`);
  return documents.split(/^---\n/m).find((text) => /^kind: ClusterConfiguration$/m.test(text)) ?? '';
}

export function kubeProxyManifestOf(node: ClusterNode, host: HostReader): Promise<string> {
  const script = sh`kubeadm init phase addon kube-proxy --config kubeadm.yaml --print-manifest`;
  return generate(host, initObjects(node), script);
}

/** The fatal lines of kubeadm's output, without its warnings and advice. */
export function kubeadmError(output: string): string {
  const lines = output
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line !== '' && !line.startsWith('To see the stack trace'));
  const checks = lines.filter((line) => line.startsWith('[ERROR'));
  if (checks.length > 0) return checks.join('; ');
  return lines.findLast((line) => /^error/i.test(line)) ?? lines.at(-1) ?? 'it said nothing';
}
