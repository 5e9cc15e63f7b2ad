import { basename } from 'node:path/posix';
import type { HostReader } from '../../modules/module.ts';
import { configFiles, type ConfigFile } from '../../modules/system/config-files.ts';
import { lastSetting, SYSCTL_FILES } from '../../modules/system/sysctl-files.ts';
import { unitStatus } from '../../modules/system/units.ts';
import type { FileInspection, KubeletFile } from '../model/inspection.ts';
import { KUBEADM_FLAGS, KUBELET_ARGS, KUBELET_CONFIG, RPM_KUBELET_ARGS } from '../model/paths.ts';
import { textOf } from './reads.ts';

const KUBELET_FILES = [
  '/etc/systemd/system/kubelet.service',
  '/etc/systemd/system/kubelet.service.d/*.conf',
  ...[KUBEADM_FLAGS, KUBELET_ARGS, RPM_KUBELET_ARGS],
];
const CNI_FILES = ['conf', 'conflist', 'json'].map((extension) => `/etc/cni/net.d/*.${extension}`);
const REPOSITORY_FILES = [
  '/etc/apt/sources.list',
  '/etc/apt/sources.list.d/*.list',
  '/etc/apt/sources.list.d/*.sources',
  '/etc/yum.repos.d/*.repo',
];
const LEGACY_REPOSITORY =
  /\/\/((apt|yum)\.kubernetes\.io|packages\.cloud\.google\.com\/(yum\/repos\/kubernetes|apt\/?\s+(Suites:\s*)?kubernetes-))/;
const NEEDED_SYSCTLS = ['net.ipv4.ip_forward', 'net.bridge.bridge-nf-call-iptables'];

const withoutComments = (text: string): string => text.replace(/^\s*[#;].*/gm, '');

function parseKubeletFile({ path, text }: ConfigFile): KubeletFile {
  const code = withoutComments(text).replaceAll('\\\n', ' ');
  const settings = code.replace(/^\s*Exec(?!Start\s*=).*/gm, '');
  const command = [...code.matchAll(/^\s*ExecStart\s*=[ \t]*(\S.*)/gm)].at(-1)?.[1];
  return {
    path,
    flags: [...new Set(settings.match(/(?<=[\s"'=]--)[a-z][a-z\d-]*/g))],
    starts: command?.match(/^\S+|(?<=\$\{?)\w+/g) ?? undefined,
  };
}

function namesLegacyRepository({ text }: ConfigFile): boolean {
  const entries = withoutComments(text).split(/\n\n|\n(?=\[)/);
  return entries.some((entry) => LEGACY_REPOSITORY.test(entry) && !/^enabled\s*[:=]\s*(0|no|false)/im.test(entry));
}

async function resolversIn(host: HostReader, path: string): Promise<FileInspection['resolvers']> {
  if (path === '' || path === '/dev/null') return null;
  const text = await textOf(host, path);
  return { path, servers: text === undefined ? null : (text.match(/(?<=^nameserver[ \t]+)[^\s#;]+/gm) ?? []) };
}

export interface InspectionOptions {
  /** The kubelet's own config then says which resolvers pods get. */
  joined: boolean;
  endpoint?: string | undefined;
  /** The `resolvConf` that the kubelet is to have. */
  resolvConf?: string | undefined;
}

export async function inspectFiles(
  host: HostReader,
  { joined, resolvConf }: InspectionOptions,
): Promise<FileInspection> {
  const [kubelet, cni, repositories, sysctls, config = '', resolved] = await Promise.all([
    host.read(configFiles, KUBELET_FILES),
    host.read(configFiles, CNI_FILES),
    host.read(configFiles, REPOSITORY_FILES),
    host.read(configFiles, SYSCTL_FILES),
    textOf(host, KUBELET_CONFIG),
    host.read(unitStatus, 'systemd-resolved'),
  ]);
  const kubeletFiles = kubelet.map(parseKubeletFile);
  const hasFlag = (name: string): boolean => kubeletFiles.some(({ flags }) => flags.includes(name));
  // kubeadm avoids the stub of systemd-resolved by itself.
  const chosen = joined
    ? /^resolvConf: *["']?([^"'\s]*)/m.exec(config)?.[1]
    : (resolvConf ?? (resolved.active === 'active' ? '/run/systemd/resolve/resolv.conf' : undefined));
  return {
    kubeletFiles,
    kubeletAllowsSwap: /^failSwapOn: *false/m.test(config) || hasFlag('fail-swap-on'),
    kubeletSetsEviction: /^evictionHard:/m.test(config) || hasFlag('eviction-hard'),
    resolvers: hasFlag('resolv-conf') ? null : await resolversIn(host, chosen ?? '/etc/resolv.conf'),
    cniFiles: cni.map(({ path }) => basename(path)).sort(),
    legacyRepositories: repositories.filter(namesLegacyRepository).map(({ path }) => path),
    contrarySysctls: NEEDED_SYSCTLS.flatMap((key) => {
      const last = lastSetting(sysctls, key, '');
      return last && last.value !== '1' ? { key, ...last } : [];
    }),
  };
}
