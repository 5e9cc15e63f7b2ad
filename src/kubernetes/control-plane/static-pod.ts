import { fileContent } from '../../modules/files/readers.ts';
import { TaskFailure, type Change, type HostReader, type HostWriter } from '../../modules/module.ts';
import { watched } from '../../modules/poller.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import { Type } from '../../schema/types.ts';
import { ask } from '../clients/api.ts';
import { Etcd } from '../clients/etcd.ts';
import { initObjects } from '../clients/kubeadm-config.ts';
import { staticPodOf } from '../clients/kubeadm.ts';
import { componentDiagnoserOn, replacementDiagnoser } from '../diagnosis/diagnosers.ts';
import type { ClusterNode } from '../model/cluster-plan.ts';
import { COMPONENTS, type Component } from '../model/flags.ts';
import { containerLines, errorIn, gistOf, quoted } from '../model/log-lines.ts';
import { CONTROL_PLANE_PODS, isReady, itemsOf, type List, type Pod } from '../model/objects.ts';
import { manifestPath, RENEWED } from '../model/paths.ts';
import {
  encryptionConfigOf,
  flagsOf,
  healthUrl,
  parseStaticPod,
  START_MINUTES,
  startupFiles,
  type StaticPod,
} from '../model/static-pod.ts';
import { clusterNode } from '../role/cluster-settings.ts';
import { roleModule, step } from '../role/module.ts';
import { waitFor } from '../role/waiting.ts';
import { assertKeysFit } from './encryption/encryption.ts';
import { immutableFlagChanges } from './immutable-settings.ts';
import { isSamePod, keepingMembership, notingRestarts } from './manifests.ts';
import { changedFiles, putBackScript, readNamedFiles, type NamedFiles } from './named-files/copies.ts';
import replaceStaticPod from './replace-static-pod.sh';

/** Without progress. kubeadm allows the same in all. */
const STALL_SECONDS = 240;
/** How long the job waits for a new container, and for the old one after a rollback. */
const WAIT_SECONDS = { next: START_MINUTES * 60, previous: 240 };
/** The job's status when the new pod failed and the old one works again. */
const ROLLED_BACK = 3;

const giveUpFile = (component: string): Script => sh`"$KPROV_TMP"/${component}.give-up`;

/** While the cluster is down, only etcd has anything left to lose. */
async function unhealthyMasters({ cluster }: ClusterNode, master: HostReader, component: Component): Promise<string[]> {
  if (cluster.masters.length === 1 && cluster.removals.length === 0) return [];
  if (component === 'etcd') return new Etcd(master).unhealthyVoters();
  if (!cluster.serving) return [];
  return itemsOf((await ask<List<Pod>>(master, CONTROL_PLANE_PODS)).body)
    .filter((pod) => pod.metadata.labels?.['component'] === component && !isReady(pod))
    .map(({ spec }) => spec.nodeName ?? '')
    .filter((name) => cluster.nodes[name]?.action !== 'join');
}

async function replace(master: HostWriter, component: Component, script: Script, manifest: string): Promise<undefined> {
  const watch = { subject: `the new ${component}`, inquiry: replacementDiagnoser(component), timeout: STALL_SECONDS };
  const { outcome, stoppedFor } = await watched(master, watch, (signal) => {
    // The job must live on to roll back. A lost link is reported by the job itself.
    signal.addEventListener('abort', () => void master.attempt(sh`: >${giveUpFile(component)}`).catch(() => undefined));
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

function replaceScript(node: string, next: StaticPod, live: StaticPod | undefined, named: NamedFiles): Script {
  const component = named.program;
  // A copy of the encryption config that an earlier process loaded may lack a key that has been used since.
  const putBack = changedFiles(named)
    .filter(({ path, copy }) => copy && (named.copiesAreCurrent || path !== encryptionConfigOf(live)))
    .map((file) => putBackScript(component, file));
  const ofNew = [healthUrl(next) ?? '', WAIT_SECONDS.next];
  const ofOld = [live !== undefined, (live && healthUrl(live)) ?? '', WAIT_SECONDS.previous];
  return sh`put_back() { :; ${lines(putBack)}
    }; ${replaceStaticPod(component, node, giveUpFile(component), ofNew, ofOld)}`;
}

export const staticPod = roleModule(
  {
    name: 'kubernetes_static_pod',
    summary:
      'Makes a component of the control plane what kubeadm would write, restarts it when its files change, and rolls it back if it does not come up.',
    keepsSecrets: true,
  },
  step({
    params: { component: Type.Enum([...COMPONENTS]) },
    variables: { node: clusterNode },
    async probe({ node, component }, master) {
      const [before, generated, down, renewed] = await Promise.all([
        master.read(fileContent, manifestPath(component)).then((content) => content?.toString()),
        staticPodOf(initObjects(node), master, component),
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
    diff({ name, component }, { before, live, generated, down, renewal, named }) {
      const changed = changedFiles(named).map(({ path }) => path);
      const files = changed.length > 0 ? named.process?.id.slice(0, 12) : undefined;
      if (before === generated && !renewal && !files) return {};
      const after = notingRestarts(keepingMembership(generated, live), live, { renewal, files });
      const wanted = parseStaticPod(after);
      if (!wanted) throw new TaskFailure(`kubeadm wrote no manifest for ${component}`);
      if (live && isSamePod(live, wanted) && !files) return {};
      const immutable = live ? immutableFlagChanges(component, flagsOf(live), flagsOf(wanted)) : [];
      if (immutable.length > 0) {
        throw new TaskFailure(`${immutable.join(' and ')} of ${component} would change, which could lose data`, {
          hint: 'give the inventory the values that the manifest has, or undo the edit',
        });
      }
      const script = replaceScript(name, wanted, live, named);
      const change: Change = {
        summary: `${live ? 'restart' : 'start'} ${component} with ${files ? `the new ${changed.join(', ')}` : 'a new manifest'}`,
        // Its environment may hold a proxy's password.
        diff: { before: before ?? '', after, private: /^ +env:$/m.test(`${before ?? ''}${after}`) },
        disruption: live ? 'restart' : undefined,
        predicts: [],
        apply: (master) => replace(master, component, script, after),
      };
      // One that is down already can only gain by a restart.
      const [other] = live && !down.includes(name) ? down : [];
      const subject = `${component} on ${down.join(', ')} to be healthy, before this one restarts`;
      return {
        ...(other !== undefined && waitFor(subject, 120, componentDiagnoserOn(other, component))),
        changes: [change],
      };
    },
  }),
);
