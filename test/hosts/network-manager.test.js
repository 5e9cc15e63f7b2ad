import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { useLab } from '../lab/hooks.js';
import { Cluster } from '../support/cluster.js';
import { stopBeforeKubeadm } from '../support/environment.js';
import { ROOT } from '../support/project.js';

const TASKS = 'roles/kubernetes/tasks';

describe('a host with NetworkManager that is to join a Calico cluster', function () {
  this.timeout(120_000);
  const lab = useLab({ hosts: ['rocky9'] });

  /** Whether NetworkManager leaves a new tunnel of this name alone. */
  async function isUnmanaged(name, id) {
    await lab.sh(
      1,
      `ip link add ${name} type vxlan id ${id} dstport 4789; ip link set ${name} up
      ip address add 10.244.0.${id + 1}/32 dev ${name}; sleep 2`,
    );
    const state = await lab.sh(1, `nmcli -g GENERAL.STATE device show ${name}; ip link del ${name}`);
    return state.includes('unmanaged');
  }

  it("leaves Calico's interfaces alone from then on, and keeps its own", async () => {
    assert.equal(await isUnmanaged('vxlan.calico', 1), false);
    const vars = {
      kubernetes_pod_network: { cni: 'calico' },
      kubernetes_firewall: 'keep',
      kubernetes_version: '1.34.3',
    };
    const cluster = new Cluster(lab, { masters: { cp1: 1 }, vars });
    const empty = ['sources', 'node', 'images', 'master', 'network-and-nodes'].map((name) => [
      `${TASKS}/${name}.yml`,
      [],
    ]);
    const steps = readFileSync(join(ROOT, TASKS, 'cluster.yml'));
    await stopBeforeKubeadm(cluster)
      .write({ ...Object.fromEntries(empty), [`${TASKS}/cluster.yml`]: steps })
      .apply();
    const names = ['vxlan.calico', 'cali0123456789a', 'other0'];
    assert.deepEqual(await Promise.all(names.map(isUnmanaged)), [true, true, false]);
    assert.match(await lab.sh(1, 'nmcli -g GENERAL.STATE device show eth0'), /\(connected\)/);
  });
});
