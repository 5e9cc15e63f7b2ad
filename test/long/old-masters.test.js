import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS, eventually } from '../support/cluster.js';
import { setFaults } from '../support/mirror.js';
import { rounds } from '../support/rounds.js';

const FLOATING = '10.213.0.9';
const MASTERS = { cp1: 1, cp2: 2, cp3: 3 };
const WORKER = 4;
const KEYS = '/etc/kubernetes/pki/encryption.yml';
const RESTORE = ['lab.backup', '--yes'];
/** How often two masters are lost. Each time the cluster is restored from the same backup. */
const ROUNDS = rounds({ few: 1, all: 5 });

const newKey = (name) => ({ name, secret: randomBytes(32).toString('base64') });
const keyRole = (...keys) => {
  const resources = [{ resources: ['secrets'], providers: [{ secretbox: { keys } }] }];
  const content = JSON.stringify({
    apiVersion: 'apiserver.config.k8s.io/v1',
    kind: 'EncryptionConfiguration',
    resources,
  });
  const block = [
    { file: { path: '/etc/kubernetes/pki', state: 'directory' } },
    { copy: { dest: KEYS, content, mode: '0600' } },
  ];
  return { 'roles/keys/tasks/main.yml': [{ when: '"masters" in group_names', block }] };
};

// On 1.32 a master's kubelet goes through its API proxy, and so can reach the restored cluster.
describe('a restore that two of three masters miss', function () {
  this.timeout(CLUSTER_TEST_MS);
  this.bail(true);
  const lab = useLab({ hosts: 4 });
  const key = newKey('one');
  let cluster;

  const status = (on) => cluster.etcd(on, 'maintenance/status');
  const note = (on) => cluster.kubectl('get secret note -o jsonpath={.data.text} | base64 -d', { on });
  const setNote = (on, text) => cluster.kubectl(`patch secret note -p '{"stringData":{"text":"${text}"}}'`, { on });
  const isReady = async (on) => (await lab.exec(on, 'curl -skf -m 2 https://127.0.0.1:6443/readyz')).status === 0;
  const names = async (on) => (await cluster.nodes({ on })).map((node) => node.replace(/ v\S+/, ''));

  async function holders() {
    const shown = await Promise.all([1, 2, 3].map((i) => lab.sh(i, `ip -o address show to ${FLOATING}/32`)));
    return [1, 2, 3].filter((_, index) => shown[index] !== '');
  }

  /** Which cluster the worker reaches at `server`, by a label that only the restored one gives its Node. */
  const labelSeenAt = (server) =>
    lab.sh(
      WORKER,
      `kubectl --kubeconfig /etc/kubernetes/kubelet.conf --server https://${server} get node w1 -o jsonpath={.metadata.labels.round}`,
    );

  async function assertMembersAgree(hosts) {
    const { revision } = (await status(hosts[0])).header;
    const contents = await Promise.all(
      hosts.map(async (on) => {
        await eventually(
          'a member to catch up',
          async () => BigInt((await status(on)).header.revision) >= BigInt(revision),
        );
        const range = { key: btoa('/'), range_end: btoa('0'), revision, serializable: true };
        const { header, kvs } = await cluster.etcd(on, 'kv/range', range);
        return JSON.stringify([header.cluster_id, kvs]);
      }),
    );
    assert.equal(new Set(contents).size, 1, 'the members hold different data');
  }

  before('build it, with an encrypted Secret, and make a backup', async () => {
    cluster = new Cluster(lab, {
      masters: MASTERS,
      workers: { w1: WORKER },
      roles: ['keys', 'kubernetes'],
      vars: {
        kubernetes_version: '1.32.3',
        kubernetes_pod_network: { cni: 'bridge' },
        kubernetes_floating_ip: FLOATING,
        kubernetes_apiserver_extra_args: { 'encryption-provider-config': KEYS },
      },
    }).write(keyRole(key));
    await cluster.apply();
    await cluster.kubectl('create secret generic note --from-literal text=saved');
    await cluster.command('backup', ['lab.backup']);
  });

  for (let round = 1; round <= ROUNDS; round++) {
    describe(`round ${round}`, () => {
      const [survivor, lost, hosts] = [1, ['cp2', 'cp3'], [2, 3]];
      let old;

      before('lose them', async () => {
        // The leader must be among the lost, since its log is the one that could overwrite the restored member's.
        const statuses = await Promise.all([1, 2, 3].map(status));
        const leader = statuses.findIndex(({ header, leader: id }) => header.member_id === id) + 1;
        if (leader === 1)
          await cluster.etcd(1, 'maintenance/transfer-leadership', { targetID: statuses[1].header.member_id });
        await setNote(1, 'lost');
        old = await status(survivor);
        assert.notEqual(old.leader, old.header.member_id);
        await Promise.all(hosts.map((i) => lab.stop(i)));
        cluster.describe({ absent: lost });
      });

      if (round === 1)
        it("is refused untouched while the inventory would drop the backup's key", async () => {
          const assertRefused = async (reason) => {
            const { failure, summary } = await cluster.command('restore', RESTORE, 1);
            assert.match(failure.message, reason);
            assert.equal(summary.changed, 0);
          };
          cluster.write(keyRole(newKey('one')));
          await assertRefused(/secrets need the secretbox key "one", which your roles leave out of \S+encryption.yml/);
          cluster.write(keyRole(key));
          await cluster.withInventory({ vars: { kubernetes_apiserver_extra_args: undefined } }, () =>
            assertRefused(/would have no encryption-provider-config/),
          );
        });

      it('makes a new etcd cluster, at a higher revision', async () => {
        await cluster.command('restore', RESTORE);
        const { header } = await status(survivor);
        assert.notEqual(header.cluster_id, old.header.cluster_id);
        assert.notEqual(header.member_id, old.header.member_id);
        assert.ok(BigInt(header.revision) > BigInt(old.header.revision) + 1000n);
        assert.equal(await note(survivor), 'saved');
        await setNote(survivor, 'restored');
        await cluster.kubectl(`label node w1 round=${round}`);
      });

      it('takes no kubelet of a master that returns alone', async () => {
        await lab.start(hosts[0]);
        const refused = "journalctl -b -u kubelet | grep -q 'a master from before the restore had this address'";
        await eventually('its kubelet to try', async () => (await lab.exec(hosts[0], refused)).status === 0);
        assert.deepEqual(await names(survivor), ['cp1 Ready', 'w1 Ready']);
      });

      it('keeps its data, address and clients when the old masters have a quorum again', async () => {
        const before = await status(survivor);
        await lab.start(hosts[1]);
        for (const i of hosts) await eventually(`the API server on h${i}`, () => isReady(i), 240);
        for (let look = 0; look < 12; look++) {
          assert.deepEqual(await holders(), [survivor]);
          for (const server of ['127.0.0.1:6444', `${FLOATING}:6443`])
            assert.equal(await labelSeenAt(server), `${round}`);
          await sleep(500);
        }
        const after = await status(survivor);
        assert.deepEqual([after.leader, after.raftTerm], [before.leader, before.raftTerm]);
        assert.equal((await status(hosts[0])).header.cluster_id, old.header.cluster_id);
        assert.deepEqual([await note(survivor), await names(survivor)], ['restored', ['cp1 Ready', 'w1 Ready']]);
        const peers = await lab.sh(WORKER, 'ss -Htn state established dport = 6443');
        for (const i of hosts) assert.ok(!peers.includes(`${lab.address(i)}:`), peers);
      });

      it('is reported as split, also by an inventory without the old masters', async () => {
        const assertSplit = async () => {
          const { status: exit, stderr } = await cluster.run(['status', 'inventory.yml']);
          assert.match(stderr, /the cluster is split: it was restored without cp2, cp3/);
          assert.equal(exit, 1);
        };
        await assertSplit();
        await cluster.withInventory({ masters: { cp1: 1 } }, assertSplit);
      });

      // The life cycle's scenario cleans them while they are absent. Here one apply does both.
      it('cleans the old masters, keeping their data aside, and grows back onto them', async () => {
        cluster.describe({ absent: [] });
        assert.match((await cluster.apply({ status: 1 })).stderr, /not confirmed: clean cp2, cp3/);
        await cluster.apply({ args: ['--yes'] });
        assert.deepEqual(await names(survivor), ['cp1 Ready', 'cp2 Ready', 'cp3 Ready', 'w1 Ready']);
        await assertMembersAgree([1, 2, 3]);
        for (const i of hosts) {
          assert.equal(await note(i), 'restored');
          await lab.sh(i, 'ls -d /var/lib/kprov/kubernetes/before-restore-*/member');
        }
        assert.equal((await holders()).length, 1);
        assert.deepEqual(await cluster.items('validatingadmissionpolicies'), []);
        assert.equal((await cluster.run(['status', 'inventory.yml'])).status, 0);
        await cluster.assertSettled();
      });
    });
  }

  describe('the same backup once more, onto all masters', () => {
    it('cleans no master while one lacks an image that it will need', async () => {
      const running = () => Promise.all([1, 2, 3].map((i) => lab.sh(i, 'pidof etcd')));
      const before = await running();
      await lab.sh(3, 'ctr -n k8s.io images rm registry.k8s.io/kube-scheduler:v1.32.3');
      setFaults(lab, { rules: [{ match: /kube-scheduler/, fault: 404 }] });
      const { failure } = await cluster.command('restore', RESTORE, 1).finally(() => setFaults(lab, {}));
      assert.match(`${failure.host}: ${failure.message}`, /^cp3: .*kube-scheduler/);
      assert.deepEqual(await running(), before);
    });

    it('starts above the revision that clients have seen, so the worker carries on', async () => {
      const kubelet = () => lab.sh(WORKER, 'systemctl show --value -p InvocationID kubelet');
      const [seen, running] = [(await status(1)).header.revision, await kubelet()];
      await cluster.command('restore', RESTORE);
      const { kvs } = await cluster.etcd(1, 'kv/range', { key: btoa('/registry/minions/w1') });
      assert.ok(BigInt(kvs[0].mod_revision) > BigInt(seen));
      assert.deepEqual([await note(2), await kubelet()], ['saved', running]);
      await assertMembersAgree([1, 2, 3]);
      await cluster.assertServiceWorks('w1', 'w1');
      await cluster.assertSettled();
    });
  });
});
