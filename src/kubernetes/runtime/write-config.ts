import { isDeepStrictEqual } from 'node:util';
import { readTextFile, writeTextFile, type TextFile } from '../../modules/files/write.ts';
import { TaskFailure, type Controller, type HostReader } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { valueAt } from '../../schema/types.ts';
import { essentialsOf, parseConfig, textIn, type Config } from '../clients/containerd-config.ts';
import { pauseImageOf } from '../clients/kubeadm.ts';
import type { ClusterNode } from '../model/cluster-plan.ts';
import { failureOf, finding } from '../model/finding.ts';
import { CONTAINERD_CONFIG, REGISTRIES_FOLDER } from '../model/paths.ts';
import { compareVersions } from '../model/versions.ts';
import { clusterNode, extraKubeletFlags } from '../role/cluster-settings.ts';
import { roleModule, step } from '../role/module.ts';
import { skippedChecks, variable } from '../role/variables.ts';
import { CGROUP_DRIVER, driverMismatch } from './checks.ts';
import { CONTAINERD_HEADER, containerdConfig, formatConfig, registryPathOf, type ConfigSources } from './config.ts';
import { hostsToml, loginsOf, registriesOf, type Registries } from './registries.ts';
import { RUNTIME_VARIABLES } from './variables.ts';

/** Undefined where the user skips the check that containerd has the same. */
function kubeletDriverOf({ settings }: ClusterNode, controller: Controller): string | undefined {
  if (skippedChecks(controller).includes(CGROUP_DRIVER.id)) return undefined;
  const { cgroupDriver = 'systemd' } = settings.kubernetes_config_kubelet_configuration;
  return extraKubeletFlags(controller).findLast(({ name }) => name === 'cgroup-driver')?.value ?? textIn(cgroupDriver);
}

export interface WantedConfig {
  node: ClusterNode;
  overrides: Config;
  registries: Registries;
  kubeletDriver: string | undefined;
  isSecret: boolean;
}

export function prepareConfig(node: ClusterNode, controller: Controller): WantedConfig {
  return {
    node,
    overrides: variable(RUNTIME_VARIABLES, 'kubernetes_containerd_config')(controller),
    registries: registriesOf(controller),
    kubeletDriver: kubeletDriverOf(node, controller),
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
  if (sources?.asWritten || registryPathOf(config)?.split(':').includes(REGISTRIES_FOLDER)) return config;
  if (![...registries.keys()].some((name) => hostsToml(name, registries))) return config;
  throw new TaskFailure(`containerd would ignore kubernetes_registries, since it does not read ${REGISTRIES_FOLDER}`, {
    hint: "in kubernetes_containerd_config, set the registry's config_path to that folder and its mirrors to null",
  });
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

/** An update of containerd (update/job.sh) and a rollback (node/record.ts) replace the same file. */
export const writeConfig = roleModule(
  {
    name: 'containerd_config',
    summary: "Writes containerd's whole config, in the layout of the installed version.",
    keepsSecrets: true,
  },
  step({
    variables: { wanted: (controller) => prepareConfig(clusterNode(controller), controller) },
    probe: ({ wanted }, host) =>
      Promise.all([
        readTextFile(host, CONTAINERD_CONFIG),
        host.query(sh`containerd --version`).then(({ stdout }) => /\d+\.\d+\.\d+/.exec(stdout.toString())?.[0]),
        pauseImageOf(wanted.node, host),
        hasImageVerifiers(wanted, host),
      ]),
    diff({ wanted }, [file, version, pause, hasVerifiers]) {
      if (version === undefined) throw new TaskFailure('containerd is not installed');
      const { node, kubeletDriver } = wanted;
      const present = parseConfig(file.text ?? '');
      // A node is not restarted only to move settings that it already has in another place.
      const asWritten = wantedConfig(wanted, version, pause, { asWritten: true, hasVerifiers });
      const isKept = node.plan.action === 'keep' && isDeepStrictEqual(present, parseConfig(formatConfig(asWritten)));
      const config = isKept ? asWritten : wantedConfig(wanted, version, pause, { hasVerifiers });
      // Nor is an adopted node restarted for the sake of its file's layout.
      if (node.plan.inherited && isDeepStrictEqual(present, config)) return {};
      const text = formatConfig(config);
      // The kubelet takes its driver from containerd 2. A node that serves is left to doctor.
      const mustMatch = kubeletDriver !== undefined && node.plan.action !== 'keep' && compareVersions(version, '2') < 0;
      const mismatch = mustMatch && driverMismatch(kubeletDriver, essentialsOf(text)['cgroup driver']);
      if (mismatch) throw failureOf(finding(CGROUP_DRIVER, { hosts: [node.name], ...mismatch }));
      const options = {
        mode: configMode(wanted, file, text),
        parents: true,
        // A config that someone else wrote is kept beside the new one.
        backup: file.text?.startsWith(CONTAINERD_HEADER) === false,
        validate: `sh -c 'containerd --config "$0" config dump >/dev/null' %s`,
      };
      return { changes: writeTextFile(file, text, options) };
    },
  }),
);
