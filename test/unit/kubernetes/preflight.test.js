import assert from 'node:assert/strict';
import { KUBERNETES_DEFAULTS } from '../../../scripts/role-defaults.js';
import { kubeadmChecksToIgnore } from '../../../src/kubernetes/health/checks.ts';
import { plannedCluster, preflightFindings } from '../../../src/kubernetes/health/preflight.ts';
import { rangesOf } from '../../../src/kubernetes/model/cluster-settings.ts';
import { blockedPaths, pathsToTry } from '../../../src/kubernetes/network/ports/paths.ts';
import { hostState, settingsWith, on } from '../../support/host-state.js';

const SITE = { founding: true, version: '1.34.3', cni: 'flannel', endpoint: '127.0.0.1:6444', proxied: true };

/** What `apply` knows of a cluster of these hosts, or what `doctor` does. */
function clusterOf(checked, given) {
  const {
    purpose = 'apply',
    founding,
    version,
    goal,
    kubeletConfig = {},
    etcdTag,
    vars,
    ...rest
  } = { ...SITE, ...given };
  const all = {
    ...KUBERNETES_DEFAULTS,
    kubernetes_config_kubelet_configuration: kubeletConfig,
    kubernetes_config_cluster_configuration: { etcd: { local: { imageTag: etcdTag } } },
    ...vars,
  };
  const plan = { ...rest, minor: '1.34', version, upgrade: goal && { goal }, nodes: {}, removals: [] };
  const { today, ...planned } = plannedCluster(plan, [], all, all).spec;
  const spec = purpose === 'apply' ? planned : { purpose, version, ...rangesOf(all) };
  return { hosts: [], checked, spec: { ...spec, isNew: founding } };
}
const DOCTOR = { purpose: 'doctor', founding: false };

/** A healthy host, the Nth of its network. Names that start with "cp" are masters. */
function host(name, n, { seen, settings, state, stage = 'new' } = {}) {
  const ip = `10.0.${n >> 8}.${n & 255}`;
  const { cpus = 2, nodeName, ...inspected } = seen ?? {};
  const own = { ...hostState(ip), ...state };
  return {
    ...{ name, ip, stage, role: name.startsWith('cp') ? 'master' : 'worker', settings: settingsWith(settings) },
    state: {
      ...own,
      facts: { ...own.facts, hostname: name, cpus, memory_mb: 2000 },
      credentials: nodeName && { node: nodeName },
      inspection: {
        ...{ ids: { machine: name }, clock: { least: 0, most: 0.1 } },
        ...{ disks: [], missingModules: [], programs: [], otherRuntimes: [], etcdEntries: [], swaps: [] },
        ...{
          routes: [],
          hasDefaultRoute: true,
          macs: {},
          listeners: [],
          proxy: null,
          forwards: '1',
          filtersBridges: '1',
        },
        ...{ resolved: { localhost: ['127.0.0.1'] }, resolvers: { path: '/etc/resolv.conf', servers: ['10.0.0.250'] } },
        ...{ kubeletFiles: [], cniFiles: [], legacyRepositories: [], contrarySysctls: [] },
        ...inspected,
      },
    },
  };
}

const found = (hosts, site) =>
  preflightFindings(clusterOf(hosts, site)).map(({ id, severity }) => (severity === 'fault' ? id : `${id}?`));

describe('the checks of hosts', () => {
  const route = (cidr, indirect, link = 'eth0') => ({ routes: [{ cidr, indirect, link }] });
  const proxy = (...exempt) => ({ proxy: { exempt, reachesContainerd: true } });
  const disk = { folder: '/var/lib/kubelet', mount: '/', size: 1e8, free: 5e6, inodes: 0, freeInodes: 0 };
  const flags = (...names) => ({ kubeletFiles: [{ path: '/etc/default/kubelet', flags: names }] });
  const kubeadmFlags = (name) => ({ kubeletFiles: [{ path: '/var/lib/kubelet/kubeadm-flags.env', flags: [name] }] });
  const bridged = {
    state: hostState('10.0.0.1', { facts: { addresses: [on('eth0', '10.0.0.1'), on('cni0', '10.244.4.1')] } }),
  };
  const kubelet = (version) => ({ programs: [{ path: '/usr/bin/kubelet', version }] });

  /** What was seen on a master, the ids that follow (a warning's has a question mark), and what else differs. */
  const cases = {
    'a healthy host': [{}, []],
    'a slow disk for etcd': [{ etcdWriteMs: 120 }, ['etcd-disk-slow?']],
    'a full disk': [{ disks: [disk] }, ['disk-space']],
    'the same under limits of its own': [{ disks: [disk] }, [], { site: { kubeletConfig: { evictionHard: {} } } }],
    'a disk without inodes': [{ disks: [{ ...disk, free: 9e7, inodes: 1000, freeInodes: 3 }] }, ['disk-space']],
    "a VPN's wide route": [route('10.0.0.0/8', true), []],
    'a route to a part of the pod range': [route('10.244.3.0/24', true), ['range-overlap?']],
    "Docker's network in the pod range": [route('10.244.0.0/16', false, 'docker0'), ['range-overlap']],
    'a route for Services in place of a default one': [{ ...route('10.96.0.0/12', false), hasDefaultRoute: false }, []],
    'a name server in the service range': [{ resolvers: { servers: ['10.100.0.2'] } }, ['range-overlap']],
    'DNS that does not answer in time': [
      { resolved: { localhost: ['::1'], api: null } },
      ['endpoint-name?'],
      { site: { endpoint: 'api:6443' } },
    ],
    'a proxy that spares the cluster': [
      proxy('10.0.0.0/8', '.example.com'),
      [],
      { site: { endpoint: 'api.example.com:6443' } },
    ],
    'a proxy that spares only the node': [proxy('10.0.0.1'), ['proxy-intercepts?']],
    'a proxy with a range that is none': [proxy('10.0.0.0/99', '10.0.0.*'), ['proxy-intercepts']],
    'a bridge that pods have left': [{ macs: { cni0: 'a' } }, ['stale-cni-bridge'], bridged],
    'the same once a restore has removed it': [{}, [], bridged],
    "Podman's CNI file": [{ cniFiles: ['87-podman-bridge.conflist'] }, ['stray-cni-config?']],
    'the API proxy of a run that was cut short': [{ listeners: [{ port: 6444, program: 'haproxy' }] }, []],
    'the ports of an unfinished init': [
      { listeners: [{ port: 6443, program: 'kube-apiserver' }] },
      [],
      { stage: 'resuming' },
    ],
    'a port that kubeadm is told to ignore': [
      { listeners: [{ port: 6443, program: 'x' }] },
      [],
      { settings: { ignoredChecks: ['port-6443'] } },
    ],
    'what apply replaces': [{ ...kubelet('1.35.0'), ...flags('network-plugin'), swaps: ['/swap'], forwards: '0' }, []],
    "a flag in kubeadm's file that an upgrade leaves there": [
      kubeadmFlags('containerd'),
      ['kubelet-flag-removed'],
      { stage: 'upgrading', site: { goal: '1.37' } },
    ],
    'the one that it takes out': [
      kubeadmFlags('pod-infra-container-image'),
      [],
      { stage: 'upgrading', site: { goal: '1.37' } },
    ],
    'faults of a serving node': [
      { cpus: 1, disks: [disk], resolved: { localhost: ['10.0.0.9'] } },
      [],
      { stage: 'serving' },
    ],
  };
  const doctorsCases = {
    'a healthy node': [{ ...route('10.244.0.0/24', false, 'weave'), nodeName: 'cp1' }, []],
    'swap and no forwarding': [{ swaps: ['/swap'], forwards: '0' }, ['swap-on', 'ip-forward-off']],
    'swap that the kubelet allows': [{ swaps: ['/swap'], kubeletAllowsSwap: true }, []],
    'a bridge without br_netfilter': [{ filtersBridges: undefined, macs: { cni0: 'a' } }, ['bridge-netfilter-off']],
    'a network that needs no br_netfilter': [{ filtersBridges: undefined }, []],
    'another hostname': [{ nodeName: 'old' }, ['hostname-changed']],
    'another hostname, overridden': [{ nodeName: 'old', ...flags('hostname-override') }, []],
    'a flag that its kubelet lacks': [{ ...flags('network-plugin'), ...kubelet('1.24.0') }, ['kubelet-flag-removed']],
    'a flag that its kubelet still has': [{ ...flags('network-plugin'), ...kubelet('1.23.9') }, []],
    'a newer kubelet before a join': [kubelet('1.35.0'), ['version-skew'], { stage: 'new' }],
  };
  for (const [name, [seen, ids, { site, ...rest } = {}]] of Object.entries(cases)) {
    it(`judges ${name}`, () => assert.deepEqual(found([host('cp1', 1, { seen, ...rest })], site), ids));
  }
  for (const [name, [seen, ids, rest]] of Object.entries(doctorsCases)) {
    it(`judges for doctor ${name}`, () =>
      assert.deepEqual(found([host('cp1', 1, { seen, stage: 'serving', ...rest })], DOCTOR), ids));
  }

  it("refuses etcd's step to 3.6 only where it is known to break several members", () => {
    const upgrading = (etcdVersion, count, site) =>
      found(
        Array.from({ length: count }, (_, i) => host(`cp${i}`, i + 1, { seen: { etcdVersion }, stage: 'upgrading' })),
        site,
      ).join();
    assert.equal(upgrading('3.5.16', 2), 'etcd-too-old,etcd-too-old');
    assert.equal(upgrading('3.5.21', 2), 'etcd-too-old?,etcd-too-old?');
    assert.equal(upgrading('3.5.16', 1), 'etcd-too-old?');
    for (const version of ['3.5.26', '3.6.4', undefined]) assert.equal(upgrading(version, 2), '');
    for (const site of [{ etcdTag: '3.5.16-0' }, { version: '1.33.4' }]) assert.equal(upgrading('3.5.16', 2, site), '');
  });

  it("knows the ports of each pod network, unless the user's settings may have moved them", () => {
    const isRefused = (cni, port, address, vars) => {
      const seen = { listeners: [{ port, address, program: 'x' }] };
      return found([host('w1', 1, { seen })], { cni, vars }).includes('cni-port-in-use');
    };
    assert.ok(isRefused('flannel', 8081, '127.0.0.1'));
    assert.ok(!isRefused('flannel', 8081, '*', { kubernetes_flannel_sha256: 'other' }));
    assert.ok(isRefused('calico', 9099, '0.0.0.0'));
    assert.ok(!isRefused('calico', 9099, '10.0.0.1'));
    for (const port of [4240, 4244, 9234, 9878, 9879, 9963, 9964]) assert.ok(isRefused('cilium', port, '*'));
    assert.ok(!isRefused('cilium', 9879, '*', { kubernetes_cilium_values: { healthPort: 9900 } }));
    assert.ok(!isRefused('bridge', 8081, '*'));
  });

  it('does not take a slow answer for a wrong clock', () => {
    const withClock = (least, most) => found([host('cp1', 1), host('w1', 2, { seen: { clock: { least, most } } })]);
    assert.deepEqual(
      [withClock(-90, 0), withClock(10, 11), withClock(-91, -90)],
      [[], ['clock-skew?'], ['clock-skew']],
    );
  });

  it('warns of clones, and finds two hosts that act as one node', () => {
    const seen = { ids: { machine: 'a' }, macs: { eth0: 'b' } };
    assert.deepEqual(found([host('cp1', 1, { seen }), host('w1', 2, { seen })]), [
      'duplicate-mac?',
      'duplicate-machine-id?',
    ]);
    const twin = { stage: 'serving', seen: { nodeName: 'w1', ...flags('hostname-override') } };
    assert.deepEqual(found([host('w1', 1, twin), host('w2', 2, twin)], DOCTOR), ['duplicate-node-name']);
  });

  it("skips kubeadm's checks with kprov's", () => {
    assert.deepEqual(kubeadmChecksToIgnore(['Mem'], ['cpu-count', 'memory-size', 'clock-skew']), ['Mem', 'NumCPU']);
    assert.deepEqual(kubeadmChecksToIgnore(['all'], ['cpu-count']), ['all']);
  });
});

describe('the paths that preflight tries', () => {
  const tried = (hosts, site) =>
    pathsToTry(clusterOf(hosts, site)).map(({ from, to, ip, port }) => `${from} ${to ?? ip} ${port}`);
  const serving = { stage: 'serving' };

  it('are three for each worker of a single master', () => {
    const workers = Array.from({ length: 2000 }, (_, i) => host(`w${i}`, i + 2));
    assert.equal(tried([host('cp1', 1), ...workers]).length, 3 * 2000 + 1);
  });

  it('leave out serving nodes, and a firewall that is to go', () => {
    assert.deepEqual(tried([host('cp1', 1, serving), host('cp2', 2, serving), host('w1', 3, serving)]), []);
    const walled = (firewall) =>
      tried([host('cp1', 1), host('w1', 2, { state: { firewalls: ['ufw'] }, settings: { firewall } })]);
    assert.deepEqual([walled('disabled').length, walled('keep').length], [0, 4]);
  });

  it('lead a worker to the load balancer, once there is a cluster behind it', () => {
    const site = { proxied: false, endpoint: 'lb:443', cni: 'bridge' };
    const hosts = [host('cp1', 1, serving), host('w1', 2)];
    assert.deepEqual(tried(hosts, { ...site, founding: false }), ['cp1 w1 10250', 'w1 lb 443']);
    assert.deepEqual(tried(hosts, site), ['cp1 w1 10250']);
  });

  it('count a refusal as blocked only where something listens', () => {
    const refused = (answers) =>
      blockedPaths([{ from: 'a', to: 'b', protocol: 'tcp', answers, outcome: { error: 'Connection refused' } }]);
    assert.deepEqual([refused(false).length, refused(true).length], [0, 1]);
  });
});
