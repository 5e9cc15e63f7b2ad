import type { HostReader } from '../../../modules/module.ts';
import { storedObjects } from '../../clients/etcd-keys.ts';
import type { ClusterPlan } from '../../model/cluster-plan.ts';
import { encryptionConfigOf, flagOf } from '../../model/static-pod.ts';
import { readStaticPod } from '../../observe/files.ts';
import { isSame, readNamedFiles, type NamedFiles } from '../named-files/copies.ts';
import {
  keysFor,
  lostKeys,
  NO_ENCRYPTION,
  parseEncryption,
  reads,
  unreadableWrites,
  writes,
  type Encryption,
  type KeyUse,
} from './config.ts';

// Whether a master may get an encryption config. It may start with the file at any moment after it is written, so the
// new keys must work beside every API server as that runs now. The reasons hold no colon: a secret task's would end there.

export interface MasterKeys {
  name: string;
  /** What its API server works with. Undefined if that is down, or if the file has changed and no copy tells. */
  running: Encryption | undefined;
  /** Every config under which it may have stored something. */
  known: Encryption[];
}

export interface FoundKeys extends MasterKeys {
  /** The encryption config alone, if there is one. */
  config: NamedFiles;
  /** The API server reads the file again by itself. */
  reloads: boolean;
  etcdPrefix: string;
}

export async function readKeys(master: HostReader): Promise<FoundKeys> {
  const pod = await readStaticPod(master, 'kube-apiserver');
  const flag = (name: string): string | undefined => flagOf(pod, name);
  const path = encryptionConfigOf(pod);
  const config = await readNamedFiles(master, 'kube-apiserver', path === undefined ? [] : [path]);
  const reloads = /^(1|t|true)$/i.test(flag('encryption-provider-config-automatic-reload') ?? '');
  const found = { name: master.name, config, reloads, etcdPrefix: flag('etcd-prefix') ?? '/registry' };
  const [file] = config.files;
  if (!file) {
    const isPlain = pod !== undefined && flag('encryption-provider-config') === undefined;
    return { ...found, running: isPlain ? NO_ENCRYPTION : undefined, known: isPlain ? [NO_ENCRYPTION] : [] };
  }
  const loaded = reloads ? file.onDisk : file.loaded;
  const running = config.process?.runs && loaded !== 'unknown' ? parseEncryption(loaded) : undefined;
  const known = [running, parseEncryption(file.copy ?? file.onDisk)].filter((each) => each !== undefined);
  return { ...found, running, known };
}

/** Why an API server with `next` and one that runs could not read each other's writes. `unread` masters may come back. */
export function writeConflict(
  next: Encryption,
  masters: readonly MasterKeys[],
  unread: readonly string[],
): string | undefined {
  const running = masters.flatMap(({ name, running: config }) => (config ? [{ name, config }] : []));
  // Where the masters differ already, going on is the repair.
  const isNew = (use: KeyUse): boolean => !running.some(({ config }) => writes(config, use));
  for (const { name, config } of running) {
    const [lost] = unreadableWrites(config, next);
    if (lost)
      return `it lacks ${lost.key.label}, with which the API server on ${name} writes ${lost.resource}. Keep that in the list, unchanged, until all masters write with another and the objects are rewritten`;
  }
  for (const { name, config } of masters.length > 1 ? running : []) {
    const early = unreadableWrites(next, config).find(isNew);
    if (early)
      return `it writes ${early.resource} with ${early.key.label}, which the API server on ${name} cannot read yet. Add that after the first entry and apply, then move it to the front and apply again`;
  }
  const writers = (config: Encryption): Encryption => config.map((rule) => ({ ...rule, keys: rule.keys.slice(0, 1) }));
  const moved = running.flatMap(({ config }) => unreadableWrites(next, writers(config))).find(isNew);
  if (!moved || unread.length === 0) return undefined;
  return `it writes ${moved.resource} with ${moved.key.label}, which ${unread.join(', ')} may lack. Apply when all masters can be reached`;
}

/** etcd is read only if a key is to go. */
async function neededKey(
  master: HostReader,
  prefix: string,
  known: readonly Encryption[],
  next: Encryption,
): Promise<string | undefined> {
  const losingKeys = known.filter((config) => lostKeys(config, next).length > 0);
  if (losingKeys.length === 0) return undefined;
  for await (const { path, resource, head } of storedObjects(master, prefix)) {
    const key = losingKeys
      .flatMap((config) => keysFor(config, resource))
      .find((key) => (key.prefix ? head.startsWith(key.prefix) : !head) && !reads(next, { resource, key }));
    if (key)
      return `it lacks ${key.label}, with which ${path} is stored. Keep that in the list, unchanged, until "kubectl get ${resource} -A -o json | kubectl replace -f -" has rewritten the objects`;
  }
  return undefined;
}

/** Why `master` must not get `content` as its encryption config, in words that follow "because". */
export async function keyChangeProblem(
  cluster: ClusterPlan,
  master: HostReader,
  content: Buffer | undefined,
): Promise<string | undefined> {
  const own = await readKeys(master);
  const [file] = own.config.files;
  if (file && isSame(file.loaded, content) && isSame(file.copy ?? content, content)) return undefined;
  const next = parseEncryption(content);
  if (!next) return content ? 'it is not a valid EncryptionConfiguration' : 'the API server needs that file';

  const others = cluster.masters.map(({ name }) => name).filter((name) => name !== master.name);
  const unread = others.filter((name) => !Object.hasOwn(cluster.nodes, name));
  const members = others.filter((name) => name === cluster.leader || cluster.live_masters.includes(name));
  const masters = [own, ...(await Promise.all(members.map(async (name) => readKeys(await master.on(name)))))];
  const { etcdPrefix } = masters.find(({ name }) => name === cluster.leader) ?? own;
  const known = masters.flatMap((each) => each.known);
  return writeConflict(next, masters, unread) ?? neededKey(await master.on(cluster.leader), etcdPrefix, known, next);
}
