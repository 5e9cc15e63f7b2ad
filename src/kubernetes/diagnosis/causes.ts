import { causesById } from '../model/finding.ts';

/** One without a subject breaks the pod that it is found in. */
export const WAIT_CAUSES = causesById({
  'runtime-down': {
    subject: 'runtime',
    symptom: 'No pod starts on a node, and its kubelet keeps restarting.',
    fix: 'read "journalctl -u containerd" on the host, fix what it names, and start containerd',
  },
  'kubelet-flag': {
    subject: 'kubelet',
    symptom: 'kubeadm waits for a kubelet that exits on one of its flags.',
    fix: 'take the flag out of kubernetes_kubelet_extra_args, or out of the file on the host that sets it',
  },
  'kubelet-config': {
    subject: 'kubelet',
    symptom: 'kubeadm waits for a kubelet that rejects its configuration.',
    fix: 'correct the setting in kubernetes_config_kubelet_configuration or kubernetes_kubelet_extra_args',
  },
  'kubelet-swap': {
    subject: 'kubelet',
    symptom: 'The kubelet exits because swap is on, often after a reboot.',
    fix: 'turn off whatever turns swap on, or set failSwapOn to false in kubernetes_config_kubelet_configuration',
  },
  'kubelet-exits': {
    subject: 'kubelet',
    symptom: 'The kubelet exits again and again, for another reason.',
    fix: 'fix what its error names; "journalctl -u kubelet" on the host has the rest',
  },
  'kubelet-stopped': {
    subject: 'kubelet',
    symptom: 'A node does not report, and its kubelet is not running.',
    fix: 'run "systemctl enable --now kubelet" on the host, and find out what stopped it',
  },
  'kubelet-rejected': {
    subject: 'kubelet',
    symptom: 'The kubelet runs, but it and the API server do not accept each other.',
    fix: "check the host's clock, the node's name, and the certificates and permissions that the error names",
  },
  'endpoint-dead': {
    subject: 'endpoint',
    symptom: 'An API server is healthy, yet kubeadm or a kubelet times out on the way to it.',
    fix: 'make the endpoint resolve on every node and lead to port 6443 of the masters, also from the masters themselves',
  },
  'component-flag': {
    symptom: 'A part of the control plane, or a system pod, exits at once on a flag or a file that a flag names.',
    fix: "correct the component's extra arguments; a file must also be mounted, as with kubernetes_apiserver_extra_volumes",
  },
  'crash-loop': {
    symptom: 'A part of the control plane, or a system pod, keeps exiting.',
    fix: 'fix what its error names; its whole log is under /var/log/pods on the host',
  },
  'out-of-memory': {
    symptom: 'A system pod is killed, and its log shows no error.',
    fix: "give the host more memory, or raise the container's limit",
  },
  'probe-kills': {
    symptom: 'etcd or the API server restarts every few minutes, and logs no error.',
    fix: 'give a slow host more CPU or a faster disk, or correct the probe with a kubeadm patch',
  },
  'sandbox-churn': {
    symptom: 'System pods restart one after another, and the API comes and goes.',
    fix: 'give containerd and the kubelet the same cgroup driver: SystemdCgroup = true, and cgroupDriver: systemd',
  },
  'dns-loop': {
    symptom: 'CoreDNS keeps exiting, and reports a loop.',
    fix: 'set resolvConf in kubernetes_config_kubelet_configuration to a file that names no loopback or cluster address, and delete the CoreDNS pods',
  },
  'pod-range-mismatch': {
    subject: 'cni',
    symptom: "The pod network's agent keeps exiting, and other pods stay in ContainerCreating.",
    fix: "give the pod network the cluster's own pod range, and let the controller manager hand each node a part of it",
  },
  'image-missing': {
    symptom:
      "A pod stays in ImagePullBackOff, or never starts, because the registry lacks its image for the node's platform.",
    fix: "correct the image's name, tag or kubernetes_image_repository, or copy the image to the mirror",
  },
  'image-denied': {
    symptom: 'A registry refuses a pull, for want of a login or because of a rate limit.',
    fix: 'give the registry a login or a mirror in kubernetes_registries',
  },
  'image-untrusted': {
    symptom: 'A registry works with other clients, but containerd rejects its certificate or protocol.',
    fix: "give the registry's CA, or its plain HTTP address, in kubernetes_registries",
  },
  'image-unreachable': {
    symptom: 'Pulls fail or stand still, though other programs on the host may reach the registry.',
    fix: 'give containerd a way to the registry, with kubernetes_http_proxy or a mirror in kubernetes_registries',
  },
  'pod-cannot-start': {
    symptom: 'A system pod gets no sandbox, volume or container.',
    fix: "fix what the kubelet's error names",
  },
  'pod-not-ready': {
    symptom: 'A system pod runs, but never becomes ready.',
    fix: 'read its log, and its events with "kubectl describe pod"',
  },
  'pod-cut-off': {
    symptom: 'CoreDNS runs but never becomes ready, because it cannot reach the API.',
    fix: "let the pod and service ranges through the host's firewall, and check that kube-proxy runs there",
  },
  'cni-absent': {
    subject: 'cni',
    symptom: 'A node is NotReady and CoreDNS is Pending, because no pod network is set up there.',
    fix: 'install a pod network, as kubernetes_pod_network does; removing the not-ready taint does not help',
  },
  'cni-invalid': {
    subject: 'cni',
    symptom: "The pod network's agent runs, yet the node is NotReady or its pods get no network.",
    fix: 'correct or remove the file: the runtime uses the first one by name in /etc/cni/net.d',
  },
  'cni-plugin-missing': {
    subject: 'cni',
    symptom: 'Pods stay in ContainerCreating, because a CNI plugin is not where the runtime looks.',
    fix: 'install the plugin there, as by reinstalling kubernetes-cni, or remove the CNI file that asks for it',
  },
  'cni-stale': {
    subject: 'cni',
    symptom: 'Pods get no address, because of a bridge or leases from an earlier cluster.',
    fix: 'delete the bridge with "ip link delete", and stale leases under /var/lib/cni/networks',
  },
  'daemonset-unmatched': {
    subject: 'cni',
    symptom: "The pod network's DaemonSet has no pod on a node, and no event says why.",
    fix: "use a manifest that selects the node's architecture and labels, or label the node",
  },
  'daemonset-refused': {
    subject: 'cni',
    symptom: 'A DaemonSet has no pods, because the API server refuses to create them.',
    fix: "allow the pods in the DaemonSet's namespace, as with the label pod-security.kubernetes.io/enforce=privileged",
  },
  'pod-unschedulable': {
    symptom: 'CoreDNS or another system pod is Pending, though the nodes are Ready.',
    fix: 'leave one node with room and without a taint that keeps the pod off',
  },
  'cloud-taint': {
    subject: 'node',
    symptom: 'CoreDNS is Pending on nodes that wait for a cloud controller.',
    fix: "install the cloud's controller manager, or take cloud-provider out of kubernetes_kubelet_extra_args",
  },
  'node-under-pressure': {
    subject: 'pressure',
    symptom: 'Pods are evicted from a node, and new ones stay Pending.',
    fix: 'free disk, memory or process ids on the host; the node takes pods again five minutes later',
  },
  'node-silent': {
    subject: 'node',
    symptom: 'A node is not Ready, and its host shows no cause or cannot be read.',
    fix: 'check that the host is up, and read "journalctl -u kubelet" there',
  },
  'controller-absent': {
    symptom: 'A join waits for its certificate, or pods are never made or placed.',
    fix: 'bring back the manifest in /etc/kubernetes/manifests, as an apply that includes the masters does',
  },
});

export type WaitCauseId = keyof typeof WAIT_CAUSES;
