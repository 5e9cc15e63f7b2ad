import assert from 'node:assert/strict';
import { diagnosis, inPod } from '../../../src/kubernetes/diagnosis/diagnosis.ts';
import { pullFault } from '../../../src/kubernetes/diagnosis/rules/pulls.ts';
import { CAUSES } from '../../../src/kubernetes/health/checks.ts';
import { inGeneralWords } from '../../../src/kubernetes/health/doctor.ts';
import { concerning, groupByRootCause, SYMPTOMS, withoutSkipped } from '../../../src/kubernetes/health/root-causes.ts';
import { scrubbedSettings } from '../../../src/kubernetes/health/support/files.ts';
import { Scrubber } from '../../../src/kubernetes/health/support/scrubber.ts';
import { formatCheckup } from '../../../src/report/findings.ts';

const fault = (id, subject, ...hosts) => ({ id, subject, hosts, severity: 'fault', summary: id, fix: 'mend it' });
const outline = (cases) =>
  cases.map(({ cause, consequences }) =>
    [cause, ...consequences].map(({ id, hosts }) => `${id} ${hosts}`.trim()).join(' > '),
  );

describe("doctor's report", () => {
  const findings = [
    fault('node-silent', 'node', 'w1'),
    fault('node-silent', 'node', 'w2'),
    fault('node-silent', 'node', 'w3'),
    fault('pod-not-ready', 'kube-system/coredns-1', 'w1'),
    fault('kubelet-swap', 'kubelet', 'w1'),
    fault('swap-on', 'kubelet', 'w1'),
    fault('swap-on', 'kubelet', 'w2'),
    { ...fault('disk-space', 'host', 'w3'), severity: 'warning' },
  ];

  it('puts each consequence under the cause on its own host, and none under a warning', () => {
    assert.deepEqual(outline(groupByRootCause(findings, true)), [
      'swap-on w1,w2 > kubelet-swap w1 > node-silent w1,w2 > pod-not-ready w1',
      'node-silent w3',
      'disk-space w3',
    ]);
  });

  it("blames an API server for other nodes' troubles only while none is up", () => {
    const down = [
      fault('component-flag', 'kube-apiserver', 'cp'),
      fault('api-down', 'kube-apiserver', 'cp'),
      fault('crash-loop', 'cni', 'w'),
    ];
    assert.deepEqual(outline(groupByRootCause(down, false)), ['component-flag cp > api-down cp > crash-loop w']);
    assert.deepEqual(outline(groupByRootCause(down, true)), ['component-flag cp > api-down cp', 'crash-loop w']);
  });

  it('keeps a cause outside the limit that has effects inside it', () => {
    const lost = [
      fault('host-unreachable', 'host', 'b'),
      fault('etcd-member-down', 'etcd', 'b'),
      fault('etcd-no-quorum', 'quorum'),
      fault('api-down', 'kube-apiserver', 'a'),
      fault('swap-on', 'kubelet', 'c'),
    ];
    assert.deepEqual(outline(concerning(groupByRootCause(lost, false), new Set(['a']))), [
      'host-unreachable b > etcd-member-down b > etcd-no-quorum > api-down a',
    ]);
  });

  it('waives a check only on the hosts that say so', () => {
    const left = withoutSkipped(
      findings.slice(5, 7),
      new Map([
        ['w1', ['swap-on']],
        ['w2', []],
      ]),
    );
    assert.deepEqual(left, [findings[6]]);
  });

  it('folds by ids that exist, each of which names one cause', () => {
    const ids = Object.values(CAUSES).flatMap((causes) => causes.map(({ id }) => id));
    assert.deepEqual(
      SYMPTOMS.filter((id) => !ids.includes(id)),
      [],
    );
    assert.deepEqual(
      ids.filter((id, index) => ids.indexOf(id) < index),
      [],
    );
  });

  it('reads the same for the same diagnosis on any host', () => {
    const said = (fault, namespace, pod) => {
      const { subject, summary } = inGeneralWords(inPod({ namespace, pod }, fault));
      return `${subject}: ${summary}`;
    };
    const exiting = (namespace, pod) => {
      const summary = (named) => `${named.pod({ namespace, pod })} exits: no node`;
      return said(diagnosis('crash-loop', 'node', { summary }), namespace, pod);
    };
    const pulling = (image) => said(pullFault('node', image, ': not found'), 'a', 'b');
    assert.equal(exiting('kube-system', 'etcd-node'), 'etcd: etcd exits: no node');
    assert.equal(exiting('kube-flannel', 'kube-flannel-ds-x7k2p'), 'cni: a pod of kube-flannel-ds exits: no node');
    assert.match(pulling('x.io/it:1'), /^a\/b: the node cannot pull x.io\/it:1/);
    assert.match(pulling('x.io/pause:1'), /^sandbox: /);
  });

  it("prints a cause once for many hosts, and lets no host's text steer the terminal", () => {
    const many = Array.from({ length: 5000 }, (_, i) => [
      { ...fault('swap-on', 'kubelet', `w${i}`), summary: 'swap is on', evidence: `\x1b[2J${i}` },
      { ...fault('node-silent', 'node', `w${i}`), summary: 'it is NotReady' },
    ]);
    const checkup = { cases: groupByRootCause(many.flat(), true), scope: '5000 hosts', seconds: 1 };
    assert.equal(
      formatCheckup(checkup, (_, text) => text, false),
      `fault   w0, w1, w2, w3, w4, w5, w6 and 4993 more: swap is on [swap-on]
        | on w0: ␛[2J0
        fix: Mend it.
        so w0, w1, w2, w3, w4, w5, w6 and 4993 more: it is NotReady [node-silent]

Doctor: 1 fault (5000 hosts; 1.0 s)
`,
    );
  });
});

describe("the support bundle's scrubber", () => {
  const SECRETS = [
    '-----BEGIN RSA PRIVATE KEY-----\nHUSH\n-----END RSA PRIVATE KEY-----',
    `the rest of a key: HUSH${'aB3'.repeat(20)}`,
    'proxyconnect http://ann:HUSH@proxy:3128 failed',
    'https://ann:HU@SH@proxy',
    'https_proxy=ann:HUSH@proxy:3128',
    'Authorization: Bearer HUSHabcdef',
    'got eyJhbGciOi.HUSH.abc',
    'kubeadm join --token hush12.0123456789abcdef --certificate-key HUSH',
    '--oidc-client-secret=HUSH --v=2',
    '{"password":"two HUSH words"}',
    String.raw`msg="config {\"Auth\":\"HUSH\"}"`,
    '    client-key-data: HUSH',
    'container &Container{Name:a,Image:b,Command:[run HUSH],Env:[]EnvVar{EnvVar{Name:X,Value:HUSH,ValueFrom:nil,},},} start failed',
    'it said from the inventory',
  ];
  for (const text of SECRETS) {
    it(`masks ${JSON.stringify(text.slice(0, 40))}`, () => {
      assert.doesNotMatch(new Scrubber(['from the inventory']).text(text), /hu@?sh|SH@|inventory/i);
    });
  }

  it('leaves what a diagnosis needs', () => {
    const text = `failed to fetch token: connection refused
      --tls-private-key-file=/etc/kubernetes/pki/apiserver.key --service-account-key-file=/etc/kubernetes/pki/sa.pub
      --enable-bootstrap-token-auth=true --authorization-mode=Node,RBAC
      sandbox ${'0123456789abcdef'.repeat(4)} of https://registry.k8s.io/v2/pause@sha256:ab`;
    assert.equal(new Scrubber([]).text(text), text);
  });

  it('masks the values in settings, and leaves out a file that it cannot parse', () => {
    const scrubbed = (path, text) => scrubbedSettings(path, text, new Scrubber([]));
    const pod = `kind: Pod\nmetadata: { annotations: { note: HUSH } }\nspec: { containers: [{ command: [x, --password, HUSH], env: [{ name: A, value: HUSH }, { name: NO_PROXY, value: kept }] }] }`;
    const all = [
      scrubbed('/m/a.yaml', pod),
      scrubbed('/m/b.yaml', 'kind: [\nvalue: HUSH'),
      scrubbed('/m/c.yaml', 'kind: Secret\ndata: { a: HUSH }'),
      scrubbed('/c/hosts.toml', '[host."https://kept".header]\nx-custom = ["HUSH"]'),
      scrubbed('/etc/cni/net.d/a.conf', '{"type":"kept","policy":{"k8s_auth_token":"HUSH"}}'),
      scrubbed('/etc/default/kubelet', 'KUBELET_EXTRA_ARGS="--kept=1"\nA="x HUSH"\nexport b=HUSH\n'),
      new Scrubber([]).unit('Environment=A=HUSH "b=x HUSH" \\\n  C=HUSH\nExecStart=/kept --a=1'),
    ].join('\n');
    assert.doesNotMatch(all, /HUSH/);
    assert.equal(all.match(/kept/g).length, 5, all);
  });
});
