import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { releaseBrokenDeb } from '../support/broken-containerd.js';
import { Cluster, eventually } from '../support/cluster.js';
import { budget, create, deployWeb, startClient } from '../support/web-service.js';

const TIMEOUT_MS = 20 * 60_000;
const VARS = { kubernetes_version: '1.34.3', kubernetes_pod_network: { cni: 'bridge' } };
const ONE_MASTER = { masters: { cp1: 1 }, workers: { w1: 2, w2: 3 } };

const onAll = ({ hosts, lab }, script) => Promise.all(hosts.map((i) => lab.sh(i, script)));
const wanting = (cluster, source, version) =>
  cluster.describe({ vars: { kubernetes_containerd_source: source, kubernetes_containerd_version: version } });
const disruptions = ({ tasks }) =>
  tasks.flatMap(({ host, changes }) =>
    changes.flatMap(
      ({ summary }) => /^(drain|replace|roll back|uncordon)\b/.exec(summary)?.[0].concat(` ${host}`) ?? [],
    ),
  );
const updatesOf = (...names) => names.flatMap((name) => [`drain ${name}`, `replace ${name}`, `uncordon ${name}`]);

/** Every node is Ready and open for pods, reports that major version, and runs no shim of a package that is gone. */
async function assertRuns(cluster, major) {
  const nodes = (await cluster.items('nodes')).map(({ spec, status }) => [
    /\d+/.exec(status.nodeInfo.containerRuntimeVersion)[0],
    status.conditions.find(({ type }) => type === 'Ready').status,
    spec.unschedulable ?? false,
  ]);
  assert.deepEqual(
    nodes,
    cluster.hosts.map(() => [major, 'True', false]),
  );
  const oldShims = "ls -l /proc/[0-9]*/exe 2>/dev/null | grep -c 'shim.*deleted'; true";
  assert.deepEqual(
    await onAll(cluster, oldShims),
    cluster.hosts.map(() => '0'),
  );
  assert.equal(await cluster.lab.sh(1, 'pgrep -cx kube-apiserver'), '1');
}

/** With clients on the first and the last host. */
async function withoutFailedRequests(lab, work) {
  const stops = await Promise.all([1, 3].map((i) => startClient(lab, i)));
  let clients;
  await work().finally(async () => (clients = await Promise.all(stops.map((stop) => stop()))));
  for (const { requests, failed } of clients) {
    console.log(`      ${failed.length} of ${requests} requests failed`);
    assert.deepEqual(failed, []);
  }
}

describe('updating containerd on a live cluster', function () {
  this.timeout(TIMEOUT_MS);
  const lab = useLab({ hosts: 3 });
  let cluster;

  before('build it, with a Service', async () => {
    const vars = {
      ...VARS,
      kubernetes_containerd_config: { plugins: { 'io.containerd.grpc.v1.cri': { max_concurrent_downloads: 9 } } },
      kubernetes_before_node: 'before.yml',
      kubernetes_after_node: 'after.yml',
    };
    cluster = new Cluster(lab, { ...ONE_MASTER, vars });
    cluster.write({
      'before.yml': [{ shell: 'echo before >>/run/hooks' }],
      'after.yml': [{ shell: 'echo after >>/run/hooks' }],
    });
    await cluster.apply();
    await deployWeb(cluster, 2);
  });

  it('lists what would block the drains, before it touches anything', async () => {
    const { failure, changes } = await wanting(cluster, 'docker', '2.1').apply({ status: 1 });
    await create(cluster, budget(1));
    assert.match(failure.message, /^refusing to update containerd.*budget default\/web allows no eviction/s);
    assert.deepEqual(changes, []);
  });

  it('is planned with the drains and the new config', async () => {
    const plan = await wanting(cluster, 'docker', '2.1').plan({ status: 2 });
    for (const name of ['cp1', 'w1', 'w2'])
      assert.ok(disruptions(plan).join().includes(`drain ${name},replace ${name}`), plan.story);
    assert.match(plan.stdout, /replace containerd 1\.7\S+ with containerd.io 2\.1".*\+version = 3/);
  });

  it('goes from 1.7 to 2.x, resumes after a kill, and keeps the Service answering', async () => {
    await withoutFailedRequests(lab, async () => {
      const first = wanting(cluster, 'docker', '2.1').start(['apply', 'inventory.yml', '--json']);
      const isInstalling = async (i) =>
        (await lab.exec(i, 'test -e /var/lib/kprov/kubernetes/containerd-update-v1/stage')).status === 0;
      const reachesWorker = async () => first.exitCode !== null || (await isInstalling(2)) || isInstalling(3);
      await eventually("a worker's update", reachesWorker, 600);
      first.kill('SIGKILL');
      const killed = await first.result;
      assert.equal(killed.status, null, killed.story);
      const [one, other] = disruptions(killed).includes('drain w1') ? ['w1', 'w2'] : ['w2', 'w1'];
      assert.deepEqual(disruptions(killed), [...updatesOf('cp1'), `drain ${one}`]);
      assert.deepEqual(disruptions(await cluster.apply()), [`uncordon ${one}`, ...updatesOf(other)]);
    });
    await assertRuns(cluster, '2');
    assert.deepEqual(await onAll(cluster, 'xargs </run/hooks'), Array(3).fill('before after'));
    assert.match(await lab.sh(2, 'containerd config dump'), /cri.v1.images'\][^[]*max_concurrent_downloads = 9/);
    await cluster.assertSettled();
  });

  const faults = [
    ['does not start', '2.2.90', 'containerd', /containerd: built for another machine/],
    ['cannot run pods', '2.2.91', 'runc', /cannot start: .*runc did not terminate successfully/],
  ];
  for (const [fault, version, program, cause] of faults) {
    it(`rolls back a runtime that ${fault}, and stops at that node`, async () => {
      await Promise.all([2, 3].map((i) => releaseBrokenDeb(lab, i, version, program)));
      const state = () =>
        onAll(cluster, 'dpkg-query -W containerd.io; apt-mark showhold; cat /etc/containerd/config.toml');
      const [before, processes] = [await state(), await cluster.processes()];
      const broken = { kubernetes_containerd_version: version };
      await withoutFailedRequests(lab, async () => {
        const result = await cluster.withInventory({ hostVars: { w1: broken, w2: broken } }, () =>
          cluster.apply({ status: 1 }),
        );
        const { host, message, detail } = result.failure;
        assert.match(`${message}\n${detail}`, cause, result.story);
        assert.ok(
          disruptions(result).every((step) => step.endsWith(host)),
          result.story,
        );
        const restarted = (await cluster.restartedSince(processes)).filter((name) => name.endsWith(' containerd'));
        assert.deepEqual(restarted, [`h${cluster.layout.workers[host]} containerd`]);
      });
      assert.deepEqual(await state(), before);
      await assertRuns(cluster, '2');
    });
  }

  it('goes back to 1.7, and keeps the Service answering', async () => {
    await withoutFailedRequests(lab, () => wanting(cluster, 'distribution').apply());
    await assertRuns(cluster, '1');
    await cluster.assertServiceWorks('w1', 'w2');
    await cluster.assertSettled();
  });
});

describe('updating containerd on three masters', function () {
  this.timeout(TIMEOUT_MS);
  const lab = useLab({ hosts: 3 });

  it('takes them one by one, so that the API always serves', async () => {
    const cluster = new Cluster(lab, { masters: { cp1: 1, cp2: 2, cp3: 3 }, vars: VARS });
    await cluster.apply();
    const read = (i) =>
      `kubectl --kubeconfig /etc/kubernetes/admin.conf --server https://${lab.address(i)}:6443 --request-timeout 10s get namespace default -o name`;
    const client = lab.sh(
      1,
      `until rm /run/done; do ${[1, 2, 3].map(read).join(' || ')} || date -u +%T; sleep 1; done 2>/dev/null`,
    );
    const result = await wanting(cluster, 'docker')
      .apply()
      .finally(() => lab.sh(1, 'touch /run/done'));
    assert.deepEqual(disruptions(result), updatesOf('cp1', 'cp2', 'cp3'));
    assert.deepEqual([...new Set((await client).split('\n'))], ['namespace/default']);
    await assertRuns(cluster, '2');
    await cluster.assertSettled();
  });
});

describe('upgrading an Ubuntu master, which alone has systemd-resolved, and workers with dnf 5 and dnf 4', function () {
  this.timeout(TIMEOUT_MS);
  const lab = useLab({ hosts: ['ubuntu', 'fedora', 'rocky9'] });
  let cluster;

  before("build it, with the master's resolver file stored as plain kubeadm does", async () => {
    const vars = { ...VARS, kubernetes_version: '1.33.4', kubernetes_firewall: 'disabled' };
    cluster = new Cluster(lab, { ...ONE_MASTER, vars });
    await cluster.apply();
    const [stored] = await cluster.items('configmaps -n kube-system --field-selector metadata.name=kubelet-config');
    stored.data.kubelet += 'resolvConf: /run/systemd/resolve/resolv.conf\n';
    await cluster.kubectl('replace -f -', { input: JSON.stringify(stored) });
  });

  it('asks first, and moves containerd before Kubernetes', async () => {
    wanting(cluster, 'docker').describe({ vars: { kubernetes_version: '1.34.3' } });
    assert.match((await cluster.apply({ status: 1 })).stderr, /not confirmed: upgrade the cluster lab/);
    // Rocky has had Docker's containerd from the start.
    assert.deepEqual(disruptions(await cluster.apply({ args: ['--yes'] })), [
      ...updatesOf('cp1', 'w1'),
      ...['cp1', 'w1', 'w2'].flatMap((name) => [`drain ${name}`, `uncordon ${name}`]),
    ]);
    assert.deepEqual(await cluster.nodes(), ['cp1 v1.34.3 Ready', 'w1 v1.34.3 Ready', 'w2 v1.34.3 Ready']);
    await assertRuns(cluster, '2');
    await cluster.assertSettled();
  });

  it('leaves each node its own resolver file', async () => {
    for (const log of await onAll(cluster, 'journalctl --no-pager -u kubelet'))
      assert.doesNotMatch(log, /resolv.conf: no such file/);
    await lab.sh(1, 'grep -x "resolvConf: /run/systemd/resolve/resolv.conf" /var/lib/kubelet/config.yaml');
    await cluster.assertServiceWorks('w1', 'w2');
  });
});
