import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS, eventually } from '../support/cluster.js';
import { assertDiagnosed, clusterForFaults, kubeadmPatch, provoke } from '../support/faults.js';
import { retriesOf } from '../support/mirror.js';

describe('a slow link to the registry', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 1 });
  let cluster;

  const throttle = (match) =>
    lab.sh(
      1,
      `nft 'add table ip slow; flush table ip slow
      add chain ip slow rules { type filter hook input priority -5; }; add rule ip slow rules tcp sport 443 ${match} drop'`,
    );

  before('install the packages', async () => {
    cluster = new Cluster(lab, { masters: { cp1: 1 } });
    await cluster.withInventory({ vars: { kubernetes_image_repository: 'registry.k8s.io/nowhere' } }, () =>
      cluster.apply({ status: 1 }),
    );
    await lab.sh(1, 'apt-get install -y nftables');
  });

  it('is given up when a pull stands still', async () => {
    await throttle('quota over 5 mbytes');
    const result = await cluster.apply({ status: 1 });
    const { failure, story } = result;
    assert.match(failure.message, /^cp1 cannot pull .*\[image-unreachable\]$/, story);
    // The retries cannot even connect.
    assert.match(failure.detail, /i\/o timeout/);
    assert.deepEqual(
      retriesOf(result).map((message) => /: (.*);/.exec(message)[1]),
      ['it timed out', 'it timed out'],
    );
  });

  it("is waited for while data comes, and kubeadm's error then leads, not its warnings", async () => {
    await throttle('limit rate over 300 kbytes/second');
    const { result } = cluster.start(['apply', 'inventory.yml', '--json']);
    await sleep(85_000);
    await lab.sh(1, 'mkdir -p /var/lib/etcd/other; nft delete table ip slow');
    const { failure, tasks, story } = await result;
    assert.equal(tasks.find(({ task }) => task === 'Images').status, 'changed', story);
    assert.match(failure.message, /^kubeadm failed: \[ERROR DirAvailable--var-lib-etcd\]/);
    assert.doesNotMatch(story, /\[WARNING/);
  });
});

describe('a control plane', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 1 });
  let cluster;

  before(async () => {
    const vars = { kubernetes_version: '1.33.4', kubernetes_pod_network: { cni: 'none' } };
    cluster = await clusterForFaults(lab, 1, vars);
  });

  const apiServer = () => lab.sh(1, 'cat /etc/kubernetes/manifests/kube-apiserver.yaml');

  it('on slow hardware is waited for, by kprov and by its probes, and needs no pod network to finish', async () => {
    const starved = kubeadmPatch('kube-apiserver', {
      resources: { requests: { cpu: '250m' }, limits: { cpu: '250m' } },
    });
    const { result } = await provoke(cluster, starved, CLUSTER_TEST_MS);
    assert.equal(result.status, 0, result.story);
    assert.match(await apiServer(), /startupProbe:\s+failureThreshold: 90/);
    assert.deepEqual(await cluster.nodes(), ['cp1 v1.33.4 NotReady']);
    await cluster.apply();
  });

  it('whose new API server exits during an upgrade gets its old one back, and is upgraded after the fix', async () => {
    // kubeadm would not upgrade a node without a pod network.
    const passedOver = ['CreateJob', 'ControlPlaneNodesReady'];
    cluster.describe({ vars: { kubernetes_version: '1.34.3', kubernetes_ignore_preflight_errors: passedOver } });
    const fault = {
      ...kubeadmPatch('kube-apiserver', { args: ['--nonsense'] }),
      args: ['--yes'],
      id: 'component-flag',
      message: /^kube-apiserver on cp1 exits: Error: unknown flag: --nonsense/,
    };
    await assertDiagnosed(cluster, fault, (await provoke(cluster, fault, CLUSTER_TEST_MS)).result);
    assert.match(await apiServer(), /kube-apiserver:v1.33.4/);
    await eventually('the API to be back', () => cluster.kubectl('get --raw /readyz').then(Boolean, () => false));
    await cluster.apply({ args: ['--yes'] });
    assert.deepEqual(await cluster.nodes(), ['cp1 v1.34.3 NotReady']);
    await cluster.assertSettled();
  });
});
