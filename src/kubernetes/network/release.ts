import type { CniRelease } from '../model/cluster-plan.ts';
import type { Cni } from '../model/cluster-settings.ts';
import { isDownloaded, POD_NETWORKS, type DownloadedNetwork } from '../model/pod-networks.ts';
import type { Values } from '../model/schemas.ts';
import { minorsBetween, withoutV } from '../model/versions.ts';
import type { CNI_VARIABLES } from './variables.ts';

/** Null for a network that kprov does not download. `live` is the version that the cluster has. */
export function chooseCniRelease(
  cni: Cni,
  settings: Values<typeof CNI_VARIABLES>,
  live: string | undefined,
  refusals: string[],
): CniRelease | null {
  if (!isDownloaded(cni)) return null;
  const network: DownloadedNetwork = POD_NETWORKS[cni];
  const version = withoutV(settings[`kubernetes_${cni}_version`]) ?? live ?? network.version;
  const sha256 = settings[`kubernetes_${cni}_sha256`] ?? network.digests[version];
  if (sha256 === undefined)
    refusals.push(
      `kprov knows no digest for the ${network.download} of ${cni} ${version}: set kubernetes_${cni}_sha256`,
    );
  if (cni === 'cilium' && live !== undefined && Math.abs(minorsBetween(live, version)) > 1)
    refusals.push(`Cilium moves one minor release at a time, so it cannot go from ${live} to ${version}`);
  return { version, url: settings[`kubernetes_${cni}_url`] ?? network.url(version), sha256: sha256 ?? '' };
}
