import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { CLUSTER_TEST_MS } from '../support/cluster.js';
import { assertDiagnosed, assertFixed, clusterForFaults, FAULTS, provoke } from '../support/faults.js';

describe('faults that show during a wait', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 2 });
  let cluster;

  before(async function () {
    if (!lab.hasFlannel) this.skip();
    cluster = await clusterForFaults(lab, 2);
  });

  for (const [group, faults] of Object.entries(FAULTS)) {
    for (const fault of faults) {
      it(`${group}, names ${fault.name}`, async () => {
        await assertDiagnosed(cluster, fault, (await provoke(cluster, fault)).result);
        await assertFixed(cluster, fault);
      });
    }
  }

  it('leaves a cluster that works, with no token and nothing more to change', async () => {
    assert.deepEqual(await cluster.nodes(), ['cp1 v1.34.3 Ready', 'w1 v1.34.3 Ready']);
    assert.deepEqual(await cluster.tokens(), []);
    await cluster.assertSettled();
  });
});
