import { fileContent, fileStatus } from '../../modules/files/readers.ts';
import type { HostReader, Reader } from '../../modules/module.ts';
import { debStatus } from '../../modules/packages/dpkg.ts';
import { rpmVersions } from '../../modules/packages/rpm.ts';
import { splitLines } from '../../modules/system/text-lines.ts';
import { sh } from '../../remote/script.ts';
import { CONTAINERD_PACKAGES, type InstalledContainerd, type NodeState } from '../model/node-state.ts';
import { REGISTRIES_FOLDER, STAGE_FILE, UPDATE_FOLDER } from '../model/paths.ts';
import { releaseIn } from '../model/versions.ts';

export const CONTAINERD_REPOSITORIES = [
  '/etc/apt/sources.list.d/kubernetes-containerd.sources',
  '/etc/yum.repos.d/kubernetes-containerd.repo',
];

export const HOSTS_FILE = 'hosts.toml';
/** The first line of a hosts.toml, by which every later release knows the file as kprov's to change and remove. */
export const HOSTS_MARK = '# Written by kprov, format 1.';

/** The registries whose hosts.toml kprov wrote. */
export const writtenRegistries: Reader<null, string[]> = {
  script: () => sh`for file in ${REGISTRIES_FOLDER}/*/${HOSTS_FILE}; do
    if [ -f "$file" ] && read -r mark <"$file" && [ "$mark" = ${HOSTS_MARK} ]; then basename "\${file%/*}"; fi
  done`,
  parse: ({ stdout }, keys) => keys.map(() => splitLines(stdout.toString())),
};

export async function installedContainerd(host: HostReader): Promise<InstalledContainerd | null> {
  const found = await Promise.all(
    (['distribution', 'docker'] as const).map(async (source) => {
      const version = await installedVersion(host, CONTAINERD_PACKAGES[source]);
      return version === undefined ? null : { source, version: releaseIn(version), packageVersion: version };
    }),
  );
  return found.find(Boolean) ?? null;
}

async function installedVersion(host: HostReader, name: string): Promise<string | undefined> {
  const { family } = host.facts.os;
  if (family === 'redhat') return (await host.read(rpmVersions, name))[0];
  return family === 'debian' ? (await host.read(debStatus, name))?.version : undefined;
}

export async function readUpdateStage(host: HostReader): Promise<NodeState['containerdUpdate']> {
  const [folder, stage] = await Promise.all([host.read(fileStatus, UPDATE_FOLDER), host.read(fileContent, STAGE_FILE)]);
  if (stage) return stage.toString() === 'installed' ? 'installed' : 'installing';
  return folder ? 'downloaded' : null;
}
