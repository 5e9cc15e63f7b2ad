import assert from 'node:assert/strict';
import { KUBERNETES_DEFAULTS } from '../../../scripts/role-defaults.js';
import { nextRestore } from '../../../src/kubernetes/backup/old-masters.ts';
import { planRestore } from '../../../src/kubernetes/backup/restore-plan.ts';
import { splitOff, statusRows } from '../../../src/kubernetes/health/status.ts';
import { recordedForm } from '../../../src/kubernetes/model/cluster-settings.ts';
import { NO_SETTINGS } from '../../../src/kubernetes/model/inventory-host.ts';
import { formatRecord, parseRecord } from '../../../src/kubernetes/model/record.ts';
import { planCluster } from '../../../src/kubernetes/plan/cluster.ts';
import { hostState } from '../../support/host-state.js';

const IPS = { cp1: '10.0.0.1', cp2: '10.0.0.2', cp3: '10.0.0.3', w1: '10.0.0.4' };
const at = (...names) => names.map((name) => ({ name, ip: IPS[name] }));
const RESTORE = { count: 1, revision: 1_800_000_000_000_000, old_masters: at('cp2', 'cp3') };

const roleOf = (name) => (name.startsWith('cp') ? 'master' : 'worker');
const recordOf = (name, restore) => ({
  ...{ format: 1, cluster: 'prod', ca: 'A', node: name, role: roleOf(name), ip: IPS[name], version: '1.34.3' },
  ...{ files: {}, settings: recordedForm(KUBERNETES_DEFAULTS), restore },
});

function unread(name, more) {
  return {
    name,
    address: IPS[name],
    role: roleOf(name),
    works: name === 'w1',
    selected: true,
    absent: false,
    settings: NO_SETTINGS,
    ...more,
  };
}

function blank(name, state) {
  const nothing = { record: null, unfinished: null, ca: null, has: {}, api: null, etcd: null };
  return unread(name, { state: { ...hostState(IPS[name]), ...nothing, ...state } });
}

/** A master sees the nodes `among`, whose masters are its etcd. */
function node(name, restore, among = restore ? ['cp1', 'w1'] : Object.keys(IPS)) {
  const members = Object.fromEntries(among.map((one) => [one, { ip: IPS[one], ready: 'True', version: '1.34.3' }]));
  return blank(name, {
    ...{ record: recordOf(name, restore), ca: 'A', has: { ca: true, kubeletConf: true }, kubeletRuns: true },
    containerd: { source: 'distribution', version: '1.7.24' },
    ...(roleOf(name) === 'master' && { api: { nodes: members }, etcd: at(...among.filter((one) => one !== 'w1')) }),
  });
}

const planned = (...candidates) =>
  planCluster({
    name: 'prod',
    hosts: candidates,
    settings: KUBERNETES_DEFAULTS,
    others: { ...KUBERNETES_DEFAULTS, kubernetes_max_unavailable: '1' },
  });

describe('masters that missed a restore', () => {
  const [restored, worker] = [node('cp1', RESTORE), node('w1', RESTORE)];

  it('are cleaned before anything relies on them, absent or not', () => {
    const cluster = planned(node('cp2'), { ...node('cp3'), absent: true }, restored, worker);
    assert.deepEqual([cluster.leader, cluster.masters, Object.keys(cluster.nodes)], ['cp1', at('cp1'), ['cp1', 'w1']]);
    assert.deepEqual(
      cluster.removals.map(({ name, outdated }) => [name, outdated]),
      [
        ['cp2', true],
        ['cp3', true],
      ],
    );
    assert.ok(cluster.continues);
  });

  it("stay out of the nodes' proxies while they cannot be read", () => {
    const cluster = planned(restored, unread('cp2'), blank('cp3'), worker);
    assert.deepEqual([cluster.masters, cluster.restore.old_masters], [at('cp1', 'cp3'), at('cp2')]);
  });

  it('are not taken for the cluster while its own master is down', () => {
    assert.throws(() => planned(unread('cp1'), node('cp2'), node('cp3'), worker), /was restored without cp2, cp3/);
  });

  it('include those of an earlier restore, but no host of another cluster', () => {
    const earlier = node('cp2', { ...RESTORE, revision: 5 }, ['cp2']);
    assert.equal(planned(restored, earlier).removals[0].name, 'cp2');
    const other = node('cp2');
    other.state.ca = other.state.record.ca = 'B';
    assert.throws(() => planned(restored, other), /belong to different clusters/);
  });

  it('make status report a split, from the view of the restored master', () => {
    const host = (name, restore, nodes) => ({
      ...{ name, role: 'master' },
      state: { record: recordOf(name, restore), api: { nodes }, splitOff: [] },
    });
    const hosts = [host('cp2', undefined, { gone: {} }), host('cp1', RESTORE, {})];
    assert.deepEqual(splitOff('prod', hosts), ['cp2']);
    assert.deepEqual(
      statusRows('prod', hosts).map(({ status }) => status),
      ['from before the restore', 'not joined'],
    );
  });
});

describe('what a restore records', () => {
  const NOW = 1_800_000_060_000;
  const backup = { record: recordOf('cp1') };

  it('lists the masters that etcd, the backup or the inventory knows, and that could not be read', () => {
    const listed = (given, ...candidates) => nextRestore(given, candidates, NOW).old_masters;
    assert.deepEqual(listed(backup, node('cp1')), at('cp2', 'cp3'));
    assert.deepEqual(listed({ ...backup, masters: at('cp1', 'cp2') }, blank('cp3')), at('cp1', 'cp2'));
    assert.deepEqual(listed(backup, blank('cp1'), unread('cp3', { absent: true })), at('cp3'));
  });

  it('has a revision above the last, with no host left to tell or with a clock that is behind', () => {
    assert.equal(nextRestore(backup, [blank('cp1')], NOW).revision, RESTORE.revision + 60_000_000);
    const next = nextRestore(backup, [node('w1', RESTORE)], 0);
    assert.deepEqual([next.revision, next.count], [RESTORE.revision + 1e9, 2]);
  });

  it('is refused while a worker that cannot be read would follow the old masters', () => {
    const hosts = [node('cp1'), unread('cp2', { absent: true }), unread('w1')];
    assert.throws(
      () => planRestore({ name: 'prod', backup, hosts, declared: KUBERNETES_DEFAULTS }),
      /the worker w1 could not be read, and would go on using cp2, cp3/,
    );
  });

  it('has format 2, while the record of a cluster that was never restored keeps format 1', () => {
    const formats = [undefined, RESTORE].map((restore) => parseRecord(formatRecord(recordOf('cp1', restore))).format);
    assert.deepEqual(formats, [1, 2]);
  });
});
