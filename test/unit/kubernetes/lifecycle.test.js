import assert from 'node:assert/strict';
import { KUBERNETES_DEFAULTS } from '../../../scripts/role-defaults.js';
import { inexpressibleEdits, withHandEdits } from '../../../src/kubernetes/adoption/hand-edits.ts';
import { notingRestarts } from '../../../src/kubernetes/control-plane/manifests.ts';
import { membershipRefusals } from '../../../src/kubernetes/etcd/remove-member.ts';
import { isDue } from '../../../src/kubernetes/model/certificates.ts';
import { unclaimed, withInherited } from '../../../src/kubernetes/model/inheritance.ts';
import { namedFiles, parseStaticPod } from '../../../src/kubernetes/model/static-pod.ts';

const DAY = 86_400_000;

function pod(flags, mounts = {}, more = {}) {
  const entries = Object.entries(mounts);
  const volumeMounts = entries.map(([mountPath], i) => ({ name: `v${i}`, mountPath }));
  const volumes = entries.map(([, path], i) => ({ name: `v${i}`, hostPath: { path } }));
  return { spec: { containers: [{ command: ['program', ...flags], volumeMounts, ...more }], volumes } };
}

describe("etcd's members", () => {
  /** Members cp1, cp2 and so on, each healthy or not. */
  function refusals(health, { absent = [], new_masters = [], serving = true }) {
    const members = health.map((healthy, i) => ({ name: `cp${i + 1}`, ip: `10.0.0.${i + 1}`, votes: true, healthy }));
    const removals = absent.map((name) => ({ name, cleans: members.find((member) => member.name === name).healthy }));
    return membershipRefusals(members, { removals, new_masters, serving, nodes: {} }).join();
  }

  it('may lose a dead one, a live one, or all but one', () => {
    assert.equal(refusals([true, true, false], { absent: ['cp3'], new_masters: ['cp4'] }), '');
    assert.equal(refusals([true, true, true], { absent: ['cp2', 'cp3'] }), '');
    assert.equal(refusals([false, true, true], { new_masters: ['cp1'] }), '');
  });

  it('keep their quorum', () => {
    assert.match(refusals([true, true, false], { absent: ['cp2'] }), /without a quorum, since cp3 is down/);
  });

  it('take no new one while another is dead', () => {
    assert.match(refusals([true, true, false], { new_masters: ['cp4'] }), /no master can join while cp3 is down/);
  });

  it('need a restore once half of them are gone', () => {
    assert.match(
      refusals([false, false], { new_masters: ['cp2'], serving: false }),
      /lost its quorum for good with cp2/,
    );
    assert.equal(refusals([false, false, false], { new_masters: ['cp2'], serving: false }), '');
  });
});

describe('certificates', () => {
  it('are due within the days given, but not before their last third', () => {
    const due = (left, lifetime) => isDue({ left: left * DAY, lifetime: lifetime * DAY }, 90);
    assert.deepEqual(
      [due(91, 365), due(89, 365), due(-1, 365), due(29, 30), due(9, 30)],
      [false, true, true, false, true],
    );
  });

  it('restart a pod once for each renewal', () => {
    const generated = 'metadata:\n  name: x\nspec:\n  containers:\n  - command: [x]\n';
    const renewed = notingRestarts(generated, parseStaticPod(generated), { renewal: 'today' });
    assert.notEqual(renewed, generated);
    assert.equal(notingRestarts(generated, parseStaticPod(renewed), {}), renewed);
  });
});

describe("the files that the API server's flags name", () => {
  it("are found on the host through its mounts, without logs and kubeadm's own", () => {
    const flags = [
      '--audit-policy-file=/in/policy',
      '--audit-log-path=/in/log',
      '--tls-cert-file=/etc/kubernetes/pki/apiserver.crt',
      '--oidc-ca-file=/etc/kubernetes/pki/oidc.crt',
      '--etcd-prefix=/inside',
    ];
    const manifest = JSON.stringify(pod(flags, { '/in': '/srv/out', '/etc/kubernetes/pki': '/etc/kubernetes/pki' }));
    assert.deepEqual(namedFiles(manifest), ['/srv/out/policy', '/etc/kubernetes/pki/oidc.crt']);
  });
});

describe("an adopted cluster's settings", () => {
  it('include the flags and volumes that were added to a manifest by hand', () => {
    const stored = {
      extraArgs: [
        { name: 'a', value: '1' },
        { name: 'b', value: '1' },
      ],
    };
    const live = pod(['--a=1', '--b=2', '--c=3', '--own=0', '--initial-cluster=x'], { '/in': '/out' });
    assert.deepEqual(withHandEdits(stored, live, pod(['--a=1', '--b=1', '--own=0'])), {
      extraArgs: [
        { name: 'a', value: '1' },
        { name: 'b', value: '2' },
        { name: 'c', value: '3' },
      ],
      extraVolumes: [{ name: 'v0', hostPath: '/out', mountPath: '/in' }],
      extraEnvs: [],
    });
    assert.deepEqual(inexpressibleEdits(pod([], {}, { resources: { cpu: 2 } }), pod(['--a'])), ['resources']);
  });

  it('stay until the inventory has set them and then dropped them', () => {
    const settings = (flags, kubelet) => ({
      ...KUBERNETES_DEFAULTS,
      kubernetes_apiserver_extra_args: flags,
      kubernetes_config_kubelet_configuration: kubelet,
    });
    const claiming = settings('--b=2', { evictionHard: { y: 2 } });
    const left = unclaimed(settings({ a: 1, b: 1 }, { evictionHard: { x: 1, y: 1 } }), claiming);
    const effect = (declared) => {
      const shared = withInherited(declared, left);
      return [shared.kubernetes_apiserver_extra_args, shared.kubernetes_config_kubelet_configuration.evictionHard];
    };
    assert.deepEqual(effect(claiming), [
      { a: ['1'], b: ['2'] },
      { x: 1, y: 2 },
    ]);
    assert.deepEqual(effect(KUBERNETES_DEFAULTS), [{ a: ['1'] }, { x: 1 }]);
  });
});
