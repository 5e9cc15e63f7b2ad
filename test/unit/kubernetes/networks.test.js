import assert from 'node:assert/strict';
import { KUBERNETES_DEFAULTS } from '../../../scripts/role-defaults.js';
import { ciliumValues } from '../../../src/kubernetes/network/cilium.ts';
import { floatingIpOf } from '../../../src/kubernetes/network/floating-ip/address.ts';
import { waitForAddress } from '../../../src/kubernetes/network/floating-ip/floating-ip.ts';
import { floatingAddressIn, keepalivedConfig } from '../../../src/kubernetes/network/floating-ip/keepalived.ts';
import { configureCalico } from '../../../src/kubernetes/network/manifests.ts';
import { chooseCniRelease } from '../../../src/kubernetes/network/release.ts';
import { nodeReady } from '../../../src/kubernetes/node/waits.ts';

describe("a pod network's release", () => {
  function choose(cni, vars, live) {
    const refusals = [];
    return { ...chooseCniRelease(cni, { ...KUBERNETES_DEFAULTS, ...vars }, live, refusals), refusals };
  }

  it('moves only by its own variable', () => {
    assert.match(choose('calico', { kubernetes_flannel_version: '0.28.9' }, '3.31.7').url, /\/v3\.31\.7\//);
    assert.match(choose('calico', { kubernetes_calico_version: 'v3.32.1' }, '3.31.7').url, /\/v3\.32\.1\//);
  });

  it('needs a digest for a version that kprov does not know', () => {
    assert.match(
      choose('cilium', { kubernetes_cilium_version: '1.20.99' }).refusals[0],
      /set kubernetes_cilium_sha256/,
    );
  });

  it('does not skip a minor release of Cilium', () => {
    const vars = { kubernetes_cilium_version: '1.20.2' };
    assert.deepEqual(choose('cilium', vars, '1.19.6').refusals, []);
    assert.match(choose('cilium', vars, '1.18.3').refusals[0], /cannot go from 1\.18\.3 to 1\.20\.2/);
  });
});

describe('Calico', () => {
  it('refuses a manifest that is laid out otherwise', () => {
    assert.throws(() => configureCalico([], '10.9.0.0/16'), /not laid out as Calico's is/);
  });
});

describe("Cilium's values", () => {
  const site = { podRanges: ['10.9.0.0/16'], nodes: 5 };

  it("keep kprov's beside the user's", () => {
    const { operator, kubeProxyReplacement } = ciliumValues(site, { operator: { rollOutPods: false } });
    assert.deepEqual([operator, kubeProxyReplacement], [{ rollOutPods: false, replicas: 2 }, undefined]);
  });

  it('lead straight to the API where there is no kube-proxy', () => {
    const values = ciliumValues({ ...site, directEndpoint: 'api.example:443' }, {});
    assert.deepEqual(
      [values.kubeProxyReplacement, values.k8sServiceHost, values.k8sServicePort],
      [true, 'api.example', 443],
    );
  });
});

describe("the wait for a node's network", () => {
  const node = { status: { nodeInfo: { kubeletVersion: 'v1.34.3' }, conditions: [{ type: 'Ready', status: 'True' }] } };
  const pod = (name, labels, ready) => ({
    metadata: { name, labels },
    status: { phase: 'Running', containerStatuses: [{ ready, restartCount: 0, state: { running: {} } }] },
  });
  function awaited(cni, items) {
    const cluster = { cni, nodes: { w1: { action: 'keep' } } };
    const settings = { kubernetes_config_init_configuration: { skipPhases: ['addon/kube-proxy'] } };
    const lease = { spec: { renewTime: '2027-01-01T00:00:00Z' } };
    const observed = { kubelet: { runs: true, startedAt: 0 }, now: 0, node, lease, pods: items };
    return nodeReady.diff({ cluster, settings, name: 'w1', version: '1.34.3' }, observed).waiting?.for;
  }

  it("needs the network's agent", () => {
    assert.equal(awaited('calico', []), 'a calico-node pod on w1');
    assert.equal(awaited('calico', [pod('agent', { 'k8s-app': 'calico-node' }, true)]), undefined);
  });

  it('watches its other pods on that node', () => {
    const pods = [pod('agent', { 'k8s-app': 'cilium' }, true), pod('operator', { name: 'cilium-operator' }, false)];
    assert.equal(awaited('cilium', pods), 'the pod operator to be ready');
  });
});

describe('the floating address', () => {
  function floating(kubernetes_floating_ip, vars, nodes) {
    const all = { ...KUBERNETES_DEFAULTS, kubernetes_floating_ip, ...vars };
    return floatingIpOf({ variable: (name) => all[name], peers: () => [{ name: 'w1', address: 'w1.example' }] }, nodes);
  }
  const addresses = [
    { address: '10.0.0.11', prefix: 24, interface: 'inside' },
    { address: '192.168.4.11', prefix: 23, interface: 'outside' },
  ];
  const config = (address) => keepalivedConfig(floating(address), { name: 'cp1', ip: '10.0.0.11', addresses }, []);

  it('takes its router id from the address, unless one is set', () => {
    assert.equal(floating('10.0.0.50').routerId, 50);
    assert.equal(floating('192.168.5.0').routerId, 255);
    assert.equal(floating('10.0.0.50', { kubernetes_floating_ip_router_id: 7 }).routerId, 7);
  });

  it("goes on the link that it belongs to, while the masters talk on the nodes'", () => {
    assert.match(config('192.168.5.9'), /interface inside\n[^]*192\.168\.5\.9\/32 dev outside\n/);
    assert.equal(floatingAddressIn(config('192.168.5.9')), '192.168.5.9');
  });

  it('cannot be the endpoint, an address in use, or the broadcast address', () => {
    assert.throws(
      () => floating('10.0.0.50', { kubernetes_api_endpoint: '10.0.0.50:6443' }),
      /cannot be the API endpoint/,
    );
    assert.throws(() => floating('10.0.0.21', {}, { w1: { ips: ['10.0.0.21'] } }), /is the address of w1/);
    assert.throws(() => config('192.168.4.11'), /is an address of cp1/);
    assert.throws(() => config('192.168.5.255'), /broadcast/);
  });

  it('does not work while two masters hold it', () => {
    const { waiting } = waitForAddress.diff(
      { address: '10.0.0.50' },
      { seconds: 9, answers: true, holders: ['a', 'b'] },
    );
    assert.equal(waiting.for, 'only one of a, b to hold 10.0.0.50');
  });
});
