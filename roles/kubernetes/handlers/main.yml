# These run in the order written, while the node has its slot in the rolling update.

- name: The cluster can spare the node
  kubernetes_wait: { for: max_unavailable }
  listen: [restart containerd, restart kubelet]
  when: kubernetes_this.in_service

- name: reload the API proxy
  systemd: { name: kprov-api-proxy, state: reloaded }

- name: reread containerd's unit
  command: systemctl daemon-reload

- name: restart containerd
  systemd: { name: containerd, state: restarted }

- name: containerd is back
  containerd_verify:
  listen: restart containerd

- name: restart kubelet
  systemd: { name: kubelet, state: restarted }
  when: kubernetes_this.action == "keep"

- name: The node is back
  kubernetes_wait: { for: node, version: "{{ kubernetes_exact }}", restarted: true }
  listen: [restart containerd, restart kubelet]
  # An upgrade looks for itself, once the kubelet is new as well.
  when: kubernetes_this.in_service and not kubernetes_cluster.upgrade

# The test itself comes at the end, in connectivity-test.yml.
- &mark
  name: test the network
  kubernetes_connectivity_test: { phase: mark, pending: true }
  changed_when: false
  when: kubernetes_cluster.cni != "none"
# Hosts record a pending handler by its name, and release 0.1.0 used this one.
- { <<: *mark, name: owe a proof of the network }
