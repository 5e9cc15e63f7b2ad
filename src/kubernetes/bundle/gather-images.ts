import { stringify as toToml } from 'smol-toml';
import { stringify as toYaml } from 'yaml';
import { TaskFailure, type HostWriter } from '../../modules/module.ts';
import { DOWNLOAD_SECONDS } from '../../modules/network/curl.ts';
import { USE_PROXY } from '../../modules/network/proxy.ts';
import { retryingOnHost } from '../../modules/network/retry.ts';
import { lines, sh } from '../../remote/script.ts';
import { mergeMaps } from '../../schema/types.ts';
import { kubeadmError } from '../clients/kubeadm.ts';
import type { ClusterSettings } from '../model/cluster-settings.ts';
import { releaseOf } from '../model/versions.ts';
import type { Index } from './format.ts';
import startContainerd from './start-containerd.sh';

// Both programs run from the packages that were unpacked in the scratch folder.

const FETCHES_AT_ONCE = 4;

export async function kubeadmImages(
  host: HostWriter,
  scratch: string,
  version: string,
  settings: Pick<ClusterSettings, 'kubernetes_image_repository' | 'kubernetes_config_cluster_configuration'>,
): Promise<string[]> {
  const config = {
    apiVersion: releaseOf(version).kubeadmApi,
    kind: 'ClusterConfiguration',
    kubernetesVersion: `v${version}`,
    imageRepository: settings.kubernetes_image_repository,
  };
  const { status, stdout, stderr } = await host.attempt(
    sh`${scratch}/root/usr/bin/kubeadm config images list --config /dev/stdin`,
    { stdin: toYaml(mergeMaps(config, settings.kubernetes_config_cluster_configuration), { version: '1.1' }) },
  );
  if (status !== 0) throw new TaskFailure(`kubeadm cannot list its images: ${kubeadmError(stderr.toString())}`);
  return stdout.toString().trim().split('\n');
}

/** Without the plugins that would reach outside the folder, and so might disturb a containerd of the host's. */
function privateContainerdConfig(scratch: string): string {
  return toToml({
    version: 2,
    root: `${scratch}/content`,
    state: `${scratch}/state`,
    imports: [],
    grpc: { address: `${scratch}/containerd.sock` },
    disabled_plugins: [
      'io.containerd.grpc.v1.cri',
      'io.containerd.cri.v1.images',
      'io.containerd.cri.v1.runtime',
      'io.containerd.internal.v1.opt',
      'io.containerd.nri.v1.nri',
    ],
  });
}

/** Makes one OCI archive of each list. A pull would skip layers that it has in another form, which an export needs. */
export async function gatherImages(host: HostWriter, scratch: string, archives: Index['images']): Promise<void> {
  const ctr = sh`root/usr/bin/ctr --address ${scratch}/containerd.sock`;
  const platform = sh`--platform linux/${host.facts.architecture}`;
  const start = sh`cd ${scratch}; ${startContainerd(privateContainerdConfig(scratch))}`;
  const download = sh`${ctr} content fetch --hosts-dir /etc/containerd/certs.d ${platform} "$1" >/dev/null`;
  // After status 255 xargs starts no more.
  const fetchOne = sh`{ log=$( ${retryingOnHost(sh`"$1"`, download)} 2>&1 >&3); } 3>&1 ||
    { echo "cannot fetch $1: $(echo "$log" | tail -n 1)" >>fetch.log; exit 255; }`;
  const fetch = sh`printf '%s\0' ${Object.values(archives).flat()} |
    xargs -0 -n 1 -P ${FETCHES_AT_ONCE} sh -c ${fetchOne.text} sh 2>xargs.log || { head -n 1 fetch.log || cat xargs.log; exit 1; } >&2`;
  const exports = Object.entries(archives).map(
    ([archive, images]) => sh`${ctr} images export --local ${platform} ${archive} ${images} & exports="$exports $!"`,
  );
  const finish = sh`for job in $exports; do wait $job; done`;
  const output = await host.run(lines([USE_PROXY, start, fetch, ...exports, finish]), { timeout: DOWNLOAD_SECONDS });
  for (const retry of output.match(/^could not download .*/gm) ?? []) host.notice(retry);
}
