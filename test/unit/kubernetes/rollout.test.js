import assert from 'node:assert/strict';
import { changedAt, configMapsIn, stateOfRollout } from '../../../src/kubernetes/addons/rollouts.ts';

const node = (name, status) => ({ metadata: { name }, status: { conditions: [{ type: 'Ready', status }] } });
const pod = (nodeName, ready) => ({
  metadata: { name: `agent-${nodeName}` },
  spec: { nodeName },
  status: { containerStatuses: [{ ready, restartCount: 0, state: { running: {} } }] },
});
const daemonSet = (observedGeneration, updatedNumberScheduled) => ({
  kind: 'DaemonSet',
  metadata: { name: 'agent', generation: 2 },
  spec: {},
  status: { observedGeneration, updatedNumberScheduled, desiredNumberScheduled: 2 },
});

describe('a rolling update of pods', () => {
  const awaited = (workload, pods, second = 'True') =>
    stateOfRollout(workload, pods, [node('a', 'True'), node('b', second)]).awaited;
  const ready = [pod('a', true), pod('b', true)];

  it('is over when every pod is new and ready', () => {
    assert.match(awaited(daemonSet(1, 2), ready), /0 of 2 pods are new/);
    assert.match(awaited(daemonSet(2, 1), ready), /1 of 2 pods are new/);
    assert.equal(awaited(daemonSet(2, 2), [pod('a', true), pod('b', false)]), 'the pod agent-b to be ready');
    assert.equal(awaited(daemonSet(2, 2), ready), undefined);
  });

  it('waits for a node that is down only while it has an old pod', () => {
    const pods = [pod('a', true), pod('b', false)];
    assert.match(awaited(daemonSet(2, 1), pods, 'Unknown'), /while b is down$/);
    assert.equal(awaited(daemonSet(2, 2), pods, 'Unknown'), undefined);
  });

  it("counts a Deployment's old pods", () => {
    const status = { observedGeneration: 2, updatedReplicas: 2, replicas: 3 };
    const deployment = { ...daemonSet(), kind: 'Deployment', spec: { replicas: 2 }, status };
    assert.match(awaited(deployment, ready), /2 of 3 pods are new/);
  });

  it('follows the ConfigMaps of volumes and variables, once their data has changed', () => {
    const spec = { volumes: [{ configMap: { name: 'a' } }], env: [{ valueFrom: { configMapKeyRef: { name: 'b' } } }] };
    assert.deepEqual(configMapsIn({ spec }), ['a', 'b']);
    const [created, later] = ['2027-01-01T00:00:00Z', '2027-01-02T00:00:00Z'];
    const written = (time, field) =>
      changedAt({ metadata: { creationTimestamp: created, managedFields: [{ time, fieldsV1: { [field]: {} } }] } });
    assert.deepEqual(
      [written(created, 'f:data'), written(later, 'f:metadata'), written(later, 'f:data')],
      [undefined, undefined, Date.parse(later)],
    );
  });
});
