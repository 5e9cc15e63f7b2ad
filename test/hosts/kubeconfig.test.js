import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { Cluster } from '../support/cluster.js';

const ADMIN_CONF = { clusters: [{ cluster: { 'certificate-authority-data': 'ca' } }], users: [{ user: {} }] };

describe('kprov kubeconfig', () => {
  const lab = useLab({ hosts: 2 });

  async function makeMaster(i, fields) {
    const record = { cluster: 'lab', node: `cp${i}`, role: 'master', ip: lab.address(i), version: '1.34.3', files: {} };
    await lab.sh(i, 'mkdir -p /etc/kubernetes /var/lib/kprov/kubernetes');
    await lab.sh(i, 'cat >/etc/kubernetes/admin.conf', { input: JSON.stringify(ADMIN_CONF) });
    await lab.sh(i, 'cat >/var/lib/kprov/kubernetes/node.json', { input: JSON.stringify({ ...record, ...fields }) });
  }

  it('leads to no master that missed a restore', async () => {
    const restore = { count: 1, revision: 1e15, old_masters: [{ name: 'cp1', ip: lab.address(1) }] };
    await Promise.all([makeMaster(1, { format: 1 }), makeMaster(2, { format: 2, restore })]);
    const cluster = new Cluster(lab, { masters: { cp1: 1, cp2: 2 } });
    const { stdout, stderr } = await cluster.run(['kubeconfig', 'inventory.yml']);
    assert.ok(stdout.includes(`server: https://${lab.address(2)}:6443`), stdout + stderr);
  });
});
