import type { Change, HostReader } from '../../modules/module.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import { CRI_SOCKET, RECORD_FOLDER } from '../model/paths.ts';
import type { NodeRole } from '../model/record.ts';
import { deliver } from './deliver.ts';
import { MASTER_IMAGES, memberOf, NODE_IMAGES, type Bundle } from './format.ts';
import durableImport from './import-durably.sh';

const CTR = sh`ctr --address ${CRI_SOCKET} --namespace k8s.io`;
/** containerd reports an image with this label as pinned, and the kubelet never collects such an image. */
const PINNED = 'io.cri-containerd.pinned';
/** Its value is the checksum of the archive that the image came from. */
const ORIGIN = 'kprov.bundle';

/** The origin of each image that came from a bundle; undefined if containerd does not answer. */
export async function importedImages(host: HostReader): Promise<Map<string, string> | undefined> {
  const { status, stdout } = await host.query(sh`${CTR} --timeout 60s images list ${`labels."${ORIGIN}"`}`, {
    slow: true,
  });
  const rows = stdout.toString().matchAll(/^(\S+) .*\bkprov\.bundle=(\w+)/gm);
  return status === 0 ? new Map([...rows].map(([, image = '', origin = '']) => [image, origin])) : undefined;
}

function archivesFor(role: NodeRole): (keyof Bundle['index']['images'])[] {
  return role === 'master' ? [NODE_IMAGES, MASTER_IMAGES] : [NODE_IMAGES];
}

export function imagesFor({ index }: Bundle, role: NodeRole): string[] {
  return archivesFor(role).flatMap((archive) => index.images[archive]);
}

export function importDurably(images: readonly string[], load: Script): Script {
  return sh`load() { ${load}; }; ${durableImport(CRI_SOCKET, `${RECORD_FOLDER}/importing-v1`, images)}`;
}

/** The labels come last, so they also tell that the import was finished. */
export function importChanges(bundle: Bundle, role: NodeRole, imported: Map<string, string> | undefined): Change[] {
  return archivesFor(role).flatMap((archive) => {
    const [member, images] = [memberOf(bundle, archive), bundle.index.images[archive]];
    if (images.every((image) => imported?.get(image) === member.sha256)) return [];
    const labels = images.map((image) => sh`${CTR} images label ${image} ${PINNED}=pinned ${ORIGIN}=${member.sha256}`);
    // An image lists every platform, and the archive holds one. Without the flag ctr also wants 386 on amd64, and arm on arm64.
    const platform = `linux/${bundle.index.architecture}`;
    const script = lines([
      importDurably(images, sh`${CTR} images import --local --platform ${platform} "$member"`),
      ...labels,
    ]);
    return [deliver(member, `import ${images.join(', ')}`, script)];
  });
}

/** An empty value removes a label. The pause image stays pinned, as it is after a pull. */
export function unpin(images: readonly string[]): Change[] {
  const scripts = images.map(
    (image) => sh`${CTR} images label ${image} ${ORIGIN}= ${!image.includes('/pause:') && `${PINNED}=`}`,
  );
  return images.length > 0 ? [{ summary: `unpin ${images.join(', ')}`, predicts: [], apply: lines(scripts) }] : [];
}
