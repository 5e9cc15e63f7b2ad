import assert from 'node:assert/strict';
import { runChecks } from '../../../src/kubernetes/health/checks.ts';
import { liveCluster } from '../../../src/kubernetes/health/doctor.ts';
import { KUBELET_CERTIFICATE } from '../../../src/kubernetes/model/paths.ts';

const DAY = 86_400_000;
const NOW = Date.parse('2027-01-01T00:00:00Z');
const ago = (seconds) => new Date(NOW - seconds * 1000).toISOString();
const certificate = (path, days, life = 365) => ({
  path,
  ends: NOW + days * DAY,
  left: days * DAY,
  lifetime: life * DAY,
});
const staticPod = (name, ...flags) => ({
  spec: { containers: [{ image: `registry.k8s.io/${name}:v1.34.3`, command: [name, ...flags] }] },
});
const daemonSet = (name, desiredNumberScheduled = 4) => ({ metadata: { name }, status: { desiredNumberScheduled } });
const member = (i) => ({
  id: `1${i}`,
  name: `n${i}`,
  ip: `10.0.0.${i}`,
  votes: true,
  status: { hasLeader: true, bytes: 2 ** 22, alarms: [] },
});

function controlPlane(i) {
  const peer = `https://10.0.0.${i}:2380`;
  const pods = {
    etcd: staticPod('etcd', `--listen-peer-urls=${peer}`, `--initial-advertise-peer-urls=${peer}`),
    'kube-apiserver': staticPod(
      'kube-apiserver',
      '--etcd-servers=https://127.0.0.1:2379',
      '--service-cluster-ip-range=10.96.0.0/12',
      `--advertise-address=10.0.0.${i}`,
    ),
    'kube-controller-manager': staticPod('kube-controller-manager', '--cluster-cidr=10.32.0.0/16,fd00::/56'),
    'kube-scheduler': staticPod('kube-scheduler'),
  };
  return {
    pods,
    manifests: Object.keys(pods).map((pod) => ({ file: `${pod}.yaml`, pod })),
    servingNames: ['api.test', `10.0.0.${i}`],
    api: { status: 200 },
    unhealthy: [],
    etcd: [1, 2, 3].map(member),
  };
}

/** Three masters and a worker, whose Nodes have other names than they. */
function healthy() {
  const hosts = ['a', 'b', 'c', 'w'].map((name, index) => ({
    name,
    role: index < 3 ? 'master' : 'worker',
    address: `10.0.0.${index + 1}`,
    found: {
      nodeName: `n${index + 1}`,
      addresses: [`10.0.0.${index + 1}`],
      stage: 'joined',
      ca: 'sha256:1',
      certificates: [],
      kubelet: { nodeIps: [], cgroupDriver: 'systemd' },
      runtime: {
        cgroupDriver: 'systemd',
        driverMatters: true,
        sandboxImage: 'registry.k8s.io/pause:3.8',
        hasSandboxImage: true,
      },
      endpoints: ['https://api.test:6443', ...(index < 3 ? [`https://10.0.0.${index + 1}:6443`] : [])],
      rootKubeconfig: [],
      controlPlane: index < 3 ? controlPlane(index + 1) : undefined,
    },
  }));
  const nodes = [1, 2, 3, 4].map((i) => ({
    metadata: { name: `n${i}` },
    spec: { podCIDR: `10.32.${i}.0/24` },
    status: {
      addresses: [{ type: 'InternalIP', address: `10.0.0.${i}` }],
      conditions: [{ type: 'Ready', status: 'True' }],
      nodeInfo: { kubeletVersion: 'v1.34.3' },
    },
  }));
  const container = { ready: true, restartCount: 0, state: { running: { startedAt: ago(900) } } };
  const dns = {
    metadata: { name: 'coredns-66bc5c9577-x7k2p', namespace: 'kube-system', creationTimestamp: ago(900) },
    spec: { nodeName: 'n4' },
    status: { phase: 'Running', podIP: '10.32.4.2', containerStatuses: [container] },
  };
  const cluster = {
    source: 'a',
    now: NOW,
    nodes,
    pods: [dns],
    daemonSets: [daemonSet('kube-flannel-ds')],
    budgets: [],
    unpublished: [],
    flannelNetwork: '10.32.0.0/16',
  };
  const [a, b, c, w] = hosts.map(({ found }) => found);
  const planes = [a, b, c].map((found) => found.controlPlane);
  return { hosts, cluster, a, b, c, w, planes, node: nodes[3], dns, container };
}

const eachView = (planes, change) => planes.forEach(({ etcd }) => change(etcd));
const proxied =
  (noProxy) =>
  ({ planes }) => {
    planes[0].pods['kube-apiserver'].spec.containers[0].env = [
      { name: 'https_proxy', value: 'http://proxy:3128' },
      { name: 'NO_PROXY', value: noProxy },
    ];
  };
const LEAF = '/etc/kubernetes/pki/apiserver.crt';

/** What is changed, and the `id hosts` of each finding, with `?` for a warning. */
const CASES = [
  ['a healthy cluster', () => {}],
  ['an expired certificate', ({ a }) => a.certificates.push(certificate(LEAF, -1)), 'certificate-expired a'],
  ['one near its end', ({ a }) => a.certificates.push(certificate(LEAF, 9)), 'certificate-expiring? a'],
  ['a short-lived one in its prime', ({ a }) => a.certificates.push(certificate(LEAF, 9, 10))],
  ['one from the future', ({ a }) => a.certificates.push(certificate(LEAF, 400)), 'certificate-not-yet-valid a'],
  [
    "the kubelet's, expired",
    ({ w }) => w.certificates.push(certificate(KUBELET_CERTIFICATE, -1)),
    'kubelet-certificate-expired w',
  ],
  ["the kubelet's, with time to rotate", ({ w }) => w.certificates.push(certificate(KUBELET_CERTIFICATE, 6, 30))],
  ["another cluster's CA", ({ w }) => (w.ca = 'sha256:2'), 'foreign-ca w'],
  [
    "root's old kubeconfig",
    ({ a }) => a.rootKubeconfig.push({ server: a.endpoints[0], ca: 'old' }),
    'stale-kubeconfig? a',
  ],
  ["root's kubeconfig for another server", ({ a }) => a.rootKubeconfig.push({ server: 'https://x', ca: 'other' })],
  ['a new address', ({ b }) => (b.addresses = ['10.0.0.9']), 'address-changed b', 'node-ip-wrong b'],
  ['a shared address', ({ node }) => (node.status.addresses[0].address = '10.0.0.3'), 'node-ip-duplicate c,w'],
  ['an endpoint in no certificate', ({ w }) => (w.endpoints = ['https://lb:443']), 'endpoint-not-in-certificate w'],
  ['one that one master lacks', ({ planes }) => planes[1].servingNames.shift(), 'endpoint-not-in-certificate? a,b,c,w'],
  ['one under a wildcard', ({ planes }) => planes.forEach(({ servingNames }) => (servingNames[0] = '*.test'))],
  ['another cgroup driver', ({ w }) => (w.runtime.cgroupDriver = 'cgroupfs'), 'cgroup-driver-mismatch w'],
  [
    'one that the kubelet follows',
    ({ w }) => Object.assign(w.runtime, { cgroupDriver: 'cgroupfs', driverMatters: false }),
  ],
  ['a sandbox image yet to be pulled', ({ w }) => (w.runtime.hasSandboxImage = false), 'sandbox-image? w'],
  ['a silent member', ({ planes }) => eachView(planes, (view) => delete view[2].status), 'etcd-member-down c'],
  ['one that only one master misses', ({ planes }) => delete planes[0].etcd[2].status],
  [
    'one without a leader',
    ({ planes }) => eachView(planes, (view) => (view[2].status.hasLeader = false)),
    'etcd-member-down c',
  ],
  [
    'a member of no host',
    ({ planes }) => eachView(planes, (view) => view.push({ ...member(7), status: undefined })),
    'etcd-member-orphaned',
  ],
  ['a learner', ({ planes }) => eachView(planes, (view) => view.push({ ...member(7), votes: false })), 'etcd-learner'],
  [
    'a lost quorum',
    ({ planes }) => {
      planes[1].etcd = planes[2].etcd = undefined;
      planes[0].etcd.forEach((each, i) => (each.status = i === 0 ? { ...each.status, hasLeader: false } : undefined));
    },
    'etcd-member-down b',
    'etcd-member-down c',
    'etcd-no-quorum',
  ],
  ['a restore that two masters missed', ({ planes }) => (planes[0].etcd = [member(7)]), 'etcd-split'],
  ['an alarm', ({ planes }) => eachView(planes, (view) => view[0].status.alarms.push('NOSPACE')), 'etcd-alarm'],
  ['a large database', ({ planes }) => (planes[0].etcd[0].status.bytes = 2e9), 'etcd-nearly-full?'],
  [
    'an external etcd',
    ({ planes }) =>
      planes.forEach((plane) => {
        plane.etcd = plane.pods.etcd = undefined;
        plane.pods['kube-apiserver'].spec.containers[0].command[1] = '--etcd-servers=https://db:2379';
      }),
  ],
  ['workers without their masters', (given) => (given.hosts.splice(0, 3), delete given.cluster), 'no-control-plane'],
  ["a master's certificate that was copied to a worker", ({ w }) => w.certificates.push(certificate(LEAF, -1))],
  ['a manifest that is gone', ({ planes }) => delete planes[1].pods['kube-scheduler'], 'static-pod-missing b'],
  [
    'a copy beside a manifest',
    ({ planes }) => planes[0].manifests.push({ file: 'etcd.bak', pod: 'etcd' }),
    'static-pod-duplicate a',
  ],
  [
    'an admin without rights',
    ({ planes }) => (planes[0].api = { status: 403, problem: 'forbidden' }),
    'admin-denied a',
  ],
  [
    'a server that is still starting',
    ({ planes }) => (planes[0].api = { status: 403, problem: 'cannot get /readyz' }),
    'api-down a',
  ],
  ['a proxy for the cluster', proxied('localhost,10.96.0.0/12'), 'static-pod-proxy? a'],
  ['a proxy for the rest', proxied('localhost, 10.0.0.0/8,fd00::/8')],
  ["flannel's other range", ({ cluster }) => (cluster.flannelNetwork = '10.244.0.0/16'), 'pod-range-mismatch'],
  ['two pod networks', ({ cluster }) => cluster.daemonSets.push(daemonSet('weave-net')), 'two-pod-networks'],
  ['a second that runs nowhere', ({ cluster }) => cluster.daemonSets.push(daemonSet('weave-net', 0))],
  ['a stray pod', ({ dns }) => (dns.status.podIP = '10.88.0.2'), 'pod-outside-range w'],
  [
    "Calico's own pool",
    ({ dns, cluster }) => ((dns.status.podIP = '10.88.0.2'), (cluster.daemonSets = [daemonSet('calico-node')])),
  ],
  ['a newer kubelet', ({ node }) => (node.status.nodeInfo.kubeletVersion = 'v1.35.0'), 'unsupported-skew w'],
  ['one three minors behind', ({ node }) => (node.status.nodeInfo.kubeletVersion = 'v1.31.0')],
  ['one four behind', ({ node }) => (node.status.nodeInfo.kubeletVersion = 'v1.30.0'), 'unsupported-skew w'],
  ["somebody's cordon", ({ node }) => (node.spec.unschedulable = true)],
  ['a deleted Node', ({ cluster }) => cluster.nodes.pop(), 'node-not-registered w'],
  ['a bare host', ({ cluster, w }) => (cluster.nodes.pop(), (w.stage = 'bare')), 'node-not-joined w'],
  ['an unlisted Node', ({ hosts }) => hosts.pop(), 'node-not-in-inventory? n4'],
  [
    'a Node that may be an unread host',
    ({ hosts }) => Object.assign(hosts[3], { address: 'w.test', found: undefined }),
  ],
  ['a pod that is not ready', ({ container }) => (container.ready = false), 'pod-not-ready w'],
  [
    'one that has just started',
    ({ container }) => Object.assign(container, { ready: false, state: { running: { startedAt: ago(5) } } }),
  ],
];

/** Puts what was found on a host where the observer does. */
function observed({ found, ...host }) {
  if (!found) return host;
  const { addresses, ca, certificates, ...components } = found;
  const facts = { addresses: addresses.map((address) => ({ address })) };
  return { ...host, state: { facts, ca, certificates, unfinished: null, components } };
}

describe("doctor's checks of a cluster", () => {
  for (const [name, change, ...expected] of CASES) {
    it(`${expected.length > 0 ? 'name' : 'say nothing of'} ${name}`, () => {
      const given = healthy();
      change(given);
      const named = runChecks(liveCluster({ hosts: given.hosts.map(observed), objects: given.cluster })).map(
        ({ id, severity, hosts }) => `${id}${severity === 'warning' ? '?' : ''} ${hosts}`.trim(),
      );
      assert.deepEqual(named.sort(), expected.sort());
    });
  }
});
