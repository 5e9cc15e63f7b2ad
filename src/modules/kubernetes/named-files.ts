import { clusterOf, planOf } from '../../kubernetes/cluster.ts';
import { lostKeys, parseEncryption } from '../../kubernetes/encryption.ts';
import { extraKubeletFlags } from '../../kubernetes/kubelet-flags.ts';
import { COMPONENTS, type Component } from '../../kubernetes/live-changes.ts';
import {
  changedFiles,
  copyPath,
  copyScript,
  isSame,
  putBackScript,
  readNamedFiles,
  type NamedFile,
  type NamedFiles,
  type Program,
} from '../../kubernetes/named-files.ts';
import { healthUrl, manifestPath, parseStaticPod, startupFiles, type StaticPod } from '../../kubernetes/static-pod.ts';
import { OWN_LOCK } from '../../remote/lock.ts';
import { sh } from '../../remote/script.ts';
import { fields, Type } from '../../schema/types.ts';
import { fileContent } from '../files/readers.ts';
import { defineModule, type Change, type Controller, type HostReader } from '../module.ts';

/** Each names a file or a folder of them. The kubelet reloads its certificates, and reads the resolver file for each pod. */
const KUBELET_STARTUP_FLAGS = ['config', 'config-dir', 'image-credential-provider-config'];

function kubeletPathsOf(controller: Controller): string[] {
  const { inherited } = planOf(clusterOf(controller), controller.hostName);
  const flags = [...(inherited?.kubelet_args ?? []), ...extraKubeletFlags(controller)];
  return KUBELET_STARTUP_FLAGS.flatMap((flag) => flags.findLast(({ name }) => name === flag)?.value ?? []).filter(
    (path) => path.startsWith('/'),
  );
}

/** The copies are listed too, so that a file which has left a folder counts as changed. */
async function readKubeletFiles(host: HostReader, paths: readonly string[]): Promise<NamedFiles> {
  if (paths.length === 0) return readNamedFiles(host, 'kubelet', []);
  const copies = copyPath('kubelet', '');
  const { stdout } = await host.query(sh`find -L ${paths} ${paths.map((path) => copies + path)} -type f -print0`);
  const listed = stdout.toString().split('\0').filter(Boolean);
  const inPlace = listed.map((path) => (path.startsWith(copies) ? path.slice(copies.length) : path));
  return readNamedFiles(host, 'kubelet', [...new Set(inPlace)].sort());
}

export const kubeletFiles = defineModule({
  name: 'kubelet_files',
  summary: "Counts as changed while a file that the kubelet's flags name is not what the kubelet has loaded.",
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => kubeletPathsOf(controller),
  probe: (paths, host) => readKubeletFiles(host, paths),
  diff(_, named) {
    const paths = changedFiles(named).map(({ path }) => path);
    return paths.length > 0
      ? { result: { changed: true }, certain: true, message: `the kubelet has yet to load ${paths.join(', ')}` }
      : {};
  },
});

export const restoreKubeletFiles = defineModule({
  name: 'kubelet_restore_files',
  summary: "Puts the files that the kubelet's flags name back as it last worked with them.",
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => kubeletPathsOf(controller),
  probe: (paths, host) => readKubeletFiles(host, paths),
  diff: (_, { files }) => ({
    changes: files
      .filter(({ copy, content }) => copy && !isSame(copy, content))
      .map((file) => putBack('kubelet', file)),
  }),
});

function putBack(program: Program, file: NamedFile): Change {
  return { summary: `put the old ${file.path} back`, apply: putBackScript(program, file) };
}

function componentsOf(controller: Controller): readonly Component[] {
  return planOf(clusterOf(controller), controller.hostName).role === 'master' ? COMPONENTS : [];
}

async function podOf(master: HostReader, component: Component): Promise<StaticPod | undefined> {
  return parseStaticPod((await master.read(fileContent, manifestPath(component)))?.toString());
}

export const restoreUnloadedFiles = defineModule({
  name: 'kubernetes_restore_unloaded_files',
  summary: "Puts the files that flags name back as the node's running components have loaded them.",
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => ({ components: componentsOf(controller), kubeletPaths: kubeletPathsOf(controller) }),
  probe: ({ components, kubeletPaths }, host) =>
    Promise.all([
      readKubeletFiles(host, kubeletPaths),
      ...components.map(async (name) => readNamedFiles(host, name, startupFiles(await podOf(host, name)))),
    ]),
  diff: (_, all) => ({
    changes: all
      .filter(({ process, copiesAreCurrent }) => process?.runs && copiesAreCurrent)
      .flatMap((named) => changedFiles(named).flatMap((file) => (file.copy ? [putBack(named.program, file)] : []))),
  }),
});

/** Undefined unless there is something to copy, and the component is healthy with it. */
async function filesToCopy(master: HostReader, component: Component): Promise<NamedFiles | undefined> {
  const pod = await podOf(master, component);
  const named = await readNamedFiles(master, component, startupFiles(pod));
  if (!pod || !copyScript(named)) return undefined;
  const check = sh`curl -q -fsk --noproxy '*' --max-time 5 -o /dev/null ${healthUrl(pod)}`;
  return (await master.query(check, { slow: true })).status === 0 ? named : undefined;
}

function losesKey({ copy, onDisk }: NamedFile): boolean {
  const before = parseEncryption(copy);
  return before !== undefined && lostKeys(before, parseEncryption(onDisk) ?? []).length > 0;
}

export const copyNamedFiles = defineModule({
  name: 'kubernetes_copy_named_files',
  summary:
    "Keeps a copy of the files that the node's components have loaded. In a run that only reads it does nothing.",
  params: fields({
    keys_checked: Type.Boolean({
      default: false,
      description: 'An encryption key that the file has lost may be forgotten.',
    }),
  }),
  keepsSecrets: true,
  prepare: ({ keys_checked }, controller) => ({
    keysChecked: keys_checked,
    components: componentsOf(controller),
    kubeletPaths: kubeletPathsOf(controller),
  }),
  async probe({ components, kubeletPaths }, host) {
    const all = await Promise.all([
      readKubeletFiles(host, kubeletPaths),
      ...components.map((component) => filesToCopy(host, component)),
    ]);
    const due = all.filter((named) => named !== undefined).filter(copyScript);
    const isStarting = all.some((named) => named?.process?.isStarting);
    const holdsLock = (due.length > 0 || isStarting) && (await host.query(OWN_LOCK)).status === 0;
    return { due: holdsLock ? due : [], isStarting: holdsLock && isStarting };
  },
  diff: ({ keysChecked }, { due, isStarting }) => ({
    waiting: isStarting ? { for: 'the new kubelet to stay up', timeout: 30 } : undefined,
    changes: due
      .filter(({ files }) => keysChecked || !files.some(losesKey))
      .flatMap((named): Change[] => {
        const apply = copyScript(named);
        // As a command it may run while the hosts are only observed.
        return apply ? [{ summary: `copy the files of ${named.program}`, command: { certain: false }, apply }] : [];
      }),
  }),
});
