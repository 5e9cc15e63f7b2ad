import assert from 'node:assert/strict';
import { KUBERNETES_DEFAULTS } from '../../../scripts/role-defaults.js';
import { parseConfig } from '../../../src/kubernetes/clients/containerd-config.ts';
import { listFindings, preflightFindings } from '../../../src/kubernetes/health/preflight.ts';
import { httpProxyOf, proxyEnvironment } from '../../../src/kubernetes/host/http-proxy.ts';
import { chooseContainerd } from '../../../src/kubernetes/runtime/choose-package.ts';
import { hostsToml, loginsOf, registriesOf } from '../../../src/kubernetes/runtime/registries.ts';
import { hostState, settingsWith } from '../../support/host-state.js';

const NETWORK = {
  kubernetes_pod_network: { cni: 'flannel', cidr: '10.244.0.0/16' },
  kubernetes_service_cidr: '10.96.0.0/12',
  kubernetes_dns_domain: 'cluster.local',
  kubernetes_api_endpoint: 'api.example:8443',
  kubernetes_config_kubelet_configuration: {},
};
const controller = (vars) => ({ variable: (name) => ({ ...KUBERNETES_DEFAULTS, ...NETWORK, ...vars })[name] });

describe('kubernetes_registries', () => {
  const read = (given) => registriesOf(controller({ kubernetes_registries: given }));

  it('lists mirrors in order, and leaves the registry itself for last', () => {
    const registries = read({ 'docker.io': { mirrors: ['https://b.example/', 'http://a.example:5000/v2/hub'] } });
    const capabilities = ['pull', 'resolve'];
    const { host, ...server } = parseConfig(hostsToml('docker.io', registries));
    assert.deepEqual(server, {});
    assert.deepEqual(Object.entries(host), [
      ['https://b.example', { capabilities }],
      ['http://a.example:5000/v2/hub', { capabilities, override_path: true }],
    ]);
  });

  it('keeps a login out of hosts.toml, under the host that containerd connects to', () => {
    const login = { username: 'me', password: 'pw' };
    const registries = read({ 'docker.io': login, 'lan:5000': { plain_http: true } });
    assert.equal(hostsToml('docker.io', registries), undefined);
    assert.deepEqual(loginsOf(registries), { 'registry-1.docker.io': login });
    assert.equal(parseConfig(hostsToml('lan:5000', registries)).server, 'http://lan:5000');
  });

  const mistakes = {
    'does not name a registry': { 'https://a.example': {} },
    'needs both username and password': { a: { username: 'me' } },
    'has mirrors_only, but no mirrors': { a: { mirrors_only: true } },
    'has a mirror that is not a plain URL': { a: { mirrors: ['https://me:pw@b'] } },
    'has a ca that is not a certificate': { a: { ca: '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----' } },
    'takes only mirrors': { _default: { plain_http: true } },
  };
  for (const [message, given] of Object.entries(mistakes)) {
    it(`refuses an entry that ${message}`, () => assert.throws(() => read(given), new RegExp(message)));
  }
});

describe('kubernetes_http_proxy', () => {
  const read = (given) => httpProxyOf(controller({ kubernetes_http_proxy: given }));

  it("leaves out the cluster's own destinations, the user's and the nodes", () => {
    const text = proxyEnvironment(read({ url: 'http://proxy:3128', no_proxy: ['.corp'] }), ['10.0.0.1']);
    assert.equal(
      /^NO_PROXY='(.*)'$/m.exec(text)[1],
      'localhost,127.0.0.1,::1,.svc,.cluster.local,10.244.0.0/16,10.96.0.0/12,api.example,.corp,10.0.0.1',
    );
  });

  it('takes a login in the URL or beside it, and always names the port', () => {
    assert.equal(read({ url: 'http://me:a%40b@proxy/' }).url, 'http://me:a%40b@proxy:80');
    assert.equal(read({ url: 'http://proxy:1', username: 'me', password: "a@'" }).url, 'http://me:a%40%27@proxy:1');
  });

  it('refuses a URL that is more than a host and port', () => {
    for (const url of ['http://proxy/proxy.pac', 'http://me:a#b@proxy'])
      assert.throws(() => read({ url }), /must be a host and port/);
  });
});

describe("a host's platform", () => {
  const node = (state, given, membership = 'clean') => ({
    name: 'n1',
    membership,
    stage: membership === 'clean' ? 'new' : 'serving',
    settings: settingsWith(given?.settings),
    state: { ...hostState('10.0.0.1', given), ...state },
  });
  const spec = { purpose: 'apply', version: '1.34', podRanges: [], serviceRanges: [] };
  const unmet = (...args) => listFindings(preflightFindings({ hosts: [], checked: [node(...args)], spec }));
  const pi = { memoryCgroup: false, bootOptionsFile: '/boot/firmware/cmdline.txt' };

  const cases = [
    [{ selinuxEnforces: true }, /Set kubernetes_selinux/, { selinux: 'keep' }],
    [{ firewalls: ['ufw'] }, /ufw would block [^]* Set kubernetes_firewall/, { firewall: 'disabled' }],
    [pi, /Set kubernetes_allow_reboot/, { allowsReboot: true }],
  ];
  for (const [state, refusal, settings] of cases) {
    it(`is refused until ${Object.keys(settings)} is decided`, () => {
      assert.match(unmet(state), refusal);
      assert.equal(unmet(state, { settings }), '');
    });
  }

  it('may keep its defences once it has joined', () => {
    assert.equal(unmet({ selinuxEnforces: true, firewalls: ['firewalld'] }, {}, 'joined'), '');
  });

  it('needs a 64-bit system that has a kubelet, and a memory cgroup', () => {
    assert.equal(unmet({}, { facts: { architecture: 'arm64' } }), '');
    assert.match(unmet({ is32Bit: true }, { facts: { architecture: 'arm64' } }), /32-bit/);
    assert.match(unmet({}, { facts: { architecture: 'riscv64' } }), /riscv64/);
    assert.match(unmet({ memoryCgroup: false }, { settings: { allowsReboot: true } }), /kernel's command line/);
  });

  it('decides where containerd comes from, and how its version is spelt', () => {
    const pin = (id, family) =>
      chooseContainerd(node({}, { facts: { os: { id, family } }, settings: { containerdVersion: '2.2.1' } }), '1.34')
        .pin;
    assert.deepEqual(
      [pin('rocky', 'redhat'), pin('fedora', 'redhat'), pin('ubuntu', 'debian'), pin('debian', 'debian')],
      ['containerd.io=2.2.1-*', 'containerd=2.2.1-*', 'containerd=2.2.1-*', 'containerd=2.2.1~*'],
    );
  });
});
