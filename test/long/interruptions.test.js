import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS, eventually } from '../support/cluster.js';
import { applyUntil, drawPoints, Ordeal, SEED, seeded } from '../support/interruptions.js';
import { rounds } from '../support/rounds.js';
import { printed } from '../support/scenes.js';

const VERSION = '1.34.3';
const ALONE = { masters: { cp1: 1 } };
const WITH_WORKER = { masters: { cp1: 1 }, workers: { w1: 2 } };
const TWO_MASTERS = { masters: { cp1: 1, cp2: 2 } };

function clusterOn(lab, layout, version = VERSION) {
  const network = { cni: lab.hasFlannel ? 'flannel' : 'bridge' };
  return new Cluster(lab, { ...layout, vars: { kubernetes_version: version, kubernetes_pod_network: network } });
}

describe(`interruptions, with KPROV_SEED=${SEED}`, function () {
  this.timeout(CLUSTER_TEST_MS);

  describe('two masters', () => {
    const lab = useLab({ hosts: 2 });
    let cluster, ordeal;

    before(() => (ordeal = new Ordeal((cluster = clusterOn(lab, TWO_MASTERS)))));

    /** Cuts the host's power as soon as `condition` holds on it, and boots it again. */
    async function cutPower(i, point, condition) {
      const { status, failure, story } = await applyUntil(cluster, point, async (child) => {
        await eventually(condition, async () => child.exitCode !== null || (await lab.exec(i, condition)).status === 0);
        await lab.stop(i);
      });
      assert.deepEqual([status, failure.status], [1, 'unreachable'], story);
      await lab.start(i);
      await lab.sh(i, 'test -e /var/lib/kprov/kubernetes/unfinished');
    }

    it("stop at a full disk, once within the CA's files and once after them", async () => {
      await lab.sh(1, 'mkdir -p /etc/kubernetes/pki; mount -t tmpfs -o size=4k full /etc/kubernetes/pki');
      for (const size of ['28k', '1m']) {
        assert.match((await cluster.apply({ status: 1 })).story, /no space left/i);
        await lab.sh(1, `mount -o remount,size=${size} /etc/kubernetes/pki`);
      }
      await lab.sh(1, 'cd /etc/kubernetes; cp -a pki kept; umount pki; rmdir pki; mv kept pki');
    });

    it('go on to an init, in which the power fails', async () => {
      // The lab's disks lose nothing with the power, while a real one may leave a new file empty.
      const lose = 'cd /etc/kubernetes && truncate -s 0 pki/front-proxy-client.crt pki/sa.pub scheduler.conf';
      await cutPower(1, { host: 'cp1', task: 'kubeadm init' }, `test -d /var/lib/etcd/member/wal && ${lose}`);
    });

    it('go on to a join, in which the power fails, and then converge with their CA and etcd', async () => {
      const identity = () => lab.sh(1, 'sha256sum /etc/kubernetes/pki/ca.crt; stat -c "%i %W" /var/lib/etcd/member');
      const before = await identity();
      const cut = cutPower(2, { host: 'cp2', task: 'kubeadm join' }, 'test -d /var/lib/etcd/member/wal');
      await Promise.all([cut, Promise.race([cut, eventually('the API', () => ordeal.writeData(), 240)])]);
      await ordeal.assertConverges(VERSION);
      assert.equal(await identity(), before);
    });

    it('have one writer, though two inventories list one of them each', async () => {
      const [first, second] = [{ cp1: 1 }, { cp2: 2 }].map((masters) => clusterOn(lab, { masters }));
      const hold = [{ name: 'hold', shell: 'sleep 60' }];
      first.describe({ roles: ['hold', 'kubernetes'] }).write({ 'roles/hold/tasks/main.yml': hold });
      const child = first.start(['apply', 'inventory.yml', '--json']);
      await printed(child, /"task":"hold"/);
      const { failure, summary, story } = await second.apply({ status: 1 });
      child.kill('SIGKILL');
      assert.match(failure.message, new RegExp(`holds the cluster's lock: .*pid ${child.pid},`));
      assert.deepEqual([summary.changed, summary.failed], [0, 1], story);
    });
  });

  describe('a master and a worker', () => {
    const lab = useLab({ hosts: 2 });
    let ordeal;

    before(() => (ordeal = new Ordeal(clusterOn(lab, WITH_WORKER, '1.33.4'))));

    it('are built after the network was cut', async () => {
      await Promise.all([1, 2].map((i) => lab.sh(i, 'apt-get update -qq && apt-get install -qqy nftables')));
      const onBoth = (script) => Promise.all([1, 2].map((i) => lab.sh(i, script)));
      const cut = `nft 'table inet cut { chain in { type filter hook input priority 0; tcp dport 22 drop; }; }'`;
      const [, point] = await drawPoints(ordeal.cluster, seeded(`${SEED} cut`), 2);
      console.log(`        cut ${point.delayMs} ms after ${point.host}: ${point.task}`);
      const { status, failure, story } = await applyUntil(ordeal.cluster, point, () => onBoth(cut));
      assert.deepEqual([status, failure.status], [1, 'unreachable'], story);
      await ordeal.writeData();
      await onBoth('nft delete table inet cut');
      await ordeal.assertConverges('1.33.4');
    });

    it('are upgraded after 5 kills', async () => {
      // So that this test can also be run alone.
      await ordeal.cluster.apply();
      assert.ok(await ordeal.writeData());
      ordeal.cluster.describe({ vars: { kubernetes_version: VERSION } });
      await ordeal.killAt(await drawPoints(ordeal.cluster, seeded(`${SEED} upgrade`), 5));
      await ordeal.assertConverges(VERSION);
      assert.equal(ordeal.kills, 5);
    });
  });

  const layouts = [TWO_MASTERS, WITH_WORKER, ALONE, WITH_WORKER, ALONE].slice(0, rounds({ few: 1, all: 5 }));
  for (const [i, layout] of layouts.entries()) {
    const nodes = Object.keys({ ...layout.masters, ...layout.workers });

    describe(`build ${i + 1}, of ${nodes.join(' and ')}`, () => {
      const lab = useLab({ hosts: nodes.length });

      it('converges after 4 kills', () =>
        new Ordeal(clusterOn(lab, layout)).killBuilds(4, seeded(`${SEED} build ${i}`), VERSION));
    });
  }
});
