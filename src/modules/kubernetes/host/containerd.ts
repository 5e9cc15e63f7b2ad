import { isDeepStrictEqual } from 'node:util';
import { CGROUP_DRIVER, driverMismatch } from '../../../kubernetes/checks/cgroup-driver.ts';
import { ofRuntime } from '../../../kubernetes/checks/diagnosis/inquiries.ts';
import { failureOf } from '../../../kubernetes/checks/finding.ts';
import { clusterSettings } from '../../../kubernetes/cluster-settings.ts';
import {
  CONTAINERD_HEADER,
  containerdConfig,
  essentialsOf,
  formatConfig,
  parseConfig,
  readsRegistriesFolder,
  type ConfigSources,
  type Essentials,
} from '../../../kubernetes/containerd-config.ts';
import type { Config } from '../../../kubernetes/containerd/migration.ts';
import type { ClusterNode } from '../../../kubernetes/kubeadm-config.ts';
import { runtimeConfig } from '../../../kubernetes/cri.ts';
import { extraKubeletFlags } from '../../../kubernetes/kubelet-flags.ts';
import { CONTAINERD_CONFIG } from '../../../kubernetes/record.ts';
import {
  hostsToml,
  loginsOf,
  REGISTRIES_FOLDER,
  registriesOf,
  type Registries,
} from '../../../kubernetes/registries.ts';
import { setting } from '../../../kubernetes/variables.ts';
import { compareVersions } from '../../../kubernetes/versions.ts';
import { sh } from '../../../remote/script.ts';
import { pauseImageOf } from '../../../kubernetes/generator.ts';
import { fields, valueAt } from '../../../schema/types.ts';
import { fileContent } from '../../files/readers.ts';
import { readTextFile, writeTextFile, type TextFile } from '../../files/write.ts';
import { defineModule, TaskFailure, type Controller, type HostReader } from '../../module.ts';
import { unitStatus } from '../../system/units.ts';
import { clusterNodeOf, VERSION_PARAM } from '../cluster-node.ts';
import { waitFor } from '../waits.ts';

function assertRegistriesAreRead(config: Record<string, unknown>, registries: Registries): void {
  if (readsRegistriesFolder(config) || ![...registries.keys()].some((name) => hostsToml(name, registries))) return;
  throw new TaskFailure(`containerd would ignore kubernetes_registries, since it does not read ${REGISTRIES_FOLDER}`, {
    hint: "in kubernetes_containerd_config, set the registry's config_path to that folder and its mirrors to null",
  });
}

/** Undefined where the user has waived the check that containerd has the same. */
function kubeletDriverOf(controller: Controller): string | undefined {
  if (setting(controller, 'kubernetes_skip_checks').includes(CGROUP_DRIVER.id)) return undefined;
  const { cgroupDriver = 'systemd' } = clusterSettings(controller).kubernetes_config_kubelet_configuration;
  return (
    extraKubeletFlags(controller).findLast(({ name }) => name === 'cgroup-driver')?.value ??
    (cgroupDriver as string | null) ??
    undefined
  );
}

export interface WantedConfig {
  node: ClusterNode;
  overrides: Config;
  registries: Registries;
  kubeletDriver: string | undefined;
  isSecret: boolean;
}

export function prepareConfig(params: { version: string }, controller: Controller): WantedConfig {
  return {
    node: clusterNodeOf(params, controller),
    overrides: setting(controller, 'kubernetes_containerd_config'),
    registries: registriesOf(controller),
    kubeletDriver: kubeletDriverOf(controller),
    isSecret: controller.isSecretVariable('kubernetes_containerd_config'),
  };
}

export function wantedConfig(wanted: WantedConfig, version: string, pause: string, sources?: ConfigSources): Config {
  const { overrides, registries, node } = wanted;
  const { inherited } = node.plan;
  const config = containerdConfig(version, pause, {
    overrides,
    logins: loginsOf(registries),
    inherited: inherited?.containerd,
    needsFolder: !inherited || registries.size > 0,
    ...sources,
  });
  if (!sources?.asWritten) assertRegistriesAreRead(config, registries);
  return config;
}

/** Whether the node has programs to which containerd passes pulls, and which may refuse them. */
export async function hasImageVerifiers({ node, overrides }: WantedConfig, host: HostReader): Promise<boolean> {
  const [folder = '/opt/containerd/image-verifier/bin'] = [overrides, node.plan.inherited?.containerd]
    .map((config) => valueAt(config, ['plugins', 'io.containerd.image-verifier.v1.bindir', 'bin_dir']))
    .filter((value) => typeof value === 'string');
  return (await host.query(sh`ls -A -- ${folder}`, { paths: [{ path: folder, input: true }] })).stdout.length > 0;
}

/** A private file stays so, since a rollback may bring its passwords back. */
export function configMode({ isSecret }: WantedConfig, file: TextFile, text: string): string {
  return isSecret || /auth|password|token/i.test(text) || file.status?.mode === 0o600 ? '0600' : '0644';
}

export const config = defineModule({
  name: 'containerd_config',
  summary: "Writes containerd's whole config, in the layout of the installed version.",
  params: fields({ version: VERSION_PARAM }),
  keepsSecrets: true,
  prepare: prepareConfig,
  async probe(wanted, host) {
    const [file, banner, pause, hasVerifiers] = await Promise.all([
      readTextFile(host, CONTAINERD_CONFIG),
      host.query(sh`containerd --version`),
      pauseImageOf(wanted.node, host),
      hasImageVerifiers(wanted, host),
    ]);
    return {
      file,
      version: /\d+\.\d+\.\d+/.exec(banner.stdout.toString())?.[0],
      pause,
      hasVerifiers,
    };
  },
  diff(wanted, { file, version, pause, hasVerifiers }) {
    if (version === undefined) throw new TaskFailure('containerd is not installed');
    const { node, kubeletDriver } = wanted;
    const present = parseConfig(file.text ?? '');
    // A node is not restarted only to move settings that it already has in another place.
    const asWritten = wantedConfig(wanted, version, pause, { asWritten: true, hasVerifiers });
    const isKept = node.plan.action === 'keep' && isDeepStrictEqual(present, parseConfig(formatConfig(asWritten)));
    const settings = isKept ? asWritten : wantedConfig(wanted, version, pause, { hasVerifiers });
    // Nor is an adopted node restarted for the sake of its file's layout.
    if (node.plan.inherited && isDeepStrictEqual(present, settings)) return {};
    const text = formatConfig(settings);
    // The kubelet takes its driver from containerd 2. A node that serves is left to doctor.
    const mustMatch = kubeletDriver !== undefined && node.plan.action !== 'keep' && compareVersions(version, '2') < 0;
    const mismatch = mustMatch && driverMismatch(node.name, kubeletDriver, essentialsOf(text)['cgroup driver']);
    if (mismatch) throw failureOf(mismatch);
    const options = {
      mode: configMode(wanted, file, text),
      parents: true,
      // A config that someone else wrote is kept beside the new one.
      backup: file.text?.startsWith(CONTAINERD_HEADER) === false,
      validate: `sh -c 'containerd --config "$0" config dump >/dev/null' %s`,
    };
    return { changes: writeTextFile(file, text, options) };
  },
});

async function runningEssentials(host: HostReader): Promise<Essentials | { problem: string }> {
  const running = await runtimeConfig(host);
  if ('problem' in running) return running;
  const { containerd, cni, sandboxImage } = running;
  const dumped = async (): Promise<string> => (await host.query(sh`containerd config dump`)).stdout.toString();
  return {
    'cgroup driver': containerd.runtimes['runc']?.options?.SystemdCgroup ? 'systemd' : 'cgroupfs',
    'pause image': sandboxImage || essentialsOf(await dumped())['pause image'],
    'CNI folder': cni.binDir || cni.binDirs?.[0],
  };
}

const LAST_COMPLAINTS = sh`journalctl --quiet --no-pager -o cat -n 200 --unit containerd |
  grep -E 'level=(fatal|error)|failed to load plugin.*cri|^containerd: ' | tail -n 3`;

export const readBack = defineModule({
  name: 'containerd_read_back',
  summary: 'Asks the running containerd whether it serves the CRI with the settings of its config.',
  params: fields({}),
  async probe(_, host) {
    const [file, unit, running] = await Promise.all([
      host.read(fileContent, CONTAINERD_CONFIG),
      host.read(unitStatus, 'containerd'),
      runningEssentials(host),
    ]);
    const journal = 'problem' in running ? (await host.query(LAST_COMPLAINTS)).stdout.toString().trim() : undefined;
    return { wanted: essentialsOf(file?.toString() ?? ''), unit, running, journal };
  },
  diff(_, { wanted, unit, running, journal }) {
    if ('problem' in running) {
      const isCertain = unit.active !== 'active' || running.problem.includes('unknown service');
      if (isCertain)
        throw new TaskFailure(`containerd does not serve the CRI: ${running.problem}`, { detail: journal });
      return waitFor(`containerd to answer: ${running.problem}`, 60, ofRuntime, journal);
    }
    const differing = (Object.keys(wanted) as (keyof Essentials)[]).filter((key) => wanted[key] !== running[key]);
    const differences = differing.map(
      (key) => `its ${key} is ${running[key] ?? 'unset'}, not ${wanted[key] ?? 'unset'}`,
    );
    const result = { differences };
    if (differences.length > 0)
      throw new TaskFailure(`containerd runs with other settings: ${differences.join('; ')}`, { result });
    return { result };
  },
});
