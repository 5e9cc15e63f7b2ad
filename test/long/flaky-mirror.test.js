import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS } from '../support/cluster.js';
import { stopBeforeKubeadm } from '../support/environment.js';
import { expiredKey, retriesOf, serveKeys, setFaults } from '../support/mirror.js';
import { roleProject } from '../support/project.js';
import { rounds } from '../support/rounds.js';

const CHART = `set -e; curl -sfo /usr/local/bin/helm https://files.lab.test/helm; chmod +x /usr/local/bin/helm
  mkdir -p /root/greeter/templates /root/charts; cd /root
  echo '{ apiVersion: v2, name: greeter, version: 1.0.0 }' >greeter/Chart.yaml
  echo '{ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "{{ .Release.Name }}" } }' >greeter/templates/map.yaml
  helm package greeter -d charts; helm repo index charts`;

async function installAddons(lab) {
  const repository = 'https://files.lab.test/charts';
  await lab.sh(1, CHART);
  for (const name of ['index.yaml', 'greeter-1.0.0.tgz'])
    await lab.publish(`${repository}/${name}`, Buffer.from(await lab.sh(1, `base64 /root/charts/${name}`), 'base64'));
  await lab.publish(`${repository}/map.yaml`, 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: from-manifest }\n');
  for (const [task, match] of [
    [{ helm: { name: 'from-repository', chart_ref: 'greeter', chart_repo_url: repository } }, /index.yaml/],
    [{ helm: { name: 'from-url', chart_ref: `${repository}/greeter-1.0.0.tgz` } }, /tgz/],
    [{ kubernetes_manifest: { src: `${repository}/map.yaml` } }, /map.yaml/],
  ]) {
    setFaults(lab, { rules: [503, 'reset', 'cut'].map((fault) => ({ match, fault, times: 1 })) });
    assert.equal(retriesOf(await roleProject(lab, [task]).apply()).length, 3);
  }
  const kubectl = 'kubectl --kubeconfig /etc/kubernetes/admin.conf';
  await lab.sh(1, `${kubectl} get configmap from-repository from-url from-manifest`);
}

describe('kprov bundle', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 1 });

  it('gets past an expired key and a mirror that fails one request in ten', async () => {
    await serveKeys(lab, { 1.34: expiredKey(lab) });
    setFaults(lab, { oneIn: 10, seed: 0, rules: [{ match: /pause\/manifests/, fault: 503, times: 2 }] });
    const { status, stdout, stderr } = await new Cluster(lab, { masters: { cp1: 1 } }).run([
      'bundle',
      'inventory.yml',
      'out',
    ]);
    assert.equal(status, 0, stderr);
    assert.match(stdout, /could not download registry.k8s.io\/pause:\S+; retry in 1 s/);
  });
});

describe('a mirror that stays down', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 1 });
  const apply = () => stopBeforeKubeadm(new Cluster(lab, { masters: { cp1: 1 } })).apply({ status: 1 });

  it('ends the run with the key that it could not serve', async () => {
    await lab.mirror(false);
    const { failure, summary } = await apply().finally(() => lab.mirror(true));
    assert.match(failure.message, /^the key at https:\/\/pkgs.k8s.io\S+ cannot be fetched: curl: \(7\)/);
    assert.ok(summary.seconds < 90, `${summary.seconds} s`);
  });

  it('or with the image', async () => {
    setFaults(lab, { rules: [{ match: /^registry.k8s.io/, fault: 503 }] });
    const result = await apply();
    assert.match(result.failure.message, /^cp1 cannot pull \S+: the registry keeps failing \[image-unreachable\]$/);
    assert.equal(retriesOf(result).length, 6);
  });
});

for (let seed = 1; seed <= rounds({ few: 1, all: 10 }); seed++) {
  describe(`a mirror that fails one request in ten, with seed ${seed},`, function () {
    this.timeout(CLUSTER_TEST_MS);
    const lab = useLab({ hosts: 2 });
    const hasExpiredKey = seed % 2 === 1;

    it(`${hasExpiredKey ? 'and serves an expired key, ' : ''}gives a cluster that works`, async () => {
      if (hasExpiredKey) await serveKeys(lab, { 1.34: expiredKey(lab) });
      const requests = setFaults(lab, { oneIn: 10, seed });
      const cluster = new Cluster(lab, { masters: { cp1: 1 }, workers: { w1: 2 } });
      const result = await cluster.apply();
      const failed = requests().filter((line) => /^(503|reset) /.test(line));
      const counts = `${failed.length} of ${requests().length} requests failed; ${retriesOf(result).length} retries`;
      assert.ok(failed.length > 0, counts);
      console.log(`      ${counts} in ${result.summary.seconds} s`);
      // The test's own image is not kprov's download.
      setFaults(lab);
      await cluster.assertServiceWorks('w1', 'w1');
    });

    if (seed === 1) it('and installs a chart and a manifest that fail at first', () => installAddons(lab));
  });
}
