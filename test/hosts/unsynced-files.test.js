import assert from 'node:assert/strict';
import { importDurably } from '../../src/kubernetes/bundle/import-images.ts';
import { BEFORE_UPGRADE } from '../../src/kubernetes/model/paths.ts';
import { containerdConfig, formatConfig } from '../../src/kubernetes/runtime/config.ts';
import upgradeJob from '../../src/kubernetes/upgrade/upgrade.sh';
import { sh } from '../../src/remote/script.ts';
import { useLab } from '../lab/hooks.js';
import { IMAGE } from '../support/cluster.js';

// A lab host loses no write when it stops, so these tests empty the files themselves.
describe('files that a power cut has left empty', function () {
  this.timeout(120_000);
  const lab = useLab({ hosts: 1 });

  it("are unpacked again if they are of a bundle's images", async () => {
    const ctr = 'ctr -n k8s.io images';
    const programs = 'find /var/lib/containerd/*overlayfs/snapshots -type f -name busybox';
    await lab.sh(1, '{ apt-get update && apt-get install -y --no-install-recommends containerd; } >/dev/null');
    await lab.sh(
      1,
      `set -e; cat >/etc/containerd/config.toml; systemctl restart containerd
      ${ctr} pull ${IMAGE}; ${ctr} export --platform linux/amd64 /root/images.tar ${IMAGE}; ${ctr} delete --sync ${IMAGE}`,
      { input: formatConfig(containerdConfig('1.7.24', 'registry.k8s.io/pause:3.10')) },
    );
    const load = sh`ctr -n k8s.io images import --local --platform linux/amd64 /root/images.tar`;
    await lab.sh(1, importDurably([IMAGE], sh`${load}; ctr -n k8s.io leases create; exit`).text);
    await lab.sh(1, `${programs} -exec truncate -s 0 {} +`);
    await lab.start(1);
    await lab.sh(1, `set -e; systemctl start containerd\n${importDurably([IMAGE], load).text}`);
    assert.equal(await lab.sh(1, `${programs} -empty`), '');
    assert.notEqual(await lab.sh(1, programs), '');
  });

  it("are put back if they are kubeadm's, with the keys that belong to them", async () => {
    const files = 'pki/apiserver.crt pki/apiserver.key admin.conf manifests/etcd.yaml manifests/kube-apiserver.yaml';
    const inFolder = (script) => lab.sh(1, `set -e; cd /etc/kubernetes\n${script}`);
    await lab.sh(1, 'mkdir -p /etc/kubernetes/pki /etc/kubernetes/manifests /var/lib/kubelet');
    await inFolder(`for file in ${files}; do echo old >$file; done\n${upgradeJob(BEFORE_UPGRADE, 'save_files').text}`);
    await inFolder(`for file in ${files}; do echo new >$file; done
      truncate -s 0 pki/apiserver.crt admin.conf manifests/kube-apiserver.yaml`);
    await inFolder(upgradeJob(BEFORE_UPGRADE, 'put_back_files').text);
    assert.deepEqual((await inFolder(`cat ${files}`)).split('\n'), ['old', 'old', 'old', 'new', 'old']);
    assert.equal(await inFolder('ls -A | xargs'), 'admin.conf manifests pki');
  });
});
