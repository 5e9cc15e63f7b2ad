import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS } from '../support/cluster.js';

const FLOATING = '10.213.0.9';

describe('several masters, and a pod network that the user brings', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 4 });
  let cluster;

  const viaFloating = (on = 2) =>
    lab.sh(
      on,
      `curl -sS --retry 15 --retry-delay 1 --retry-all-errors -m 2 --cacert /etc/kubernetes/pki/ca.crt https://${FLOATING}:6443/livez`,
    );
  const etcdMembers = async (on) => {
    const tls = '--cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key';
    const answer = await lab.sh(
      on,
      `cd /etc/kubernetes/pki/etcd; curl -s ${tls} -d {} https://127.0.0.1:2379/v3/cluster/member/list`,
    );
    return JSON.parse(answer)
      .members.map(({ name }) => name)
      .sort();
  };
  const nodeNames = async (on) => (await cluster.nodes({ on })).map((node) => node.split(' ')[0]);

  before(() => {
    cluster = new Cluster(lab, {
      masters: { cp1: 1 },
      vars: { kubernetes_version: '1.34.3', kubernetes_pod_network: { cni: 'none' } },
    });
  });

  it('does not initialise while another master cannot be read', () =>
    cluster.withInventory({ masters: { cp1: 1, gone: 9 } }, async () => {
      const result = await cluster.apply({ status: 1 });
      assert.match(result.messages.join(), /the master gone could not be read/);
      assert.equal(result.summary.changed, 0);
    }));

  it('succeeds with the node NotReady, as it must be without a network', async () => {
    await cluster.apply();
    assert.deepEqual(await cluster.nodes(), ['cp1 v1.34.3 NotReady']);
    await cluster.assertSettled();
  });

  it('grows from one master to three', async () => {
    await cluster.describe({ masters: { cp1: 1, cp2: 2, cp3: 3 }, vars: { kubernetes_floating_ip: FLOATING } }).apply();
    assert.equal(await viaFloating(), 'ok');
    assert.equal((await cluster.items('pods -n kube-system -l component=etcd')).length, 3);
    assert.deepEqual(await cluster.tokens(), []);
    await cluster.assertSettled();
  });

  it("changes a flag of etcd on one master after another, and keeps each member's peers", async () => {
    const { tasks } = await cluster
      .describe({ vars: { kubernetes_etcd_extra_args: { 'snapshot-count': 5000 } } })
      .apply();
    assert.equal(tasks.filter(({ task, status }) => task === 'etcd' && status === 'changed').length, 3);
    assert.match(await lab.sh(3, 'ps -ww -o args= -C etcd'), /--initial-cluster-state=existing.*--snapshot-count=5000/);
    await cluster.assertSettled();
  });

  it('adds a worker while the first master is dead', async () => {
    await lab.stop(1);
    const result = await cluster
      .describe({ workers: { w1: 4 }, vars: { kubernetes_allow_pods_on_control_plane: true } })
      .apply({ status: 1 });
    assert.deepEqual([result.summary.unreachable, result.summary.failed], [1, 0], result.story);
    assert.deepEqual(
      result.withStatus('changed').filter((task) => !task.startsWith('w1')),
      [],
    );
    assert.ok((await cluster.nodes({ on: 2 })).includes('w1 v1.34.3 NotReady'));
    assert.equal(await viaFloating(), 'ok');
  });

  it('refuses to remove a master that the quorum needs', () =>
    cluster.withInventory({ absent: ['cp2'] }, async () => {
      const { messages, summary } = await cluster.apply({ status: 1, args: ['--yes'] });
      assert.match(messages.join(), /etcd would be left without a quorum, since cp1 is down/);
      assert.equal(summary.changed, 0);
    }));

  it('replaces the dead master, reimaged at the same address', async () => {
    await lab.reimage(1);
    await cluster.apply();
    assert.deepEqual(await etcdMembers(1), ['cp1', 'cp2', 'cp3']);
    assert.equal(await cluster.kubectl('get --raw /readyz'), 'ok');
    await cluster.assertSettled();
  });

  it('reports a node that vanished from the inventory, and leaves it', () =>
    cluster.withInventory({ workers: {} }, async () => {
      assert.match((await cluster.apply()).messages.join(), /the inventory does not list them: w1/);
      assert.ok((await nodeNames(1)).includes('w1'));
    }));

  it('removes a live worker once that is agreed to, and cleans its host', async () => {
    cluster.describe({ absent: ['w1'] });
    assert.ok((await cluster.plan({ status: 2 })).changes.includes('delete the Node w1'));
    assert.match((await cluster.apply({ status: 1 })).stderr, /not confirmed: remove w1 from the cluster lab/);
    await cluster.apply({ args: ['--yes'] });
    assert.deepEqual(await nodeNames(1), ['cp1', 'cp2', 'cp3']);
    const remains =
      'pidof kubelet kube-proxy; ls /etc/kubernetes/*.conf /var/lib/kprov/kubernetes/node.json; iptables-save | grep KUBE; ss -Hltn sport = 6444';
    assert.equal((await lab.exec(4, remains)).stdout, '');
    await cluster.assertSettled();
  });

  it('replaces a dead master with another host in one apply', async () => {
    await lab.stop(3);
    cluster.describe({ masters: { cp1: 1, cp2: 2, cp3: 3, cp4: 4 }, workers: {}, absent: ['cp3'] });
    await cluster.apply({ args: ['--yes'] });
    assert.deepEqual(await etcdMembers(4), ['cp1', 'cp2', 'cp4']);
    assert.deepEqual(await nodeNames(4), ['cp1', 'cp2', 'cp4']);
  });

  it('keeps a live master whose replacement fails', async () => {
    await lab.reimage(3);
    cluster.write({ 'roles/faulty/tasks/main.yml': [{ fail: { msg: 'no' }, when: 'inventory_hostname == "cp5"' }] });
    const replacing = { masters: { cp1: 1, cp2: 2, cp4: 4, cp5: 3 }, absent: ['cp2'], roles: ['faulty', 'kubernetes'] };
    await cluster.withInventory(replacing, () => cluster.apply({ status: 1, args: ['--yes'] }));
    assert.deepEqual(await etcdMembers(4), ['cp1', 'cp2', 'cp4']);
  });

  it('shrinks to one master', async () => {
    await cluster.describe({ masters: { cp1: 1, cp2: 2, cp4: 4 }, absent: ['cp1', 'cp2'] }).apply({ args: ['--yes'] });
    assert.deepEqual([await etcdMembers(4), await nodeNames(4)], [['cp4'], ['cp4']]);
    assert.equal(await viaFloating(4), 'ok');
    await cluster.assertSettled();
  });
});
