import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { isDeepStrictEqual, promisify } from 'node:util';
import { useLab } from '../lab/hooks.js';
import { CLUSTER_TEST_MS, IMAGE } from '../support/cluster.js';
import { doctor, patient, stateOf, unpacked } from '../support/doctor.js';
import { ROOT } from '../support/project.js';

const PKI = '/etc/kubernetes/pki';
const MANIFESTS = '/etc/kubernetes/manifests';
const KUBECTL = 'kubectl --kubeconfig /etc/kubernetes/admin.conf';
const PATIENCE_MS = 150_000;
/** Run on the worker. Only a new pod needs the sandbox image. */
const REPLACE_PROXY_POD = `kubectl --kubeconfig /etc/kubernetes/kubelet.conf -n kube-system delete pod --wait=false \\
  -l k8s-app=kube-proxy --field-selector spec.nodeName=h2`;

const etcd = (path, body) =>
  `curl -fsS --cacert ${PKI}/etcd/ca.crt --cert ${PKI}/etcd/peer.crt --key ${PKI}/etcd/peer.key https://127.0.0.1:2379/v3/${path} -d ${body}`;
/** These two leave the file in place, since the API server watches its certificate. */
const keep = (file) => `cp ${file} /root/$(basename ${file}).kept`;
const restore = (file) => `cat /root/$(basename ${file}).kept >${file}`;
const resign = (file, end) =>
  `${keep(file)}; openssl x509 -in /root/$(basename ${file}).kept -CA ${PKI}/ca.crt -CAkey ${PKI}/ca.key -out ${file} \\
    -not_before $(date -ud '-1 year' +%Y%m%d%H%M%SZ) -not_after $(date -ud '${end}' +%Y%m%d%H%M%SZ)`;

describe('doctor on a cluster that plain kubeadm built', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 2 });
  let project;

  /** A fault takes a moment to show, and a repair to take hold. `below` lists ids that must be folded under the causes. */
  async function finds(expected, below = []) {
    const deadline = Date.now() + PATIENCE_MS;
    for (;;) {
      const result = await doctor(project);
      const folded = result.findings.flatMap(({ consequences }) => consequences.map(({ id }) => id));
      if (isDeepStrictEqual(result.named, expected) && below.every((id) => folded.includes(id))) return result;
      assert.ok(Date.now() < deadline, `expected ${expected.join('; ') || 'nothing'}, but found\n${result.story}`);
    }
  }

  /** Runs one script on a host to break it and another to fix it, and returns what doctor said in between. */
  async function injecting({ on, fault, fix, named, below }) {
    let result;
    try {
      await lab.sh(on, `set -e; ${fault}`);
      result = await finds(named, below);
    } finally {
      await lab.sh(on, fix);
    }
    await finds([]);
    return result;
  }

  before('build it by hand', async function () {
    if (!lab.hasFlannel) this.skip();
    await promisify(execFile)(join(ROOT, 'test/bench/by-hand.sh'), ['1', '1'], {
      env: { ...process.env, KPROV_LAB_NAME: lab.name },
    });
    // The Nodes are h1 and h2.
    project = patient(lab, { masters: { cp: 1 }, workers: { w: 2 } });
  });

  it('finds nothing while it is healthy, and changes nothing', async () => {
    const states = () => Promise.all([stateOf(lab, 1), stateOf(lab, 2)]);
    const before = await states();
    const { status, stdout, stderr } = await project.run(['doctor', 'inventory.yml']);
    assert.match(stdout + stderr, /^Doctor: all is well \(2 hosts, Kubernetes 1\.34\.3; [\d.]+ s\)\n$/);
    assert.equal(status, 0);
    assert.deepEqual(await states(), before);
  });

  it('warns of a Node that the inventory lacks', async () => {
    const { status, named } = await doctor(patient(lab, { masters: { cp: 1 } }));
    assert.deepEqual([status, named], [0, ['node-not-in-inventory h2']]);
  });

  it('bundles logs and objects, but no key, token, Secret or variable', async () => {
    const token = await lab.sh(1, 'kubeadm token create');
    await lab.sh(
      1,
      `set -e; ${KUBECTL} -n kube-system create secret generic planted --from-literal a=HUSH1
      ${KUBECTL} -n kube-system run talker --image ${IMAGE} --env DB_PASSWORD=HUSH2-and-more --env DSN=HUSH3 --annotations note=HUSH4 \\
        -- sh -c 'echo kept-line $DB_PASSWORD ${token}; cat /var/run/secrets/kubernetes.io/serviceaccount/token; echo; sleep 999'
      ${KUBECTL} -n kube-system wait --for condition=Ready pod/talker --timeout 60s
      cat ${PKI}/ca.key >>$(ls /var/log/pods/kube-system_etcd*/etcd/*.log | head -n 1)`,
    );
    const keys = await lab.sh(1, `cat ${PKI}/*.key; sed -n 's/.*client-key-data: //p' /etc/kubernetes/*.conf`);
    await doctor(project, '--bundle', 'help.tar.gz');
    await lab.sh(1, `${KUBECTL} -n kube-system delete pod talker --grace-period 1 --wait=false`);
    const files = unpacked(project, 'help.tar.gz');
    const all = Object.values(files).join('\n');
    assert.deepEqual(JSON.parse(files['index.json']).missing, []);
    assert.match(all, /stdout F kept-line/);
    assert.match(files['hosts/w/journal/kubelet.log'], /Started kubelet/);
    assert.match(files['hosts/cp/files/etc/kubernetes/manifests/etcd.yaml'], /--data-dir=\/var\/lib\/etcd/);
    assert.equal(JSON.parse(files['cluster/nodes.json']).length, 2);
    assert.deepEqual(all.match(/.*(HUSH|eyJhbG).*/g), null);
    for (const secret of [token, ...keys.match(/^[\w+/=]{20,}$/gm)]) assert.ok(!all.includes(secret));
  });

  it('names what only the API shows: an unfinished init, a pod range that differs, a cordon, a budget', () =>
    injecting({
      on: 1,
      fault: `${KUBECTL} -n kube-public delete configmap cluster-info
        ${KUBECTL} -n kube-flannel get configmap kube-flannel-cfg -o yaml | sed s/10.244.0.0/10.99.0.0/ | ${KUBECTL} replace -f -
        ${KUBECTL} patch node h2 -p '{"metadata":{"annotations":{"kprov/cordoned-v1":"true"}},"spec":{"unschedulable":true}}'
        ${KUBECTL} -n kube-system create pdb dns --selector k8s-app=kube-dns --max-unavailable 0`,
      named: ['budget-blocks-drain', 'cordon-left w', 'init-unfinished', 'pod-range-mismatch'],
      fix: `kubeadm init phase bootstrap-token; ${KUBECTL} uncordon h2; ${KUBECTL} -n kube-system delete pdb dns
        ${KUBECTL} -n kube-flannel get configmap kube-flannel-cfg -o yaml | sed s/10.99.0.0/10.244.0.0/ | ${KUBECTL} replace -f -`,
    }));

  it('names a second pod network, a stale kubeconfig, a certificate near its end and a learner', () =>
    injecting({
      on: 1,
      fault: `echo '{ apiVersion: apps/v1, kind: DaemonSet, metadata: { name: calico-node }, spec: { selector: { matchLabels: { a: b } },
          template: { metadata: { labels: { a: b } }, spec: { terminationGracePeriodSeconds: 0, containers: [{ name: c, image: "${IMAGE}", command: [sleep, "999"] }] } } } }' |
          sed '1i ---' | ${KUBECTL} -n kube-system create -f -
        mkdir -p /root/.kube
        sed "s/authority-data: .*/authority-data: $(base64 -w 0 ${PKI}/etcd/ca.crt)/" /etc/kubernetes/admin.conf >/root/.kube/config
        ${resign(`${PKI}/apiserver-kubelet-client.crt`, '+9 days')}
        ${etcd('cluster/member/add', `'{"peerURLs":["https://10.213.0.77:2380"],"isLearner":true}'`)} >/root/added`,
      named: ['certificate-expiring cp', 'etcd-learner', 'stale-kubeconfig cp', 'two-pod-networks'],
      fix: `rm -r /root/.kube; ${restore(`${PKI}/apiserver-kubelet-client.crt`)}; ${KUBECTL} -n kube-system delete daemonset calico-node
        ${etcd('cluster/member/remove', `"{$(grep -o '"ID":"[0-9]*"' /root/added | head -n 1)}"`)}`,
    }));

  it('names an alarm of etcd', () =>
    injecting({
      on: 1,
      fault: etcd('maintenance/alarm', `'{"action":"ACTIVATE","alarm":"NOSPACE","memberID":"1"}'`),
      named: ['etcd-alarm'],
      fix: etcd('maintenance/alarm', `'{"action":"DEACTIVATE","alarm":"NOSPACE","memberID":"1"}'`),
    }));

  it('names a blocked port, and an endpoint that the certificate lacks', () =>
    injecting({
      on: 2,
      fault: `iptables -I INPUT -p tcp --dport 10250 -j REJECT; ${keep('/etc/hosts')}; echo ${lab.address(1)} api.test >>/etc/hosts
        ${keep('/etc/kubernetes/kubelet.conf')}; sed -i s/${lab.address(1)}/api.test/ /etc/kubernetes/kubelet.conf`,
      named: ['endpoint-not-in-certificate w', 'port-blocked cp,w'],
      below: ['endpoint-dead'],
      fix: `iptables -D INPUT -p tcp --dport 10250 -j REJECT; ${restore('/etc/hosts')}; ${restore('/etc/kubernetes/kubelet.conf')}`,
    }));

  it('names a flag that stops the kubelet, and an address that the host has lost', () =>
    injecting({
      on: 2,
      fault: `echo 'KUBELET_EXTRA_ARGS=--no-such-flag --node-ip=10.213.0.99' >/etc/default/kubelet; systemctl restart kubelet`,
      named: ['address-changed w', 'kubelet-flag w'],
      fix: ': >/etc/default/kubelet; systemctl restart kubelet',
    }));

  it('names a cgroup driver that differs, and a sandbox image from elsewhere', () =>
    injecting({
      on: 2,
      fault: `${keep('/etc/containerd/config.toml')}
        sed -i 's/SystemdCgroup = true/SystemdCgroup = false/; s#registry.k8s.io/pause#gone.test/pause#' /etc/containerd/config.toml
        systemctl restart containerd
        ${REPLACE_PROXY_POD}`,
      named: ['cgroup-driver-mismatch w', 'sandbox-image w'],
      below: ['image-unreachable'],
      fix: `${restore('/etc/containerd/config.toml')}; systemctl restart containerd`,
    }));

  it('follows a NotReady node to an invalid CNI file', () =>
    injecting({
      on: 2,
      fault: 'echo { >/etc/cni/net.d/00-bad.conflist; systemctl restart containerd',
      named: ['cni-invalid w'],
      below: ['node-silent'],
      fix: 'rm /etc/cni/net.d/00-bad.conflist',
    }));

  it('follows an API that nobody trusts to its expired certificate', () =>
    injecting({
      on: 1,
      fault: resign(`${PKI}/apiserver.crt`, '-1 day'),
      named: ['certificate-expired cp'],
      below: ['api-down'],
      fix: restore(`${PKI}/apiserver.crt`),
    }));

  it("follows a dead API to the server's bad flag", async () => {
    const manifest = `${MANIFESTS}/kube-apiserver.yaml`;
    const { findings } = await injecting({
      on: 1,
      fault: `${keep(manifest)}; sed 's/^    - kube-apiserver$/&\\n    - --no-such-flag/' ${manifest} >/root/new; mv /root/new ${manifest}`,
      named: ['component-flag cp'],
      below: ['api-down'],
      fix: restore(manifest),
    });
    assert.match(findings[0].summary, /^kube-apiserver exits: .*unknown flag: --no-such-flag/);
  });

  it('follows a dead API to a lost quorum and a member that no host runs, while another host is off', async () => {
    await lab.sh(1, etcd('cluster/member/add', `'{"peerURLs":["https://10.213.0.77:2380"]}'`));
    await lab.stop(2);
    await finds(['etcd-member-orphaned', 'host-unreachable w'], ['etcd-no-quorum', 'api-down']);
  });
});
