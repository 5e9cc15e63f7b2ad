import assert from 'node:assert/strict';
import { rootCertificates } from 'node:tls';
import protobuf from 'protobufjs';
import { stringify } from 'yaml';
import { readExistingControlPlane } from '../../../src/kubernetes/adoption/existing-control-plane.ts';
import { claimCluster } from '../../../src/kubernetes/clients/etcd-lock.ts';
import { base64, Etcd } from '../../../src/kubernetes/clients/etcd.ts';
import { runtimeOn } from '../../../src/kubernetes/clients/runtime.ts';
import { readNodeNetwork } from '../../../src/kubernetes/network/connectivity/node-network.ts';
import { receipt } from '../../../src/modules/files/receipts.ts';

/** A host on which every script prints the same. */
function printing(output) {
  const stdout = Buffer.from(typeof output === 'string' || Buffer.isBuffer(output) ? output : JSON.stringify(output));
  const answer = async () => ({ status: 0, stdout, stderr: Buffer.alloc(0) });
  return { name: 'cp1', query: answer, attempt: answer };
}

describe("etcd's answers", () => {
  const header = { cluster_id: '14841639068965178418', raft_term: '2' };

  it('may lack what is zero or empty', async () => {
    const members = [{ ID: '10276657743932975437', peerURLs: ['https://10.0.0.2:2380', 'https://other:2380'] }];
    const etcd = new Etcd(printing({ header, members }));
    assert.deepEqual(await etcd.members(), [{ id: '10276657743932975437', name: '', ip: '10.0.0.2', votes: true }]);
    assert.equal(await etcd.clusterId(), header.cluster_id);
    assert.deepEqual(await etcd.statusOf({ ip: '10.0.0.2' }, 1), { hasLeader: false, bytes: 0, alarms: [] });
  });

  it('are named when they are something else', async () => {
    await assert.rejects(new Etcd(printing('<html>')).members(), {
      message: "etcd's answer to cluster/member/list is not JSON",
    });
    await assert.rejects(new Etcd(printing({ header, members: [{}] })).members(), {
      message: `etcd's answer to cluster/member/list is not valid: members.0 needs "ID"`,
    });
  });

  it("tell who holds the cluster's lock", async () => {
    const claim = { format: 1, holder: 'ann', masters: ['cp1'] };
    const answering = (response) =>
      claimCluster(printing({ header, responses: [response] }), { ...claim, holder: 'me' });
    const holding = (value) =>
      answering({ response_range: { kvs: [{ value: base64(JSON.stringify(value)), lease: '7' }] } });
    assert.equal(await answering({ response_put: { header } }), 'taken');
    assert.deepEqual(await holding(claim), { claim, lease: '7' });
    await assert.rejects(holding({ holder: 'ann' }), {
      message: `etcd's key /kprov/lock is not valid: it needs "masters"`,
    });
  });
});

describe("containerd's status", () => {
  function settingsIn(config) {
    const writer = protobuf.Writer.create().uint32(18).fork();
    const message = writer.uint32(10).string('config').uint32(18).string(JSON.stringify(config)).ldelim().finish();
    const prefix = Buffer.alloc(5);
    prefix.writeUInt32BE(message.length, 1);
    return runtimeOn(printing(Buffer.concat([Buffer.from('grpc-status: 0\r\n\r\n'), prefix, message]))).settings();
  }

  it('may have null for what is empty', async () => {
    const runtimes = { runc: { options: { SystemdCgroup: true }, PodAnnotations: null }, kata: { options: null } };
    const cni = { binDir: '/opt/cni/bin', binDirs: null };
    assert.deepEqual(
      await settingsIn({ containerd: { defaultRuntimeName: 'kata', runtimes }, cni, sandboxImage: 'pause' }),
      {
        'cgroup driver': 'systemd',
        'pause image': 'pause',
        'CNI folder': '/opt/cni/bin',
        defaultCgroupDriver: 'cgroupfs',
      },
    );
  });

  it('is named when it is something else', () =>
    assert.rejects(settingsIn({ cni: {} }), { message: `containerd's status is not valid: it needs "containerd"` }));
});

describe("kubeadm's stored configuration", () => {
  const STORED = {
    apiVersion: 'kubeadm.k8s.io/v1beta4',
    kind: 'ClusterConfiguration',
    kubernetesVersion: 'v1.34.3',
    imageRepository: 'registry.k8s.io',
    certificatesDir: '/etc/kubernetes/pki',
    networking: { dnsDomain: 'cluster.local', serviceSubnet: '10.96.0.0/12' },
    etcd: { local: { dataDir: '/var/lib/etcd' } },
    scheduler: {},
  };

  async function read(changes) {
    const data = { ClusterConfiguration: stringify({ ...STORED, ...changes }), kubelet: 'maxPods: 50' };
    const file = (path) =>
      path.endsWith('.crt') ? rootCertificates[0] : '# advertise-address.endpoint: 10.0.0.1:6443';
    const master = {
      ...printing(''),
      read: async (_, key) => (key.path ? { status: 200, body: { data } } : Buffer.from(file(key))),
    };
    const obstacles = [];
    return (await readExistingControlPlane(master, 'cp1', obstacles))?.settings ?? obstacles;
  }

  it('keeps the fields that kprov does not know', async () => {
    const settings = await read({ clusterName: 'shop', apiServer: { extraArgs: [{ name: 'v', value: '2' }] } });
    assert.equal(settings.kubernetes_config_cluster_configuration.clusterName, 'shop');
    assert.deepEqual(settings.kubernetes_apiserver_extra_args, { v: ['2'] });
  });

  it('is an obstacle if it is of an older version, or has an external etcd', async () => {
    const old = {
      apiVersion: 'kubeadm.k8s.io/v1beta3',
      kubernetesVersion: 'v1.30.1',
      apiServer: { extraArgs: { v: '2' } },
    };
    assert.deepEqual(await read(old), ['runs v1.30.1, which is too old']);
    assert.deepEqual(await read({ etcd: { external: { endpoints: [] } } }), ['uses an external etcd']);
  });

  it('is named when it lacks a part', () =>
    assert.rejects(read({ networking: null }), /ConfigMap kubeadm-config is not valid: it needs "networking"/));
});

describe('the links that ip lists', () => {
  const networkOf = (json) => readNodeNetwork(printing(['1', '1', '', json].join('\x1e')), '10.244.1.2');

  it('may be empty, or of any kind', async () => {
    const stats64 = { rx: { packets: 1 }, tx: { packets: 2 } };
    const { mtus, tunnel } = await networkOf(
      JSON.stringify([
        {},
        { ifname: 'eth0', mtu: 1500, linkinfo: { info_slave_kind: 'bond' } },
        { ifname: 'flannel.1', mtu: 1450, linkinfo: { info_kind: 'vxlan', info_data: { port: 8472 } }, stats64 },
      ]),
    );
    assert.deepEqual(mtus, ['eth0 1500', 'flannel.1 1450']);
    assert.deepEqual(tunnel, { link: 'flannel.1', port: 8472, sent: 2, received: 1 });
  });

  it('are named when they are cut short', () => assert.rejects(networkOf('[{'), /ip link on cp1 is not JSON/));
});

describe("an archive's receipt", () => {
  it('counts as none unless it is understood', () => {
    const good = {
      archive: 'url',
      entries: [
        ['bin/', 'directory'],
        ['7', ''],
      ],
    };
    const lines = [JSON.stringify(good), '', '{"archive":"url","entries":[[]]}'];
    assert.deepEqual(receipt.parse({ stdout: Buffer.from(`${lines.join('\n')}\n`) }, ['a', 'b', 'c']), [
      good,
      undefined,
      undefined,
    ]);
  });
});
