import assert from 'node:assert/strict';
import {
  awaitedOfControllers,
  awaitedOfKubeProxy,
  awaitedOfStaticPods,
} from '../../../src/kubernetes/node/readiness-gates.ts';

describe('what a drain waits for', () => {
  it('the taint that mirrors a cordon, and its removal', () => {
    const taints = [{ key: 'node.kubernetes.io/unschedulable' }];
    const specs = [{}, { unschedulable: true }, { unschedulable: true, taints }, { taints }];
    assert.deepEqual(
      specs.map((spec) => awaitedOfControllers({ metadata: { name: 'w1' }, spec })?.split(' that ')[1]),
      [undefined, 'w1 is cordoned', undefined, 'w1 is uncordoned'],
    );
  });

  it("kube-proxy's rolling update, unless that cannot end", () => {
    const done = { observedGeneration: 2, desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 3 };
    const set = (status, type = 'RollingUpdate') => ({
      kind: 'DaemonSet',
      metadata: { generation: 2 },
      spec: { updateStrategy: { type } },
      status: { ...done, ...status },
    });
    const dead = { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } };
    assert.equal(awaitedOfKubeProxy(set({}), []), undefined);
    assert.match(awaitedOfKubeProxy(set({ observedGeneration: 1 }), []), /on 0 of 3 nodes/);
    assert.match(awaitedOfKubeProxy(set({ numberAvailable: 2 }), []), /on 3 of 3 nodes/);
    assert.equal(awaitedOfKubeProxy(set({ updatedNumberScheduled: 1 }), [dead]), undefined);
    assert.equal(awaitedOfKubeProxy(set({ updatedNumberScheduled: 1 }, 'OnDelete'), []), undefined);
    assert.equal(awaitedOfKubeProxy(undefined, []), undefined);
  });

  it('the static pods that the new kubelet has yet to start', () => {
    const metadata = {
      name: 'etcd-cp1',
      labels: { tier: 'control-plane' },
      annotations: { 'kubernetes.io/config.source': 'file' },
    };
    const running = { containerStatuses: [{ restartCount: 0, state: { running: { startedAt: '2027-01-01' } } }] };
    assert.match(awaitedOfStaticPods([]), /to read the control plane's manifests/);
    assert.equal(awaitedOfStaticPods([{ metadata, status: { phase: 'Pending' } }]), 'the pod etcd-cp1 to start');
    assert.equal(awaitedOfStaticPods([{ metadata, status: running }]), undefined);
  });
});
