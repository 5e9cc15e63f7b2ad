import type { Facts } from '../../modules/facts.ts';
import { matchesVersion, parsePackages } from '../../modules/packages/request.ts';
import type { ClusterPlan } from '../model/cluster-plan.ts';
import type { ClusterSettings } from '../model/cluster-settings.ts';
import type { Values } from '../model/schemas.ts';
import { compareVersions } from '../model/versions.ts';
import { CNI_MANIFEST, NODE_IMAGES, type Index } from './format.ts';
import { fullImageName } from './image-names.ts';
import type { CONTENT_SETTINGS } from './variables.ts';

/** What one node is to get from a bundle in this round. */
export interface Needs {
  cluster: Pick<ClusterPlan, 'version' | 'minor' | 'upgrade' | 'cni' | 'cni_release'>;
  settings: Values<typeof CONTENT_SETTINGS>;
  /** The package to install, as NAME or NAME=VERSION; undefined if the node has it. */
  containerd: string | undefined;
  facts: Pick<Facts, 'os' | 'architecture'>;
}

/** Why no bundle could install this pod network. */
export function unbundledNetwork({ cni }: ClusterSettings['kubernetes_pod_network']): string | undefined {
  if (typeof cni === 'string')
    return ['flannel', 'calico', 'bridge', 'none'].includes(cni) ? undefined : `a bundle cannot hold ${cni}`;
  if (!/^https?:\/\//.test(cni.manifest)) return undefined;
  return "a bundle cannot hold the pod network's manifest from a URL: save it beside the inventory, and list its images in kubernetes_bundle_images";
}

export function unbundledSystem({ os }: Pick<Facts, 'os'>): string | undefined {
  return os.family === 'debian' ? undefined : `bundles are for Debian and Ubuntu, not for ${os.name}`;
}

/** Why the bundle cannot serve the node. */
export function mismatches(index: Index, { cluster, settings, containerd, facts }: Needs): string[] {
  const impossible = unbundledSystem(facts) ?? unbundledNetwork(settings.kubernetes_pod_network);
  if (impossible !== undefined) return [impossible];
  const reasons: string[] = [];
  const [built, actual] = [index, facts].map(({ os, architecture }) => `${os.id} ${os.version} on ${architecture}`);
  if (built !== actual) reasons.push(`it is for ${built ?? ''}, and the host runs ${actual ?? ''}`);
  const version = cluster.version ?? cluster.minor;
  if (compareVersions(index.kubernetes, version) !== 0) {
    const remedy =
      cluster.upgrade && compareVersions(cluster.upgrade.goal, version) > 0
        ? 'upgrade by one minor at a time, each with its own bundle'
        : 'kubernetes_version and the bundle must agree';
    reasons.push(`it holds Kubernetes ${index.kubernetes}, and the cluster needs ${version}: ${remedy}`);
  }
  if (index.image_repository !== settings.kubernetes_image_repository)
    reasons.push(`its images are from ${index.image_repository}, not ${settings.kubernetes_image_repository}`);
  const release = cluster.cni_release;
  if (release && index.sha256[CNI_MANIFEST] !== release.sha256)
    reasons.push(`it lacks the manifest of ${cluster.cni} ${release.version}`);
  const lacking = [
    ...[containerd ?? [], settings.kubernetes_bundle_packages].flat().filter((entry) => !hasPackage(index, entry)),
    ...settings.kubernetes_bundle_images.filter((image) => !index.images[NODE_IMAGES].includes(fullImageName(image))),
  ];
  if (lacking.length > 0) reasons.push(`it lacks ${lacking.join(', ')}`);
  return reasons;
}

export function hasPackage({ packages }: Pick<Index, 'packages'>, entry: string): boolean {
  return parsePackages([entry], undefined).every(
    ({ name, version = '*' }) => Object.hasOwn(packages, name) && matchesVersion(version, packages[name] ?? ''),
  );
}
