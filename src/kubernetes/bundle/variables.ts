import { resolvePath } from '../../local/files.ts';
import { TaskFailure, type Controller } from '../../modules/module.ts';
import { Type } from '../../schema/types.ts';
import { CLUSTER_SETTINGS } from '../model/cluster-settings.ts';
import { clusterWide, orNull, pick, text } from '../model/schemas.ts';
import { variable } from '../role/variables.ts';

const CONTENT_VARIABLES = {
  kubernetes_bundle_images: clusterWide(
    Type.Array(text('^[a-zA-Z\\d][\\w.:/-]*(@sha256:[a-f\\d]{64})?$', 'an image such as nginx:1.29')),
    'More images for the bundle. Every node gets them.',
    [],
  ),
  kubernetes_bundle_packages: clusterWide(
    Type.Array(text('^[a-z\\d][a-z\\d+.-]*[a-z\\d+](=[\\w+.:~*-]+)?$', 'a package, as NAME or NAME=VERSION')),
    'More packages for the bundle. Every node installs them from it.',
    [],
  ),
};

export const BUNDLE_VARIABLES = {
  kubernetes_bundle: clusterWide(
    orNull(Type.String({ minLength: 1 })),
    'A file from `kprov bundle`, relative to the inventory, to install from in place of the network.',
  ),
  ...CONTENT_VARIABLES,
};

/** What decides the content of a bundle, besides the versions. */
export const CONTENT_SETTINGS = {
  ...pick(CLUSTER_SETTINGS, 'kubernetes_pod_network', 'kubernetes_image_repository'),
  ...CONTENT_VARIABLES,
};

export function bundlePathOf(controller: Controller): string | undefined {
  const file = variable(BUNDLE_VARIABLES, 'kubernetes_bundle')(controller);
  return file === null ? undefined : resolvePath(controller.inventoryFolder, file);
}

export function requireBundlePath(controller: Controller): string {
  const path = bundlePathOf(controller);
  if (path === undefined) throw new TaskFailure('kubernetes_bundle is not set');
  return path;
}
