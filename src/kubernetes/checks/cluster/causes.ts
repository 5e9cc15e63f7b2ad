import type { Cause } from '../finding.ts';

const DESCRIBED = {
  'host-unreachable': [
    'A host cannot be reached over SSH, so nothing on it is checked.',
    'See that it is on, and that ssh reaches it with the same settings.',
  ],
  'check-incomplete': [
    'A host cannot be read to the end, as when a mount or systemd is stuck.',
    'Log in and see what hangs or fails; until then, other faults there may go unnamed.',
  ],
  'run-unfinished': ['A run of kprov stopped halfway through building a node.', 'Run the same kprov command again.'],
  'join-unfinished': [
    'An init or join began, but the kubelet never got its credentials.',
    'Mend what stopped it, then run it again; on a worker, after kubeadm reset.',
  ],
  'init-unfinished': [
    'The API works, but joins wait in discovery or are denied a ConfigMap.',
    "Run the missing phases of kubeadm init on a master, with the cluster's own config.",
  ],
  'foreign-ca': [
    'A node is denied by the API, or distrusts it, after the cluster was rebuilt.',
    'If its old cluster is gone, reset the node and join it again; otherwise correct the inventory.',
  ],
  'certificate-expired': [
    'About a year after the last upgrade, kubectl is refused and the control plane stops.',
    "Run kubeadm certs renew all on each master and restart its static pods; on kprov's clusters, kprov apply does both.",
  ],
  'certificate-expiring': [
    'None yet: a certificate has less than 30 days left, or a CA less than 180.',
    "Run kubeadm certs renew all on each master and restart its static pods; on kprov's clusters, kprov apply does both.",
  ],
  'certificate-not-yet-valid': [
    'TLS fails after a boot on a host whose clock has fallen back.',
    "Set the host's clock, and keep it in step with NTP.",
  ],
  'kubelet-certificate-expired': [
    'A node that was off for long stays NotReady, and its kubelet asks for a bootstrap file.',
    "Give it a new kubelet.conf from kubeadm kubeconfig user, or join a worker again; on kprov's clusters, run kprov apply.",
  ],
  'stale-kubeconfig': [
    "root's kubectl distrusts the server, or is refused by it.",
    'Copy /etc/kubernetes/admin.conf from a master over /root/.kube/config.',
  ],
  'no-control-plane': [
    'Nodes have joined, but no master of the inventory is theirs.',
    "List the cluster's masters in the inventory. If they were wiped, restore a backup.",
  ],
  'static-pod-missing': [
    'A part of the control plane is gone, and has no container and no log.',
    'Put the manifest back, or write it anew with kubeadm init phase.',
  ],
  'static-pod-duplicate': [
    'Edits to a manifest have no effect, or an old version keeps coming back.',
    'Move the copy out of /etc/kubernetes/manifests: the kubelet reads every file there, whatever its ending.',
  ],
  'static-pod-proxy': [
    'Logs, exec and webhooks fail, since the API server sends them to a proxy.',
    'Add these to NO_PROXY in the manifest, or take the proxy variables out of it.',
  ],
  'api-down': ['kubectl is refused a connection, or times out.', "Read the API server's log in /var/log/pods."],
  'admin-denied': [
    'The API server runs, but turns admin.conf away.',
    'Run kubeadm certs renew admin.conf; if it lacks rights, bind cluster-admin to the group kubeadm:cluster-admins with super-admin.conf.',
  ],
  'component-down': ['New pods are not made, or not scheduled.', 'Read its log in /var/log/pods.'],
  'etcd-member-down': [
    'One more failure may stop the cluster, and new masters cannot join.',
    'Read its log in /var/log/pods, and see that ports 2379 and 2380 are open between the masters.',
  ],
  'etcd-member-orphaned': [
    "A replacement master fails kubeadm's check of etcd.",
    'If that machine is gone for good, run etcdctl member remove.',
  ],
  'etcd-learner': [
    'A master cannot join, since an earlier join left a learner.',
    'Unless a join is under way, run etcdctl member remove, check port 2380 in both directions, and join again.',
  ],
  'etcd-no-quorum': [
    'The API times out on every master.',
    'Bring the missing members back; if most are lost for good, restore a snapshot.',
  ],
  'etcd-split': [
    'After a restore, masters that missed it serve the cluster as it was before.',
    "Reset the masters that were not restored, and join them again; on kprov's clusters, run kprov apply.",
  ],
  'etcd-alarm': [
    'Every write to the cluster is refused.',
    'Compact and defragment each member, or raise quota-backend-bytes; then run etcdctl alarm disarm.',
  ],
  'etcd-nearly-full': [
    'None yet: the database has passed 80% of its quota.',
    'Compact and defragment each member, or raise quota-backend-bytes.',
  ],
  'address-changed': [
    'After a reboot etcd cannot bind, or the kubelet rejects its own address.',
    'Give the host its old address back, and make that static: certificates and manifests hold it.',
  ],
  'endpoint-not-in-certificate': [
    'TLS fails, and the error lists other names than the one used.',
    "Add it to apiServer.certSANs and issue apiserver.crt anew; on kprov's clusters, set kubernetes_cert_sans.",
  ],
  'node-ip-duplicate': [
    'Nodes are Ready, but logs, exec and traffic between them fail.',
    'Give each kubelet a --node-ip that the other nodes reach it on.',
  ],
  'node-ip-wrong': [
    'Logs and exec fail for the pods of one node.',
    'Give its kubelet a --node-ip that the other nodes reach it on.',
  ],
  'node-not-joined': [
    'A host of the inventory is missing from kubectl get nodes.',
    'Join it, or take it out of the inventory.',
  ],
  'node-not-registered': [
    'A host that has joined is missing from kubectl get nodes.',
    'Restart its kubelet, which registers a deleted Node anew.',
  ],
  'node-not-in-inventory': [
    'The cluster has a Node that no host of the inventory is.',
    'Add its host to the inventory; if the machine is gone or was renamed, run kubectl delete node.',
  ],
  'cordon-left': [
    'A node takes no pods after an interrupted upgrade or drain.',
    'Run kprov apply again, which ends the work and lifts the cordon.',
  ],
  'unsupported-skew': [
    'A node is denied what it asks for, or fails in odd ways, after its packages were upgraded.',
    "Install a kubelet of the API server's minor version or up to three older, and hold the package.",
  ],
  'two-pod-networks': [
    'Pods get addresses from the wrong range, and cannot reach each other.',
    'Delete one, remove its files from /etc/cni/net.d on every node, and recreate the pods.',
  ],
  'pod-outside-range': [
    'Some pods cannot be reached from other nodes.',
    'Remove any stray file from /etc/cni/net.d, then delete the pod so that it gets a new address.',
  ],
  'sandbox-image': [
    'No pod starts where the public registry is out of reach, although all other images are there.',
    "Set containerd's sandbox image to the pause image in kubeadm config images list, and restart containerd.",
  ],
  'budget-blocks-drain': [
    'An upgrade or drain waits for ever on one eviction.',
    'Add a replica, or loosen the budget, before the next drain.',
  ],
} as const satisfies Record<string, readonly [symptom: string, fix: string]>;

export type CauseId = keyof typeof DESCRIBED;

export function cause(id: CauseId): Cause {
  const [symptom, fix] = DESCRIBED[id];
  return { id, symptom, fix };
}

export const CLUSTER_CAUSES: readonly Cause[] = (Object.keys(DESCRIBED) as CauseId[]).map(cause);
