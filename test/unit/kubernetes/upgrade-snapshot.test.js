import assert from 'node:assert/strict';
import { etcdSnapshot } from '../../../src/modules/kubernetes/etcd-snapshot.ts';

describe('the snapshot before an upgrade', () => {
  function savedTo({ hasBegun = false, noted, image = 'etcd:3.5' }) {
    const manifest = Buffer.from(JSON.stringify({ spec: { containers: [{ image, command: [] }] } }));
    const wanted = { path: '/x/etcd-before-1.34.3.db', from: '1.33.4', hasBegun };
    const { changes } = etcdSnapshot.diff(wanted, [{ path: '/x/origin', text: noted }, manifest]);
    return changes[0].summary.replace(/.*\//, '');
  }

  it('is taken anew by each attempt, until a master has moved', () => {
    for (const noted of [undefined, '1.33.4 etcd:3.5\n', '1.33.1 etcd:3.4\n'])
      assert.equal(savedTo({ noted }), 'etcd-before-1.34.3.db');
  });

  it('stays beside a fresh one once an API server or only etcd has', () => {
    assert.equal(savedTo({ hasBegun: true }), 'etcd-before-resuming.db');
    assert.equal(savedTo({ noted: '1.33.4 etcd:3.5\n', image: 'etcd:3.6' }), 'etcd-before-resuming.db');
  });
});
