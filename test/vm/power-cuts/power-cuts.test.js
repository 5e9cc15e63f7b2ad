import assert from 'node:assert/strict';
import { Cluster } from '../../support/cluster.js';
import { applyUntil } from '../../support/interruptions.js';
import { useVm, VM } from '../vm.js';

const [OLD, NEW] = ['1.33.4', '1.34.3'];
const AS_WORKER = { masters: { cp1: 1 }, workers: { vm: VM } };
const AS_MASTER = { masters: { vm: VM }, workers: { w1: 1 } };

/** A point is the first event of a task on the VM, and a delay. */
const BUILDS = [
  ['while a worker installs packages', AS_WORKER, { task: 'Packages', delayMs: 20_000 }],
  ['when a worker has pulled its images', AS_WORKER, { task: 'Join token' }],
  ['a few seconds after a worker joins', AS_WORKER, { task: 'Kubelet config for this host', delayMs: 5000 }],
  ['during kubeadm init', AS_MASTER, { task: 'kubeadm init', delayMs: 45_000 }],
  ['when kubeadm init has ended', AS_MASTER, { task: 'API server' }],
];

// Stopping a lab host loses no write, since its kernel runs on. The VM loses all that was not synced.
describe('a node with a real kernel that loses power', function () {
  this.timeout(45 * 60_000);
  const lab = useVm({ hosts: 1, cpus: 2, megabytes: 4096 });

  afterEach('blank hosts', () => Promise.all([lab.reimage(1), lab.reimage(VM)]));

  function clusterOf(layout, version) {
    const vars = { kubernetes_version: version, kubernetes_allow_pods_on_control_plane: true };
    if (!lab.hasFlannel) vars.kubernetes_pod_network = { cni: 'bridge' };
    return new Cluster(lab, { ...layout, vars });
  }

  async function assertFinishedAfterCut(cluster, point) {
    const cut = await applyUntil(cluster, { host: 'vm', ...point }, () => lab.start(VM));
    assert.equal(cut.summary.unreachable, 1, cut.story);

    await cluster.apply({ args: ['--yes'] });
    const { masters, workers } = cluster.layout;
    const names = Object.keys({ ...masters, ...workers }).sort();
    assert.deepEqual(
      await cluster.nodes(),
      names.map((name) => `${name} v${NEW} Ready`),
    );
    await cluster.assertServiceWorks(
      'vm',
      names.find((name) => name !== 'vm'),
    );
    await cluster.assertSettled();
  }

  for (const [when, layout, point] of BUILDS)
    it(`is finished by the next apply: ${when}`, () => assertFinishedAfterCut(clusterOf(layout, NEW), point));

  it('is finished by the next apply: during kubeadm upgrade', async () => {
    const cluster = clusterOf(AS_MASTER, OLD);
    await cluster.apply();
    await cluster.kubectl('create configmap note --from-literal text=kept');
    cluster.describe({ vars: { kubernetes_version: NEW } });
    await assertFinishedAfterCut(cluster, { task: 'kubeadm upgrade', delayMs: 120_000 });
    assert.equal(await cluster.kubectl('get configmap note -o jsonpath={.data.text}'), 'kept');
  });
});
