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
import type { CniRelease, ContainerdPlan } from '../model/cluster-plan.ts';
import { CLUSTER_SETTINGS, cniOf } from '../model/cluster-settings.ts';
import type { NodeSettings } from '../model/inventory-host.ts';
import { pick, type Values } from '../model/schemas.ts';
import { DEFAULT_MINOR, minorOf, VERSION_VARIABLE, withoutV } from '../model/versions.ts';
import { chooseCniRelease } from '../network/release.ts';
import { CNI_VARIABLES } from '../network/variables.ts';
import { observeNode } from '../observe/node.ts';
import { chooseContainerd } from '../runtime/choose-package.ts';
import { unbundledNetwork, unbundledSystem } from './fit.ts';
import {
  BUNDLE_INDEX,
  CNI_MANIFEST,
  FORMAT,
  INDEX_CHECKSUM,
  MASTER_IMAGES,
  NODE_IMAGES,
  PACKAGES,
  type Index,
} from './format.ts';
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
  const { containerd, cniRelease } = await choose(host, order, minorOf(wanted));

  host.progress('fetching the package lists');
  await fetchLists(host, scratch, repositoriesFor(host, order, minorOf(wanted), containerd.adds_repository));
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
  return pack(host, scratch, [PACKAGES, ...Object.keys(images), ...(cniRelease ? [CNI_MANIFEST] : [])], {
    format: FORMAT,
    kubernetes: version,
    os: { id: os.id, version: os.version },
    architecture,
    image_repository: settings.kubernetes_image_repository,
    packages,
    images,
  });
}

/** Chooses as `apply` would for a new cluster on a blank host of this kind. */
async function choose(
  host: HostWriter,
  { settings, own }: BundleOrder,
  minor: string,
): Promise<{ containerd: Omit<ContainerdPlan, 'update'>; cniRelease: CniRelease | null }> {
  const network = settings.kubernetes_pod_network;
  const impossible = unbundledSystem(host.facts) ?? unbundledNetwork(network);
  if (impossible !== undefined) throw new TaskFailure(impossible);
  const refusals: string[] = [];
  const state = { ...(await observeNode(host, 'worker')), containerd: null };
  const containerd = chooseContainerd({ state, settings: own }, minor);
  const cniRelease = chooseCniRelease(cniOf(network), settings, undefined, refusals);
  if (refusals.length > 0) throw new TaskFailure(refusals.join('; '));
  return { containerd, cniRelease };
}

function repositoriesFor(
  { facts }: HostWriter,
  { settings }: BundleOrder,
  minor: string,
  docker: boolean,
): Repository[] {
  const { kubernetes_repository_url: root, kubernetes_docker_repository_url: dockerRoot } = settings;
  const uri = `${root}/v${minor}/deb/`;
  const kubernetes = { root, uri, suite: '/', key: kubernetesKey(settings, uri, 'deb') };
  if (!docker) return [kubernetes];
  const dockerUri = `${dockerRoot}/${facts.os.id === 'ubuntu' ? 'ubuntu' : 'debian'}`;
  return [
    kubernetes,
    {
      root: dockerRoot,
      uri: dockerUri,
      suite: facts.os.codename,
      components: 'stable',
      key: dockerKey(settings, dockerUri),
    },
  ];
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

async function pack(
  host: HostWriter,
  scratch: string,
  members: string[],
  contents: Omit<Index, 'sha256'>,
): Promise<string> {
  const sums = [...(await host.run(sh`cd ${scratch}; sha256sum ${members}`)).matchAll(/^(\w+) +(.+)$/gm)];
  const sha256 = Object.fromEntries(sums.map(([, sum = '', name = '']) => [name, sum]));
  await host.run(
    sh`cd ${scratch}
    cat >${BUNDLE_INDEX}
    sha256sum ${BUNDLE_INDEX} >${INDEX_CHECKSUM}
    tar --create --file bundle.tar --format gnu --remove-files ${BUNDLE_INDEX} ${INDEX_CHECKSUM} ${members}`,
    { stdin: `${JSON.stringify({ ...contents, sha256 }, null, 2)}\n` },
  );
  return `${scratch}/bundle.tar`;
}
