import { ask } from '../../kubernetes/api.ts';
import { RENEWED } from '../../kubernetes/certificates.ts';
import { ofComponents, ofReplacement } from '../../kubernetes/checks/diagnosis/inquiries.ts';
import { containerLines, errorIn, gistOf, quoted } from '../../kubernetes/checks/diagnosis/log-lines.ts';
import { unhealthyVoters } from '../../kubernetes/etcd.ts';
import { staticPodOf } from '../../kubernetes/generator.ts';
import type { ClusterNode } from '../../kubernetes/kubeadm-config.ts';
import { anchoredChanges, COMPONENTS, type Component } from '../../kubernetes/live-changes.ts';
import { changedFiles, putBackScript, readNamedFiles, type NamedFiles } from '../../kubernetes/named-files.ts';
import { CONTROL_PLANE_PODS, isReady, type Pod } from '../../kubernetes/objects.ts';
import {
  encryptionConfigOf,
  flagsOf,
  isSamePod,
  keepingMembership,
  manifestPath,
  notingRestarts,
  parseStaticPod,
  startupFiles,
  type StaticPod,
} from '../../kubernetes/static-pod.ts';
import { giveUpScript, replaceScript, ROLLED_BACK, WAIT_SECONDS } from '../../kubernetes/static-pod-job.ts';
import type { Script } from '../../remote/script.ts';
import { fields, Type } from '../../schema/types.ts';
import { fileContent } from '../files/readers.ts';
import { defineModule, TaskFailure, type HostReader, type HostWriter, type Diagnoser } from '../module.ts';
import { watched } from '../poller.ts';
import { clusterNodeOf, VERSION_PARAM } from './cluster-node.ts';
import { assertKeysFit } from './encryption.ts';

/** Without progress. kubeadm allows the same in all. */
const STALL_SECONDS = 240;

/** While the cluster is down, only etcd has anything left to lose. */
async function unhealthyMasters({ cluster }: ClusterNode, master: HostReader, component: Component): Promise<string[]> {
  if (cluster.masters.length === 1 && cluster.departures.length === 0) return [];
  if (component === 'etcd') return unhealthyVoters(master);
  if (!cluster.serving) return [];
  const pods = ((await ask(master, CONTROL_PLANE_PODS)).body as { items: Pod[] } | undefined)?.items ?? [];
  return pods
    .filter((pod) => pod.metadata.labels?.['component'] === component && !isReady(pod))
    .map(({ spec }) => spec.nodeName ?? '')
    .filter((name) => cluster.nodes[name]?.action !== 'join');
}

async function replace(master: HostWriter, component: Component, script: Script, manifest: string): Promise<undefined> {
  const watch = { subject: `the new ${component}`, inquiry: ofReplacement(component), timeout: STALL_SECONDS };
  const { outcome, stoppedFor } = await watched(master, watch, (signal) => {
    // The job must live on to roll back. A lost link is reported by the job itself.
    signal.addEventListener('abort', () => void master.attempt(giveUpScript(component)).catch(() => undefined));
    return master.attempt(script, { stdin: manifest, timeout: WAIT_SECONDS.next + 2 * WAIT_SECONDS.previous });
  });
  if (outcome.status === 0) return undefined;
  const said = outcome.stdout.toString();
  const [how] = said.split('\n', 1);
  if (!how) throw new TaskFailure(`cannot replace ${manifestPath(component)}: ${outcome.stderr.toString().trim()}`);
  const because = `${component} ${outcome.status === ROLLED_BACK ? 'was rolled back' : 'is down'}, because with the new settings`;
  if (stoppedFor && how !== 'it exited') throw new TaskFailure(`${because} ${stoppedFor.message}`, stoppedFor.about);
  const error = errorIn(containerLines(said).map(({ text }) => text));
  throw new TaskFailure(`${because} ${how}: ${error ? gistOf(error) : 'it logged nothing'}`, {
    detail: error && quoted(error),
  });
}

/** A copy of the encryption config that an earlier process loaded may lack a key that has been used since. */
function putBackScripts(named: NamedFiles, live: StaticPod | undefined): Script[] {
  return changedFiles(named)
    .filter(({ path, copy }) => copy && (named.copiesAreCurrent || path !== encryptionConfigOf(live)))
    .map((file) => putBackScript(named.program, file));
}

export const staticPod = defineModule({
  name: 'kubernetes_static_pod',
  summary:
    'Makes a component of the control plane what kubeadm would write, restarts it when its files change, and rolls it back if it does not come up.',
  params: fields({ version: VERSION_PARAM, component: Type.Enum([...COMPONENTS], { description: 'The static pod.' }) }),
  keepsSecrets: true,
  prepare: (params, controller) => ({ node: clusterNodeOf(params, controller), component: params.component }),
  async probe({ node, component }, master) {
    const [before, generated, down, renewed] = await Promise.all([
      master.read(fileContent, manifestPath(component)).then((content) => content?.toString()),
      staticPodOf(node, master, component),
      unhealthyMasters(node, master, component),
      // etcd reads its certificates anew for each connection.
      component === 'etcd' ? undefined : master.read(fileContent, RENEWED),
    ]);
    const live = parseStaticPod(before);
    const keys = component === 'kube-apiserver' ? encryptionConfigOf(parseStaticPod(generated)) : undefined;
    const [named] = await Promise.all([
      readNamedFiles(master, component, startupFiles(live)),
      keys !== undefined &&
        master.read(fileContent, keys).then((next) => assertKeysFit(node.cluster, master, keys, next)),
    ]);
    return { before, live, generated, down, renewal: renewed?.toString(), named };
  },
  diff({ node, component }, { before, live, generated, down, renewal, named }) {
    const changed = changedFiles(named).map(({ path }) => path);
    const files = changed.length > 0 ? named.process?.id.slice(0, 12) : undefined;
    if (before === generated && !renewal && !files) return {};
    const after = notingRestarts(keepingMembership(generated, live), live, { renewal, files });
    const wanted = parseStaticPod(after);
    if (!wanted) throw new TaskFailure(`kubeadm wrote no manifest for ${component}`);
    if (live && isSamePod(live, wanted) && !files) return {};

    const anchored = live ? anchoredChanges(component, flagsOf(live), flagsOf(wanted)) : [];
    if (anchored.length > 0) {
      const hint = 'give the inventory the values that the manifest has, or undo the edit';
      throw new TaskFailure(`${anchored.join(' and ')} of ${component} would change, which could lose data`, { hint });
    }
    // One that is down already can only gain by a restart.
    const mustWait = live && down.length > 0 && !down.includes(node.name);
    const inquiry: Diagnoser = async (host, elapsedMs) =>
      ofComponents([component])(await host.on(down[0] ?? node.name), elapsedMs);
    const subject = `${component} on ${down.join(', ')} to be healthy, before this one restarts`;
    const script = replaceScript(component, node.name, wanted, live, putBackScripts(named, live));
    const summary = `${live ? 'restart' : 'start'} ${component} with ${files ? `the new ${changed.join(', ')}` : 'a new manifest'}`;
    // Its environment may hold a proxy's password.
    const diff = { before: before ?? '', after, private: /^ +env:$/m.test(`${before ?? ''}${after}`) };
    const disruption = live ? 'restart' : undefined;
    return {
      waiting: mustWait ? { for: subject, timeout: 120, inquiry } : undefined,
      changes: [
        { summary, diff, disruption, predicts: [], apply: (master) => replace(master, component, script, after) },
      ],
    };
  },
});
