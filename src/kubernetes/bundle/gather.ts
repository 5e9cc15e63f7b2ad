import type { Facts } from '../../modules/facts.ts';
import { digest } from '../../modules/files/predictions.ts';
import { TaskFailure, type HostWriter } from '../../modules/module.ts';
import { shownUrl } from '../../modules/network/curl.ts';
import { fetchSmall } from '../../modules/network/fetch-small.ts';
import { sh } from '../../remote/script.ts';
import { restoreImageOf } from '../clients/etcd-snapshot.ts';
import { parseManifest } from '../clients/server-side-apply.ts';
import { newestOffer, versionsInMadison } from '../host/newest-patch.ts';
import { dockerKey, kubernetesKey } from '../host/repository-key.ts';
import { REPOSITORY_VARIABLES } from '../host/variables.ts';
import type { CniRelease } from '../model/cluster-plan.ts';
import { CLUSTER_SETTINGS, cniOf } from '../model/cluster-settings.ts';
import type { NodeSettings } from '../model/inventory-host.ts';
import { pick, type Values } from '../model/schemas.ts';
import { DEFAULT_MINOR, minorOf, VERSION_VARIABLE, withoutV } from '../model/versions.ts';
import { chooseCniRelease } from '../network/release.ts';
import { CNI_VARIABLES } from '../network/variables.ts';
import { observeNode } from '../observe/node.ts';
import { chooseContainerd } from '../runtime/choose-package.ts';
import { unbundledNetwork, unbundledSystem } from './fit.ts';
import { CNI_MANIFEST, MASTER_IMAGES, NODE_IMAGES, PACKAGES, packBundle } from './format.ts';
import { gatherImages, kubeadmImages } from './gather-images.ts';
import { fetchLists, gatherPackages, kubeadmOffers, type Repository } from './gather-packages.ts';
import { fullImageName, imagesIn, runsOnlyOnMasters } from './image-names.ts';
import { CONTENT_SETTINGS } from './variables.ts';

export const GATHER_SETTINGS = {
  ...VERSION_VARIABLE,
  ...pick(CLUSTER_SETTINGS, 'kubernetes_config_cluster_configuration'),
  ...REPOSITORY_VARIABLES,
  ...CONTENT_SETTINGS,
  ...CNI_VARIABLES,
};

export interface BundleOrder {
  settings: Values<typeof GATHER_SETTINGS>;
  /** Of the host on which the bundle is made. */
  own: NodeSettings;
}

// All that the role may install, whatever the inventory asks for today.
const TOOLS = ['ca-certificates', 'curl', 'iproute2', 'kmod'];
const UNPINNED = ['kubernetes-cni', 'cri-tools', 'haproxy', 'keepalived'];
const PINNED = ['kubeadm', 'kubelet', 'kubectl'];

/** Builds a bundle in the folder `scratch` of the host, and returns its path there. */
export async function gather(host: HostWriter, scratch: string, order: BundleOrder): Promise<string> {
  const { settings } = order;
  const wanted = withoutV(settings.kubernetes_version) ?? DEFAULT_MINOR;
  const network = settings.kubernetes_pod_network;
  const impossible = unbundledSystem(host.facts) ?? unbundledNetwork(network);
  if (impossible !== undefined) throw new TaskFailure(impossible);

  // It chooses as `apply` would for a new cluster on a blank host of this kind.
  const refusals: string[] = [];
  const state = { ...(await observeNode(host, 'worker')), containerd: null };
  const containerd = chooseContainerd({ state, settings: order.own }, minorOf(wanted));
  const cniRelease = chooseCniRelease(cniOf(network), settings, undefined, refusals);
  if (refusals.length > 0) throw new TaskFailure(refusals.join('; '));

  host.progress('fetching the package lists');
  await fetchLists(host, scratch, repositoriesFor(host.facts, order, minorOf(wanted), containerd.adds_repository));
  const version = newestOffer(versionsInMadison(await kubeadmOffers(host, scratch)), wanted);
  const cniImages = cniRelease ? await gatherManifest(host, scratch, cniRelease) : [];

  host.progress(`fetching the packages of Kubernetes ${version}`);
  const pinned = PINNED.map((name) => `${name}=${version}-*`);
  const packages = await gatherPackages(host, scratch, {
    wanted: [...pinned, ...UNPINNED, containerd.pin, ...settings.kubernetes_bundle_packages],
    tools: TOOLS,
    programs: ['kubeadm', containerd.package],
  });

  const own = await kubeadmImages(host, scratch, version, settings);
  const common = [...own.filter((image) => !runsOnlyOnMasters(image)), ...cniImages];
  const onNodes = [...new Set([...common, ...settings.kubernetes_bundle_images].map(fullImageName))];
  const onMasters = [...new Set([...own, restoreImageOf(own)])]
    .map(fullImageName)
    .filter((image) => !onNodes.includes(image));
  const images = { [NODE_IMAGES]: onNodes, [MASTER_IMAGES]: onMasters };
  host.progress(`fetching ${onNodes.length + onMasters.length} images`);
  await gatherImages(host, scratch, images);

  const { os, architecture } = host.facts;
  return packBundle(host, scratch, [PACKAGES, ...Object.keys(images), ...(cniRelease ? [CNI_MANIFEST] : [])], {
    kubernetes: version,
    os: { id: os.id, version: os.version },
    architecture,
    image_repository: settings.kubernetes_image_repository,
    packages,
    images,
  });
}

function repositoriesFor({ os }: Facts, { settings }: BundleOrder, minor: string, docker: boolean): Repository[] {
  const { kubernetes_repository_url: root, kubernetes_docker_repository_url: dockerRoot } = settings;
  const uri = `${root}/v${minor}/deb/`;
  const kubernetes = { root, uri, suite: '/', key: kubernetesKey(settings, uri, 'deb') };
  if (!docker) return [kubernetes];
  const dockerUri = `${dockerRoot}/${os.id === 'ubuntu' ? 'ubuntu' : 'debian'}`;
  const key = dockerKey(settings, dockerUri);
  return [kubernetes, { root: dockerRoot, uri: dockerUri, suite: os.codename, components: 'stable', key }];
}

/** Returns the images that it names. */
async function gatherManifest(host: HostWriter, scratch: string, { url, sha256 }: CniRelease): Promise<string[]> {
  const fetched = await fetchSmall(host, url);
  if ('problem' in fetched) throw new TaskFailure(`cannot fetch ${shownUrl(url)}: ${fetched.problem}`);
  const found = digest(fetched.content);
  if (found !== sha256) throw new TaskFailure(`the checksum of ${shownUrl(url)} is ${found}, not ${sha256}`);
  await host.run(sh`cat >${scratch}/${CNI_MANIFEST}`, { stdin: fetched.content });
  return imagesIn(parseManifest(fetched.content.toString()));
}
