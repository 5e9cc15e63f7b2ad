import { openBundle, type Bundle } from '../../../kubernetes/bundle/format.ts';
import { fullImageName } from '../../../kubernetes/bundle/image-names.ts';
import { ofPulls } from '../../../kubernetes/checks/diagnosis/inquiries.ts';
import { pullFault } from '../../../kubernetes/checks/diagnosis/rules/pulls.ts';
import { failureOf } from '../../../kubernetes/checks/finding.ts';
import { skipsAddon } from '../../../kubernetes/cluster-settings.ts';
import { imagesOfNetwork } from '../../../kubernetes/cni-release.ts';
import { checkedPull, hasImage, pullImage, pullProblem } from '../../../kubernetes/cri.ts';
import { imagesOf } from '../../../kubernetes/generator.ts';
import type { ClusterNode } from '../../../kubernetes/kubeadm-config.ts';
import type { NodeRole } from '../../../kubernetes/record.ts';
import { lines, sh, type Script } from '../../../remote/script.ts';
import { fields } from '../../../schema/types.ts';
import { defineModule, TaskFailure, type Change, type HostWriter } from '../../module.ts';
import { retrying, retryingOnHost, transientCause } from '../../network/retry.ts';
import { watched } from '../../poller.ts';
import { clusterNodeOf, VERSION_PARAM } from '../cluster-node.ts';
import { imagesFor, importChanges, importedImages } from './imports.ts';
import { bundlePathOf } from './source.ts';

const PULL_SECONDS = 4 * 3600;
/** Without a byte. A caching mirror may be silent while it fetches a layer, and containerd would wait five minutes. */
const STALL_SECONDS = 60;
const HEAD_START_SECONDS = 600;

interface PullProblem {
  image: string;
  /** The runtime's words. */
  error: string;
}

/** Pulls all at once, and takes each image that arrives out of `pending`. A permanent error ends the other pulls. */
async function attemptPulls(host: HostWriter, pending: Set<string>, backoff?: Script): Promise<PullProblem[]> {
  const hopeless = new AbortController();
  let problems: PullProblem[] = [];
  const pullOne = async (image: string, stalled: AbortSignal): Promise<void> => {
    const options = { timeout: PULL_SECONDS, signal: AbortSignal.any([stalled, hopeless.signal]) };
    const problem = pullProblem(await host.attempt(lines([backoff, pullImage(image, PULL_SECONDS)]), options));
    if (problem === undefined) return void pending.delete(image);
    if (hopeless.signal.aborted) return;
    const error = stalled.aborted ? `No data came for ${STALL_SECONDS} s.` : problem;
    if (transientCause(error) !== undefined) return void problems.push({ image, error });
    problems = [{ image, error }];
    hopeless.abort();
  };
  await watched(host, { subject: 'the images', inquiry: ofPulls, timeout: STALL_SECONDS }, (stalled) =>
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
function addonImages({ cluster, shared }: ClusterNode, others: readonly string[]): string[] {
  const mayGetDns = cluster.ca === null && !skipsAddon(shared, 'coredns');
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

export const images = defineModule({
  name: 'kubernetes_images',
  summary: 'Pulls the images that the node will run, all at once, or imports them from the bundle.',
  params: fields({ version: VERSION_PARAM }),
  keepsSecrets: true,
  prepare: (params, controller) => ({ node: clusterNodeOf(params, controller), bundle: bundlePathOf(controller) }),
  async probe({ node, bundle }, host) {
    const all = await imagesOf(node, host);
    const needed = all.filter((image) => node.plan.role === 'master' || /\/(pause|kube-proxy):/.test(image));
    const others = all.filter((image) => !needed.includes(image));
    const present = await Promise.all(needed.map((image) => hasImage(host, image)));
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
});
