import { TaskFailure, type Change, type HostWriter } from '../../modules/module.ts';
import { retrying, retryingOnHost, transientCause } from '../../modules/network/retry.ts';
import { watched } from '../../modules/poller.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import { openBundle, type Bundle } from '../bundle/format.ts';
import { fullImageName } from '../bundle/image-names.ts';
import { imagesFor, importChanges, importedImages } from '../bundle/import-images.ts';
import { bundlePathOf } from '../bundle/variables.ts';
import { imagesOf } from '../clients/kubeadm.ts';
import { checkedPull, criProblem, pullImage, runtimeOn } from '../clients/runtime.ts';
import { pullDiagnoser } from '../diagnosis/diagnosers.ts';
import { pullFault } from '../diagnosis/rules/pulls.ts';
import type { ClusterNode } from '../model/cluster-plan.ts';
import { skipsAddon } from '../model/cluster-settings.ts';
import { failureOf } from '../model/finding.ts';
import { imagesOfNetwork } from '../model/pod-networks.ts';
import type { NodeRole } from '../model/record.ts';
import { clusterNode } from '../role/cluster-settings.ts';
import { roleModule, step } from '../role/module.ts';

const PULL_SECONDS = 4 * 3600;
/** Without a byte. A caching mirror may be silent while it fetches a layer, and containerd would wait five minutes. */
const STALL_SECONDS = 60;
const HEAD_START_SECONDS = 600;

interface PullProblem {
  image: string;
  /** The runtime's message. */
  error: string;
}

/** Pulls all at once, and takes each image that arrives out of `pending`. A permanent error ends the other pulls. */
async function attemptPulls(host: HostWriter, pending: Set<string>, backoff?: Script): Promise<PullProblem[]> {
  const permanentError = new AbortController();
  let problems: PullProblem[] = [];
  const pullOne = async (image: string, stalled: AbortSignal): Promise<void> => {
    const options = { timeout: PULL_SECONDS, signal: AbortSignal.any([stalled, permanentError.signal]) };
    const problem = criProblem(await host.attempt(lines([backoff, pullImage(image, PULL_SECONDS)]), options));
    if (problem === undefined) return void pending.delete(image);
    if (permanentError.signal.aborted) return;
    const error = stalled.aborted ? `No data came for ${STALL_SECONDS} s.` : problem;
    if (transientCause(error) !== undefined) return void problems.push({ image, error });
    problems = [{ image, error }];
    permanentError.abort();
  };
  await watched(host, { subject: 'the images', inquiry: pullDiagnoser, timeout: STALL_SECONDS }, (stalled) =>
    Promise.all([...pending].map((image) => pullOne(image, stalled))),
  );
  return problems;
}

async function pull(host: HostWriter, images: readonly string[]): Promise<undefined> {
  const pending = new Set(images);
  const report = setInterval(() => host.progress(`pulling ${[...pending].join(', ')}`), 2000);
  const [problem] = await retrying(
    host,
    'the images',
    (backoff) => attemptPulls(host, pending, backoff),
    (problems) => problems.map(({ error }) => error).join('\n'),
  ).finally(() => clearInterval(report));
  if (problem) throw failureOf(pullFault(host.name, problem.image, problem.error));
  return undefined;
}

/** What the kubelet is soon to ask for, of kubeadm's images that the node was not given and of the pod network's. */
function addonImages({ cluster, settings }: ClusterNode, others: readonly string[]): string[] {
  const mayGetDns = cluster.ca === null && !skipsAddon(settings, 'coredns');
  const dns = others.filter((image) => mayGetDns && image.includes('/coredns:'));
  return [...imagesOfNetwork(cluster.cni, cluster.cni_release), ...dns];
}

/** Nothing waits for these, and a failure is left to the kubelet, which would otherwise pull them one by one. */
async function pullInBackground(host: HostWriter, images: readonly string[]): Promise<undefined> {
  const pulls = images.map(
    (image) => sh`${retryingOnHost(image, checkedPull(image, HEAD_START_SECONDS))} >/dev/null 2>&1 &`,
  );
  if (pulls.length > 0) await host.run(lines(pulls));
  return undefined;
}

function assertHolds(bundle: Bundle, role: NodeRole, images: readonly string[]): void {
  const lacking = images.filter((image) => !imagesFor(bundle, role).includes(fullImageName(image)));
  const hint = "make it again, with this inventory's variables";
  if (lacking.length > 0) throw new TaskFailure(`the bundle ${bundle.path} lacks ${lacking.join(', ')}`, { hint });
}

export const nodeImages = roleModule(
  {
    name: 'kubernetes_images',
    summary: 'Pulls the images that the node will run, all at once, or imports them from the bundle.',
    keepsSecrets: true,
  },
  step({
    variables: { node: clusterNode, bundle: bundlePathOf },
    async probe({ node, bundle }, host) {
      const all = await imagesOf(node, host);
      const needed = all.filter((image) => node.plan.role === 'master' || /\/(pause|kube-proxy):/.test(image));
      const others = all.filter((image) => !needed.includes(image));
      const present = await Promise.all(needed.map((image) => runtimeOn(host).hasImage(image)));
      const missing = needed.filter((_, index) => !present[index]);
      if (bundle === undefined) return { missing, others, offline: undefined };
      const [opened, imported] = await Promise.all([openBundle(bundle), importedImages(host)]);
      return { missing, others, offline: { bundle: opened, imported } };
    },
    diff({ node }, { missing, others, offline }) {
      const { plan } = node;
      if (offline) {
        assertHolds(offline.bundle, plan.role, missing);
        return { changes: importChanges(offline.bundle, plan.role, offline.imported) };
      }
      const soon = plan.action === 'keep' ? [] : addonImages(node, others);
      const change: Change = {
        summary: `pull ${missing.join(', ')}`,
        apply: (host) => pull(host, missing).then(() => pullInBackground(host, soon)),
      };
      return { changes: missing.length > 0 ? [change] : [] };
    },
  }),
);
