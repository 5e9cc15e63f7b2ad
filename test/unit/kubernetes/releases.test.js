// What upstream's releases do differently, as their source and release notes give it. The lab ends at 1.34.
import assert from 'node:assert/strict';
import { KUBERNETES_DEFAULTS } from '../../../scripts/role-defaults.js';
import { initObjects } from '../../../src/kubernetes/clients/kubeadm-config.ts';
import { clusterConfigurationOf, imagesOf, kubeProxyManifestOf } from '../../../src/kubernetes/clients/kubeadm.ts';
import { parseManifest } from '../../../src/kubernetes/clients/server-side-apply.ts';
import { plannedCluster, preflightFindings } from '../../../src/kubernetes/health/preflight.ts';
import { recordedForm } from '../../../src/kubernetes/model/cluster-settings.ts';
import { hostState, settingsWith } from '../../support/host-state.js';

const nodeAt = (version) => ({
  ...{ version, name: 'cp1', plan: { ips: ['10.0.0.1'], ignored_checks: [] } },
  ...{ cluster: { name: 'prod', endpoint: '127.0.0.1:6444' }, settings: KUBERNETES_DEFAULTS },
});

describe("kubeadm's output", () => {
  const printing = (text) => ({ query: async () => ({ status: 0, stdout: Buffer.from(text), stderr: '' }) });
  const object = (kind) => `apiVersion: v1\nkind: ${kind}\nmetadata:\n  name: kube-proxy\n`;
  const CONFIG_MAP = `${object('ConfigMap')}data:\n  config.conf: |\n    ---x\n    [patches] stays\n`;
  const PROGRESS = `[patches] Reading patches from path "/etc/patches"
[patches] Found the following patch files: [kubeproxydaemonset.yaml]
[patches] Applied patch of type "application/strategic-merge-patch+json" to target "kubeproxydaemonset"
`;
  const manifests = {
    'up to 1.36': `---\n${object('ServiceAccount')}---\n${CONFIG_MAP}---\n${object('DaemonSet')}`,
    'of 1.37 with patches': `${PROGRESS}---\n${object('ServiceAccount')}---\n${CONFIG_MAP}---${object('DaemonSet')}`,
  };
  for (const [name, text] of Object.entries(manifests)) {
    it(`gives kube-proxy's objects ${name}`, async () => {
      const objects = parseManifest(await kubeProxyManifestOf(nodeAt('1.37.1'), printing(text)));
      assert.deepEqual(
        objects.map(({ kind }) => kind),
        ['ServiceAccount', 'ConfigMap', 'DaemonSet'],
      );
      assert.equal(objects[1].data['config.conf'], '---x\n[patches] stays\n');
    });
  }

  it('gives the images and the stored configuration without its progress lines', async () => {
    const [node, stored] = [nodeAt('1.37.1'), 'kind: ClusterConfiguration\n'];
    assert.deepEqual(await imagesOf(node, printing(`${PROGRESS}a/etcd:3.7.0-0\n`)), ['a/etcd:3.7.0-0']);
    assert.equal(await clusterConfigurationOf(node, printing(PROGRESS + stored)), stored);
  });
});

describe("kubeadm's config", () => {
  for (const version of ['1.35.10', '1.36.6', '1.37.2']) {
    it(`has the API versions of ${version}`, () => {
      assert.deepEqual(
        initObjects(nodeAt(version)).map(({ apiVersion }) => apiVersion.replace('.k8s.io', '')),
        ['kubeadm/v1beta4', 'kubeadm/v1beta4', 'kubelet.config/v1beta1', 'kubeproxy.config/v1alpha1'],
      );
    });
  }
});

describe('the settings for a release', () => {
  /** The faults of a master that is new, or that an upgrade takes to `goal` from the settings in `applied`. */
  function faults(goal, { vars, applied, state, inherited }) {
    const settings = settingsWith({ skippedChecks: ['cgroup-v1'] });
    const record = applied && { settings: recordedForm({ ...KUBERNETES_DEFAULTS, ...applied }) };
    const cp1 = { ips: ['10.0.0.1'], action: applied ? 'keep' : 'init', upgrades: true, inherited };
    const plan = {
      leader: 'cp1',
      minor: goal,
      nodes: { cp1 },
      endpoint: '127.0.0.1:6444',
      upgrade: applied ? { goal } : null,
    };
    const hosts = [{ name: 'cp1', role: 'master', settings, state: { ...hostState('10.0.0.1'), record, ...state } }];
    return preflightFindings(plannedCluster(plan, hosts, { ...KUBERNETES_DEFAULTS, ...vars }, KUBERNETES_DEFAULTS))
      .filter(({ severity }) => severity === 'fault')
      .map(({ summary, fix }) => `${summary}. ${fix}`)
      .join('\n');
  }

  const experimental = { kubernetes_etcd_extra_args: { 'experimental-compact-hash-check-enabled': true } };
  const etcd = (local) => ({ kubernetes_config_cluster_configuration: { etcd: { local } } });
  const optOut = { kubernetes_config_kubelet_configuration: { failCgroupV1: false } };
  const v1 = { cgroupV2: false };

  /** The last release that takes it, the first that does not, and what is said then. */
  const cases = {
    "the API server's cloud provider": [
      ['1.32', '1.33', /kube-apiserver has the flag cloud-provider/],
      { vars: { kubernetes_apiserver_extra_args: '--cloud-provider=external' } },
    ],
    "etcd's v2 API": [
      ['1.33', '1.34', /etcd has the flag enable-v2/],
      { vars: etcd({ extraArgs: [{ name: 'enable-v2' }] }) },
    ],
    'an opt-out for cgroup v1 that comes with the upgrade': [
      ['1.34', '1.35', /not yet in the cluster.*Apply once/],
      { vars: optOut, applied: {}, state: v1 },
    ],
    'a pinned etcd 3.5': [
      ['1.35', '1.36', /pinned to 3.5.24-0, but kubeadm 1.36 needs 3.6/],
      { vars: etcd({ imageTag: '3.5.24-0' }) },
    ],
    'an experimental flag of etcd': [
      ['1.36', '1.37', /lacks since Kubernetes 1.37. Take the flag out/],
      { vars: experimental },
    ],
    'such a flag that goes only with the upgrade': [
      ['1.36', '1.37', /etcd has the flag.*Apply once/],
      { applied: experimental },
    ],
    "the controller manager's service syncs": [
      ['1.36', '1.37', /kube-controller-manager has the flag concurrent-service-syncs/],
      { vars: { kubernetes_controller_manager_extra_args: { 'concurrent-service-syncs': 2 } } },
    ],
    'a kubelet flag that an adopted node has kept': [
      ['1.34', '1.35', /kubelet has pod-infra-container-image.*Then take it out again/],
      { applied: {}, inherited: { kubelet_args: [{ name: 'pod-infra-container-image', value: 'x' }] } },
    ],
  };
  for (const [name, [[takes, refuses, words], given]] of Object.entries(cases)) {
    it(`allow ${name} up to ${takes}`, () => {
      assert.equal(faults(takes, given), '');
      assert.match(faults(refuses, given), words);
    });
  }

  it('allow an opt-out that was applied, and the flags of an etcd that is pinned', () => {
    assert.equal(faults('1.35', { vars: optOut, applied: optOut, state: v1 }), '');
    assert.equal(faults('1.37', { vars: { ...experimental, ...etcd({ imageTag: '3.6.8-0' }) } }), '');
  });
});
