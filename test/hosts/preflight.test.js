import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { onDay } from '../support/clock.js';
import {
  CLOCK_AHEAD,
  firewall,
  INSTALL_NFT,
  listener,
  NAT,
  ONE_CPU,
  preflightOnly,
  withFault,
  write,
} from '../support/host-faults.js';

/** What a refused run must leave as it was. */
const STATE = `find /etc /usr/local /opt /var/lib/kprov /var/lib/etcd /var/lib/dpkg/status -type f -printf '%p %s %T@\n' 2>/dev/null | sort | md5sum
  ls -A /var/lib; ip -4 -o address; ip route`;

const program = (path, script) => `${write(path, `#!/bin/sh\n${script}`)}\nchmod +x ${path}`;

/** The fault, the host that gets it, what plants it, and what must be said. Memory, clock, modules, power and disk are the machine's, so those are staged. */
const FAULTS = [
  ['one CPU', 1, ONE_CPU.plant, 'cp1: a master needs 2 CPUs, and has 1 [cpu-count]'],
  [
    'little memory',
    2,
    `sed '1s/[0-9][0-9]*/921600/' /proc/meminfo >/run/meminfo; mount --bind /run/meminfo /proc/meminfo`,
    'cp2: a master needs 1700 MB of memory, and has 900 MB [memory-size]',
  ],
  [
    'a small disk',
    3,
    'mount -t tmpfs -o size=100m tmpfs /var/lib/containerd',
    'w1: the file system at /var/lib/containerd is too full: /var/lib/containerd needs 1536 MiB [disk-space]\n  100 of 100 MiB are free',
  ],
  [
    'a disk so full that pods would be evicted',
    2,
    'mount -t tmpfs -o size=10m tmpfs /var/lib/kubelet; head -c 9900K /dev/zero >/var/lib/kubelet/ballast',
    'cp2: the file system at /var/lib/kubelet is too full: the kubelet evicts pods',
  ],
  ['a wrong clock', 3, CLOCK_AHEAD.plant, /w1: the clock is \d{3} s ahead of that of cp\d \[clock-skew\]/],
  [
    'no modules for the running kernel',
    3,
    'mount -t tmpfs tmpfs /usr/lib/modules; [ ! -e /proc/modules ] || mount --bind /dev/null /proc/modules',
    'w1: the kernel cannot load overlay or br_netfilter [kernel-modules]',
  ],
  [
    'a kubeadm of another version on the PATH',
    3,
    program('/usr/local/bin/kubeadm', 'echo v1.35.1'),
    "w1: /usr/local/bin/kubeadm is version 1.35.1, but the cluster's is 1.34.3 [version-skew]",
  ],
  [
    'localhost at another address',
    1,
    `sed -i 's/^127.0.0.1 localhost/10.213.0.99 localhost/' /etc/hosts`,
    'cp1: localhost resolves to 10.213.0.99 [localhost-name]',
  ],
  [
    'a loopback resolver',
    2,
    'echo nameserver 127.0.0.1 >/etc/resolv.conf',
    'cp2: /etc/resolv.conf names a loopback server, so CoreDNS would forward to itself [resolver-loop]',
  ],
  [
    'no resolver',
    3,
    ': >/etc/resolv.conf',
    'w1: /etc/resolv.conf, which the kubelet gives to pods, names no server [resolver-missing]',
  ],
  [
    'a proxy for cluster addresses',
    1,
    `${write('/etc/environment', 'https_proxy=http://user:hunter2@10.213.0.1:3128\nno_proxy=localhost,10.96.0.0/12')}
    ${write('/etc/sudoers.d/proxy', 'Defaults env_file=/etc/environment')}`,
    "cp1: root's https_proxy would get the traffic for 10.213.0.11, 10.244.0.0/16 [proxy-intercepts]",
  ],
  [
    'a proxy that containerd lacks',
    1,
    '',
    'warning: cp1: root has an https_proxy, but containerd would pull without one',
  ],
  ['a busy port', 2, listener(6443).plant, 'cp2: python3 holds port 6443, which Kubernetes needs [port-in-use]'],
  [
    "files in etcd's folder",
    1,
    'mkdir -p /var/lib/etcd/lost+found',
    'cp1: /var/lib/etcd is not empty [etcd-folder-in-use]',
  ],
  [
    'a stray CNI file',
    3,
    write('/etc/cni/net.d/00-old.conflist', '{"cniVersion":"1.0.0","name":"old","plugins":[{"type":"bridge"}]}'),
    "w1: /etc/cni/net.d/00-old.conflist would be the pods' network in place of 10-flannel.conflist [stray-cni-config]",
  ],
  [
    'the bridge of an earlier cluster',
    3,
    'ip link add cni0 type bridge; ip address add 10.244.7.1/24 dev cni0',
    'w1: an earlier pod network has left the bridge cni0 [stale-cni-bridge]\n  it has 10.244.7.1/24',
  ],
  [
    'a drop-in from an old guide',
    2,
    write(
      '/etc/systemd/system/kubelet.service.d/10-kubeadm.conf',
      `[Service]
Environment="KUBELET_NETWORK_ARGS=--network-plugin=cni"
ExecStart=
ExecStart=/usr/bin/kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_NETWORK_ARGS $KUBELET_EXTRA_ARGS`,
    ),
    /cp2: \S+10-kubeadm.conf starts the kubelet in a way of its own \[kubelet-drop-in\]\n.*lacks KUBELET_CONFIG_ARGS/,
  ],
  [
    'a removed flag',
    2,
    '',
    '10-kubeadm.conf has network-plugin, which the kubelet lacks since 1.24 [kubelet-flag-removed]',
  ],
  [
    'a second runtime',
    1,
    `mkdir /run/crio; python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("/run/crio/crio.sock")'`,
    'warning: cp1: a runtime other than containerd has the socket /run/crio/crio.sock [second-runtime]',
  ],
  [
    'the legacy repository',
    1,
    write('/etc/apt/sources.list.d/old.list', 'deb https://apt.kubernetes.io/ kubernetes-xenial main'),
    "cp1: /etc/apt/sources.list.d/old.list names Google's Kubernetes repository, which is gone [legacy-repository]",
  ],
  [
    'a later sysctl file',
    3,
    write('/etc/sysctl.d/zzz-hardening.conf', 'net.ipv4.ip_forward = 0'),
    'w1: /etc/sysctl.d/zzz-hardening.conf is the last file to set net.ipv4.ip_forward, and sets it to 0 [sysctl-overridden]',
  ],
  [
    'no default route',
    2,
    'ip route del default',
    'cp2: there is no default route, and none for the service range [no-default-route]',
  ],
  [
    'a local network inside the pod range',
    1,
    'ip link add lan type bridge; ip address add 10.244.9.5/24 dev lan; ip link set lan up',
    /cp1: the network 10.244.9.0\/24 overlaps the pod range 10.244.0.0\/16 \[range-overlap\]\n.*\n.*No host has a route into 172.28.0.0\/16/,
  ],
  [
    'a weak power supply',
    3,
    program('/usr/local/bin/dmesg', "echo 'hwmon hwmon1: Undervoltage detected!'"),
    'warning: w1: the supply voltage has dropped too low since the host booted [undervoltage]\n  hwmon hwmon1:',
  ],
  [
    'a slow disk for etcd',
    2,
    program('/usr/local/bin/dd', 'case $* in *dsync) echo "9200 bytes copied, 0.8 s" ;; *) exec /bin/dd "$@" ;; esac'),
    "warning: cp2: etcd's disk is slow [etcd-disk-slow]\n  a synchronous write takes 200 ms",
  ],
  ["a clone's hostname", 3, 'hostname H2', 'warning: cp2, w1: several hosts have the hostname h2 [duplicate-hostname]'],
];

describe('preflight', function () {
  this.timeout(120_000);
  const lab = useLab({ hosts: 3 });
  let cluster;

  const onAll = (script) => Promise.all([1, 2, 3].map((i) => lab.sh(i, script)));
  const ids = (message) => [...new Set(message.match(/(?<= \[)[a-z\d-]+(?=\]$)/gm))];
  const assertSays = (message, words) => assert.ok(words.test?.(message) ?? message.includes(words), message);

  async function refusal(changes = {}) {
    const before = await onAll(STATE);
    const { failure, summary } = await cluster.withInventory(changes, () => cluster.apply({ status: 1 }));
    assert.equal(summary.changed, 0);
    assert.deepEqual(await onAll(STATE), before);
    return failure;
  }

  /** Gives what was said on the way. */
  async function passes(changes = {}) {
    const { messages } = await cluster.withInventory(changes, () => cluster.apply());
    await onAll('rm /etc/past-preflight');
    return messages.join('\n');
  }

  before(async () => {
    cluster = preflightOnly(lab, {
      masters: { cp1: 1, cp2: 2 },
      workers: { w1: 3 },
      vars: { kubernetes_version: '1.34.3', kubernetes_skip_checks: ['end-of-life'] },
    });
    // How fast this machine's disk is must not decide a test.
    await onAll('mkdir /var/lib/etcd; mount -t tmpfs -o size=1g tmpfs /var/lib/etcd');
    await lab.sh(2, INSTALL_NFT);
  });

  it('has nothing to say about healthy hosts, and leaves no listener', async () => {
    assert.equal(await passes(), '');
    await onAll(`timeout 10 sh -c 'while ss -Hltun | grep -qv ":22 "; do sleep 0.1; done'`);
  });

  it('says in a plan that the version is past its end of life, with the same exit status', () =>
    cluster.withInventory({ vars: { kubernetes_skip_checks: [] } }, async () => {
      const said = async (day) => (await cluster.plan({ status: 2, env: onDay(day) })).messages.join('\n');
      assert.equal(await said('2026-10-27'), '');
      assertSays(await said('2026-10-28'), /^- warning: cp1: Kubernetes 1.34 reached its end of life on 2026-10-27/);
    }));

  it('names the source, the target and the port where packets are dropped or rejected', async () => {
    const wall = firewall(
      `ip saddr ${lab.address(3)} tcp dport 6443 drop`,
      'tcp dport 2380 reject with tcp reset',
      'tcp dport 10250 reject with icmp type admin-prohibited',
      'udp dport 8472 drop',
    );
    const { message } = await withFault(lab, [2], wall, refusal);
    const at = `cannot reach cp2 at ${lab.address(2)} on`;
    assert.deepEqual(message.split('\n').slice(1, -1), [
      `- cp1, cp2: cp1 ${at} TCP port 2380 [port-blocked]`,
      '  the connection was refused although the port listens, so a firewall rejects it',
      `- cp1, cp2: cp1 ${at} TCP port 10250 [port-blocked]`,
      '  the connection failed: No route to host',
      `- w1, cp2: w1 ${at} TCP port 6443 [port-blocked]`,
      '  the connection timed out, so packets are dropped',
      `- cp1, cp2: cp1 ${at} UDP port 8472 [port-blocked]`,
      '  no datagram arrived',
    ]);
  });

  it('does not listen in a plan, which so sees only what is plainly blocked', async () => {
    const wall = firewall(
      'tcp dport 2380 reject with tcp reset',
      'tcp dport 10250 reject with icmp type admin-prohibited',
    );
    const { failure } = await withFault(lab, [2], wall, () => cluster.plan({ status: 1 }));
    assert.deepEqual(failure.message.match(/port \d+/g), ['port 10250']);
  });

  it('passes over the NAT address that all machines share, and refuses it as a node address', () =>
    withFault(lab, [1, 2, 3], NAT, async () => {
      assert.equal(await passes(), '');
      const { message } = await refusal({ hostVars: { cp1: { kubernetes_node_ip: '10.0.2.15' } } });
      assertSays(message, 'cp1, cp2, w1: several hosts have the node address 10.0.2.15');
      assert.deepEqual(ids(message), ['duplicate-address']);
    }));

  it('refuses ranges that hold the nodes or are too small, an endpoint with no address, and an old runtime', async () => {
    await onAll(`sed -i 's/^hosts:.*/hosts: files/' /etc/nsswitch.conf`);
    const { message } = await refusal({
      vars: { kubernetes_pod_network: { cidr: '10.213.0.0/23' }, kubernetes_api_endpoint: 'api.lab.test' },
      hostVars: { w1: { kubernetes_containerd_version: '1.6.20' }, cp2: { kubernetes_node_ip: '192.0.2.7' } },
    });
    assertSays(message, 'w1: containerd 1.6.20 is older than 1.7 [containerd-version]');
    assertSays(message, 'cp2: the host does not have its node address 192.0.2.7 [node-address-missing]');
    assertSays(message, 'w1: the node address 10.213.0.13 lies in the pod range 10.213.0.0/23 [range-overlap]');
    assertSays(message, 'has room for 2 of 3 nodes, each of which takes a /24 [pod-range-full]');
    assertSays(message, 'cp1, cp2, w1: the API endpoint api.lab.test does not resolve [endpoint-name]');
  });

  it("refuses a host on which the pod network's port is taken", () =>
    withFault(lab, [3], listener(8081), async () => {
      assertSays((await refusal()).message, 'w1: python3 holds port 8081, which flannel needs [cni-port-in-use]');
      assert.equal(await passes({ vars: { kubernetes_pod_network: { cni: 'calico' } } }), '');
    }));

  it("refuses Cilium's Envoy on an arm64 kernel with 39-bit addresses", async () => {
    const cilium = (values) => ({
      vars: { kubernetes_pod_network: { cni: 'cilium' }, kubernetes_cilium_values: values },
    });
    const pi = {
      plant: `${program('/usr/local/bin/uname', '/bin/uname "$@" | sed s/x86_64/aarch64/')}
        echo '7fe8a6c000-7fe8a8d000 rw-p 00000000 00:00 0     [stack]' >/run/maps; mount --bind /run/maps /proc/1/maps`,
      undo: 'rm /usr/local/bin/uname; umount /proc/1/maps',
    };
    assert.equal(await passes(cilium({})), '');
    await withFault(lab, [3], pi, async () => {
      assertSays((await refusal(cilium({}))).message, /w1: .* 39-bit .*\[envoy-address-space\]\n.*l7Proxy: false/);
      assert.equal(await passes(cilium({ l7Proxy: false })), '');
    });
  });

  it('refuses a host whose address it cannot tell', () => {
    const twoNetworks = {
      plant: `for n in 1 2; do ip link add lan$n type bridge; ip address add 192.168.$n.1/24 dev lan$n; done`,
      undo: 'ip link del lan1; ip link del lan2',
    };
    // kprov logs in at an address that h1 has too, as it does through a forwarded port.
    const sharedLogin = {
      plant: `ip link add login type bridge; sysctl -qw net.ipv4.conf.all.arp_ignore=1; ip address add ${lab.address(3)}/32 dev login`,
      undo: 'ip link del login',
    };
    return withFault(lab, [3], twoNetworks, async () => {
      const { message } = await withFault(lab, [1], sharedLogin, refusal);
      assertSays(message, 'w1: cannot tell on which address the other nodes reach the host [node-address-unclear]');
    });
  });

  it('takes a misspelt id for a mistake in the inventory', async () => {
    const { status, stderr } = await cluster.withInventory({ vars: { kubernetes_skip_checks: ['cpu-cont'] } }, () =>
      cluster.run(['validate', 'inventory.yml']),
    );
    assert.equal(status, 3);
    assert.match(stderr, /did you mean "cpu-count"/);
  });

  describe('on hosts with many faults, in one run', () => {
    let failure;

    before(async () => {
      const scriptFor = (i) => FAULTS.flatMap(([, host, plant]) => (host === i ? plant : [])).join('\n');
      await Promise.all([1, 2, 3].map((i) => lab.sh(i, `set -e\n${scriptFor(i)}`)));
      failure = await refusal();
    });

    for (const [fault, , , words] of FAULTS) it(`names ${fault}`, () => assertSays(failure.message, words));

    it("does not show the proxy's password", () => assert.doesNotMatch(JSON.stringify(failure), /hunter2/));

    it('skips a check by its id, on the host that says so', async () => {
      const others = ids(failure.message).filter((id) => id !== 'disk-space' && id !== 'cpu-count');
      const { message, hint } = await refusal({
        vars: { kubernetes_skip_checks: [...others, 'end-of-life'], kubernetes_ignore_preflight_errors: ['NumCPU'] },
        hostVars: { w1: { kubernetes_skip_checks: [...others, 'disk-space', 'end-of-life'] } },
      });
      assert.deepEqual(message.match(/^- \S+/gm), ['- cp2:']);
      assert.match(hint, /kubernetes_skip_checks: \[disk-space\]/);
    });

    it('goes on once the faults are skipped, and still gives the warnings', async () => {
      const skipped = /\[(.*)\]/.exec(failure.hint)[1].split(', ');
      const said = await passes({ vars: { kubernetes_skip_checks: [...skipped, 'end-of-life'] } });
      assert.deepEqual(ids(said).sort(), [
        'duplicate-hostname',
        'etcd-disk-slow',
        'runtime-without-proxy',
        'second-runtime',
        'undervoltage',
      ]);
    });
  });
});
