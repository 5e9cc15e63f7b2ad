import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { useLab } from '../lab/hooks.js';
import { Cluster } from '../support/cluster.js';
import { StandInMasters } from '../support/floating-ip.js';
import { backupFrom, KEYS } from '../support/stand-in-backup.js';

/** Longer than keepalived takes to see a failed check and to elect another holder. */
const ELECTION_MS = 9000;

describe('a floating address that another machine holds', function () {
  this.timeout(180_000);
  const lab = useLab({ hosts: 2 });

  it('is refused for a new cluster', async () => {
    const cluster = new Cluster(lab, { masters: { cp1: 1 }, vars: { kubernetes_floating_ip: lab.address(2) } });
    const { failure, summary } = await cluster.apply({ status: 1 });
    assert.match(failure.message, /the floating address \S+ is in use, by the machine with the MAC address/);
    assert.equal(summary.changed, 0);
  });

  it("is refused for a restore onto other hosts, until the backup's master is listed as absent", async () => {
    const vars = {
      kubernetes_floating_ip: lab.address(2),
      kubernetes_apiserver_extra_args: { 'encryption-provider-config': KEYS },
      kubernetes_apiserver_extra_volumes: [{ name: 'keys', hostPath: '/etc/keys', mountPath: '/etc/keys' }],
    };
    const cluster = new Cluster(lab, { masters: { copy: 1 }, vars });
    cluster.write({ 'lab.backup': await backupFrom(lab.address(9)) });
    const { failure } = await cluster.command('restore', ['lab.backup'], 1);
    assert.match(`${failure?.message}; ${failure?.hint}`, /floating address \S+ is in use.*list cp1 as absent/);

    cluster.describe({ masters: { copy: 1, cp1: 9 }, absent: ['cp1'] });
    assert.match((await cluster.command('restore', ['lab.backup'], 1)).stderr, /not confirmed/);
  });

  it('is taken from a master that missed a restore, and stays away from it while the restored API server is down', async () => {
    const masters = await new StandInMasters(lab, 2).start();
    const address = lab.address(200);
    const vars = { kubernetes_floating_ip: address };
    await masters.project(vars, { among: [2] }).apply({ args: ['--limit', 'h2'] });
    assert.deepEqual(await masters.holders(address), [2]);

    const restore = { count: 1, old_masters: [{ name: 'h2', ip: lab.address(2) }] };
    await masters.project(vars, { count: 1, restore }).apply();
    await masters.heldBy(address, [1]);
    await masters.answer(1, 500);
    await sleep(ELECTION_MS);
    assert.deepEqual(await masters.holders(address), [1]);
  });
});
