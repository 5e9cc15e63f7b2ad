import assert from 'node:assert/strict';
import { stateOfDns } from '../../../src/kubernetes/addons/dns.ts';

describe('the wait for CoreDNS', () => {
  const since = '2027-01-01T00:00:00Z';
  const deployment = {
    spec: { replicas: 2 },
    status: { availableReplicas: 1, conditions: [{ type: 'Available', status: 'True', lastTransitionTime: since }] },
  };
  const node = (name, status) => ({ metadata: { name }, status: { conditions: [{ type: 'Ready', status }] } });
  const pod = (nodeName, status) => ({ metadata: { name: 'dns' }, spec: { nodeName }, status });
  const running = pod('up', { containerStatuses: [{ ready: true, state: { running: { startedAt: since } } }] });
  const starting = (nodeName) =>
    pod(nodeName, { containerStatuses: [{ state: { waiting: { reason: 'ContainerCreating' } } }] });
  const homeless = pod(undefined, { conditions: [{ type: 'PodScheduled', status: 'False', message: 'no room' }] });
  const awaited = (pods, seconds) =>
    stateOfDns(deployment, pods, [node('up', 'True'), node('down', 'Unknown')], Date.parse(since) + seconds * 1000)
      .awaited;

  it('ends when every replica runs', () => assert.equal(awaited([running, running], 1), undefined));

  it('goes on while a second replica starts, or does not exist yet', () => {
    assert.match(awaited([running, starting('up')], 60), /to start: ContainerCreating/);
    assert.equal(awaited([running], 1), 'CoreDNS to be available');
  });

  it('passes over a replica on a dead node', () => assert.equal(awaited([running, starting('down')], 1), undefined));

  it('gives the scheduler time for a replica that has no node, and then passes over it', () => {
    assert.match(awaited([running, homeless], 5), /to be scheduled: no room/);
    assert.equal(awaited([running, homeless], 20), undefined);
  });
});
