// Faults that show during a wait, for test/long/diagnosis.test.js and test/bench/suites/diagnoses.js.
// They run in this order on one cluster of two hosts, and each starts from what the one before left.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Cluster, eventually, IMAGE } from './cluster.js';
import { write } from './host-faults.js';

// A fault has:
//   vars, hostVars, args   what the failing apply gets
//   inject, fix           scripts for the master, or functions of the cluster
//   id, message, detail, hint   what the failure must say
//   evidence               the first trace of it in the journal of `host`; without one, the failed task's start counts
//   showsWhen              in its place, for a fault that is in no journal: a script that succeeds from then on
//   fixedBy               'next' where the next fault's apply is the one that shows the fix

const KUBECTL = 'kubectl --kubeconfig /etc/kubernetes/admin.conf';
const NEW_DNS_PODS = `${KUBECTL} -n kube-system delete pod -l k8s-app=kube-dns --force --wait=false 2>/dev/null`;
const CRI = 'io.containerd.grpc.v1.cri';
const PATCHES = '/etc/kubernetes/patches';

/** Preflight would refuse some of these faults before they could show. */
const WAIVED = ['stray-cni-config', 'stale-cni-bridge', 'resolver-loop', 'port-blocked'];

/** A node keeps its range, so this holds from the first fault in which the API server runs. */
const NO_POD_RANGES = { kubernetes_controller_manager_extra_args: { 'allocate-node-cidrs': false } };

/** A container is created just before it first fails. */
const creationOf = (container) => `CreateContainer within sandbox.*${container}`;

const patchFlannel = (spec) =>
  `${KUBECTL} -n kube-flannel patch daemonset kube-flannel-ds -p '${JSON.stringify({ spec: { template: { spec } } })}'`;

const firewall = (rule, then = '') => ({
  inject: `iptables -I ${rule}; ${then}`,
  fix: `iptables -D ${rule}; ${then}`,
});

const dropIn = (unit, setting, then = '') => {
  const folder = `/etc/systemd/system/${unit}.service.d`;
  return {
    inject: `${write(`${folder}/30-own.conf`, `[Service]\n${setting}`)}\nsystemctl daemon-reload; ${then}`,
    fix: `rm ${folder}/30-own.conf; systemctl daemon-reload; ${then}`,
  };
};

export const kubeadmPatch = (component, container) => ({
  inject: `echo '${JSON.stringify({ spec: { containers: [{ name: component, ...container }] } })}' >${PATCHES}/${component}.json`,
  fix: `rm ${PATCHES}/${component}.json`,
});

const DURING_INIT = [
  {
    name: "a containerd whose cgroup driver is not the kubelet's",
    vars: {
      kubernetes_containerd_config: {
        plugins: { [CRI]: { containerd: { runtimes: { runc: { options: { SystemdCgroup: false } } } } } },
      },
    },
    id: 'cgroup-driver-mismatch',
    message: /^the kubelet uses the systemd cgroup driver, but containerd uses cgroupfs/,
  },
  {
    name: 'a repository that lacks the images',
    vars: { kubernetes_image_repository: 'registry.k8s.io/nowhere' },
    id: 'image-missing',
    message: /^cp1 cannot pull registry.k8s.io\/nowhere\/\S+: the registry does not have it/,
  },
  {
    name: 'a runtime with no way to the registry',
    ...firewall('OUTPUT -p tcp --dport 443 -j REJECT --reject-with tcp-reset'),
    id: 'image-unreachable',
    message: /^cp1 cannot pull registry.k8s.io\//,
    detail: /connection refused/,
  },
  {
    name: 'a registry whose CA containerd does not know',
    ...dropIn(
      'containerd',
      'Environment=SSL_CERT_FILE=/dev/null SSL_CERT_DIR=/nowhere',
      'systemctl restart containerd',
    ),
    id: 'image-untrusted',
    message: /^cp1 cannot pull registry.k8s.io\S+: containerd does not trust the registry/,
    detail: /x509: certificate signed by unknown authority/,
  },
  {
    name: "a mirror that keeps CoreDNS at upstream's path",
    vars: { kubernetes_image_repository: 'registry.k8s.io:443' },
    id: 'image-missing',
    message: /^cp1 cannot pull registry.k8s.io:443\/coredns:\S+: the registry does not have it/,
    hint: /set dns.imageRepository/,
  },
  {
    name: 'a flag in a stale drop-in',
    ...dropIn('kubelet', 'Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml --cadvisor-port=0"'),
    id: 'kubelet-flag',
    message: /^the kubelet on cp1 exits: .*unknown flag: --cadvisor-port/,
    detail: /--cadvisor-port is set in \/etc\/systemd\/system\/kubelet.service.d\/30-own.conf/,
    evidence: 'unknown flag: --cadvisor-port',
  },
  {
    name: 'a flag that the kubelet does not know',
    vars: { kubernetes_kubelet_extra_args: { 'no-such-flag': 1 } },
    id: 'kubelet-flag',
    message: /^the kubelet on cp1 exits: .*unknown flag: --no-such-flag/,
    detail: /--no-such-flag is set in \/etc\/default\/kubelet/,
  },
  {
    name: 'a kubelet configuration that is invalid',
    vars: { kubernetes_config_kubelet_configuration: { imageGCHighThresholdPercent: 10 } },
    id: 'kubelet-config',
    message: /^the kubelet on cp1 exits: .*imageGCLowThresholdPercent/,
    evidence: 'imageGCLowThresholdPercent',
  },
  {
    name: 'swap that only the kubelet sees',
    ...dropIn(
      'kubelet',
      'BindReadOnlyPaths=/root/swaps:/proc/swaps',
      `printf 'Filename Type Size Used Priority\\n/swapfile file 1024 0 -2\\n' >/root/swaps`,
    ),
    id: 'kubelet-swap',
    message: /^the kubelet on cp1 exits: .*swap on is not supported/,
    evidence: 'swap on is not supported',
  },
  {
    name: 'a pause image that the registry lacks',
    vars: {
      kubernetes_containerd_config: {
        plugins: { [CRI]: { sandbox_image: 'registry.k8s.io/pause:0.0' } },
      },
    },
    // Or a healthy control plane would come up before the next fault is in place.
    fix: 'systemctl stop kubelet',
    id: 'image-missing',
    message: /^cp1 cannot pull registry.k8s.io\/pause:0.0: the registry does not have it/,
    evidence: 'pause:0.0.*not found',
  },
  {
    name: 'a file that the API server is told of, but that is not mounted',
    vars: { kubernetes_apiserver_extra_args: { 'audit-policy-file': '/etc/audit.yaml' } },
    id: 'component-flag',
    message: /^kube-apiserver on cp1 exits: .*\/etc\/audit.yaml: no such file/,
    evidence: creationOf('kube-apiserver'),
  },
  {
    name: 'the fault for which the kubeadm of a killed run is still waiting',
    vars: { kubernetes_apiserver_extra_args: { orphaned: 1 } },
    inject: async (cluster) => {
      const child = cluster.start(['apply', 'inventory.yml']);
      const isWritten = 'grep -q orphaned /etc/kubernetes/manifests/kube-apiserver.yaml';
      await eventually('the manifest', async () => (await cluster.lab.exec(1, isWritten)).status === 0);
      child.kill('SIGKILL');
    },
    id: 'component-flag',
    message: /^kube-apiserver on cp1 exits: .*unknown flag: --orphaned/,
    showsWhen: 'true',
  },
  {
    name: 'a flag that etcd does not know, and not the API server that misses it',
    vars: { kubernetes_etcd_extra_args: { nonsense: 1 } },
    id: 'component-flag',
    message: /^etcd on cp1 exits: flag provided but not defined: -nonsense/,
    evidence: creationOf('etcd'),
  },
  {
    name: 'an etcd that needs longer to start than its probe allows',
    ...kubeadmPatch('etcd', {
      command: ['sh', '-c', 'trap exit TERM; sleep 600 & wait'],
      startupProbe: {
        initialDelaySeconds: 0,
        periodSeconds: 1,
        timeoutSeconds: 1,
        failureThreshold: 1,
      },
    }),
    id: 'probe-kills',
    message: /^the kubelet keeps stopping etcd on cp1, because it fails its probes/,
    evidence: 'StopContainer for.*with timeout 30',
  },
  {
    name: 'an API endpoint where nothing listens',
    vars: (lab) => ({ kubernetes_api_endpoint: `${lab.address(2)}:8443`, ...NO_POD_RANGES }),
    id: 'endpoint-dead',
    message: /^cp1 cannot reach the API endpoint [\d.]+:8443, though an API server is healthy/,
    detail: /Connection refused/,
    // Until then no endpoint could answer.
    showsWhen: 'curl -fsk -m 1 https://127.0.0.1:6443/readyz',
  },
].map((fault) => ({ ...fault, fixedBy: 'next' }));

const IN_THE_NETWORK = [
  {
    name: 'flannel on a node that gets no pod range',
    vars: NO_POD_RANGES,
    id: 'pod-range-mismatch',
    message: /^the pod kube-flannel\/\S+ on cp1 exits: node cp1 has no pod CIDR/,
    evidence: creationOf('kube-flannel'),
  },
  {
    name: 'an invalid CNI file that sorts first',
    inject: async (cluster) => {
      await cluster.lab.sh(
        1,
        `echo '{"name":' >/etc/cni/net.d/05-broken.conflist; systemctl restart containerd kubelet`,
      );
      await eventually('the node to be NotReady', async () => (await cluster.nodes())[0].endsWith('NotReady'));
    },
    fix: 'rm /etc/cni/net.d/05-broken.conflist',
    id: 'cni-invalid',
    message: /^the CNI file \/etc\/cni\/net.d\/05-broken.conflist on cp1 is invalid: it is not JSON/,
    detail: /Because of that, cp1 is NotReady/,
  },
  {
    name: 'a cniVersion that the plugins do not support',
    inject: `echo '{"cniVersion":"0.9.9","name":"old","plugins":[{"type":"ptp"}]}' >/etc/cni/net.d/05-old.conflist
      ${NEW_DNS_PODS}`,
    fix: `rm /etc/cni/net.d/05-old.conflist; ${NEW_DNS_PODS}`,
    id: 'cni-invalid',
    message: /^pods on cp1 get no network from \/etc\/cni\/net.d\/05-old.conflist: incompatible CNI versions/,
    detail: /Because of that, the pod coredns-\S+ does not start/,
  },
  {
    name: 'a CNI plugin that is missing',
    inject: `mv /opt/cni/bin/portmap /root; ${NEW_DNS_PODS}`,
    fix: `mv /root/portmap /opt/cni/bin; ${NEW_DNS_PODS}`,
    id: 'cni-plugin-missing',
    message: /failed to find plugin "portmap" in path \[\/opt\/cni\/bin\]/,
  },
  {
    name: 'a bridge with the address of an earlier cluster',
    inject: `ip address flush dev cni0; ip address add 10.99.0.1/24 dev cni0; ${NEW_DNS_PODS}`,
    fix: `ip link delete cni0; ${NEW_DNS_PODS}`,
    id: 'cni-stale',
    message: /"cni0" already has an IP address different from 10.244.0.1\/24/,
  },
  {
    name: 'a DaemonSet for another architecture',
    inject: patchFlannel({ nodeSelector: { 'kubernetes.io/arch': 's390x' } }),
    fix: patchFlannel({ nodeSelector: null }),
    id: 'daemonset-unmatched',
    message: /^the DaemonSet kube-flannel\/kube-flannel-ds does not select cp1/,
    detail: /kubernetes.io\/arch In s390x, and the node has amd64/,
  },
  {
    name: "an image of the pod network's that does not exist",
    inject: patchFlannel({ initContainers: [{ name: 'extra', image: `${IMAGE}-none` }] }),
    fix: patchFlannel({ initContainers: [{ name: 'extra', $patch: 'delete' }] }),
    id: 'image-missing',
    message: /^cp1 cannot pull \S+busybox:lab-none: the registry does not have it/,
    evidence: 'lab-none.*not found',
  },
  {
    name: 'a resolver that leads CoreDNS back to itself',
    vars: { kubernetes_config_kubelet_configuration: { resolvConf: '/etc/loop.conf' } },
    inject: async (cluster) => {
      await cluster.lab.sh(1, 'echo nameserver 127.0.0.1 >/etc/loop.conf');
      await cluster.apply();
      await cluster.lab.sh(1, NEW_DNS_PODS);
    },
    fix: `cat /etc/resolv.conf >/etc/loop.conf; ${NEW_DNS_PODS}`,
    id: 'dns-loop',
    message: /^the pod kube-system\/coredns-\S+ on cp1 exits: .*Loop .* detected/,
    evidence: creationOf('coredns'),
  },
  {
    name: 'a firewall that rejects what pods send',
    ...firewall(
      'INPUT -s 10.244.0.0/16 -p tcp --dport 6443 -j REJECT --reject-with icmp-host-prohibited',
      NEW_DNS_PODS,
    ),
    id: 'pod-cut-off',
    message: /coredns-\S+ on cp1 cannot reach the API's Service at https:..10.96.0.1:443/,
    detail: /No route to host/,
    showsWhen: `iptables-save -c | grep -q '^.[1-9].*icmp-host-prohibited'`,
  },
  {
    name: 'a cloud taint that no controller takes off',
    inject: `${KUBECTL} taint node cp1 node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule; ${NEW_DNS_PODS}`,
    fix: `${KUBECTL} taint node cp1 node.cloudprovider.kubernetes.io/uninitialized-`,
    id: 'cloud-taint',
    message: /^every node has the taint node.cloudprovider/,
    detail: /Because of that, the pod coredns-\S+ is Pending/,
  },
  {
    name: 'a static pod whose new image does not exist, which is rolled back',
    ...kubeadmPatch('kube-scheduler', { image: 'registry.k8s.io/kube-scheduler:none' }),
    id: 'image-missing',
    message: /^kube-scheduler was rolled back, because with the new settings cp1 cannot pull \S+kube-scheduler:none/,
    evidence: 'kube-scheduler:none.*not found',
  },
];

const DURING_JOIN = [
  {
    name: 'a worker whose kubelet exits',
    hostVars: { w1: { kubernetes_kubelet_extra_args: { 'max-pods': 'many' } } },
    id: 'kubelet-flag',
    message: /^the kubelet on w1 exits: .*invalid argument "many" for "--max-pods"/,
  },
  {
    name: 'a worker that cannot reach the API port',
    ...firewall('INPUT ! -i lo ! -s 10.244.0.0/16 -p tcp --dport 6443 -j DROP'),
    id: 'endpoint-dead',
    message: /^w1 cannot reach the master at [\d.]+:6443/,
  },
  {
    name: 'a join that no controller manager signs for',
    args: ['--limit', 'w1'],
    inject: 'mv /etc/kubernetes/manifests/kube-controller-manager.yaml /root',
    // The join that follows needs neither a signed token nor cluster-info.
    fix: `${KUBECTL} -n kube-public delete configmap cluster-info`,
    id: 'controller-absent',
    message: /^no kube-controller-manager runs: cp1 has no manifest for it/,
    detail: /Because of that, w1 gets no certificate to join with/,
    fixedBy: 'apply',
  },
].map((fault) => ({ fixedBy: 'next', host: 2, workers: { w1: 2 }, ...fault }));

export const FAULTS = {
  'during kubeadm init': DURING_INIT,
  'on a live node': IN_THE_NETWORK,
  'during kubeadm join': DURING_JOIN,
};

/** A live cluster cannot be given a folder of patches, so this one has an empty one from the start. */
export async function clusterForFaults(lab, hosts, vars) {
  for (let host = 1; host <= hosts; host++) await lab.sh(host, `mkdir -p ${PATCHES}`);
  return new Cluster(lab, {
    masters: { cp1: 1 },
    vars: {
      kubernetes_version: '1.34.3',
      kubernetes_skip_checks: WAIVED,
      kubernetes_config_init_configuration: { patches: { directory: PATCHES } },
      ...vars,
    },
  });
}

function perform(cluster, action) {
  return typeof action === 'string' ? cluster.lab.sh(1, action) : action?.(cluster);
}

async function timeOf(lab, script, child) {
  while (child.exitCode === null && child.signalCode === null) {
    if ((await lab.exec(1, script)).status === 0) return Date.now();
    await sleep(250);
  }
  return undefined;
}

/** Injects the fault, applies, and fixes. Returns the result, and when the apply began, the fault showed, and it was named. */
export async function provoke(
  cluster,
  { vars, hostVars, workers = {}, args = [], inject, fix, showsWhen },
  timeoutMs = 240_000,
) {
  const changes = { vars: typeof vars === 'function' ? vars(cluster.lab) : vars, hostVars };
  try {
    return await cluster.describe({ workers }).withInventory(changes, async () => {
      await perform(cluster, inject);
      const times = { began: Date.now() };
      const child = cluster.start(['apply', 'inventory.yml', '--json', ...args]);
      child.stdout.on('data', (text) => (times.named ??= text.includes('"status":"failed"') ? Date.now() : undefined));
      const timer = setTimeout(() => child.kill('SIGKILL'), timeoutMs);
      const [result, showed] = await Promise.all([
        child.result.finally(() => clearTimeout(timer)),
        showsWhen && timeOf(cluster.lab, showsWhen, child),
      ]);
      return { result, showed, ...times };
    });
  } finally {
    await perform(cluster, fix);
  }
}

export async function assertDiagnosed(
  { lab },
  { id, message, detail = /^/, hint = /./, host = 1 },
  { status, failure, story },
) {
  assert.equal(status, 1, story);
  assert.match(failure.message, message, story);
  assert.ok(failure.message.endsWith(`[${id}]`), story);
  assert.match(failure.detail ?? '', detail, story);
  assert.match(failure.hint, hint, story);
  assert.doesNotMatch(story, /gave up after|\[WARNING|\b[a-z0-9]{6}\.[a-z0-9]{16}\b/);
  assert.equal((await lab.exec(host, 'pidof kubeadm')).stdout, '', 'kubeadm still runs');
}

export async function assertFixed(cluster, { fixedBy }) {
  if (fixedBy !== 'next') await cluster.apply();
}
