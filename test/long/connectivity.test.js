import assert from 'node:assert/strict';
import { NETWORK_TEST_PENDING } from '../../src/kubernetes/model/paths.ts';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS, eventually } from '../support/cluster.js';

const REJECT_FORWARD = 'FORWARD -j REJECT --reject-with icmp-host-prohibited';
const LEFTOVERS = `ls ${NETWORK_TEST_PENDING} 2>/dev/null; grep -lsz ^KPROV_PROOF_POD= /proc/[0-9]*/environ; pidof systemd-socket-activate; true`;

describe('the connectivity test', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 3 });
  let cluster;

  before(async () => {
    await lab.sh(3, 'apt-get update -qq && apt-get install -qq -y nftables');
    const vars = {
      kubernetes_version: '1.34.3',
      kubernetes_skip_checks: ['end-of-life'],
      kubernetes_pod_network: { cni: lab.hasFlannel ? 'flannel' : 'bridge' },
    };
    cluster = new Cluster(lab, { masters: { cp1: 1 }, workers: { w1: 2, w2: 3 }, vars });
  });

  const system = (args, options) => cluster.kubectl(`-n kube-system ${args}`, options);
  const testPods = () => cluster.items('pods -A -l kprov/network-proof');
  const tested = ({ changes }) => changes.includes('test the pod network');
  /** A change on w1 that apply repairs, and that so calls for a test. */
  const drift = () => lab.sh(2, 'sysctl -w net.bridge.bridge-nf-call-ip6tables=0');

  async function assertNothingLeft() {
    assert.deepEqual(await testPods(), []);
    const leftovers = async () => (await Promise.all(cluster.hosts.map((i) => lab.sh(i, LEFTOVERS)))).join('');
    await eventually("the pods' processes and the marks to go", async () => (await leftovers()) === '', 30);
  }

  async function assertProves(options) {
    const result = await cluster.apply(options);
    assert.ok(tested(result), result.story);
    assert.deepEqual(result.messages, []);
    await assertNothingLeft();
    return result;
  }

  /** After the fix nothing else is to change, so only the pending mark makes the second apply test. */
  async function assertNames({ host, fault, fix, args, message, detail }) {
    await Promise.all([drift(), lab.sh(host, fault)]);
    const { failure } = await cluster.apply({ status: 1, args }).finally(() => lab.sh(host, fix));
    assert.match(failure.message, message);
    assert.match(failure.detail, detail);
    assert.deepEqual(await testPods(), []);
    assert.equal((await assertProves({ args })).summary.changed, 0);
  }

  it('ends a build with a pod on every node, and does not run when nothing changes', async () => {
    await assertProves();
    const started = await cluster.items('events -n kube-system --field-selector reason=Started');
    const ofTest = started.filter(({ involvedObject }) => involvedObject.name.startsWith('kprov-proof-'));
    assert.deepEqual(ofTest.map(({ source }) => source.host).sort(), ['cp1', 'w1', 'w2']);
    assert.ok(!tested(await cluster.apply()));
  });

  it('passes with a cordoned and tainted node under the restricted Pod Security level, and not in plan', async () => {
    await cluster.kubectl('label namespace kube-system pod-security.kubernetes.io/enforce=restricted');
    await cluster.kubectl(`patch node w2 -p '{"spec":{"unschedulable":true}}'`);
    await cluster.kubectl('taint node w2 dedicated:NoSchedule');
    await drift();
    try {
      assert.match((await cluster.plan({ status: 2 })).messages.join(), /would test the pod network/);
      await assertNothingLeft();
      await assertProves();
    } finally {
      await cluster.kubectl('label namespace kube-system pod-security.kubernetes.io/enforce-');
    }
  });

  it('names forwarding that is off on a node outside the limit', () =>
    assertNames({
      host: 1,
      // The bridge plugin turns it on for each new pod, so it takes an agent to keep it off.
      fault: `systemd-run --unit harden sh -c 'while sleep 0.05; do echo 0 >/proc/sys/net/ipv4/ip_forward; done'`,
      fix: 'systemctl stop harden; sysctl -w net.ipv4.ip_forward=1',
      args: ['--limit', 'w1'],
      message: /^a pod on cp1 cannot reach a pod on w1: net.ipv4.ip_forward is 0 on cp1 \[pod-forwarding-off\]/,
      detail: /also, a pod on w1 cannot reach a pod on cp1/,
    }));

  it('names bridged traffic that netfilter does not see', async () => {
    await system(`patch deployment coredns -p '{"spec":{"template":{"spec":{"nodeName":"cp1"}}}}'`);
    await system('rollout status deployment coredns');
    await assertNames({
      host: 1,
      fault: 'sysctl -w net.bridge.bridge-nf-call-iptables=0',
      fix: 'sysctl -w net.bridge.bridge-nf-call-iptables=1',
      args: ['--limit', 'w1'],
      message:
        /^a pod on cp1 cannot look up \S+ through DNS at 10.96.0.10 \(served on cp1\).*\[pod-bridge-unfiltered\]/,
      detail: /^10.96.0.10: no answer/,
    });
  });

  it('names the rule of a host firewall that rejects traffic from pods', () =>
    assertNames({
      host: 3,
      fault: `iptables -I ${REJECT_FORWARD}`,
      fix: `iptables -D ${REJECT_FORWARD}`,
      message: /^a pod on w1 cannot reach a pod on w2: the firewall on w2 .*\[pod-traffic-firewalled\]/,
      detail: new RegExp(`^on w2: iptables -A ${REJECT_FORWARD}`),
    }));

  it('names a path that loses full-size packets', () =>
    assertNames({
      host: 3,
      fault: `nft 'table netdev narrow { chain in { type filter hook ingress device eth0 priority 0
        ip saddr 10.244.0.0/16 ip length > 1400 drop; udp dport 8472 ip length > 1400 drop; }; }'`,
      fix: 'nft delete table netdev narrow',
      message: /^a pod on w1 cannot exchange full-size packets with a pod on w2: .*\[pod-mtu\]/,
      detail: new RegExp(`MTUs on w2: .*eth0 1500[^]*a packet of ${lab.hasFlannel ? 1450 : 1500} bytes`),
    }));

  it("names an overlay's port that is filtered, and passes through the overlay once it is open", async function () {
    if (!lab.hasFlannel) this.skip();
    const rule = `INPUT -s ${lab.address(2)} -p udp --dport 8472 -j DROP`;
    await assertNames({
      host: 3,
      fault: `iptables -I ${rule}`,
      fix: `iptables -D ${rule}`,
      message: /^a pod on w1 cannot reach a pod on w2: UDP port 8472 is filtered from w1 to w2 \[pod-tunnel-filtered\]/,
      detail: /received 0 on w2\non w2: iptables -A INPUT .*8472/,
    });
  });

  it("waits for kube-proxy's rules when they are late, and says so", async () => {
    await Promise.all([
      drift(),
      lab.sh(3, 'kill -STOP $(pidof kube-proxy); iptables-save -t nat | grep -v 10.96.0 | iptables-restore'),
    ]);
    const run = cluster.start(['apply', 'inventory.yml', '--json']);
    let said = '';
    run.stdout.on('data', (text) => (said += text));
    await eventually(
      'the cause to be suspected',
      () => said.includes('kube-proxy has written no rule for that address on w2'),
      60,
    ).finally(() => lab.sh(3, 'kill -KILL $(pidof kube-proxy)'));
    const { status, story } = await run.result;
    assert.equal(status, 0, story);
    await assertNothingLeft();
  });

  it('is still pending after a kill, and then takes away the pods of that run', async () => {
    await Promise.all([drift(), lab.sh(3, `iptables -I ${REJECT_FORWARD}`)]);
    const run = cluster.start(['apply', 'inventory.yml', '--json']);
    await eventually('the test to run', async () => (await lab.exec(3, 'pidof systemd-socket-activate')).status === 0);
    run.kill('SIGKILL');
    await lab.sh(3, `iptables -D ${REJECT_FORWARD}`);
    assert.equal((await testPods()).length, 3);
    await eventually(
      'the lock to be free',
      async () => !(await cluster.plan()).stdout.includes('is changing these hosts'),
    );
    await assertProves();
  });

  it('only warns where a NetworkPolicy may be what stops the traffic', async () => {
    const policy = {
      apiVersion: 'networking.k8s.io/v1',
      kind: 'NetworkPolicy',
      metadata: { name: 'deny' },
      spec: { podSelector: {} },
    };
    await system('create -f -', { input: JSON.stringify(policy) });
    // Nothing in the lab enforces a policy, so a rule stands in for that.
    await Promise.all([
      drift(),
      lab.sh(3, `nft 'table inet deny { chain pods { type filter hook forward priority 0; drop; }; }'`),
    ]);
    const { messages } = await cluster.apply().finally(() => lab.sh(3, 'nft delete table inet deny'));
    assert.match(
      messages.join(),
      /not fully tested: a pod on w1 cannot reach a pod on w2, which the NetworkPolicy deny may/,
    );
    await assertNothingLeft();
  });

  it('only warns where admission refuses its pods', async () => {
    await Promise.all([drift(), system('create quota full --hard pods=0')]);
    await system('wait quota/full --for=jsonpath={.status.hard.pods}=0');
    assert.match((await cluster.apply()).messages.join(), /not fully tested: no pod may run on cp1, w1, w2: .*quota/);
    await assertNothingLeft();
  });

  it('does not run when the inventory skips it', () =>
    cluster.withInventory({ vars: { kubernetes_skip_checks: ['end-of-life', 'network-proof'] } }, async () => {
      await drift();
      const result = await cluster.apply();
      assert.deepEqual([tested(result), result.messages], [false, []]);
      await assertNothingLeft();
    }));
});
