import assert from 'node:assert/strict';
import { KUBERNETES_DEFAULTS } from '../../../scripts/role-defaults.js';
import { planRestore } from '../../../src/kubernetes/backup/restore-plan.ts';
import { restoreImageOf, restoreSnapshot } from '../../../src/kubernetes/clients/etcd-snapshot.ts';
import { hostState } from '../../support/host-state.js';

describe("the tool that restores etcd's snapshot", () => {
  /** The tag that kubeadm names, and the tag and program that restore. */
  const cases = {
    '1.33.4': ['3.5.21-0', '3.5.21-0', 'etcdctl'],
    '1.34.1': ['3.6.4-0', '3.6.5-0', 'etcdutl'],
    '1.34.2': ['3.6.5-0', '3.6.5-0', 'etcdutl'],
    '1.35.0': ['3.6.6-0', '3.6.6-0', 'etcdutl'],
    '1.36.4': ['3.6.8-0', '3.6.8-0', 'etcdutl'],
    '1.37.1': ['3.7.0-0', '3.7.0-0', 'etcdutl'],
    'a later patch of etcd': ['3.6.11-0', '3.6.11-0', 'etcdutl'],
    "etcd's own image": ['v3.6.4', 'v3.6.4', 'etcdutl'],
  };
  for (const [release, [own, tag, tool]] of Object.entries(cases)) {
    it(`is ${tool} of ${tag} for ${release}`, () => {
      const image = restoreImageOf(['mirror:5000/pause:3.10', `mirror:5000/etcd:${own}`]);
      assert.equal(image, `mirror:5000/etcd:${tag}`);
      assert.match(restoreSnapshot(image, '/x', { name: 'cp1', ip: '10.0.0.1' }).text, RegExp(`${tag}' '${tool}'`));
    });
  }
});

describe('the master that starts from a backup', () => {
  const record = { cluster: 'prod', ca: 'A', node: 'cp1', ip: '10.0.0.1', version: '1.34.3' };
  const live = { record, ca: 'A', has: { ca: true }, containerd: { source: 'distribution', version: '1.7.24' } };

  function plan(states, vars) {
    const hosts = states.map((state, i) => ({
      ...{ name: `cp${i + 1}`, role: 'master' },
      state: { ...hostState(`10.0.0.${i + 1}`), has: {}, ...state },
    }));
    const declared = { ...KUBERNETES_DEFAULTS, ...vars };
    const { first_master, first_master_is_new, destroys } = planRestore({
      name: 'prod',
      backup: { record },
      hosts,
      declared,
    });
    return [first_master, first_master_is_new, destroys];
  }

  it("is the backup's own", () => {
    assert.deepEqual(plan([live, live]), ['cp1', false, true]);
    assert.deepEqual(plan([{}, {}]), ['cp1', true, false]);
  });

  it('is one that has a runtime, unless the endpoint ties the cluster to the blank one', () => {
    assert.deepEqual(plan([{}, live]), ['cp2', false, true]);
    assert.deepEqual(plan([{}, live], { kubernetes_api_endpoint: '10.0.0.1' }), ['cp1', true, true]);
  });
});
