import assert from 'node:assert/strict';
import { explainNode, explainPod } from '../../../src/kubernetes/diagnosis/cluster.ts';
import { findingOf } from '../../../src/kubernetes/diagnosis/diagnosis.ts';
import { explainEvidence } from '../../../src/kubernetes/diagnosis/host.ts';
import { pullFault } from '../../../src/kubernetes/diagnosis/rules/pulls.ts';
import { hostFiles } from '../../../src/kubernetes/health/support/files.ts';
import { errorIn, quoted } from '../../../src/kubernetes/model/log-lines.ts';
import { podNetworkOf, setsUpNetwork } from '../../../src/kubernetes/model/objects.ts';
import { subjectOf } from '../../../src/kubernetes/model/pod-names.ts';
import { readEvidence } from '../../../src/kubernetes/observe/evidence.ts';

const NOW = 1_000_000;
const lines = (...texts) => texts.map((text) => ({ at: NOW - 1000, text }));
const HEALTHY = {
  host: 'n1',
  now: NOW,
  kubelet: { runs: true, result: 'success', startedAt: NOW - 60_000 },
  containerd: { runs: true, startedAt: 0 },
  kubeletLog: [],
  runtimeLog: [],
  runs: [],
  podUids: ['uid'],
  manifests: {},
  flagLines: [],
};

function diagnose(evidence, question) {
  const asked = { concerns: () => true, since: NOW - 30_000, needsNetwork: true, ...question };
  return explainEvidence({ ...HEALTHY, ...evidence }, asked).diagnoses;
}

/** `id: what makes it certain` for each diagnosis. */
function verdicts(evidence, question) {
  return diagnose(evidence, question).map(
    ({ id, certainAfter }) => `${id}: ${JSON.stringify(certainAfter) ?? 'never'}`,
  );
}

function exited(name, said, more) {
  const ending = { at: NOW - 1000, status: 1, reason: 'Error', message: '' };
  const pod = { namespace: 'kube-system', pod: `${name}-n1`, podUid: 'uid', sandbox: 'box' };
  return {
    ...pod,
    id: 'c0ffee',
    name,
    attempt: 2,
    state: 'exited',
    createdAt: NOW - 2000,
    ending,
    log: lines(said),
    ...more,
  };
}

describe('the diagnosis of a host', () => {
  it('finds nothing on a healthy one', () => assert.deepEqual(verdicts({}), []));

  it('waits for services that a slow boot has not got to yet', () => {
    const idle = (isQueued) => ({ runs: false, result: 'success', isQueued });
    const runtimeProblem = 'nothing listens on the socket';
    assert.deepEqual(verdicts({ kubelet: idle(true) }), ['kubelet-stopped: never']);
    assert.deepEqual(verdicts({ kubelet: idle(false) }), ['kubelet-stopped: {"seconds":12}']);
    assert.deepEqual(verdicts({ containerd: idle(true), runtimeProblem }), ['runtime-down: never']);
    assert.deepEqual(verdicts({ containerd: idle(false), runtimeProblem }), ['runtime-down: {"seconds":10}']);
  });

  describe('whose kubelet exits', () => {
    const exiting = (err, exitedAt = NOW - 900) => ({
      kubelet: { ...HEALTHY.kubelet, runs: false, result: 'exit-code', exitedAt },
      kubeletLog: lines(`E0102 06:05:51.704916    3514 run.go:72] "command failed" err="${err}"`),
    });
    const flag = 'failed to parse kubelet flag: unknown flag: --network-plugin';

    it('names the stale drop-in that sets a removed flag', () => {
      const flagLines = ['/etc/systemd/system/kubelet.service.d/old.conf:Environment="A=--network-plugin=cni"'];
      const [{ summary, evidence, certainAfter }] = diagnose({ ...exiting(flag), flagLines });
      assert.deepEqual([summary, certainAfter], [`the kubelet on n1 exits: ${flag}`, {}]);
      assert.match(evidence, /--network-plugin is set in \/etc\/systemd\/system\/kubelet.service.d\/old.conf$/);
    });

    it('is not certain of an exit from before this attempt', () =>
      assert.deepEqual(verdicts(exiting(flag, NOW - 31_000)), ['kubelet-flag: never']));

    it('waits for an error that it does not know to come again', () =>
      assert.deepEqual(verdicts(exiting('open /var/lib/kubelet/config.yaml: no such file or directory')), [
        'kubelet-exits: {"times":2}',
      ]));

    it('blames the runtime if that has no CRI', () => {
      const runtimeLog = lines(
        'level=warning msg="failed to load plugin" error="invalid" id=io.containerd.grpc.v1.cri',
      );
      assert.deepEqual(
        verdicts({
          ...exiting('validate service connection'),
          runtimeProblem: 'unknown service runtime.v1.RuntimeService',
          runtimeLog,
        }),
        ['runtime-down: {"seconds":10}'],
      );
    });
  });

  describe('with a container that exits', () => {
    const CASES = [
      ['kube-apiserver', 'Error: open /etc/audit.yaml: no such file or directory', 'component-flag: {}'],
      ['kube-apiserver', 'Error: unknown flag: --nonsense', 'component-flag: {}'],
      ['coredns', '[FATAL] plugin/loop: Loop (127.0.0.1:55953 -> :53) detected for zone "."', 'dns-loop: {}'],
      ['kube-flannel', 'exec /opt/bin/flanneld: exec format error', 'image-missing: {}'],
      [
        'kube-flannel',
        'E0102 10:00:00.000000       1 main.go:343] Error registering network: failed to acquire lease: subnet "10.244.0.0/16" specified in the flannel net config doesn\'t contain "10.9.0.0/24" PodCIDR of the "n1" node',
        'pod-range-mismatch: {}',
      ],
      [
        'kube-flannel',
        'E0102 10:00:00.000000       1 main.go:268] Failed to check br_netfilter: stat /proc/sys/net/bridge/bridge-nf-call-iptables: no such file or directory',
        'crash-loop: {"times":2}',
      ],
      [
        'etcd',
        '{"level":"fatal","msg":"discovery failed","error":"listen tcp 10.0.0.9:2380: bind: cannot assign requested address"}',
        'crash-loop: {"times":2}',
      ],
      [
        'kube-apiserver',
        'F0102 10:00:00.000000       1 instance.go:232] Error creating leases: error creating storage factory: context deadline exceeded',
        'crash-loop: never',
      ],
      ['kube-scheduler', 'E0102 10:00:00.000000       1 server.go:310] "Leaderelection lost"', 'crash-loop: never'],
      ['kube-flannel', 'curl: (28) Connection timed out after 1001 milliseconds', 'crash-loop: never'],
    ];
    for (const [name, said, expected] of CASES)
      it(`${expected}, for ${said.slice(-60)}`, () =>
        assert.deepEqual(verdicts({ runs: [exited(name, said)] }), [expected]));

    const crash = exited('etcd', 'panic: broken');

    it('gives it three runs', () =>
      assert.deepEqual(verdicts({ runs: [{ ...crash, attempt: 1 }] }), ['crash-loop: never']));

    it('passes over it once it runs again, its manifest is new, its pod is gone, or it is not waited for', () => {
      assert.deepEqual(verdicts({ runs: [crash, { ...crash, state: 'running', ending: undefined }] }), []);
      assert.deepEqual(verdicts({ runs: [crash], manifests: { etcd: NOW - 1500 } }), []);
      assert.deepEqual(verdicts({ runs: [crash], podUids: [] }), []);
      assert.deepEqual(verdicts({ runs: [crash] }, { concerns: () => false }), []);
    });

    it('passes over one that a reboot ended', () =>
      assert.deepEqual(
        verdicts({ runs: [{ ...crash, ending: { ...crash.ending, status: 255, reason: 'Unknown' } }] }),
        [],
      ));

    it('puts etcd before the API server', () =>
      assert.match(diagnose({ runs: [exited('kube-apiserver', 'Error: x'), crash] })[0].summary, /^etcd on n1/));

    it('tells a probe that kills from a cgroup driver that does', () => {
      const stop = 'level=info msg="StopContainer for \\"c0ffee\\" with timeout 30 (s)"';
      const ids = (...said) => diagnose({ runs: [crash], runtimeLog: lines(...said) }).map(({ id }) => id);
      assert.deepEqual(ids(stop), ['probe-kills']);
      assert.deepEqual(ids(stop, 'level=info msg="StopPodSandbox for \\"box\\""'), ['sandbox-churn']);
    });
  });

  describe('with a pod that does not start', () => {
    const complaining = (err) => ({
      kubeletLog: lines(
        `E0102 06:05:27.881218    2198 pod_workers.go:1324] "Error syncing pod, skipping" err=${JSON.stringify(err)} pod="kube-system/dns-n1" podUID="uid"`,
      ),
    });
    const network = (error) =>
      complaining(
        `failed to "CreatePodSandbox" for "dns" with CreatePodSandboxError: "failed to setup network for sandbox \\"72c1\\": plugin type=\\"flannel\\" failed (add): ${error}"`,
      );
    const plugin = network('failed to find plugin \\"flannel\\" in path [/opt/cni/bin]');

    it("is certain of a missing plugin only after the network's agent has done its part", () => {
      assert.deepEqual(verdicts(plugin), ['cni-plugin-missing: never']);
      assert.deepEqual(verdicts(plugin, { networkSince: NOW - 500 }), ['cni-plugin-missing: never']);
      assert.deepEqual(verdicts(plugin, { networkSince: 0 }), ['cni-plugin-missing: {}']);
    });

    it("waits for flannel's subnet.env, and forgets it once the pod runs", () => {
      const early = network('loadFlannelSubnetEnv failed: open /run/flannel/subnet.env: no such file or directory');
      assert.deepEqual(verdicts(early, { networkSince: 0 }), ['pod-cannot-start: never']);
      assert.deepEqual(verdicts({ ...early, runs: [exited('dns', '', { state: 'running', ending: undefined })] }), []);
    });

    it('does not take a back-off for a new failure of the pull', () => {
      const pull = (reason) =>
        complaining(
          `failed to "StartContainer" for "dns" with ${reason}: "failed to pull and unpack image \\"a/b:1\\": a/b:1: not found"`,
        );
      assert.deepEqual(verdicts(pull('ErrImagePull')), ['image-missing: {}']);
      assert.deepEqual(verdicts(pull('ImagePullBackOff')), ['image-missing: never']);
    });
  });

  it("is certain of an invalid CNI file only when no agent may replace it, and never shows the file's text", () => {
    const broken = {
      networkProblem: 'cni plugin not initialized',
      cniFile: { path: '/a.conflist', text: '{"key": hush' },
    };
    assert.deepEqual(verdicts(broken), ['cni-invalid: never']);
    assert.deepEqual(verdicts(broken, { networkSince: 0 }), ['cni-invalid: {"seconds":4}']);
    assert.doesNotMatch(JSON.stringify(diagnose(broken)), /hush/);
  });

  it('blames an endpoint only while an API server is up, and gives a balancer time to notice it', () => {
    const endpoint = (code, error) => ({ endpoint: { url: 'https://api:6443', status: 0, code, error } });
    assert.deepEqual(verdicts(endpoint(6, 'Could not resolve host: api')), []);
    assert.deepEqual(verdicts(endpoint(6, 'Could not resolve host: api'), { apiIsUp: true }), [
      'endpoint-dead: {"seconds":10}',
    ]);
    assert.deepEqual(verdicts({ ...endpoint(35, 'unexpected eof'), ownApi: { status: 200 } }), [
      'endpoint-dead: {"seconds":90}',
    ]);
  });
});

describe('the words of a log', () => {
  it('are taken from before a usage text', () =>
    assert.equal(
      errorIn(['starting', 'flag provided but not defined: -x', 'Usage:', '  etcd [flags]']),
      'flag provided but not defined: -x',
    ));

  it('lose tokens, passwords and control characters', () =>
    assert.equal(
      quoted('abcdef.0123456789abcdef via http://me:hush@proxy\x1b[2J'),
      'abcdef.*** via http://me:***@proxy [2J',
    ));

  it('tell why a pull failed', () => {
    const errors = {
      'no match for platform in manifest: not found': 'image-missing',
      'tls: failed to verify certificate: x509: certificate signed by unknown authority': 'image-untrusted',
      'unexpected status code: 429 Too Many Requests': 'image-denied',
      'dial tcp 10.213.0.1:443: i/o timeout': 'image-unreachable',
    };
    for (const [error, id] of Object.entries(errors)) assert.equal(pullFault('n1', 'a/b:1', error).id, id);
  });
});

describe('the chain from a pod to its cause', () => {
  const node = (name, ready, taints = []) => ({
    metadata: { name, labels: { arch: 'arm64' } },
    spec: { taints: taints.map((key) => ({ key })) },
    status: { conditions: [{ type: 'Ready', status: ready }] },
  });
  const pending = {
    metadata: { name: 'coredns', namespace: 'kube-system' },
    spec: {},
    status: { conditions: [{ type: 'PodScheduled', status: 'False', message: 'untolerated taint' }] },
  };
  const flannel = {
    metadata: { name: 'flannel', namespace: 'net' },
    spec: {
      template: { spec: { nodeSelector: { arch: 'amd64' }, volumes: [{ hostPath: { path: '/etc/cni/net.d' } }] } },
    },
  };
  /** An API with these nodes and no pods, and no host that can be read. */
  function view(nodes, more) {
    const bodyOf = (path) =>
      nodes.find(({ metadata }) => path.endsWith(`/nodes/${metadata.name}`)) ?? {
        items: path.endsWith('/nodes') ? nodes : path.endsWith('/daemonsets') ? [flannel] : [],
      };
    return {
      master: { read: async (_, { path }) => ({ status: 200, body: bodyOf(path) }) },
      hostOf: async () => undefined,
      ...more,
    };
  }
  const first = async (...args) => (await explainPod(view(...args), pending)).diagnoses[0];

  it('leads with its end', async () => {
    const { summary, evidence } = findingOf(await first([node('n1', 'False')]));
    assert.equal(summary, 'the DaemonSet net/flannel does not select n1');
    assert.equal(
      evidence,
      'It asks for arch In amd64, and the node has arm64.\nBecause of that, n1 is NotReady, and so the pod coredns is Pending.',
    );
  });

  it('is not certain while a node may yet take the pod', async () => {
    const tainted = node('n1', 'True', ['mine']);
    assert.deepEqual((await first([tainted])).certainAfter, { seconds: 12 });
    assert.equal((await first([tainted], { expected: ['n1', 'n2'] })).certainAfter, undefined);
    assert.equal((await first([tainted, node('n2', 'True', ['kprov/network-starting'])])).certainAfter, undefined);
    assert.equal((await first([tainted, node('n2', 'False')])).certainAfter, undefined);
  });

  it("leaves a network of the user's own out of it", async () => {
    const master = { read: view([node('n1', 'False')]).master.read };
    const proxy = { metadata: { labels: { 'k8s-app': 'kube-proxy' } } };
    const read = (reader, key) =>
      key.path.includes('/pods?') ? { body: { items: [proxy] } } : master.read(reader, key);
    const { diagnoses } = await explainNode(view([], { master: { read }, cni: 'none' }), 'n1');
    assert.deepEqual(
      diagnoses.map(({ id }) => id),
      ['node-silent'],
    );
  });
});

describe("the kubelet's runtime socket", () => {
  /** Where the runtime is asked, on a host with these files where nothing listens. */
  async function askedAt(files) {
    const query = async ({ text }) => {
      const named = text.startsWith('grep -hsv') ? text.split(/[\s']+/).flatMap((word) => files[word] ?? []) : [];
      return { status: 0, stdout: Buffer.from(named.join('\n')), stderr: Buffer.from('curl: (7)') };
    };
    const { runtimeProblem } = await readEvidence({ name: 'n1', query, read: async () => undefined }, () => true);
    return runtimeProblem.replace('nothing listens on ', '');
  }

  it("is containerd's unless it is set", async () => {
    const files = { '/var/lib/kubelet/config.yaml': 'containerRuntimeEndpoint: ""' };
    assert.equal(await askedAt(files), '/run/containerd/containerd.sock');
  });

  it('is the last one that the kubelet is given', async () => {
    const files = { '/var/lib/kubelet/instance-config.yaml': 'containerRuntimeEndpoint: "unix:///run/first.sock"' };
    assert.equal(await askedAt(files), '/run/first.sock');
    files['/etc/default/kubelet'] = 'KUBELET_EXTRA_ARGS="--container-runtime-endpoint=unix:///run/last.sock"';
    assert.equal(await askedAt(files), '/run/last.sock');
  });
});

describe("a pod network's agent", () => {
  const setOf = (name, path) => ({
    metadata: { name },
    spec: { template: { spec: { volumes: [{ hostPath: { path } }] } } },
  });
  const subject = (pod) => subjectOf({ namespace: 'kube-system', pod });

  it('is known by the same names as a DaemonSet and as a pod', () => {
    for (const name of [
      'kube-flannel-ds',
      'calico-node',
      'canal',
      'cilium',
      'weave-net',
      'antrea-agent',
      'kube-ovn-cni',
    ]) {
      assert.ok(podNetworkOf(setOf(name, '/etc')) && setsUpNetwork(setOf(name, '/etc')), name);
      assert.equal(subject(`${name}-x7k2p`), 'cni');
    }
    assert.equal(subject('cilium-operator-5d8f9c7b6d-x7k2p'), 'cni');
  });

  it('is followed under another name, but counts as no second network', () => {
    const multus = setOf('kube-multus-ds', '/etc/cni/net.d');
    assert.deepEqual([setsUpNetwork(multus), podNetworkOf(multus)], [true, undefined]);
    assert.equal(setsUpNetwork(setOf('kube-proxy', '/lib/modules')), false);
  });

  it('is not a static pod on a node that is named after it', () => assert.equal(subject('etcd-flannel-1'), 'etcd'));
});

describe('a support bundle made while the API is down', () => {
  it("has the logs of Calico's operator, which a diagnosis reads too", async () => {
    const scripts = [];
    const query = async ({ text }) => (scripts.push(text), { status: 0, stdout: Buffer.alloc(0) });
    await hostFiles({ query }, undefined, { text: String, unit: String });
    assert.match(scripts.join('\n'), /\/var\/log\/pods\/'?tigera-operator'?_/);
  });
});
