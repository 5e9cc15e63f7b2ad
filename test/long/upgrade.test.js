import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { Cluster, eventually, IMAGE } from '../support/cluster.js';
import { budget, create, deployWeb, startClient } from '../support/web-service.js';

/** kubeadm, packages and drains. All hosts fetch at once, so of that only the master's counts. */
const isStep = ({ host, task }) =>
  /^(kubeadm upgrade|Cordon|Drain|Packages)$/.test(task) ||
  (host === 'cp1' && /^New (kubeadm|packages|images)/.test(task));
const isWaitToDrain = ({ task }) => /^(Controllers work|kube-proxy is new)$/.test(task);
const SNAPSHOTS = '/var/lib/kprov/kubernetes/etcd-before-';
const secondsIn = (tasks) => Math.round(tasks.reduce((sum, { seconds }) => sum + seconds, 0));

describe('upgrading from 1.32.3 to 1.34.3', function () {
  this.timeout(30 * 60_000);
  const lab = useLab({ hosts: 4 });
  let cluster;

  const installed = () => Promise.all(cluster.hosts.map((i) => lab.sh(i, 'kubeadm version -o short')));

  before('build it, with a Service', async () => {
    const vars = { kubernetes_version: '1.32.3', kubernetes_pod_network: { cni: 'bridge' } };
    cluster = new Cluster(lab, { masters: { cp1: 1 }, workers: { w1: 2, w2: 3, w3: 4 }, vars });
    await cluster.apply();
    await cluster.kubectl('cordon w3');
    await deployWeb(cluster, 2);
    cluster.describe({ vars: { kubernetes_version: '1.34.3' } });
  });

  it('lists what would block the drains, before it touches anything', async () => {
    await cluster.kubectl(`run loose --image ${IMAGE} -- sleep 999`);
    const { failure } = await cluster.apply({ status: 1, args: ['--yes'] });
    assert.match(failure.message, /the pod default\/loose back.*budget default\/web allows no eviction/s);
    await cluster.kubectl('delete pod loose --grace-period=1');
    await create(cluster, budget(1));
  });

  it('is planned, and needs --yes and every node', async () => {
    const plan = await cluster.plan({ status: 2 });
    assert.match(plan.stdout, /apply will ask before it goes on to upgrade the cluster lab to 1.34.3/);
    assert.ok(plan.changes.includes('drain w1'), plan.story);
    assert.match((await cluster.apply({ status: 1 })).stderr, /not confirmed: upgrade the cluster lab to 1.34.3/);
    assert.match(
      (await cluster.apply({ status: 1, args: ['--yes', '--limit', 'cp1'] })).failure.message,
      /leaves out w1, w2, w3/,
    );
    assert.deepEqual(await installed(), Array(4).fill('v1.32.3'));
  });

  it('goes through 1.33, resumes after a kill, and keeps the Service answering', async () => {
    const stale = ['1.31.0', '1.32.0', '1.32.3', '1.33.4'];
    await lab.sh(1, stale.map((version, day) => `touch -d 2020-01-0${day + 1} ${SNAPSHOTS}${version}.db`).join(';'));
    const stopClient = await startClient(lab, 1);
    const startedAt = performance.now();
    const first = cluster.start(['apply', 'inventory.yml', '--json', '--yes']);
    let heard = '';
    first.stdout.on('data', (text) => (heard += text));
    await eventually(
      'a worker to be drained',
      () => /"host":"w\d","role":"kubernetes","task":"Drain"/.test(heard) || first.exitCode !== null,
      900,
    );
    first.kill('SIGKILL');
    assert.equal(first.exitCode, null, heard);
    await eventually('the lock to be free', async () => !(await cluster.plan()).stdout.includes('right now'));

    const result = await cluster.apply({ args: ['--yes'] });
    const { requests, failed } = await stopClient();
    const seconds = Math.round((performance.now() - startedAt) / 1000);
    assert.deepEqual(
      await cluster.nodes(),
      ['cp1', 'w1', 'w2', 'w3'].map((name) => `${name} v1.34.3 Ready`),
    );
    assert.deepEqual(
      result.changes.filter((change) => /^upgrade the control plane|^drain cp1/.test(change)),
      ['upgrade the control plane on cp1 to 1.34.3', 'drain cp1'],
    );
    assert.deepEqual(
      (await cluster.items('nodes')).filter(({ spec }) => spec.unschedulable).map(({ metadata }) => metadata.name),
      ['w3'],
    );
    assert.deepEqual(
      result.changes.filter((change) => change.startsWith('save etcd')),
      ['resuming', '1.34.3'].map((name) => `save etcd to ${SNAPSHOTS}${name}.db`),
    );
    assert.equal(
      await lab.sh(1, `cd /var/lib/kprov/kubernetes; find *.db -empty -printf '%p empty ' -o -printf '%p %m '`),
      'etcd-before-1.32.3.db empty etcd-before-1.33.4.db 600 etcd-before-1.34.3.db 600',
    );

    const tasks = [...(await first.result).tasks, ...result.tasks];
    const [steps, waits] = [isStep, isWaitToDrain].map((counts) => secondsIn(tasks.filter(counts)));
    console.log(`      ${failed.length} of ${requests} requests failed`);
    console.log(`      both runs took ${seconds} s: ${steps} s in steps, and ${waits} s waiting to drain`);
    await cluster.assertSettled();
    assert.deepEqual(failed, []);
  });
});
