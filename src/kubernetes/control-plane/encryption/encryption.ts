import { fileContent } from '../../../modules/files/readers.ts';
import { TaskFailure, type HostReader, type HostWriter } from '../../../modules/module.ts';
import type { ClusterPlan } from '../../model/cluster-plan.ts';
import { encryptionConfigOf } from '../../model/static-pod.ts';
import { readStaticPod } from '../../observe/files.ts';
import { oneOf, roleModule, step } from '../../role/module.ts';
import { clusterPlan, nodePlan } from '../../role/variables.ts';
import { copyPath, isSame, putBackScript } from '../named-files/copies.ts';
import { keyChangeProblem, readKeys } from './key-changes.ts';

async function configPathOn(master: HostReader): Promise<string | undefined> {
  return encryptionConfigOf(await readStaticPod(master, 'kube-apiserver'));
}

export async function assertKeysFit(
  cluster: ClusterPlan,
  master: HostReader,
  path: string,
  content: Buffer | undefined,
): Promise<void> {
  const problem = await keyChangeProblem(cluster, master, content);
  if (problem !== undefined) throw new TaskFailure(`refusing the new ${path}, because ${problem}`);
}

/** Has every task's write to the master's encryption config checked before it is made. */
const protect = step({
  variables: { cluster: clusterPlan, plan: nodePlan },
  probe: (_, master) => configPathOn(master),
  diff({ cluster, plan }, path) {
    if (path === undefined || plan.action !== 'keep') return { protects: [] };
    return { protects: [{ path, check: (content, master) => assertKeysFit(cluster, master, path, content) }] };
  },
});

/** Refuses a config that a command or a person wrote, if it loses data, and puts the old one back. */
const check = step({
  variables: { cluster: clusterPlan },
  async probe({ cluster }, master) {
    const own = await readKeys(master);
    const [file] = own.config.files;
    const problem = file && (await keyChangeProblem(cluster, master, file.content));
    return file && problem !== undefined ? { ...own, file, problem } : undefined;
  },
  diff(_, found) {
    if (!found) return {};
    const { config, reloads, file, problem } = found;
    const refusal = `refusing the new ${file.path}, because ${problem}`;
    // An API server that has loaded the new file may have stored something that needs it.
    if (!config.copiesAreCurrent || reloads || isSame(file.copy, file.content)) {
      const hint = file.copy && `the config that it last worked with is in ${copyPath(config.program, file.path)}`;
      throw new TaskFailure(refusal, { hint });
    }
    const apply = async (master: HostWriter): Promise<undefined> => {
      await master.run(putBackScript(config.program, file));
      const hint = `the old file is back in place, and the new one is in ${copyPath('rejected', file.path)}`;
      throw new TaskFailure(refusal, { hint });
    };
    return { changes: [{ summary: `put the old ${file.path} back and stop, because ${problem}`, apply }] };
  },
});

/** Refuses a new master whose config does not fit the cluster's. One without a config gets the leader's. */
const checkJoining = step({
  variables: { cluster: clusterPlan },
  async probe({ cluster }, master) {
    const path = await configPathOn(await master.on(cluster.leader));
    if (path === undefined) return;
    const content = await master.read(fileContent, path);
    if (content) await assertKeysFit(cluster, master, path, content);
  },
  diff: () => ({}),
});

export const encryption = roleModule(
  {
    name: 'kubernetes_encryption',
    summary: 'Keeps a master from getting an encryption config that would leave stored data unreadable.',
    keepsSecrets: true,
  },
  oneOf('action', { protect, check, check_joining: checkJoining }),
);
