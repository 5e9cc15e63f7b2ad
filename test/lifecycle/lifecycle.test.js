import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { useLab } from '../lab/hooks.js';
import { Cluster, eventually } from '../support/cluster.js';
import { applyUntil } from '../support/interruptions.js';
import { buildRelease } from '../support/released.js';
import { deployWeb, startClient } from '../support/web-service.js';
import { Writer } from './writer.js';

const [OLD, NEW] = ['1.33.4', '1.34.3'];
const FLOATING = '10.213.0.9';
const MASTERS = { cp1: 1, cp2: 2, cp3: 3 };
const WORKER = 4;
const FOLDER = '/etc/api-server';
const YES = ['--yes'];

const encryption = {
  apiVersion: 'apiserver.config.k8s.io/v1',
  kind: 'EncryptionConfiguration',
  resources: [
    {
      resources: ['secrets'],
      providers: [{ secretbox: { keys: [{ name: 'one', secret: randomBytes(32).toString('base64') }] } }],
    },
  ],
};
const auditPolicy = (rule) => ({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules: [rule] });

describe("a cluster's life, with a workload and a client that writes throughout", function () {
  this.timeout(20 * 60_000);
  this.bail(true);
  const lab = useLab({ hosts: 4 });
  let cluster, writer, lost;

  const holders = async () => {
    const shown = await Promise.all([1, 2, 3].map((i) => lab.sh(i, `ip -o address show to ${FLOATING}/32`)));
    return [1, 2, 3].filter((_, index) => shown[index] !== '');
  };

  async function assertReady(version) {
    const names = [...Object.keys(MASTERS), 'w1'].filter((name) => !cluster.layout.absent?.includes(name));
    assert.deepEqual(
      await cluster.nodes(),
      names.map((name) => `${name} v${version} Ready`),
    );
  }

  async function assertServingThrough(work) {
    const stopClient = await startClient(lab, WORKER);
    let failed;
    await work().finally(async () => ({ failed } = await stopClient()));
    assert.deepEqual(failed, []);
  }

  afterEach('no acknowledged write is lost', async function () {
    if (this.currentTest.state === 'passed') await writer.assertNothingLost();
  });

  after(() => writer?.stop());

  it('is built by the released kprov', async () => {
    cluster = new Cluster(lab, {
      masters: MASTERS,
      workers: { w1: WORKER },
      roles: ['api-files', 'kubernetes'],
      vars: {
        kubernetes_version: OLD,
        kubernetes_pod_network: { cni: lab.hasFlannel ? 'flannel' : 'bridge' },
        kubernetes_floating_ip: FLOATING,
        kubernetes_allow_pods_on_control_plane: true,
        kubernetes_apiserver_extra_args: {
          'encryption-provider-config': `${FOLDER}/encryption.yml`,
          'audit-policy-file': `${FOLDER}/audit.yml`,
          'audit-log-path': '-',
        },
        kubernetes_apiserver_extra_volumes: [{ name: 'files', hostPath: FOLDER, mountPath: FOLDER }],
      },
    }).write({
      'roles/api-files/files/encryption.yml': encryption,
      'roles/api-files/files/audit.yml': auditPolicy({ level: 'None' }),
      'roles/api-files/tasks/main.yml': [
        {
          when: '"masters" in group_names',
          block: [
            { file: { path: FOLDER, state: 'directory' } },
            {
              copy: { src: '{{ item }}', dest: `${FOLDER}/{{ item }}`, mode: '0600' },
              loop: ['encryption.yml', 'audit.yml'],
            },
          ],
        },
      ],
    });
    cluster.program = buildRelease();
    await cluster.apply();
    cluster.program = undefined;
    await assertReady(OLD);
    await deployWeb(cluster, 1);
    writer = new Writer(cluster);
    await writer.start(FLOATING);
  });

  it('is taken over by this one, which restarts no pod', async () => {
    const before = await cluster.processes();
    await assertServingThrough(() => cluster.apply());
    assert.deepEqual(
      (await cluster.restartedSince(before)).filter((name) => !name.endsWith(' containerd')),
      [],
    );
    await cluster.assertSettled();
  });

  it("gets one component's new flag and another's new policy file in one apply", async () => {
    cluster
      .write({ 'roles/api-files/files/audit.yml': auditPolicy({ level: 'Metadata', nonResourceURLs: ['/version'] }) })
      .describe({ vars: { kubernetes_controller_manager_extra_args: { 'terminated-pod-gc-threshold': 500 } } });
    await assertServingThrough(() => cluster.apply());
    for (const on of cluster.masters) {
      assert.match(await lab.sh(on, 'pgrep -af ^kube-controller-manager'), /--terminated-pod-gc-threshold=500/);
      await cluster.kubectl(`--server https://${lab.address(on)}:6443 get --raw /version`, { on });
      const logged = `grep -q '"requestURI":"/version' /var/log/pods/kube-system_kube-apiserver-*/*/*.log`;
      await eventually(`h${on} to audit a request`, async () => (await lab.exec(on, logged)).status === 0, 10);
    }
    await cluster.assertSettled();
  });

  it('is upgraded by one minor, though the first attempt is killed half way', async () => {
    cluster.describe({ vars: { kubernetes_version: NEW } });
    await assertServingThrough(async () => {
      const { status, story } = await applyUntil(cluster, { host: 'cp2', task: 'Drain' }, (run) => run.kill('SIGKILL'));
      assert.equal(status, null, story);
      const kubelets = (await cluster.nodes()).map((node) => node.split(' ')[1]);
      assert.deepEqual(new Set(kubelets), new Set([`v${OLD}`, `v${NEW}`]));
      await cluster.apply({ args: YES });
    });
    await assertReady(NEW);
    assert.deepEqual(await cluster.items('nodes --field-selector spec.unschedulable=true'), []);
    const pods = await cluster.items('pods -n kube-system');
    const images = pods.map(({ spec }) => spec.containers[0].image).filter((image) => image.includes('/kube-'));
    assert.deepEqual(new Set(images.map((image) => image.split(':')[1])), new Set([`v${NEW}`]));
    await cluster.assertSettled();
  });

  it("is restored from a backup after two masters are lost, etcd's leader among them", async () => {
    const backupAt = Date.now();
    await cluster.command('backup', ['lab.backup']);
    await writer.awaitWrites(10);

    const statuses = await Promise.all(cluster.masters.map((on) => cluster.etcd(on, 'maintenance/status')));
    const survivor = statuses.findLastIndex(({ header, leader }) => header.member_id !== leader);
    lost = Object.keys(MASTERS).filter((_, index) => index !== survivor);
    await Promise.all(lost.map((name) => lab.stop(MASTERS[name])));
    writer.forfeit(backupAt, Date.now());

    await cluster.describe({ absent: lost }).command('restore', ['lab.backup', ...YES]);
    await assertReady(NEW);
    await cluster.assertServiceWorks('w1', 'w1');
  });

  it('is not disturbed by the old masters when they return with a quorum of their own', async () => {
    const [survivor] = cluster.masters;
    const before = await cluster.etcd(survivor, 'maintenance/status');
    await Promise.all(lost.map((name) => lab.start(MASTERS[name])));
    const isReady = async (name) =>
      (await lab.exec(MASTERS[name], 'curl -skf -m 2 https://127.0.0.1:6443/readyz')).status === 0;
    for (const name of lost) await eventually(`the API server of ${name}`, () => isReady(name), 240);
    // Long enough for an election of the address's holder.
    await writer.awaitWrites(40);

    assert.deepEqual(await holders(), [survivor]);
    const after = await cluster.etcd(survivor, 'maintenance/status');
    assert.deepEqual([after.header.cluster_id, after.raftTerm], [before.header.cluster_id, before.raftTerm]);
    await assertReady(NEW);
    await cluster.assertServiceWorks('w1', 'w1');
    assert.equal((await cluster.run(['status', 'inventory.yml'])).status, 1);
  });

  it('cleans the old masters with the next apply', async () => {
    await cluster.apply({ args: YES });
    for (const name of lost)
      assert.equal((await lab.exec(MASTERS[name], 'pidof etcd kube-apiserver keepalived')).stdout, '');
  });

  it('grows back to three masters', async () => {
    await cluster.describe({ absent: [] }).apply();
    await assertReady(NEW);
    assert.equal((await cluster.etcd(1, 'cluster/member/list')).members.length, 3);
    assert.equal((await holders()).length, 1);
    await cluster.kubectl('rollout status deployment/web --timeout=120s');
    await cluster.assertServiceWorks(lost[0], 'w1');
    await cluster.assertSettled();
    console.log(`      ${writer.count} writes were acknowledged`);
  });
});
