import type { Cause } from '../model/finding.ts';

/** One without a subject breaks the pod that it is found in. */
const cause = (id: string, symptom: string, fix: string, subject?: string): Cause => ({ id, symptom, fix, subject });

export const RUNTIME_DOWN = cause(
  'runtime-down',
  'No pod starts on a node, and its kubelet keeps restarting.',
  'read "journalctl -u containerd" on the host, mend what it names, and start containerd',
  'runtime',
);
export const KUBELET_FLAG = cause(
  'kubelet-flag',
  'kubeadm waits for a kubelet that exits on one of its flags.',
  'take the flag out of kubernetes_kubelet_extra_args, or out of the file on the host that sets it',
  'kubelet',
);
export const KUBELET_CONFIG_REJECTED = cause(
  'kubelet-config',
  'kubeadm waits for a kubelet that rejects its configuration.',
  'correct the setting in kubernetes_config_kubelet_configuration or kubernetes_kubelet_extra_args',
  'kubelet',
);
export const KUBELET_SWAP = cause(
  'kubelet-swap',
  'The kubelet exits because swap is on, often after a reboot.',
  'turn off whatever turns swap on, or set failSwapOn to false in kubernetes_config_kubelet_configuration',
  'kubelet',
);
export const KUBELET_EXITS = cause(
  'kubelet-exits',
  'The kubelet exits again and again, for another reason.',
  'mend what its error names; "journalctl -u kubelet" on the host has the rest',
  'kubelet',
);
export const KUBELET_STOPPED = cause(
  'kubelet-stopped',
  'A node does not report, and its kubelet is not running.',
  'run "systemctl enable --now kubelet" on the host, and find out what stopped it',
  'kubelet',
);
export const KUBELET_REJECTED = cause(
  'kubelet-rejected',
  'The kubelet runs, but it and the API server do not accept each other.',
  "check the host's clock, the node's name, and the certificates and permissions that the error names",
  'kubelet',
);
export const ENDPOINT_DEAD = cause(
  'endpoint-dead',
  'An API server is healthy, yet kubeadm or a kubelet times out on the way to it.',
  'make the endpoint resolve on every node and lead to port 6443 of the masters, also from the masters themselves',
  'endpoint',
);
export const COMPONENT_FLAG = cause(
  'component-flag',
  'A part of the control plane, or a system pod, exits at once on a flag or a file that a flag names.',
  "correct the component's extra arguments; a file must also be mounted, as with kubernetes_apiserver_extra_volumes",
);
export const CRASH_LOOP = cause(
  'crash-loop',
  'A part of the control plane, or a system pod, keeps exiting.',
  'mend what its error names; its whole log is under /var/log/pods on the host',
);
export const OUT_OF_MEMORY = cause(
  'out-of-memory',
  'A system pod is killed without a word in its log.',
  "give the host more memory, or raise the container's limit",
);
export const PROBE_KILLS = cause(
  'probe-kills',
  'etcd or the API server restarts every few minutes, and logs no error.',
  'give a slow host more CPU or a faster disk, or correct the probe with a kubeadm patch',
);
export const SANDBOX_CHURN = cause(
  'sandbox-churn',
  'System pods restart in turn, and the API comes and goes.',
  'give containerd and the kubelet the same cgroup driver: SystemdCgroup = true, and cgroupDriver: systemd',
);
export const DNS_LOOP = cause(
  'dns-loop',
  'CoreDNS keeps exiting, and reports a loop.',
  'set resolvConf in kubernetes_config_kubelet_configuration to a file that names no loopback or cluster address, and delete the CoreDNS pods',
);
export const POD_RANGE = cause(
  'pod-range-mismatch',
  "The pod network's agent keeps exiting, and other pods stay in ContainerCreating.",
  "give the pod network the cluster's own pod range, and let the controller manager hand each node a part of it",
  'cni',
);
export const IMAGE_MISSING = cause(
  'image-missing',
  "A pod stays in ImagePullBackOff, or never starts, because the registry lacks its image for the node's platform.",
  "correct the image's name, tag or kubernetes_image_repository, or copy the image to the mirror",
);
export const IMAGE_DENIED = cause(
  'image-denied',
  'A registry refuses a pull, for want of a login or because of a rate limit.',
  'give the registry a login or a mirror in kubernetes_registries',
);
export const IMAGE_UNTRUSTED = cause(
  'image-untrusted',
  'A registry works with other clients, but containerd rejects its certificate or protocol.',
  "give the registry's CA, or its plain HTTP address, in kubernetes_registries",
);
export const IMAGE_UNREACHABLE = cause(
  'image-unreachable',
  'Pulls fail or stand still, though other programs on the host may reach the registry.',
  'give containerd a way to the registry, with kubernetes_http_proxy or a mirror in kubernetes_registries',
);
export const POD_CANNOT_START = cause(
  'pod-cannot-start',
  'A system pod gets no sandbox, volume or container.',
  "mend what the kubelet's error names",
);
export const POD_NOT_READY = cause(
  'pod-not-ready',
  'A system pod runs, but never becomes ready.',
  'read its log, and its events with "kubectl describe pod"',
);
export const POD_CUT_OFF = cause(
  'pod-cut-off',
  'CoreDNS runs but never becomes ready, because it cannot reach the API.',
  "let the pod and service ranges through the host's firewall, and check that kube-proxy runs there",
);
export const CNI_ABSENT = cause(
  'cni-absent',
  'A node is NotReady and CoreDNS is Pending, because no pod network is set up there.',
  'install a pod network, as kubernetes_pod_network does; removing the not-ready taint does not help',
  'cni',
);
export const CNI_INVALID = cause(
  'cni-invalid',
  "The pod network's agent runs, yet the node is NotReady or its pods get no network.",
  'correct or remove the file: the runtime uses the first one by name in /etc/cni/net.d',
  'cni',
);
export const CNI_PLUGIN = cause(
  'cni-plugin-missing',
  'Pods stay in ContainerCreating, because a CNI plugin is not where the runtime looks.',
  'install the plugin there, as by reinstalling kubernetes-cni, or remove the CNI file that asks for it',
  'cni',
);
export const CNI_STALE = cause(
  'cni-stale',
  'Pods get no address, because of a bridge or leases from an earlier cluster.',
  'delete the bridge with "ip link delete", and stale leases under /var/lib/cni/networks',
  'cni',
);
export const DAEMON_SET_UNMATCHED = cause(
  'daemonset-unmatched',
  "The pod network's DaemonSet has no pod on a node, and no event says why.",
  "use a manifest that selects the node's architecture and labels, or label the node",
  'cni',
);
export const DAEMON_SET_REFUSED = cause(
  'daemonset-refused',
  'A DaemonSet has no pods, because the API server refuses to create them.',
  "allow the pods in the DaemonSet's namespace, as with the label pod-security.kubernetes.io/enforce=privileged",
  'cni',
);
export const UNSCHEDULABLE = cause(
  'pod-unschedulable',
  'CoreDNS or another system pod is Pending, though the nodes are Ready.',
  'leave one node with room and without a taint that keeps the pod off',
);
export const CLOUD_TAINT = cause(
  'cloud-taint',
  'CoreDNS is Pending on nodes that wait for a cloud controller.',
  "install the cloud's controller manager, or take cloud-provider out of kubernetes_kubelet_extra_args",
  'node',
);
export const NODE_PRESSURE = cause(
  'node-under-pressure',
  'Pods are evicted from a node, and new ones stay Pending.',
  'free disk, memory or process ids on the host; the node takes pods again five minutes later',
  'pressure',
);
export const NODE_NOT_READY = cause(
  'node-silent',
  'A node is not Ready, and its host shows no cause or cannot be read.',
  'check that the host is up, and read "journalctl -u kubelet" there',
  'node',
);
export const CONTROLLER_ABSENT = cause(
  'controller-absent',
  'A join waits for its certificate, or pods are never made or placed.',
  'bring back the manifest in /etc/kubernetes/manifests, as an apply that includes the masters does',
);
