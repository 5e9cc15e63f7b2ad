import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { RECORD_FOLDER } from '../../../src/kubernetes/model/paths.ts';
import { snapshotEtcd } from '../../../src/kubernetes/upgrade/kubeadm-upgrade.ts';
import { Project } from '../../support/project.js';

describe('the snapshot before an upgrade', () => {
  function changesOf({ hasBegun = false, noted, image = 'etcd:3.5' }) {
    const etcd = { spec: { containers: [{ image, command: [] }] } };
    const masters = [{ state: { apiServerVersion: hasBegun ? '1.34.3' : '1.33.4' } }];
    const input = { version: '1.34.3', cluster: { upgrade: { from: '1.33.4' } }, masters };
    return snapshotEtcd.diff(input, [{ path: '/x/origin', text: noted }, etcd]).changes;
  }
  const savedTo = (situation) => changesOf(situation)[0].summary.replace(/.*\//, '');

  it('is taken anew by each attempt, until a master has moved', () => {
    for (const noted of [undefined, '1.33.4 etcd:3.5\n', '1.33.1 etcd:3.4\n'])
      assert.equal(savedTo({ noted }), 'etcd-before-1.34.3.db');
  });

  it('is kept with those of the two versions before, even if the clock has gone back', () => {
    const names = ['1.34.3', '1.32.3', '1.33.1', '1.33.4', 'resuming'].map((name) => `etcd-before-${name}.db`);
    const files = ['etcd-before-1.32.3.db.origin', ...names];
    const { folder } = new Project(undefined, Object.fromEntries(files.map((name) => [name, ''])));
    names.forEach((name, time) => utimesSync(join(folder, name), time, time));
    execFileSync('sh', ['-ec', changesOf({}).at(-1).apply.text.replaceAll(RECORD_FOLDER, folder)]);
    assert.deepEqual(readdirSync(folder), [names[2], names[3], names[0]]);
  });

  it('stays beside a fresh one once an API server or only etcd has', () => {
    assert.equal(savedTo({ hasBegun: true }), 'etcd-before-resuming.db');
    assert.equal(savedTo({ noted: '1.33.4 etcd:3.5\n', image: 'etcd:3.6' }), 'etcd-before-resuming.db');
  });
});
