import type { Change, HostReader } from '../../../modules/module.ts';
import { OWN_LOCK } from '../../../remote/lock.ts';
import { sh } from '../../../remote/script.ts';
import { Type } from '../../../schema/types.ts';
import { COMPONENTS, type Component, type Program } from '../../model/flags.ts';
import { startupFiles } from '../../model/static-pod.ts';
import { healthProblem } from '../../observe/control-plane.ts';
import { readStaticPod } from '../../observe/files.ts';
import { extraKubeletFlags } from '../../role/cluster-settings.ts';
import { oneOf, roleModule, step } from '../../role/module.ts';
import { nodePlan, type Variable } from '../../role/variables.ts';
import { waitFor } from '../../role/waiting.ts';
import { lostKeys, parseEncryption } from '../encryption/config.ts';
import {
  changedFiles,
  copyPath,
  copyScript,
  isSame,
  putBackScript,
  readNamedFiles,
  type NamedFile,
  type NamedFiles,
} from './copies.ts';

/** Each names a file or a folder of them. The kubelet reloads its certificates, and reads the resolver file for each pod. */
const KUBELET_STARTUP_FLAGS = ['config', 'config-dir', 'image-credential-provider-config'];

const kubeletPaths: Variable<string[]> = (controller) => {
  const flags = [...(nodePlan(controller).inherited?.kubelet_args ?? []), ...extraKubeletFlags(controller)];
  const values = KUBELET_STARTUP_FLAGS.flatMap((flag) => flags.findLast(({ name }) => name === flag)?.value ?? []);
  return values.filter((path) => path.startsWith('/'));
};

const components: Variable<readonly Component[]> = (controller) =>
  nodePlan(controller).role === 'master' ? COMPONENTS : [];

/** The copies are listed too, so that a file which has left a folder counts as changed. */
async function readKubeletFiles(host: HostReader, paths: readonly string[]): Promise<NamedFiles> {
  if (paths.length === 0) return readNamedFiles(host, 'kubelet', []);
  const copies = copyPath('kubelet', '');
  const { stdout } = await host.query(sh`find -L ${paths} ${paths.map((path) => copies + path)} -type f -print0`);
  const listed = stdout.toString().split('\0').filter(Boolean);
  const inPlace = listed.map((path) => (path.startsWith(copies) ? path.slice(copies.length) : path));
  return readNamedFiles(host, 'kubelet', [...new Set(inPlace)].sort());
}

function putBack(program: Program, file: NamedFile): Change {
  return { summary: `put the old ${file.path} back`, apply: putBackScript(program, file) };
}

function losesKey({ copy, onDisk }: NamedFile): boolean {
  const before = parseEncryption(copy);
  return before !== undefined && lostKeys(before, parseEncryption(onDisk) ?? []).length > 0;
}

/** Counts as changed while a file that the kubelet's flags name is not what the kubelet has loaded. */
const checkKubelet = step({
  variables: { kubeletPaths },
  probe: ({ kubeletPaths }, host) => readKubeletFiles(host, kubeletPaths),
  diff(_, named) {
    const paths = changedFiles(named).map(({ path }) => path);
    if (paths.length === 0) return {};
    return { result: { changed: true }, certain: true, message: `the kubelet has yet to load ${paths.join(', ')}` };
  },
});

/** Puts the kubelet's files back as it last worked with them. */
const rollBackKubelet = step({
  variables: { kubeletPaths },
  probe: ({ kubeletPaths }, host) => readKubeletFiles(host, kubeletPaths),
  diff: (_, { files }) => ({
    changes: files
      .filter(({ copy, content }) => copy && !isSame(copy, content))
      .map((file) => putBack('kubelet', file)),
  }),
});

/** Puts all files back as the node's running components have loaded them. */
const rollBackUnloaded = step({
  variables: { components, kubeletPaths },
  probe: ({ components, kubeletPaths }, host) =>
    Promise.all([
      readKubeletFiles(host, kubeletPaths),
      ...components.map(async (name) => readNamedFiles(host, name, startupFiles(await readStaticPod(host, name)))),
    ]),
  diff: (_, all) => ({
    changes: all
      .filter(({ process, copiesAreCurrent }) => process?.runs && copiesAreCurrent)
      .flatMap((named) => changedFiles(named).flatMap((file) => (file.copy ? [putBack(named.program, file)] : []))),
  }),
});

/** Undefined unless there is something to copy, and the component is healthy with it. */
async function filesToCopy(master: HostReader, component: Component): Promise<NamedFiles | undefined> {
  const pod = await readStaticPod(master, component);
  const named = await readNamedFiles(master, component, startupFiles(pod));
  return copyScript(named) && (await healthProblem(master, pod, 5)) === undefined ? named : undefined;
}

/** Keeps a copy of what the node's components have loaded. In a run that only reads it does nothing. */
const copy = step({
  /** With `keys_checked`, an encryption key that the file has lost may be forgotten. */
  params: { keys_checked: Type.Boolean({ default: false }) },
  variables: { components, kubeletPaths },
  async probe({ components, kubeletPaths }, host) {
    const all = await Promise.all([
      readKubeletFiles(host, kubeletPaths),
      ...components.map((name) => filesToCopy(host, name)),
    ]);
    const due = all.filter((named) => named !== undefined).filter(copyScript);
    const isStarting = all.some((named) => named?.process?.isStarting);
    const holdsLock = (due.length > 0 || isStarting) && (await host.query(OWN_LOCK)).status === 0;
    return { due: holdsLock ? due : [], isStarting: holdsLock && isStarting };
  },
  diff: ({ keys_checked }, { due, isStarting }) => ({
    ...(isStarting && waitFor('the new kubelet to stay up', 30)),
    changes: due
      .filter(({ files }) => keys_checked || !files.some(losesKey))
      .flatMap((named): Change[] => {
        const apply = copyScript(named);
        // As a command it may run while the hosts are only observed.
        return apply ? [{ summary: `copy the files of ${named.program}`, command: { certain: false }, apply }] : [];
      }),
  }),
});

export const namedFilesModule = roleModule(
  {
    name: 'kubernetes_named_files',
    summary: 'Tracks the files that the flags of the kubelet and the control plane name.',
    keepsSecrets: true,
  },
  oneOf('action', {
    copy,
    check_kubelet: checkKubelet,
    roll_back_kubelet: rollBackKubelet,
    roll_back_unloaded: rollBackUnloaded,
  }),
);
