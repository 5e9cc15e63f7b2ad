import assert from 'node:assert/strict';
import { KUBERNETES_DEFAULTS } from '../../../scripts/role-defaults.js';
import { plannedCluster, preflightFindings, refusalFor } from '../../../src/kubernetes/health/preflight.ts';
import { recordedForm } from '../../../src/kubernetes/model/cluster-settings.ts';
import { planCluster } from '../../../src/kubernetes/plan/cluster.ts';
import { DEBIAN, hostState, on, settingsWith } from '../../support/host-state.js';

const DEFAULTS = {
  ...KUBERNETES_DEFAULTS,
  kubernetes_max_unavailable: '1',
};

/** A bare host at 10.0.0.N. Names that start with "cp" are masters. */
function bare(name, n, { state, settings, facts, ...rest } = {}) {
  const role = name.startsWith('cp') ? 'master' : 'worker';
  const address = `10.0.0.${n}`;
  return {
    ...{ name, address, role, works: role === 'worker', selected: true, absent: false, ...rest },
    settings: settingsWith(settings),
    state: {
      ...hostState(address, { facts }),
      ...{
        record: null,
        unfinished: null,
        ca: null,
        has: {},
        kubeletRuns: false,
        api: null,
        ...state,
      },
    },
  };
}

const MEMBERS = {
  cp1: { ip: '10.0.0.1', ready: 'True', version: '1.34.2' },
  w1: { ip: '10.0.0.2', ready: 'True', version: '1.34.2' },
};

function joined(name, n, { record, state, members = MEMBERS, ...rest } = {}) {
  const isMaster = name.startsWith('cp');
  const role = isMaster ? 'master' : 'worker';
  const settings = isMaster ? recordedForm(DEFAULTS) : undefined;
  return bare(name, n, {
    ...rest,
    state: {
      record: {
        cluster: 'prod',
        ca: 'A',
        node: name,
        role,
        ip: `10.0.0.${n}`,
        version: '1.34.2',
        files: {},
        settings,
        ...record,
      },
      ...{
        ca: 'A',
        has: { ca: true, kubeletConf: true },
        kubeletRuns: true,
        containerd: { source: 'distribution', version: '1.7.24' },
      },
      ...{ api: isMaster ? { nodes: members } : null, ...state },
    },
  });
}

const unread = (name, n) => ({ ...bare(name, n), state: undefined });

/** With those checks of preflight that ask the hosts nothing more. */
function planned(hosts, vars) {
  const all = { ...DEFAULTS, ...vars };
  const settings = Object.fromEntries(
    Object.entries(all).filter(([name]) => !/version|drain|flannel|max_unav|allow_pods|kubelet_extra/.test(name)),
  );
  const plan = planCluster({ name: 'prod', hosts, settings, others: all });
  const refusal = refusalFor(preflightFindings(plannedCluster(plan, hosts, settings, all)));
  if (refusal) throw refusal;
  return plan;
}

const each = (cluster, field) =>
  Object.fromEntries(Object.entries(cluster.nodes).map(([name, plan]) => [name, plan[field]]));

describe('the plan for a cluster', () => {
  it('initialises the first master of bare hosts, and joins the rest', () => {
    const cluster = planned([bare('w1', 2), bare('cp1', 1), bare('cp2', 3)]);
    assert.deepEqual(each(cluster, 'action'), { w1: 'join', cp1: 'init', cp2: 'join' });
    assert.deepEqual(
      [cluster.leader, cluster.minor, cluster.version, cluster.endpoint],
      ['cp1', '1.34', null, '127.0.0.1:6444'],
    );
  });

  it('resumes an init on the master that began it', () => {
    const begun = joined('cp2', 3, { state: { unfinished: 'init', api: null, foundingCa: 'A' }, record: { ca: null } });
    const cluster = planned([bare('cp1', 1), begun]);
    assert.deepEqual(
      [cluster.nodes.cp2.action, cluster.nodes.cp2.resumes, cluster.nodes.cp1.action],
      ['init', true, 'join'],
    );
  });

  it("keeps a live cluster's patch unless another is named", () => {
    for (const kubernetes_version of [null, '1.34', 'v1.34.2']) {
      assert.equal(planned([joined('cp1', 1), bare('w2', 4)], { kubernetes_version }).version, '1.34.2');
    }
  });

  it("keeps a live cluster's flannel when kprov's default is another", () => {
    const cluster = planned([joined('cp1', 1, { record: { cni_version: '0.27.0' } })], {
      kubernetes_flannel_sha256: 'abc',
    });
    assert.match(cluster.cni_release.url, /\/v0\.27\.0\//);
  });

  it('removes what is left of absent hosts, and only if the limit names them', () => {
    const gone = (candidate) => planned([joined('cp1', 1), { ...candidate, absent: true }]).removals;
    assert.deepEqual(gone(joined('w1', 2)), [
      { name: 'w1', role: 'worker', outdated: false, cleans: true, alive: true },
    ]);
    assert.deepEqual(gone(unread('w1', 2)), [
      { name: 'w1', role: 'worker', outdated: false, cleans: false, alive: false },
    ]);
    assert.deepEqual(gone(joined('w9', 9)), [
      { name: 'w9', role: 'worker', outdated: false, cleans: true, alive: false },
    ]);
    assert.deepEqual(
      [gone(unread('w9', 9)), gone(bare('w9', 9)), gone(joined('w1', 2, { selected: false }))],
      [[], [], []],
    );
  });

  it('removes nodes before it upgrades', () => {
    const cluster = planned([joined('cp1', 1), joined('w1', 2, { absent: true })], { kubernetes_version: '1.34.3' });
    assert.deepEqual([cluster.version, cluster.upgrade, cluster.continues], ['1.34.2', null, true]);
  });

  it('has a worker join again whose certificate has expired', () => {
    const { w1 } = planned([joined('cp1', 1), joined('w1', 2, { state: { credentials: { expired: true } } })]).nodes;
    assert.deepEqual([w1.action, w1.resumes], ['join', true]);
  });

  it("starts only the master that holds a backup, at the backup's version", () => {
    const staged = joined('cp2', 3, { state: { unfinished: 'restore', api: null } });
    const cluster = planned([bare('cp1', 1), staged, joined('w1', 2)]);
    assert.deepEqual([each(cluster, 'action'), cluster.version, cluster.ca], [{ cp2: 'init' }, '1.34.2', 'A']);
  });

  it('acts through a master that answers, and keeps a dead one in the proxy', () => {
    const cluster = planned([
      unread('cp1', 1),
      joined('cp2', 3, { state: { api: { problem: 'down' } } }),
      joined('cp3', 4),
    ]);
    assert.equal(cluster.leader, 'cp3');
    assert.deepEqual(
      cluster.masters.map(({ ip }) => ip),
      ['10.0.0.1', '10.0.0.3', '10.0.0.4'],
    );
  });

  it('gives the nodes that serve a rolling update, and counts those that are down as unavailable', () => {
    const members = { ...MEMBERS, w2: { ip: '10.0.0.3', ready: 'Unknown', version: '1.34.2' } };
    const cluster = planned([joined('cp1', 1, { members }), joined('w1', 2), joined('w2', 3)], {
      kubernetes_max_unavailable: '3',
    });
    assert.deepEqual(each(cluster, 'in_service'), { cp1: true, w1: true, w2: false });
    assert.equal(cluster.batch_size, 2);
  });

  it('lets masters run pods only without workers, or when they are workers too', () => {
    assert.deepEqual(each(planned([bare('cp1', 1)]), 'schedulable'), { cp1: true });
    assert.deepEqual(each(planned([bare('cp1', 1), bare('cp2', 2, { works: true })]), 'schedulable'), {
      cp1: false,
      cp2: true,
    });
  });

  it('accepts another spelling of the same settings', () => {
    const record = {
      settings: recordedForm({ ...DEFAULTS, kubernetes_apiserver_extra_args: { v: 4, profiling: false } }),
    };
    assert.ok(
      planned([joined('cp1', 1, { record })], { kubernetes_apiserver_extra_args: '--profiling=false --v 4' }).serving,
    );
  });

  it('lets through what can change on a live cluster', () => {
    const vars = {
      kubernetes_cert_sans: ['api.example.com'],
      kubernetes_etcd_extra_args: { 'snapshot-count': 5 },
      kubernetes_apiserver_extra_args: { 'encryption-provider-config': '/a' },
      kubernetes_config_kubelet_configuration: { evictionHard: { 'memory.available': '1Gi' } },
      kubernetes_config_cluster_configuration: { scheduler: { extraEnvs: [{ name: 'A', value: 'b' }] } },
    };
    assert.ok(planned([joined('cp1', 1)], vars).serving);
  });

  describe('upgrades', () => {
    const versions = (hosts, kubernetes_version) => {
      const cluster = planned(hosts, { kubernetes_version });
      return [cluster.version ?? cluster.minor, cluster.upgrade?.goal, each(cluster, 'upgrades')];
    };
    const all = { cp1: true, w1: true };

    it('move by a patch or a minor at once, and through the newest patch of each minor between', () => {
      const nodes = [joined('cp1', 1), joined('w1', 2), bare('w2', 3)];
      assert.deepEqual(versions(nodes, '1.34.9'), ['1.34.9', '1.34.9', all]);
      assert.deepEqual(versions(nodes, '1.35.1'), ['1.35.1', '1.35.1', all]);
      assert.deepEqual(versions(nodes, '1.37.1'), ['1.35', '1.37.1', all]);
    });

    it('finish the version that was begun, on the nodes that lack it', () => {
      const members = { ...MEMBERS, cp1: { ...MEMBERS.cp1, version: '1.35.4' } };
      const nodes = [joined('cp1', 1, { members, state: { apiServerVersion: '1.35.4' } }), joined('w1', 2)];
      assert.deepEqual(versions(nodes, '1.37'), ['1.35.4', '1.37', { cp1: false, w1: true }]);
      assert.deepEqual(versions(nodes, null), ['1.35.4', '1.35.4', { cp1: false, w1: true }]);
    });

    it('repeat a turn that was cut short after the kubelet was new', () => {
      const nodes = [joined('cp1', 1), joined('w1', 2, { record: { upgrading: true } })];
      assert.deepEqual(versions(nodes, null), ['1.34.2', '1.34.2', { cp1: false, w1: true }]);
    });

    it('stay due while the API server is away', () => {
      const nodes = [joined('cp1', 1, { state: { api: { problem: 'down' }, apiServerVersion: '1.35.4' } })];
      assert.deepEqual(versions(nodes, null), ['1.35.4', '1.35.4', { cp1: true }]);
    });

    it('wait until a cluster that is down has been brought up', () => {
      const nodes = [joined('cp1', 1, { state: { api: { problem: 'down' } } })];
      assert.deepEqual(versions(nodes, '1.35'), ['1.34.2', undefined, { cp1: false }]);
    });
  });

  describe('node addresses', () => {
    const ips = (hosts) => Object.values(each(planned(hosts), 'ips')).flat();

    it('passes over the NAT address that Vagrant machines share', () => {
      const vagrant = (name, n) =>
        bare(name, n, {
          address: '127.0.0.1',
          facts: {
            ssh_address: '10.0.2.15',
            addresses: [on('eth0', '10.0.2.15'), on('eth1', `192.168.56.${n}`), on('docker0', `172.17.${n}.1`)],
          },
        });
      assert.deepEqual(ips([vagrant('cp1', 1), vagrant('w1', 2)]), ['192.168.56.1', '192.168.56.2']);
    });

    it('takes the private address of a host that is reached through a public one', () => {
      assert.deepEqual(ips([bare('cp1', 1, { address: '203.0.113.7' })]), ['10.0.0.1']);
    });
  });

  describe('containerd', () => {
    const chosen = (options, kubernetes_version = '1.34') =>
      planned([bare('cp1', 1, options)], { kubernetes_version }).nodes.cp1.containerd;

    it("is Docker's where the distribution's is too old", () => {
      assert.equal(chosen({}).pin, 'containerd');
      assert.equal(chosen({}, '1.36').pin, 'containerd.io');
      assert.equal(chosen({ facts: { os: { ...DEBIAN, version: '12' } } }).pin, 'containerd.io');
    });

    it("uses Docker's package as it is, if the host came with it", () => {
      const choice = chosen({ state: { containerd: { source: 'docker', version: '2.1.0' } } });
      assert.deepEqual([choice.pin, choice.adds_repository], ['containerd.io', false]);
    });

    /** Both nodes have containerd 1.7.24 from Debian 13 and run Kubernetes `live`, unless `w1` says otherwise. */
    function moves({ live = '1.34.2', to = null, settings, has, facts, members, cp1, w1 }) {
      const seen = Object.fromEntries(
        Object.entries(MEMBERS).map(([name, member]) => [name, { ...member, version: live, ...members?.[name] }]),
      );
      const containerd = { source: 'distribution', version: '1.7.24', packageVersion: '1.7.24~ds1-6', ...has };
      const nodes = [cp1, w1].map((own, i) =>
        joined(['cp1', 'w1'][i], i + 1, {
          ...{ settings, facts, members: seen, record: { version: live }, ...own },
          state: { containerd, ...own?.state },
        }),
      );
      const cluster = planned(nodes, { kubernetes_version: to });
      const steps = Object.values(each(cluster, 'containerd')).map(({ pin, update }) => `${update.step} ${pin}`);
      return [...steps, ...(cluster.continues ? ['and more'] : [])].join(', ');
    }
    const both = (step) => `${step}, ${step}`;
    const docker = { containerdSource: 'docker' };
    const docker21 = { source: 'docker', version: '2.1.9', packageVersion: '2.1.9-1' };
    const down = { w1: { ready: 'Unknown' } };

    const cases = {
      'stays while the inventory does': [{}, both('none containerd')],
      'stays on a cluster that is past it already': [{ live: '1.36.1' }, both('none containerd')],
      'stays within the minor that is asked for': [
        { settings: { containerdVersion: '1.7' } },
        both('none containerd=1.7.*'),
      ],
      'moves to another source': [{ settings: docker }, both('drain and replace containerd.io')],
      'moves back': [
        { has: docker21, settings: { containerdSource: 'distribution' } },
        both('drain and replace containerd'),
      ],
      "moves to Docker's for a version that the distribution lacks": [
        { settings: { containerdVersion: '2.1' } },
        both('drain and replace containerd.io=2.1.*'),
      ],
      'moves down': [
        { has: docker21, settings: { containerdVersion: '1.7.28' } },
        both('drain and replace containerd.io=1.7.28-*'),
      ],
      "takes the distribution's patch, also on a cluster that is past it": [
        { live: '1.36.1', settings: { containerdVersion: '1.7.24~ds1-6+deb13u1' } },
        both('drain and replace containerd=1.7.24~ds1-6+deb13u1'),
      ],
      'stays outside the limit': [
        { settings: docker, w1: { selected: false } },
        'drain and replace containerd.io, none containerd',
      ],
      'moves before an upgrade that needs it': [
        { live: '1.35.3', to: '1.36' },
        both('drain and replace containerd.io'),
      ],
      'moves within its source before such an upgrade': [
        { live: '1.35.3', to: '1.36', has: docker21, settings: docker },
        both('drain and replace containerd.io'),
      ],
      'stays until the minor that needs it is next': [{ to: '1.36' }, both('none containerd')],
      'stays for a patch of Kubernetes': [{ live: '1.36.1', to: '1.36.2' }, both('none containerd')],
      'waits for an upgrade that has begun': [
        { settings: docker, members: { w1: { version: '1.33.4' } } },
        `${both('wait containerd')}, and more`,
      ],
      'waits until a node that is down is repaired': [
        { settings: docker, members: down },
        `${both('wait containerd')}, and more`,
      ],
      'is replaced at once on a node that is down with it': [
        { settings: docker, members: down, w1: { state: { containerdRuns: false } } },
        'wait containerd, replace containerd.io, and more',
      ],
      'finishes an interrupted update before it begins another': [
        { settings: docker, w1: { state: { containerd: docker21, containerdUpdate: 'installed' } } },
        'wait containerd, finish containerd.io, and more',
      ],
      'is rolled back after a power cut, also without an API server': [
        {
          settings: docker,
          cp1: { state: { containerd: null, containerdUpdate: 'installing', api: { problem: 'down' } } },
        },
        'roll back containerd.io, wait containerd, and more',
      ],
    };
    for (const [title, [situation, expected]] of Object.entries(cases))
      it(title, () => assert.equal(moves(situation), expected));

    it('is refused where the inventory pins one that is too old', () => {
      const refused = (situation, cause) =>
        assert.throws(() => moves(situation), {
          message: new RegExp(`Kubernetes 1.36 needs containerd 2.2 or later, but ${cause}: change or remove it`),
        });
      refused({ to: '1.36', settings: { containerdVersion: '1.7' } }, 'kubernetes_containerd_version gives cp1 1.7');
      const distribution = { containerdSource: 'distribution' };
      refused({ live: '1.35.3', to: '1.36', settings: distribution }, 'kubernetes_containerd_source gives cp1 1.7');
      const has = { ...docker21, version: '2.2.1' };
      refused({ live: '1.36.1', has, settings: distribution }, 'kubernetes_containerd_source gives w1 1.7');
    });

    it('is pinned in the form that each source uses', () => {
      assert.equal(chosen({ settings: { containerdVersion: '1.7.24' } }).pin, 'containerd=1.7.24~*');
      assert.equal(
        chosen({ settings: { containerdSource: 'docker', containerdVersion: '2.1.9' } }).pin,
        'containerd.io=2.1.9-*',
      );
      assert.equal(
        chosen({ settings: { containerdSource: 'docker', containerdVersion: '2.1' } }).pin,
        'containerd.io=2.1.*',
      );
    });
  });

  const encrypting = recordedForm({ ...DEFAULTS, kubernetes_apiserver_extra_args: '--encryption-provider-config=/a' });
  const refusals = [
    [
      'cp1 has another CA than kprov gave it',
      [joined('cp1', 1, { state: { unfinished: 'init', foundingCa: 'B' }, record: { ca: null } })],
    ],
    [
      'takes every node, but this run leaves out w1',
      [joined('cp1', 1), unread('w1', 2)],
      { kubernetes_version: '1.35' },
    ],
    [
      'cp1: the host uses cgroup v1, which Kubernetes 1.36 refuses',
      [joined('cp1', 1, { state: { cgroupV2: false } })],
      { kubernetes_version: '1.36' },
    ],
    ['encryption-provider-config changed', [joined('cp1', 1, { record: { settings: encrypting } })]],
    [
      'encryptionAlgorithm changed',
      [joined('cp1', 1)],
      { kubernetes_config_cluster_configuration: { encryptionAlgorithm: 'RSA-4096' } },
    ],
    [
      'cgroupDriver changed',
      [joined('cp1', 1)],
      { kubernetes_config_kubelet_configuration: { cgroupDriver: 'cgroupfs' } },
    ],
    ['mode changed', [joined('cp1', 1)], { kubernetes_config_kube_proxy_configuration: { mode: 'nftables' } }],
    [
      'belongs to the cluster "other", but this inventory is "prod"',
      [joined('cp1', 1, { record: { cluster: 'other' } })],
    ],
    [
      'cp1 and w1 belong to different clusters',
      [joined('cp1', 1), joined('w1', 2, { record: { ca: 'B' }, state: { ca: 'B' } })],
    ],
    ['w1 has another CA than kprov gave it', [joined('cp1', 1), joined('w1', 2, { state: { ca: 'B' } })]],
    [
      'w1 holds a Kubernetes cluster, or what is left of one',
      [bare('cp1', 1), bare('w1', 2, { state: { has: { ca: true } } })],
    ],
    [
      'w9 is the node "w1", and a node cannot be renamed',
      [joined('cp1', 1), joined('w9', 2, { record: { node: 'w1' } })],
    ],
    [
      'cp2 joined as a worker, and cannot become a master',
      [joined('cp1', 1), joined('cp2', 2, { record: { role: 'worker' } })],
    ],
    [
      'removing a node needs a master in the limit',
      [joined('cp1', 1, { selected: false }), joined('w1', 2, { absent: true })],
    ],
    [
      'no master would be left without cp1',
      [
        joined('cp1', 1, { absent: true, state: { has: { ca: true, kubeletConf: true, etcdData: true } } }),
        bare('cp2', 3),
      ],
    ],
    ['cp1 was left half cleaned', [bare('cp1', 1, { state: { unfinished: 'clean' } })]],
    [
      'cp1 is a master that has lost /etc/kubernetes/kubelet.conf',
      [joined('cp1', 1, { state: { has: { ca: true, etcdData: true } } })],
    ],
    ['the master cp2 could not be read', [bare('cp1', 1), unread('cp2', 2)]],
    ['no master has the cluster that w1 joined', [bare('cp1', 1), joined('w1', 2)]],
    [
      'there is no cluster yet, so the limit must include a master',
      [bare('cp1', 1, { selected: false }), bare('w1', 2)],
    ],
    ['the cluster runs 1.34.2, and cannot go back to 1.34.1', [joined('cp1', 1)], { kubernetes_version: '1.34.1' }],
    [
      'kubernetes_pod_network changed from {"cni":"flannel"',
      [joined('cp1', 1)],
      { kubernetes_pod_network: { cni: 'bridge', cidr: '10.244.0.0/16' } },
    ],
    ['already has a working node named w1, at 10.0.0.2', [joined('cp1', 1), bare('w1', 7)]],
    [
      'cp1 joined with the address 10.0.0.1, which cannot change to 10.0.0.5',
      [joined('cp1', 1, { settings: { ips: ['10.0.0.5'] } })],
    ],
    [
      'cp1: the host does not have its node address 10.0.0.1 [node-address-missing]\n  it has 10.0.0.8',
      [joined('cp1', 8, { record: { ip: '10.0.0.1' } })],
    ],
    [
      'cannot tell on which address',
      [bare('cp1', 1, { address: 'cp', facts: { addresses: [on('a', '10.1.0.1'), on('b', '10.2.0.1')] } })],
    ],
    ['lies in the service range 10.0.0.0/16', [bare('cp1', 1)], { kubernetes_service_cidr: '10.0.0.0/16' }],
    [
      'cp1: the host uses cgroup v1, which Kubernetes 1.35 refuses',
      [bare('cp1', 1, { state: { cgroupV2: false } })],
      { kubernetes_version: '1.35.1' },
    ],
    [
      'cloud-config, which the kubelet lacks since 1.34',
      [bare('cp1', 1, { settings: { kubeletFlags: ['cloud-config'] } })],
      { kubernetes_version: '1.37' },
    ],
    [
      'cp1: the kubernetes role does not support Arch Linux',
      [bare('cp1', 1, { facts: { os: { family: 'other', name: 'Arch Linux' } } })],
    ],
    ['knows no digest for the manifest of flannel 9.9.9', [bare('cp1', 1)], { kubernetes_flannel_version: '9.9.9' }],
  ];
  for (const [reason, hosts, vars] of refusals) {
    it(`refuses: ${reason}`, () => {
      assert.throws(
        () => planned(hosts, vars),
        ({ message }) => message.includes(reason) || assert.fail(message),
      );
    });
  }
});
