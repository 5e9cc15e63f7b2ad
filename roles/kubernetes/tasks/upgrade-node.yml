# One node's upgrade. Until its new record is written, the next run repeats it.

- import_tasks: before-drain.yml
  when: kubernetes_this.in_service

- name: kubeadm upgrade
  kubeadm_upgrade: { phase: upgrade }
  notify: test the network

# From here on the versions no longer show how far the node's upgrade has got.
- name: Mark the node as upgrading
  kubeadm_upgrade: { phase: mark }

# A kubelet that is down could not end its pods, and a drain would wait for them in vain.
- import_tasks: drain.yml
  when: kubernetes_this.in_service

- import_tasks: packages.yml

# The pause image may have changed, and now is when a restart disturbs no pod.
- name: containerd config
  containerd_config:
  notify: restart containerd

- meta: flush_handlers

- name: Kubelet args
  kubelet_args:

- name: New kubelet
  systemd: { name: kubelet, state: restarted }

- name: The node is back
  kubernetes_wait: { for: node, version: "{{ kubernetes_exact }}", restarted: true }

- import_tasks: uncordon.yml
  vars: { kubernetes_node_version: "{{ kubernetes_exact }}" }

- import_tasks: after-drain.yml
  when: kubernetes_this.in_service

- name: Save the node's state file
  kubernetes_record: { action: write }
