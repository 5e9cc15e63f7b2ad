import assert from 'node:assert/strict';
import { connectionsAmong } from '../../../src/kubernetes/network/connectivity/connections.ts';
import { explain } from '../../../src/kubernetes/network/connectivity/explain.ts';
import { dnsError, dnsQuestion } from '../../../src/kubernetes/network/connectivity/in-pod.ts';
import { iptablesDrops, nftDrops } from '../../../src/kubernetes/network/connectivity/node-network.ts';
import { participants } from '../../../src/kubernetes/network/connectivity/test.ts';

describe('the network proof', () => {
  describe('its legs', () => {
    const services = { api: '10.96.0.1', dns: { address: '10.96.0.10', name: 'a.b' } };
    const spelt = (...args) => connectionsAmong(...args).map(({ kind, from, to }) => `${from}>${to ?? kind}`);

    it('are a ring, then a Service and DNS from each node', () =>
      assert.equal(
        spelt(['a', 'b', 'c'], services).join(' '),
        'a>b b>c c>a a>service b>service c>service a>dns b>dns c>dns',
      ));

    it('have no ring on one node', () => assert.deepEqual(spelt(['a'], services), ['a>service', 'a>dns']));

    it('leave out addons that are skipped', () => assert.deepEqual(spelt(['a', 'b'], {}), ['a>b', 'b>a']));
  });

  it('takes the nodes that work, and the first outside the limit that can run a pod', () => {
    const hosts = {
      works: { selected: true, value: { owed: false } },
      failed: { selected: true },
      unreachable: {},
      down: { ready: 'Unknown' },
      starting: { taints: [{ key: 'kprov/network-starting' }] },
      witness: {},
      spare: {},
    };
    const nodes = Object.entries({ unlisted: {}, ...hosts }).map(([name, { ready = 'True', taints }]) => ({
      metadata: { name },
      spec: { taints },
      status: { conditions: [{ type: 'Ready', status: ready }] },
    }));
    const peers = Object.entries(hosts).map(([name, host]) => ({ name, ...host }));
    const readable = Object.fromEntries(Object.entries(hosts).filter(([name]) => name !== 'unreachable'));
    assert.deepEqual(
      participants(nodes, peers, { nodes: readable }).map(({ metadata }) => metadata.name),
      ['works', 'witness'],
    );
  });

  it('speaks DNS', () => {
    assert.equal(dnsQuestion('a.bc').toString('hex'), '00000100000100000000000001610262630000010001');
    const replies = ['000085800001000100000000', '000085830001000000010000', '000085800001000000010000', '00'];
    assert.deepEqual(
      replies.map((hex) => dnsError(Buffer.from(hex, 'hex'))),
      [undefined, 'NXDOMAIN', 'no address', 'a reply that is cut short'],
    );
  });

  describe("a host's drop rules", () => {
    it("are read from iptables, without the cluster's own", () => {
      const saved = [
        ':INPUT ACCEPT [9:90]',
        ':FORWARD DROP [3:180]',
        '[7:70] -A KUBE-FORWARD -m conntrack --ctstate INVALID -j DROP',
        '[8:80] -A FORWARD -s 10.244.0.0/16 -j ACCEPT',
        '[2:20] -A ufw-user-input -p udp -j REJECT --reject-with icmp-port-unreachable',
      ];
      assert.deepEqual(iptablesDrops(saved.join('\n')), [
        {
          text: 'iptables -A ufw-user-input -p udp -j REJECT --reject-with icmp-port-unreachable',
          forwards: false,
          packets: 2,
        },
        { text: 'iptables -P FORWARD DROP', forwards: true, packets: 3 },
      ]);
    });

    it('are read from nftables, without those of iptables and kube-proxy', () => {
      const table = (name, chain, ...rules) =>
        [`table ${name} {`, `\tchain ${chain} {`, ...rules.map((rule) => `\t\t${rule}`), '\t}', '}\n'].join('\n');
      const ruleset = [
        table('ip filter', 'FORWARD', 'counter packets 1 bytes 9 drop'),
        table('ip kube-proxy', 'filter-forward', 'ct state invalid drop'),
        table('inet mine', 'pass', 'type filter hook forward priority filter; policy drop;'),
        table('ip filter', 'input', 'udp dport 8472 counter packets 4 bytes 99 drop'),
      ];
      assert.deepEqual(nftDrops(ruleset.join('')), [
        {
          text: 'nft inet mine pass: type filter hook forward priority filter; policy drop;',
          forwards: true,
          packets: undefined,
        },
        { text: 'nft ip filter input: udp dport 8472 drop', forwards: false, packets: 4 },
      ]);
    });
  });

  describe('the cause of a miss', () => {
    const healthy = { forwards: true, route: 'eth0', mtus: ['eth0 1500'], drops: [], knowsAddress: true };
    const [POD, SERVICE, DNS] = [{ kind: 'pod', to: 'b' }, { kind: 'service' }, { kind: 'dns', name: 'x' }];
    const drop = (packets, forwards = true) => ({ drops: [{ text: 'a rule', forwards, packets }] });
    const tunnel = (sent, received) => ({ route: 'vx', tunnel: { link: 'vx', port: 4789, sent, received } });

    /** Each node is its state before the try, and after it if that differs. */
    function causeOf({ connection = POD, stage = 'reach', a = [], b = [], servers = [], hasKubeProxy = true }) {
      const nodes = Object.entries({ a, b }).map(([name, [before, after = before]]) => ({
        before: { ...healthy, name, ...before },
        after: { ...healthy, name, ...after },
      }));
      const failure = { connection: { ...connection, from: 'a' }, stage, address: '10.0.0.1', message: 'silence' };
      const { finding, certain } = explain({ failure, nodes, servers, hasKubeProxy });
      return `${certain ? 'certainly' : 'perhaps'} ${finding.id} on ${finding.hosts.join()}`;
    }

    const unfiltered = [{ bridgeUnfiltered: true }];
    const cases = {
      'nothing to see': [{}, 'perhaps network-proof on a,b'],
      'only large packets are lost': [{ stage: 'large' }, 'certainly pod-mtu on a,b'],
      'the target does not forward': [{ b: [{ forwards: false }] }, 'certainly pod-forwarding-off on b'],
      'an unfiltered bridge with CoreDNS on it': [
        { connection: DNS, a: unfiltered, servers: ['a'] },
        'certainly pod-bridge-unfiltered on a',
      ],
      'an unfiltered bridge with CoreDNS elsewhere': [
        { connection: DNS, a: unfiltered, servers: ['b'] },
        'perhaps network-proof on a,b',
      ],
      'a forwarding rule that counts the try': [{ b: [drop(1), drop(4)] }, 'certainly pod-traffic-firewalled on b'],
      'a forwarding rule that does not': [{ b: [drop(4)] }, 'perhaps network-proof on a,b'],
      'a forwarding rule with no counter': [{ b: [drop(undefined)] }, 'perhaps pod-traffic-firewalled on b'],
      'an input rule, which strangers move too': [
        { b: [drop(1, false), drop(4, false)] },
        'perhaps pod-traffic-firewalled on b',
      ],
      'a route that may be late, whatever the firewall then drops': [
        { a: [drop(1), { ...drop(4), route: undefined }] },
        'perhaps pod-route-missing on a',
      ],
      "kube-proxy's rules that may be late": [
        { connection: SERVICE, a: [drop(1), { ...drop(4), knowsAddress: false }] },
        'perhaps service-rules-missing on a',
      ],
      'no rules where kube-proxy is replaced': [
        { connection: SERVICE, a: [{ knowsAddress: false }], hasKubeProxy: false },
        'perhaps network-proof on a,b',
      ],
      'a tunnel that loses the way there': [
        { a: [tunnel(0, 0), tunnel(4, 0)], b: [tunnel(0, 0)] },
        'certainly pod-tunnel-filtered on a,b',
      ],
      'a tunnel that loses the way back': [
        { a: [tunnel(0, 0), tunnel(4, 0)], b: [tunnel(0, 0), tunnel(4, 4)] },
        'certainly pod-tunnel-filtered on b,a',
      ],
      'a tunnel that other nodes keep busy': [
        { a: [tunnel(0, 0), tunnel(9, 9)], b: [tunnel(0, 0), tunnel(9, 9)] },
        'perhaps pod-tunnel-filtered on a,b',
      ],
      'a name that CoreDNS does not know': [{ connection: DNS, stage: 'answer' }, 'perhaps cluster-dns-answer on '],
    };
    for (const [what, [scene, expected]] of Object.entries(cases))
      it(what, () => assert.equal(causeOf(scene), expected));
  });
});
