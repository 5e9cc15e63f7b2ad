import { stringify as formatToml, parse as parseToml } from 'smol-toml';
import { parse, stringify } from 'yaml';
import type { HostReader } from '../../../modules/module.ts';
import { sh, type Script } from '../../../remote/script.ts';
import { mapValues, valueAt } from '../../../schema/types.ts';
import { get, list } from '../../clients/api.ts';
import type { ClusterObjects } from '../../model/components.ts';
import { KUBEADM_CONFIG_MAP, type ConfigMap } from '../../model/objects.ts';
import {
  CONTAINERD_CONFIG,
  INSTANCE_CONFIG,
  KUBEADM_FLAGS,
  KUBELET_ARGS,
  KUBELET_CONFIG,
  MANIFESTS,
  RPM_KUBELET_ARGS,
} from '../../model/paths.ts';
import { SYSTEM_NAMESPACES } from '../../model/pod-names.ts';
import { filesMatching } from '../../observe/files.ts';
import { systemNamespaces } from '../../observe/objects.ts';
import { awaitAll, textOf } from '../../observe/reads.ts';
import type { Scrubber } from './scrubber.ts';

// What goes into a support bundle is listed here, and nothing else is read. No kubeconfig, key or Secret is among it.

/** Scrubbed text, by its path in the bundle. */
export type Files = [path: string, text: string][];

const LOG_LINES = { journal: 2000, container: 300 };

const journal = (...filter: string[]): Script =>
  sh`journalctl --quiet --no-pager -o short-iso -n ${LOG_LINES.journal} ${filter}`;

const COMMANDS: Record<string, Script> = {
  'versions.txt': sh`uname -a; grep PRETTY_NAME /etc/os-release; kubeadm version -o short; kubelet --version; containerd --version; runc --version`,
  'network.txt': sh`ip address; ip route; tail -v -n 200 /etc/hosts /etc/resolv.conf; ss -ltn`,
  'resources.txt': sh`date; cat /proc/loadavg /proc/swaps /proc/meminfo; timeout 3 df -hl -x tmpfs -x overlay`,
  'journal/kubelet.log': journal('-u', 'kubelet'),
  'journal/runtime.log': journal('-u', 'containerd', '-u', 'crio'),
  'journal/kernel.log': journal('-k', '-p', 'warning'),
};

const SETTINGS = sh`${MANIFESTS}/* ${[KUBELET_CONFIG, INSTANCE_CONFIG, KUBEADM_FLAGS, KUBELET_ARGS, RPM_KUBELET_ARGS, CONTAINERD_CONFIG]} \
  /etc/containerd/certs.d/*/hosts.toml /etc/cni/net.d/*.conf /etc/cni/net.d/*.conflist /run/flannel/subnet.env`;

async function allOutputOf(host: HostReader, script: Script): Promise<string> {
  return (await host.query(sh`exec 2>&1; ${script}`, { slow: true })).stdout.toString();
}

export async function hostFiles(
  host: HostReader,
  cluster: ClusterObjects | undefined,
  scrubber: Scrubber,
): Promise<Files> {
  const namespaces = cluster ? systemNamespaces(cluster.daemonSets) : SYSTEM_NAMESPACES;
  const [settings, logs] = await Promise.all([
    filesMatching(host, SETTINGS),
    filesMatching(host, sh`${namespaces.map((name) => sh`/var/log/pods/${name}_*/*/*.log`)}`),
  ]);
  const settingsAt = async (path: string): Promise<string> =>
    scrubbedSettings(path, (await textOf(host, path)) ?? '', scrubber);
  const logAt = async (path: string): Promise<string> =>
    scrubber.text((await host.query(sh`tail -n ${LOG_LINES.container} ${path}`)).stdout.toString());
  const files = await awaitAll<Record<string, Promise<string>>>({
    ...mapValues(COMMANDS, async (script) => scrubber.text(await allOutputOf(host, script))),
    'units.txt': allOutputOf(host, sh`systemctl cat kubelet containerd`).then((text) => scrubber.unit(text)),
    ...Object.fromEntries(settings.map((path) => [`files${path}`, settingsAt(path)])),
    ...Object.fromEntries(logs.map((path) => [path.replace('/var/log/', ''), logAt(path)])),
  });
  return Object.entries(files);
}

/** A file is parsed, since only its structure tells which values may be secret. Comments go with that. */
export function scrubbedSettings(path: string, text: string, scrubber: Scrubber): string {
  if (/(\.env|\/kubelet)$/.test(path)) return scrubber.environment(text);
  try {
    if (path.endsWith('.toml')) return formatToml(scrubber.data(structuredClone(parseToml(text))));
    if (path.startsWith('/etc/cni/')) return asJson(scrubber.data(JSON.parse(text)));
    const document: unknown = parse(text, { version: '1.1', logLevel: 'error' });
    // Such as an encryption config that was left among the manifests.
    if (!/^(Pod|KubeletConfiguration)$/.test(String(valueAt(document, ['kind']))))
      return 'Left out: it is not a Pod.\n';
    return stringify(scrubber.data(document), { lineWidth: 0 });
  } catch {
    return 'Left out: it cannot be parsed, so its secrets could not be found.\n';
  }
}

export function asJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

function jsonFiles(objects: Record<string, unknown>, scrubber: Scrubber): Files {
  return Object.entries(objects).map(([name, value]) => [`${name}.json`, asJson(scrubber.data(value))]);
}

/** What doctor has read already, perhaps from the cache of a server that has lost its etcd. */
export function viewFiles({ nodes, pods, daemonSets }: ClusterObjects, scrubber: Scrubber): Files {
  const namespaces = systemNamespaces(daemonSets);
  const daemonsets = daemonSets.filter(({ metadata }) => namespaces.includes(metadata.namespace ?? ''));
  return jsonFiles({ nodes, pods, daemonsets }, scrubber);
}

export async function storedFiles(master: HostReader, cluster: ClusterObjects, scrubber: Scrubber): Promise<Files> {
  const [stored, ...events] = await Promise.all([
    get<ConfigMap>(master, KUBEADM_CONFIG_MAP),
    list(master, '/api/v1/events?fieldSelector=involvedObject.kind=Node'),
    ...systemNamespaces(cluster.daemonSets).map((name) => list(master, `/api/v1/namespaces/${name}/events`)),
  ]);
  const config: unknown = parse(stored?.data?.['ClusterConfiguration'] ?? '', { version: '1.1' });
  return jsonFiles({ events: events.flat(), 'kubeadm-config': config }, scrubber);
}
