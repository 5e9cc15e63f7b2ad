import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS } from '../support/cluster.js';
import { stopBeforeKubeadm } from '../support/environment.js';
import { firewall, INSTALL_NFT, NAT, ONE_CPU, withFault, write } from '../support/host-faults.js';
import { roleProject } from '../support/project.js';

const CLONE = `set -e
${NAT.plant}
hostname clone; echo clone >/etc/hostname
echo '/swapfile none swap sw 0 0' >>/etc/fstab
${write('/etc/sysctl.d/99-hardening.conf', 'net.ipv4.ip_forward = 0')}
echo 0 | tee /proc/sys/net/ipv4/ip_forward /proc/sys/net/bridge/bridge-nf-call-iptables
${write('/etc/environment', 'LANGUAGE=de\nLC_ALL=de_DE.UTF-8')}
${write('/etc/sudoers.d/locale', 'Defaults env_file=/etc/environment')}
${write('/root/.kube/config', 'clusters: [{ name: old, cluster: { server: "https://127.0.0.1:1" } }]')}
mkdir /run/crio
systemd-run -q systemd-socket-activate --accept --listen /run/crio/crio.sock /bin/true`;

/** As someone leaves a host who has followed a guide for a later version. */
const TRIED_BY_HAND = `set -e
from=https://pkgs.k8s.io/core:/stable:/v1.34/deb/
mkdir -p /etc/apt/keyrings; curl -sf -o /etc/apt/keyrings/by-hand.asc "$from"Release.key
echo "deb [signed-by=/etc/apt/keyrings/by-hand.asc] $from /" >/etc/apt/sources.list.d/by-hand.list
apt-get -qq update; apt-get -qq -y -o Dpkg::Options::=--force-unsafe-io --no-install-recommends install kubeadm kubelet containerd >/dev/null
apt-mark hold kubeadm kubelet
echo KUBELET_EXTRA_ARGS=--network-plugin=cni >/etc/default/kubelet
${write('/etc/containerd/config.toml', 'disabled_plugins = ["cri"]')}
systemctl restart containerd`;

/** The mirror has no systemd-resolved, and kubeadm asks only whether a unit of that name is active. */
const RESOLVED = `mkdir -p /run/systemd/resolve; cp /etc/resolv.conf /run/systemd/resolve
systemd-run -q --unit systemd-resolved sleep infinity`;

describe('misconfigured hosts', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 3 });
  let cluster;
  let built;

  const onBoth = (script) => Promise.all([1, 2].map((i) => lab.sh(i, script)));

  before('build a cluster on them', async () => {
    await Promise.all([lab.sh(1, `${INSTALL_NFT}; ${ONE_CPU.plant}; ${RESOLVED}`), lab.sh(2, TRIED_BY_HAND)]);
    await onBoth(CLONE);
    cluster = new Cluster(lab, {
      masters: { cp1: 1 },
      workers: { w1: 2 },
      vars: { kubernetes_version: '1.33.4', kubernetes_pod_network: { cni: lab.hasFlannel ? 'flannel' : 'bridge' } },
      hostVars: { cp1: { kubernetes_skip_checks: ['cpu-count'] } },
      masterRoles: ['locale'],
    });
    const tell = { shell: 'echo "$LC_ALL,$LANGUAGE,$(nproc)" >/run/seen', changed_when: false };
    built = await cluster.write({ 'roles/locale/tasks/main.yml': [tell] }).apply();
  });

  it("gets past kubeadm's count of CPUs by kprov's id alone, whatever the host's language", async () => {
    assert.equal(await lab.sh(1, 'cat /run/seen'), 'C.UTF-8,,1');
  });

  it('only warns of a shared hostname and a second runtime', () => {
    assert.match(built.messages.join('\n'), /hostname clone \[duplicate-hostname\][^]*\[second-runtime\]/);
  });

  it("gives each node its own name and address, and the cluster's version in place of a newer one", async () => {
    assert.deepEqual(await cluster.nodes(), ['cp1 v1.33.4 Ready', 'w1 v1.33.4 Ready']);
    const addresses = (await cluster.items('nodes')).map(({ status }) => status.addresses[0].address);
    assert.deepEqual(addresses, [lab.address(1), lab.address(2)]);
  });

  it("gives each kubelet the resolver file of its own host, though only the master's runs systemd-resolved", async () => {
    const [master, worker] = await onBoth("sed -n 's/^resolvConf: //p' /var/lib/kubelet/config.yaml");
    assert.deepEqual([master, worker || '/etc/resolv.conf'], ['/run/systemd/resolve/resolv.conf', '/etc/resolv.conf']);
  });

  it('has swap off for good, and forwarding and bridge filtering on in spite of a hardening file', async () => {
    const script = `grep -c '^[^#].* swap ' /etc/fstab; /usr/lib/systemd/systemd-sysctl --prefix /net
      cat /proc/sys/net/ipv4/ip_forward /proc/sys/net/bridge/bridge-nf-call-iptables`;
    assert.deepEqual(await onBoth(script), ['0\n1\n1', '0\n1\n1']);
  });

  it("replaces a containerd config that turns CRI off, and the kubelet's removed flag", async () => {
    assert.match(await lab.sh(2, 'containerd config dump'), /SystemdCgroup = true/);
    assert.doesNotMatch(await lab.sh(2, 'ps -ww -o args= -C kubelet'), /network-plugin/);
  });

  it("refuses a new worker that a firewall keeps from the live API server, and blames no serving node's fault", async () => {
    await lab.sh(1, write('/etc/apt/sources.list.d/old.list', 'deb https://apt.kubernetes.io/ kubernetes-xenial main'));
    const wall = firewall(`ip saddr ${lab.address(3)} tcp dport 6443 reject`);
    const { failure, summary } = await cluster.withInventory({ workers: { w1: 2, w2: 3 } }, () =>
      withFault(lab, [1], wall, () => cluster.apply({ status: 1 })),
    );
    assert.deepEqual(failure.message.match(/^- (?!warning).*/gm), [
      `- w2, cp1: w2 cannot reach cp1 at ${lab.address(1)} on TCP port 6443 [port-blocked]`,
    ]);
    assert.equal(summary.changed, 0);
  });

  it('refuses an upgrade that the legacy repository or a flag in a drop-in would stop', async () => {
    const dropIn = '/etc/systemd/system/kubelet.service.d/20-cloud.conf';
    await lab.sh(2, write(dropIn, '[Service]\nEnvironment=KUBELET_EXTRA_ARGS=--cloud-config=/etc/cloud.conf'));
    const { failure } = await cluster.withInventory({ vars: { kubernetes_version: '1.34.3' } }, () =>
      cluster.apply({ args: ['--yes'], status: 1 }),
    );
    assert.match(failure.message, /w1: \S+20-cloud.conf has cloud-config, which the kubelet lacks since 1.34/);
    assert.match(failure.message, /cp1: \S+old.list .* \[legacy-repository\]/);
    assert.match(
      failure.message,
      /warning: cp1: the upgrade moves etcd from 3.5.21 to 3.6, .* 3.5.26 first \[etcd-too-old\]/,
    );
  });

  it('repairs a serving node in spite of those faults, and keeps its name when its hostname changes', async () => {
    await lab.sh(2, 'hostname drifted; systemctl restart kubelet; echo 0 >/proc/sys/net/ipv4/ip_forward');
    assert.ok((await cluster.apply()).changes.includes('set net.ipv4.ip_forward from 0 to 1'));
    assert.deepEqual(await cluster.nodes(), ['cp1 v1.33.4 Ready', 'w1 v1.33.4 Ready']);
  });

  it("has the pause image of kubeadm's test Job on every node, and none cordoned, when an upgrade's first turn begins", async () => {
    await onBoth(
      'cd /etc/apt/sources.list.d; rm -f old.list by-hand.list /etc/systemd/system/kubelet.service.d/20-cloud.conf',
    );
    cluster.write({ 'stop.yml': [{ fail: { msg: 'the first turn' } }] });
    const vars = { kubernetes_version: '1.34.3', kubernetes_before_node: 'stop.yml' };
    const { failure, story } = await cluster.withInventory({ vars }, () =>
      cluster.apply({ args: ['--yes'], status: 1 }),
    );
    assert.equal(failure.message, 'the first turn', story);
    await onBoth('ctr -n k8s.io images ls -q | grep -x registry.k8s.io/pause:3.10.1');
    assert.deepEqual(await cluster.items('nodes --field-selector spec.unschedulable=true'), []);
  });
});

describe('a host that lacks tools', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 1 });
  let cluster;

  before(
    () =>
      (cluster = stopBeforeKubeadm(new Cluster(lab, { masters: { cp1: 1 }, vars: { kubernetes_version: '1.32.3' } }))),
  );

  it('is refused without ip, which tells its addresses', async () => {
    const hidden = { plant: 'mv /usr/bin/ip /root', undo: 'mv /root/ip /usr/bin' };
    const { failure } = await withFault(lab, [1], hidden, () => cluster.apply({ status: 1 }));
    assert.match(failure.message, /cp1 has no IPv4 address, or lacks the command ip/);
  });

  it("gets those that kubeadm's preflight asks for", async () => {
    assert.equal((await lab.exec(1, 'command -v iptables || command -v conntrack')).stdout, '');
    await cluster.apply();
    assert.doesNotMatch((await lab.exec(1, 'kubeadm init phase preflight')).stderr, /ERROR FileExisting/);
    await lab.sh(1, 'command -v iptables');
  });

  it("is told of extra arguments in the shape of kubeadm's older API", async () => {
    const vars = { kubernetes_config_cluster_configuration: { scheduler: { extraArgs: { v: '2' } } } };
    const { status, story } = await cluster.withInventory({ vars }, () => cluster.apply({ status: null }));
    assert.notEqual(status, 0);
    assert.match(story, /extraArgs/);
  });

  it('takes a mode without quotes for octal, with or without its zero', async () => {
    const tasks = ['0644', '644'].map((mode) => `- copy: { dest: /srv/${mode}, content: a, mode: ${mode} }`);
    await roleProject(lab, tasks.join('\n')).apply();
    assert.equal(await lab.sh(1, 'stat -c %a /srv/0644 /srv/644'), '644\n644');
  });
});
