import { stat } from 'node:fs/promises';
import { posix } from 'node:path';
import { memoize } from '../../memoize.ts';
import { fileChecksum, fileContent, fileStatus } from '../../modules/files/readers.ts';
import { TaskFailure } from '../../modules/module.ts';
import { debStatus } from '../../modules/packages/dpkg.ts';
import { sh } from '../../remote/script.ts';
import { Type } from '../../schema/types.ts';
import { BUNDLE_FOLDER } from '../model/paths.ts';
import { oneOf, roleModule, step } from '../role/module.ts';
import { clusterPlan, nodePlan, variables } from '../role/variables.ts';
import { privateAptConfig } from './apt.ts';
import { deliver } from './deliver.ts';
import { mismatches } from './fit.ts';
import { CNI_MANIFEST, memberOf, openBundle, PACKAGES, verifyBundle, type Bundle } from './format.ts';
import { imagesFor, importChanges, importedImages, unpin } from './import-images.ts';
import { CONTENT_SETTINGS, requireBundlePath } from './variables.ts';

/** Holds the checksum of the archive that was unpacked. It is written last, and removed first. */
const UNPACKED = `${BUNDLE_FOLDER}/packages.sha256`;

/** Signatures were checked when the bundle was made, and its checksums since. A conflict must fail, not remove. */
const SOURCE = `deb [trusted=yes] file:${BUNDLE_FOLDER}/packages ./`;
const APT_CONFIG = privateAptConfig(BUNDLE_FOLDER, {
  'Acquire::Languages': 'none',
  'APT::Sandbox::User': 'root',
  'APT::Get::Remove': 'false',
});

/** So that all hosts of a run share one reading of the file. What is sent is checked again on the host. */
const verified = new Map<string, Promise<Bundle>>();

async function openVerified(path: string): Promise<Bundle> {
  // Why a file cannot be read is for `openBundle` to say.
  const status = await stat(path).catch(() => undefined);
  return memoize(verified, [path, status?.ino, status?.ctimeMs].join(), () => openBundle(path).then(verifyBundle));
}

const contentSettings = variables(CONTENT_SETTINGS);

/** Refuses a bundle that is damaged, or that does not hold what the node needs. */
const check = step({
  variables: { path: requireBundlePath, cluster: clusterPlan, plan: nodePlan, settings: contentSettings },
  async probe({ path, plan: { containerd } }, host) {
    const { facts } = host;
    const { index } = await openVerified(path);
    const installed = facts.os.family === 'debian' && (await host.read(debStatus, containerd.package));
    const stays = installed && !['drain and replace', 'replace'].includes(containerd.update.step);
    return { index, facts, containerd: stays ? undefined : containerd.pin };
  },
  diff({ path, cluster, settings }, { index, ...found }) {
    const reasons = mismatches(index, { cluster, settings, ...found });
    if (reasons.length > 0) throw new TaskFailure([`refusing the bundle ${path}:`, ...reasons].join('\n- '));
    return {};
  },
});

/** Keeps the bundle's packages on the host, as a repository that only the role's apt sees. */
const packages = step({
  variables: { path: requireBundlePath },
  probe: ({ path }, host) => Promise.all([openBundle(path), host.read(fileContent, UNPACKED)]),
  diff(_, [bundle, unpacked]) {
    const member = memberOf(bundle, PACKAGES);
    const unpack = sh`rm -rf ${UNPACKED} ${BUNDLE_FOLDER}
      mkdir -p ${BUNDLE_FOLDER}
      cd ${BUNDLE_FOLDER}
      mkdir -p packages sources lists/partial
      tar --extract --file "$member" --directory packages --no-same-owner
      echo ${SOURCE} >sources.list
      printf %s ${APT_CONFIG} >apt.conf
      APT_CONFIG=$PWD/apt.conf apt-get update -q -o APT::Update::Error-Mode=any
      sync --file-system .
      printf %s ${member.sha256} >${UNPACKED}`;
    return { changes: unpacked?.toString() === member.sha256 ? [] : [deliver(member, 'unpack the packages', unpack)] };
  },
});

/** Puts the pod network's manifest where a download would go. */
const manifest = step({
  params: { dest: Type.String() },
  variables: { path: requireBundlePath },
  probe: ({ dest, path }, host) => Promise.all([openBundle(path), host.read(fileChecksum.sha256, dest)]),
  diff({ dest }, [bundle, present]) {
    const member = memberOf(bundle, CNI_MANIFEST);
    const place = sh`mkdir -p ${posix.dirname(dest)}; mv "$member" ${dest}`;
    return { changes: present === member.sha256 ? [] : [deliver(member, `write ${dest}`, place)] };
  },
});

/** Keeps the bundle's images on a node that has joined, and unpins those of earlier bundles. */
const images = step({
  variables: { path: requireBundlePath, cluster: clusterPlan, plan: nodePlan },
  probe: ({ path }, host) => Promise.all([openBundle(path), importedImages(host)]),
  diff({ cluster, plan: { role } }, [bundle, imported]) {
    // Failing here would keep the role from repairing containerd.
    if (!imported) return { message: 'containerd does not answer, so the next apply will check its images' };
    const current = imagesFor(bundle, role);
    const outdated = cluster.upgrade ? [] : [...imported.keys()].filter((image) => !current.includes(image));
    return { changes: [...importChanges(bundle, role, imported), ...unpin(outdated)] };
  },
});

/** Removes an earlier bundle's packages, and lets the kubelet collect its images. */
const remove = step({
  async probe(_, host) {
    if (!(await host.read(fileStatus, BUNDLE_FOLDER))) return undefined;
    return [...((await importedImages(host))?.keys() ?? [])];
  },
  diff(_, imported) {
    const removal = {
      summary: `remove ${BUNDLE_FOLDER}`,
      predicts: [],
      apply: sh`rm -rf ${UNPACKED} ${BUNDLE_FOLDER}`,
    };
    return { changes: imported ? [...unpin(imported), removal] : [] };
  },
});

export const offlineBundle = roleModule(
  {
    name: 'kubernetes_offline_bundle',
    summary: "Gives a node what it needs from the inventory's bundle.",
    keepsSecrets: true,
  },
  oneOf('phase', { check, packages, manifest, images, remove }),
);
