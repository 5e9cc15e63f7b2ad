import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS } from '../support/cluster.js';
import { doctor } from '../support/doctor.js';
import { documentedRules, UFW_ON } from '../support/firewalls.js';

/** The last release that the mirror has. Nothing else is set but what a firewall needs. */
const VERSION = '1.34.3';
const PAIR = { masters: { cp1: 1 }, workers: { w1: 2 } };
const FIREWALL = 'ufw status 2>/dev/null | head -n 1; firewall-cmd --state 2>/dev/null; true';
const DISABLED = { kubernetes_firewall: 'disabled' };

/** `prepare` has a script for some hosts, by number, and `firewalls` what FIREWALL is to print on each in the end. */
const CLUSTERS = {
  'hosts of every kind, behind their firewalls': {
    hosts: ['ubuntu', 'rocky9', 'debian12', 'fedora', 'debian13'],
    layout: { masters: { cp1: 1, cp2: 2, cp3: 3 }, workers: { w1: 4, w2: 5 }, vars: { kubernetes_firewall: 'keep' } },
    prepare: {
      1: `${documentedRules('ufw')}${UFW_ON}`,
      2: documentedRules('firewall-cmd'),
      4: documentedRules('firewall-cmd'),
    },
    firewalls: ['Status: active', 'running', '', 'running', ''],
  },
  'ubuntu hosts': {
    hosts: ['ubuntu', 'ubuntu'],
    layout: { ...PAIR, hostVars: { w1: DISABLED } },
    prepare: { 2: UFW_ON },
    firewalls: ['Status: inactive', 'Status: inactive'],
  },
  'rocky9 hosts': { hosts: ['rocky9', 'rocky9'], layout: { ...PAIR, vars: DISABLED }, firewalls: ['', ''] },
  'fedora hosts': { hosts: ['fedora', 'fedora'], layout: { ...PAIR, vars: DISABLED }, firewalls: ['', ''] },
  'debian12 hosts': { hosts: ['debian12', 'debian12'], layout: PAIR, firewalls: ['', ''] },
};

for (const [title, { hosts, layout, prepare = {}, firewalls }] of Object.entries(CLUSTERS)) {
  describe(`a cluster of ${title}`, function () {
    this.timeout(CLUSTER_TEST_MS);
    const lab = useLab({ hosts });
    const nodes = Object.keys({ ...layout.masters, ...layout.workers });
    let cluster;

    /** Each node has a client once and a server once. */
    const assertServicesWork = () =>
      Promise.all(nodes.map((node, index) => cluster.assertServiceWorks(node, nodes.at(index - 1))));

    before('build it', async function () {
      if (!lab.hasFlannel) this.skip();
      await Promise.all(Object.entries(prepare).map(([i, script]) => lab.sh(i, script)));
      const vars = { kubernetes_version: VERSION, ...layout.vars };
      cluster = new Cluster(lab, { ...layout, vars });
      await cluster.apply();
    });

    it('has pods that reach each other by Service name', async () => {
      assert.deepEqual(await Promise.all(cluster.hosts.map((i) => lab.sh(i, FIREWALL))), firewalls);
      await assertServicesWork();
    });

    it('is not changed by a second apply', async () => {
      const { summary, story } = await cluster.apply();
      assert.equal(summary.changed, 0, story);
    });

    it('is healthy to doctor', async () => {
      const { status, findings } = await doctor(cluster);
      assert.deepEqual({ status, findings }, { status: 0, findings: [] });
    });

    it('is restored from a backup, with its first master reinstalled', async () => {
      await cluster.kubectl('create configmap note --from-literal text=saved');
      await cluster.command('backup', ['lab.backup']);
      await cluster.kubectl('delete configmap note');
      await lab.reimage(1);
      await lab.sh(1, prepare[1] ?? 'true');
      await cluster.command('restore', ['lab.backup', '--yes']);
      assert.equal(await cluster.kubectl('get configmap note -o jsonpath={.data.text}'), 'saved');
      await assertServicesWork();
    });
  });
}
