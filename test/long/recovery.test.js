import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS, eventually, IMAGE } from '../support/cluster.js';

const POLICY = '/etc/audit-policy/policy.yml';
const WORKLOAD = "pgrep -fx 'sleep 99999'";
const YES = ['--yes'];

describe('certificates, backups and reset', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 4 });
  let cluster;

  const note = () => cluster.kubectl('get configmap note -o jsonpath={.data.text}');
  /** Certificates that kubeadm makes with this config are backdated by five minutes. */
  const briefly = (seconds) =>
    `printf 'apiVersion: kubeadm.k8s.io/v1beta4\\nkind: ClusterConfiguration\\nkubernetesVersion: v1.34.3\\ncertificateValidityPeriod: ${seconds}s\\n' >/tmp/brief.yaml`;
  const expiredCredentials = (node) =>
    lab.sh(
      1,
      `${briefly(1)}; kubeadm kubeconfig user --config /tmp/brief.yaml --org system:nodes --client-name system:node:${node} | sed -nE 's/^ *client-(certificate|key)-data: //p' | base64 -d`,
    );

  before('build it, with a workload and a file that the API server needs', async () => {
    await lab.sh(1, `mkdir /etc/audit-policy; cat >${POLICY}`, {
      input: 'apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]\n',
    });
    const vars = {
      kubernetes_version: '1.34.3',
      kubernetes_pod_network: { cni: lab.hasFlannel ? 'flannel' : 'bridge' },
      kubernetes_apiserver_extra_args: { 'audit-policy-file': POLICY, 'audit-log-path': '-' },
      kubernetes_apiserver_extra_volumes: [
        { name: 'audit', hostPath: '/etc/audit-policy', mountPath: '/etc/audit-policy' },
      ],
    };
    cluster = new Cluster(lab, { masters: { cp1: 1 }, workers: { w1: 2 }, vars });
    await cluster.apply();
    await cluster.kubectl(`create deployment work --image ${IMAGE} -- sleep 99999`);
    await cluster.kubectl('create configmap note --from-literal text=saved');
    await cluster.kubectl('rollout status deployment/work --timeout=120s');
  });

  it('writes a private, encrypted backup, and never over a file', async () => {
    await cluster.run(['secret', 'keygen']);
    await cluster.command('backup', ['lab.backup', '--encrypt']);
    const path = join(cluster.folder, 'lab.backup');
    assert.equal(statSync(path).mode & 0o777, 0o600);
    assert.match(readFileSync(path, 'latin1'), /^age-encryption/);
    assert.match((await cluster.command('backup', ['lab.backup'], 3)).stderr, /already exists/);
  });

  it('refuses to restore without consent, or into another cluster', async () => {
    assert.match((await cluster.command('restore', ['lab.backup'], 1)).stderr, /not confirmed/);
    await cluster.withInventory({ name: 'other' }, async () => {
      const { failure, summary } = await cluster.command('restore', ['lab.backup', ...YES], 1);
      assert.match(failure.message, /is a backup of the cluster "lab"/);
      assert.equal(summary.changed, 0);
    });
  });

  it("restores onto the same hosts, keeping the live etcd and the worker's pods", async () => {
    await cluster.kubectl('delete configmap note');
    const pid = await lab.sh(2, WORKLOAD);
    await cluster.command('restore', ['lab.backup', ...YES]);
    assert.equal(await note(), 'saved');
    assert.equal(await lab.sh(2, WORKLOAD), pid);
    await lab.sh(1, 'cd /var/lib/kprov/kubernetes; test -s before-restore-*.db && test -d before-restore-*/member');
    await cluster.assertSettled();
  });

  it('renews certificates that are about to expire', async () => {
    await lab.sh(1, `${briefly(140)}; kubeadm certs renew scheduler.conf --config /tmp/brief.yaml`);
    const { changes } = await cluster.apply();
    assert.match(
      changes.join('\n'),
      /renew the control plane's certificates, as \S+scheduler.conf expires.*restart kube-scheduler/s,
    );
    await cluster.assertSettled();
  });

  it("revives a cluster whose certificates have expired, the kubelets' too", async () => {
    for (const [node, host] of Object.entries({ cp1: 1, w1: 2 }))
      await lab.sh(host, 'cat >/var/lib/kubelet/pki/kubelet-client-current.pem', {
        input: `${await expiredCredentials(node)}\n`,
      });
    await lab.sh(1, 'kubeadm certs renew all --config /tmp/brief.yaml; sleep 2');
    await Promise.all([lab.start(1), lab.start(2)]);
    await assert.rejects(cluster.kubectl('get nodes --request-timeout 3s'));
    await cluster.apply();
    assert.deepEqual(await cluster.nodes(), ['cp1 v1.34.3 Ready', 'w1 v1.34.3 Ready']);
    await cluster.assertSettled();
  });

  it('resets the hosts once that is agreed to, sparing volume data', async () => {
    await lab.sh(
      2,
      'mkdir -p /srv/volume /var/lib/kubelet/v; echo kept >/srv/volume/data; mount --bind /srv/volume /var/lib/kubelet/v',
    );
    assert.match((await cluster.command('reset', [], 1)).stderr, /not confirmed: destroy the cluster lab on cp1, w1/);
    await cluster.command('reset', YES);
    assert.equal(await lab.sh(2, 'cat /srv/volume/data'), 'kept');
    assert.equal((await lab.exec(1, 'pidof etcd kube-apiserver kubelet; ls /var/lib/etcd')).stdout, '');
    assert.equal((await cluster.command('reset')).summary.changed, 0);
  });

  it('builds afresh on those hosts, and takes the backup for that of another cluster', async () => {
    await cluster.apply();
    await cluster.assertServiceWorks('w1', 'w1');
    assert.match(
      (await cluster.command('restore', ['lab.backup', ...YES], 1)).failure.message,
      /another CA than the backup/,
    );
  });

  it('restores onto blank hosts at other addresses, where its objects and workloads return', async () => {
    await Promise.all([lab.stop(1), lab.stop(2)]);
    await cluster.describe({ masters: { cp1: 3 }, workers: { w1: 4 } }).command('restore', ['lab.backup', ...YES]);
    assert.equal(await note(), 'saved');
    assert.match(await lab.sh(3, `cat ${POLICY}`), /kind: Policy/);
    await eventually('the workload', async () => (await lab.exec(4, WORKLOAD)).status === 0);
    await cluster.assertServiceWorks('w1', 'w1');
    await cluster.assertSettled();
  });
});
