import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS } from '../support/cluster.js';

const MANIFEST = '/etc/kubernetes/manifests/kube-scheduler.yaml';

describe('reconfiguring a live cluster', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 3 });
  let cluster;

  before('build it, with a workload', async () => {
    const vars = {
      kubernetes_version: '1.34.3',
      kubernetes_pod_network: { cni: lab.hasFlannel ? 'flannel' : 'bridge' },
      kubernetes_containerd_source: 'docker',
      kubernetes_api_endpoint: lab.address(1),
    };
    cluster = new Cluster(lab, { masters: { cp1: 1 }, workers: { w1: 2, w2: 3 }, vars });
    await cluster.apply();
    await cluster.kubectl('run work --image registry.k8s.io/e2e-test-images/busybox:lab -- sleep 9999');
    await cluster.kubectl('wait --for=condition=Ready pod/work --timeout=120s');
  });

  const commandLine = (program) => lab.sh(1, `ps -ww -o args= -C ${program}`);
  const stored = (name) => cluster.kubectl(`-n kube-system get configmap ${name} -o jsonpath={.data}`);

  it('brings a flag, a SAN and a kubelet setting into effect, and restarts no workload', async () => {
    const before = await cluster.processes();
    cluster.describe({
      vars: {
        kubernetes_apiserver_extra_args: { 'event-ttl': '2h' },
        kubernetes_scheduler_extra_args: '--v=1',
        kubernetes_cert_sans: ['api.example.com'],
        kubernetes_config_kubelet_configuration: { maxPods: 150 },
      },
    });
    const plan = await cluster.plan({ status: 2 });
    assert.match(plan.stdout, /\+ {4}- --event-ttl=2h/);
    assert.deepEqual((await cluster.apply()).withStatus('changed'), plan.withStatus('changed'));

    assert.match(await commandLine('kube-apiserver'), /--event-ttl=2h/);
    const viaName = `curl -s --cacert /etc/kubernetes/pki/ca.crt --connect-to ::${lab.address(1)}:6443 https://api.example.com/livez`;
    assert.equal(await lab.sh(2, viaName), 'ok');
    assert.equal(
      JSON.parse(await cluster.kubectl('get --raw /api/v1/nodes/w2/proxy/configz')).kubeletconfig.maxPods,
      150,
    );
    assert.match(await stored('kubeadm-config'), /api.example.com.*event-ttl/);
    assert.match(await stored('kubelet-config'), /maxPods: 150/);
    const restarted = await cluster.restartedSince(before);
    // With one master, the controller manager loses its lease while the API server is away.
    assert.deepEqual(
      restarted.filter((name) => !/kubelet|^kube-(apiserver|scheduler|controller-manager)/.test(name)),
      [],
    );
    await cluster.assertSettled();
  });

  it('removes a setting that is removed, and undoes a hand edit', async () => {
    await lab.sh(1, `sed -i 's/--leader-elect=true/--leader-elect=false/' ${MANIFEST}`);
    await cluster.kubectl(`-n kube-system patch configmap kubelet-config -p '{"data":{"kubelet":"{}"}}'`);
    const result = await cluster
      .describe({ vars: { kubernetes_scheduler_extra_args: undefined, kubernetes_cert_sans: undefined } })
      .apply();
    assert.deepEqual(result.withStatus('changed'), [
      'cp1: API server certificate',
      "cp1: Save the node's state file",
      'cp1: Scheduler',
      'cp1: Stored configuration',
    ]);
    assert.match(await commandLine('kube-scheduler'), /--leader-elect=true$/);
    assert.match(await stored('kubelet-config'), /maxPods: 150/);
    await cluster.assertSettled();
  });

  it('rolls a nonsense API server flag back, with the cause shown and the API answering', async () => {
    await cluster.withInventory({ vars: { kubernetes_apiserver_extra_args: { nonsense: 1 } } }, async () => {
      const { failure } = await cluster.apply({ status: 1 });
      assert.equal(
        failure.message,
        'kube-apiserver was rolled back, because with the new settings it exited: Error: unknown flag: --nonsense',
      );
    });
    assert.equal(await cluster.kubectl('get --raw /readyz'), 'ok');
    assert.doesNotMatch(await stored('kubeadm-config'), /nonsense/);
    assert.equal((await cluster.apply()).summary.changed, 0);
  });

  it("rolls kube-proxy's configuration in the apply that restarts the API server, and back from a bad one", async () => {
    const configured = (value, ttl) => ({
      vars: {
        kubernetes_config_kube_proxy_configuration: value,
        kubernetes_apiserver_extra_args: { 'event-ttl': ttl },
      },
    });
    const assertInEffect = async () => {
      for (const i of cluster.hosts)
        assert.match(await lab.sh(i, 'curl -s 127.0.0.1:10249/configz'), /"MinSyncPeriod":"2s"/i, `on h${i}`);
    };
    await cluster.describe(configured({ iptables: { minSyncPeriod: '2s' } }, '3h')).apply();
    await assertInEffect();
    await cluster.withInventory(configured({ metricsBindAddress: 'nonsense' }, '3h'), async () => {
      const { failure } = await cluster.apply({ status: 1 });
      assert.match(
        failure.message,
        /^kube-proxy's configuration was rolled back, because kube-proxy-\w+ exited: .*nonsense/,
      );
    });
    await assertInEffect();
    // The pods were replaced, so a connectivity test is pending, and nothing else.
    assert.equal((await cluster.apply()).summary.changed, 0);
    await cluster.assertSettled();
  });

  it("ends only when all of the pod network's pods have its new template, or its new ConfigMap", async function () {
    if (!lab.hasFlannel) this.skip();
    const pods = () => cluster.items('pods -n kube-flannel');
    const release = async (version, manifest) => {
      const url = `https://files.lab.test/flannel-${version}.yml`;
      await lab.publish(url, manifest);
      const vars = {
        kubernetes_flannel_version: version,
        kubernetes_flannel_url: url,
        kubernetes_flannel_sha256: createHash('sha256').update(manifest).digest('hex'),
      };
      const before = (await pods()).map(({ metadata }) => metadata.uid);
      await cluster.describe({ vars }).apply();
      const states = (await pods()).map(({ metadata, status }) =>
        before.includes(metadata.uid) ? 'old' : status.containerStatuses?.[0].ready,
      );
      assert.deepEqual(states, [true, true, true]);
    };
    const upstream = await lab.sh(1, 'cat /var/lib/kprov/kubernetes/kube-flannel.yml');
    const slow = upstream
      .replace(/^ {2}selector:$/m, '  minReadySeconds: 15\n$&')
      .replace('name: EVENT_QUEUE_DEPTH', 'name: QUEUE_DEPTH');
    await release('0.28.10', slow);
    await release(
      '0.28.11',
      slow.replace('minReadySeconds: 15', 'minReadySeconds: 0').replace('"cniVersion":', '"cniVersion" :'),
    );
    await cluster.assertSettled();
  });

  it('lets a broken containerd setting reach one node, and rolls it back there', async () => {
    const before = await cluster.processes();
    const broken = {
      kubernetes_containerd_config: {
        plugins: { 'io.containerd.cri.v1.runtime': { containerd: { default_runtime_name: 'nonsense' } } },
      },
    };
    await cluster.withInventory({ hostVars: { w1: broken, w2: broken } }, async () => {
      const { failure, messages, story } = await cluster.apply({ status: 1 });
      assert.match(`${failure.message}\n${failure.detail}`, /containerd does not serve the CRI.*nonsense/s, story);
      assert.equal(messages.at(-1), 'the node was rolled back after the failure above');
      assert.deepEqual(
        await cluster
          .restartedSince(before)
          .then((names) => names.filter((name) => /^h\d containerd|^work$/.test(name))),
        [`h${failure.host === 'w1' ? 2 : 3} containerd`],
      );
    });
    assert.equal((await cluster.apply()).summary.changed, 0);
  });

  it("does not point etcd at other data, even to undo someone's edit", async () => {
    await lab.sh(
      1,
      `cd /etc/kubernetes; ln -s etcd /var/lib/moved; sed -i 's,path: /var/lib/etcd,path: /var/lib/moved,' manifests/etcd.yaml`,
    );
    const { failure } = await cluster.apply({ status: 1 });
    assert.equal(failure.message, 'data-dir of etcd would change, which could lose data');
  });
});
