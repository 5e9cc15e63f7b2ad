import { clusterOf, planOf, type Cluster } from '../../kubernetes/cluster.ts';
import { keyChangeProblem, readKeys } from '../../kubernetes/key-changes.ts';
import { copyPath, isSame, putBackScript } from '../../kubernetes/named-files.ts';
import { API_SERVER_MANIFEST } from '../../kubernetes/record.ts';
import { encryptionConfigOf, parseStaticPod } from '../../kubernetes/static-pod.ts';
import { fields } from '../../schema/types.ts';
import { fileContent } from '../files/readers.ts';
import { defineModule, TaskFailure, type HostReader, type HostWriter } from '../module.ts';

async function configPathOn(master: HostReader): Promise<string | undefined> {
  return encryptionConfigOf(parseStaticPod((await master.read(fileContent, API_SERVER_MANIFEST))?.toString()));
}

export async function assertKeysFit(
  cluster: Cluster,
  master: HostReader,
  path: string,
  content: Buffer | undefined,
): Promise<void> {
  const problem = await keyChangeProblem(cluster, master, content);
  if (problem !== undefined) throw new TaskFailure(`refusing the new ${path}, because ${problem}`);
}

export const protectKeys = defineModule({
  name: 'kubernetes_protect_keys',
  summary: "Has every task's write to the master's encryption config checked before it is made.",
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => ({ cluster: clusterOf(controller), name: controller.hostName }),
  probe: (_, master) => configPathOn(master),
  diff: ({ cluster, name }, path) => ({
    protects:
      path === undefined || planOf(cluster, name).action !== 'keep'
        ? []
        : [{ path, check: (content, master) => assertKeysFit(cluster, master, path, content) }],
  }),
});

export const checkKeys = defineModule({
  name: 'kubernetes_check_keys',
  summary:
    'Refuses an encryption config that a command or a person wrote, if it loses data, and puts the old one back.',
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => clusterOf(controller),
  async probe(cluster, master) {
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

export const checkJoinKeys = defineModule({
  name: 'kubernetes_check_join_keys',
  summary: "Refuses a new master whose encryption config does not fit the cluster's. One without gets the leader's.",
  params: fields({}),
  keepsSecrets: true,
  prepare: (_, controller) => clusterOf(controller),
  async probe(cluster, master) {
    const path = await configPathOn(await master.on(cluster.leader));
    if (path === undefined) return;
    const content = await master.read(fileContent, path);
    if (content) await assertKeysFit(cluster, master, path, content);
  },
  diff: () => ({}),
});
