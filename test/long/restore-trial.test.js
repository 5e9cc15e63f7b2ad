import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS } from '../support/cluster.js';
import { Project } from '../support/project.js';

const ETCD = 'https://registry.k8s.io/v2/etcd';
const RESTORE = ['lab.backup', '--yes'];

describe('a restore with the etcd image of Kubernetes 1.34.0, which has no etcdutl', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 2 });
  let cluster, complete, lacking, etcdPid;

  const get = (path) => lab.sh(1, `curl -fsS ${ETCD}/${path}`);

  async function publish(kind, content) {
    const digest = `sha256:${createHash('sha256').update(content).digest('hex')}`;
    await lab.publish(`${ETCD}/${kind}/${digest}`, content);
    return { digest, size: Buffer.byteLength(content) };
  }

  async function tag(name, manifest) {
    await publish('manifests', manifest);
    await lab.publish(`${ETCD}/manifests/${name}`, manifest);
  }

  /** Adds a layer that deletes the program. */
  async function withoutEtcdutl(text) {
    const whiteouts = ['usr/bin/.wh.etcdutl', 'usr/local/bin/.wh.etcdutl'];
    const { folder } = new Project(lab, Object.fromEntries(whiteouts.map((path) => [path, ''])));
    const layer = await publish('blobs', execFileSync('tar', ['-C', folder, '-c', 'usr']));
    const manifest = JSON.parse(text);
    const config = JSON.parse(await get(`blobs/${manifest.config.digest}`));
    config.rootfs.diff_ids.push(layer.digest);
    manifest.layers.push({ mediaType: 'application/vnd.oci.image.layer.v1.tar', ...layer });
    Object.assign(manifest.config, await publish('blobs', JSON.stringify(config)));
    return JSON.stringify(manifest);
  }

  const note = () => cluster.kubectl('get configmap note -o jsonpath={.data.text}', { on: 1 });

  async function assertUntouched() {
    assert.equal((await lab.exec(1, 'pidof etcd')).stdout.trim(), etcdPid);
    assert.equal(await note(), 'later');
  }

  before('build it, and make a backup', async () => {
    const { manifests } = JSON.parse(await get('manifests/3.6.5-0'));
    complete = await get(`manifests/${manifests.find(({ platform }) => platform.architecture === 'amd64').digest}`);
    lacking = await withoutEtcdutl(complete);
    await Promise.all([tag('3.6.4-0', lacking), tag('3.6.5-0', lacking)]);
    const vars = {
      kubernetes_version: '1.34.3',
      kubernetes_pod_network: { cni: 'bridge' },
      kubernetes_config_cluster_configuration: { etcd: { local: { imageTag: '3.6.4-0' } } },
    };
    cluster = new Cluster(lab, { masters: { cp1: 1 }, vars });
    await cluster.apply();
    await cluster.kubectl('create configmap note --from-literal text=saved');
    await cluster.command('backup', ['lab.backup']);
    await cluster.kubectl(`patch configmap note -p '{"data":{"text":"later"}}'`);
    etcdPid = await lab.sh(1, 'pidof etcd');
  });

  it('cleans no node if no image can restore the snapshot', async () => {
    const { failure } = await cluster.command('restore', RESTORE, 1);
    await assertUntouched();
    assert.match(failure.message, /etcd:3.6.5-0 cannot restore the snapshot/);
    assert.match(failure.detail, /etcdutl.*not found/);
  });

  it('tries that on a blank master too, before it cleans the old one', async () => {
    await cluster.withInventory({ masters: { cp1: 1, cp2: 2 }, absent: ['cp1'] }, async () => {
      const { failure, story } = await cluster.command('restore', RESTORE, 1);
      assert.match(`${failure.host}: ${failure.message}`, /^cp2: .* cannot restore the snapshot/, story);
    });
    await assertUntouched();
  });

  it('changes nothing if a disk has no room', async () => {
    const stage = '/var/lib/kprov/kubernetes';
    await lab.sh(1, `cp -a ${stage} /tmp/own; mount -t tmpfs -o size=64m small ${stage}; cp -a /tmp/own/. ${stage}`);
    const { failure, summary } = await cluster
      .command('restore', RESTORE, 1)
      .finally(() => lab.sh(1, `umount ${stage}`));
    assert.match(failure.message, /the restore needs \d+ MiB on \/var\/lib\/kprov\/kubernetes, which has \d+ MiB free/);
    assert.equal(summary.changed, 0);
    await assertUntouched();
  });

  it('changes nothing if the restored master would be refused', async () => {
    await cluster.withInventory({ vars: { kubernetes_kubelet_extra_args: { 'cloud-config': '/x' } } }, async () => {
      const { failure, summary } = await cluster.command('restore', RESTORE, 1);
      assert.match(failure.message, /kubelet-flag-removed/);
      assert.equal(summary.changed, 0);
    });
    await assertUntouched();
  });

  it("restores with the tool of a later image, and keeps the cluster's own", async () => {
    await tag('3.6.5-0', complete);
    await lab.sh(1, 'ctr -n k8s.io images rm registry.k8s.io/etcd:3.6.5-0');
    await cluster.command('restore', RESTORE);
    assert.equal(await note(), 'saved');
    assert.match(await lab.sh(1, 'cat /etc/kubernetes/manifests/etcd.yaml'), /image: registry.k8s.io\/etcd:3.6.4-0/);
    await cluster.assertSettled();
  });

  it('stops before etcd starts if a command writes keys that cannot read the backup, and apply finishes it', async () => {
    const path = '/etc/kubernetes/pki/encryption.json';
    const key = { secretbox: { keys: [{ name: 'one', secret: randomBytes(32).toString('base64') }] } };
    const roleWith = (...providers) => {
      const resources = [{ resources: ['secrets'], providers }];
      const config = { apiVersion: 'apiserver.config.k8s.io/v1', kind: 'EncryptionConfiguration', resources };
      return { 'roles/keys/tasks/main.yml': [{ shell: `echo ${btoa(JSON.stringify(config))} | base64 -d >${path}` }] };
    };
    const vars = { kubernetes_apiserver_extra_args: { 'encryption-provider-config': path } };
    cluster.describe({ roles: ['keys', 'kubernetes'], vars }).write(roleWith(key));
    const { failure } = await cluster.command('restore', RESTORE, 1);
    assert.match(failure.message, /secrets need the provider identity/);
    assert.equal((await lab.exec(1, 'pidof etcd')).stdout, '');
    await cluster.write(roleWith(key, { identity: {} })).apply();
    assert.equal(await note(), 'saved');
  });
});
