import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS, IMAGE } from '../support/cluster.js';
import { releaseDeb } from '../support/debs.js';

const gate = (name) => [
  {
    name,
    shell: `echo ${name} {{ inventory_hostname }} >>/var/tmp/gates; ! [ -e /run/${name}-fails ]`,
    delegate_to: 'cp1',
  },
];

const FILES = {
  'gates/before.yml': gate('before'),
  'gates/after.yml': gate('after'),
  'roles/tune/tasks/main.yml': [
    {
      drain: true,
      when: 'inventory_hostname in tuned',
      block: [{ name: 'Tune', shell: '! [ -e /run/broken ] && touch /etc/tuned', args: { creates: '/etc/tuned' } }],
    },
  ],
};

describe('maintenance of a live cluster', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 3 });
  let cluster;

  const cordoned = async () =>
    (await cluster.items('nodes')).filter(({ spec }) => spec.unschedulable).map(({ metadata }) => metadata.name);
  const story = ({ tasks }, pattern) =>
    tasks
      .flatMap(({ host, changes }) => changes.map(({ summary }) => `${host}: ${summary}`))
      .filter((line) => pattern.test(line));
  const gatesPassed = () => lab.sh(1, 'touch /var/tmp/gates; paste -s -d , /var/tmp/gates; rm /var/tmp/gates');
  const tune = (tuned, vars) => cluster.describe({ roles: ['kubernetes', 'tune'], vars: { tuned, ...vars } });

  before('build it, after a drained block on a host that has not joined', async () => {
    const vars = {
      kubernetes_version: '1.34.3',
      kubernetes_pod_network: { cni: 'bridge' },
      kubernetes_before_node: 'gates/before.yml',
      kubernetes_after_node: 'gates/after.yml',
      tuned: ['w1'],
    };
    cluster = new Cluster(lab, { masters: { cp1: 1 }, workers: { w1: 2, w2: 3 }, roles: ['tune', 'kubernetes'], vars });
    const built = await cluster.write(FILES).apply();
    assert.deepEqual(story(built, /: drain/), []);
    await lab.sh(2, 'rm /etc/tuned');
  });

  it('lists what would block the drains, on the nodes that are to be drained', async () => {
    const pod = (node) => `run on-${node} --image ${IMAGE} --overrides '{"spec":{"nodeName":"${node}"}}' -- sleep 999`;
    await Promise.all([cluster.kubectl(pod('w1')), cluster.kubectl(pod('w2'))]);
    const result = await tune(['w1']).apply({ status: 1 });
    assert.match(
      result.failure.message,
      /could not be drained:\n- nothing would bring the pod default\/on-w1 back \S+$/,
    );
    assert.equal(result.summary.changed, 0, result.story);
    await cluster.kubectl('delete pod on-w2 --grace-period=1');
  });

  it('uncordons and stops when a drain times out', async () => {
    const result = await tune(['w1'], { kubernetes_drain: { timeout: 1, delete_unmanaged_pods: true } }).apply({
      status: 1,
    });
    assert.match(result.messages.join(), /the node could not be drained/);
    assert.deepEqual(
      result.withStatus('blocked').filter((task) => /Tune/.test(task)),
      ['w1: Tune'],
    );
    assert.deepEqual([await cordoned(), await gatesPassed()], [[], 'before w1']);
    await cluster.kubectl('delete pod on-w1 --grace-period=1 --ignore-not-found');
  });

  it('stops at a block that fails, with the node cordoned, and goes on at the next apply', async () => {
    await lab.sh(2, 'touch /run/broken');
    const result = await tune(['w1', 'w2'], { kubernetes_drain: undefined }).apply({ status: 1 });
    assert.ok(result.messages.includes('w1 stays cordoned; fix the cause and apply again'), result.story);
    assert.deepEqual([await cordoned(), await gatesPassed()], [['w1'], 'before w1']);

    await lab.sh(2, 'rm /run/broken');
    await cluster.kubectl('cordon w2');
    await cluster.apply();
    assert.deepEqual([await cordoned(), await gatesPassed()], [['w2'], 'before w1,after w1,before w2,after w2']);
    await cluster.kubectl('uncordon w2');
    await cluster.assertSettled();
  });

  it('lets no other node go down until a gate that failed after a node has passed', async () => {
    await Promise.all([lab.sh(1, 'touch /run/after-fails'), lab.sh(2, 'rm /etc/tuned'), lab.sh(3, 'rm /etc/tuned')]);
    await cluster.apply({ status: 1 });
    await gatesPassed();
    await lab.sh(1, 'rm /run/after-fails');
    await cluster.apply();
    assert.deepEqual([await cordoned(), await gatesPassed()], [[], 'before w1,after w1,before w2,after w2']);
  });

  it('patches and reboots the only master, then the worker that has an update', async () => {
    await Promise.all([releaseDeb(lab, 1, { needsReboot: true }), releaseDeb(lab, 2)]);
    cluster.describe({ roles: ['kubernetes', 'os_patch'], vars: { os_patch_reboot: true, tuned: undefined } });
    const steps = /: (drain|upgrade|reboot|uncordon)/;
    assert.deepEqual(story(await cluster.plan({ status: 2 }), /: drain/), ['cp1: drain cp1', 'w1: drain w1']);
    assert.deepEqual(story(await cluster.apply(), steps), [
      ...['cp1: drain cp1', 'cp1: upgrade 1 package', 'cp1: reboot', 'cp1: uncordon cp1'],
      ...['w1: drain w1', 'w1: upgrade 1 package', 'w1: uncordon w1'],
    ]);
    assert.deepEqual([await cordoned(), await gatesPassed()], [[], 'before cp1,after cp1,before w1,after w1']);
    assert.deepEqual(await cluster.nodes(), ['cp1 v1.34.3 Ready', 'w1 v1.34.3 Ready', 'w2 v1.34.3 Ready']);
    assert.equal((await cluster.apply()).summary.changed, 0);
  });
});
