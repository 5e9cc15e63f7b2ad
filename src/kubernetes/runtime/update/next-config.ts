import { isDeepStrictEqual } from 'node:util';
import { readTextFile, type TextFile } from '../../../modules/files/write.ts';
import { TaskFailure, type Controller, type HostReader } from '../../../modules/module.ts';
import { sh } from '../../../remote/script.ts';
import { essentialsOf, parseConfig, type Config } from '../../clients/containerd-config.ts';
import { pauseImageOf } from '../../clients/kubeadm.ts';
import type { InstalledContainerd } from '../../model/node-state.ts';
import { CONTAINERD_CONFIG } from '../../model/paths.ts';
import { compareVersions } from '../../model/versions.ts';
import { installedContainerd } from '../../observe/runtime.ts';
import { nodeAt } from '../../role/cluster-settings.ts';
import { clusterPlan } from '../../role/variables.ts';
import { layoutFor, lostSettings, migrateConfig } from '../config-migration.ts';
import { formatConfig } from '../config.ts';
import { hasImageVerifiers, prepareConfig, wantedConfig, type WantedConfig } from '../write-config.ts';

// The config that a node is to have after an update of containerd.

interface PresentRuntime {
  installed: InstalledContainerd;
  file: TextFile;
  pause: string;
  hasVerifiers: boolean;
  /** The files that the config imports, by path. */
  imports: [string, Config][];
}

/** The exact version may not be known yet, and matters only for the pause image. */
export function prepareUpdate(controller: Controller): WantedConfig {
  const { version, minor } = clusterPlan(controller);
  const node = nodeAt(() => version ?? `${minor}.0`, controller);
  return prepareConfig(node, controller);
}

async function readImports(host: HostReader, { imports }: Config): Promise<PresentRuntime['imports']> {
  if (!Array.isArray(imports) || imports.length === 0) return [];
  const { stdout } = await host.query(sh`cd /etc/containerd; IFS=
    for pattern in ${imports.map(String)}; do
      for file in $pattern; do [ ! -f "$file" ] || { printf '%s\0' "$file"; cat "$file"; printf '\0'; }; done
    done`);
  const files = stdout.toString().matchAll(/([^\0]*)\0([^\0]*)\0/g);
  return [...files].map(([, path = '', text = '']) => [path, parseConfig(text)]);
}

export async function probeUpdate({ wanted }: { wanted: WantedConfig }, host: HostReader): Promise<PresentRuntime> {
  const { node, overrides } = wanted;
  const [installed, file, hasVerifiers] = await Promise.all([
    installedContainerd(host),
    readTextFile(host, CONTAINERD_CONFIG),
    hasImageVerifiers(wanted, host),
  ]);
  if (!installed) throw new TaskFailure('containerd is not installed');
  // Before an upgrade, the node's kubeadm is too old to name the new pause image, and the node has only the present one.
  const present = node.plan.pause_image ?? essentialsOf(file.text ?? '')['pause image'];
  // A node that has yet to join may have no kubeadm, and gets its final config later in the round.
  const pause = present ?? (node.plan.action === 'keep' ? await pauseImageOf(node, host) : '');
  const imports = await readImports(host, { ...node.plan.inherited?.containerd, ...overrides });
  return { installed, file, pause, hasVerifiers, imports };
}

/** Its text, in the layout of that version. It throws rather than lose a setting. */
export function nextConfig(wanted: WantedConfig, present: PresentRuntime, version: string): string {
  const { installed, pause, hasVerifiers, imports } = present;
  const { name, plan, cluster } = wanted.node;
  const { minimum, pin } = { ...plan.containerd, ...plan.containerd.update };
  if (minimum && plan.action === 'keep' && compareVersions(version, minimum) < 0) {
    const problem = `Kubernetes ${cluster.minor} needs containerd ${minimum} or later, but ${pin} is ${version}`;
    const hint = "kubernetes_containerd_source: docker takes it from Docker's repository, which must offer a newer one";
    throw new TaskFailure(problem, { hint });
  }
  const inherited = plan.inherited ? migrateConfig(plan.inherited.containerd, version) : undefined;
  const config = wantedConfig(wanted, version, pause, { inherited, hasVerifiers });
  const changesLayout = layoutFor(version) !== layoutFor(installed.version);
  const lost = [
    ...lostSettings(config, installed.version, version).map((setting) => `it lacks ${setting}`),
    ...imports
      .filter(([, imported]) => changesLayout && !isDeepStrictEqual(migrateConfig(imported, version), imported))
      .map(([path]) => `the imported file ${path} is not in its layout`),
  ];
  if (lost.length === 0) return formatConfig(config);
  throw new TaskFailure([`refusing to move ${name} to containerd ${version}:`, ...lost].join('\n- '), {
    hint: "remove each from kubernetes_containerd_config, or set it to null there if the node was adopted with it. An imported file's settings can go there too. Logins in kubernetes_registries are registry.configs",
  });
}
