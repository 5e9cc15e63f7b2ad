# The control plane of a master that has joined, or that starts the cluster.

# Even a master whose kubelet is down may have an etcd that votes, so every one of them waits for its slot here.
- id: master updated
  when: kubernetes_this.action == "keep"
  serial: 1
  block:
    - import_tasks: reconfigure-node.yml
      when: kubernetes_this.in_service

    - import_tasks: control-plane.yml

- name: etcd from the backup
  kubernetes_restore: { phase: etcd }
  when: kubernetes_cluster.restoring

- name: kubeadm init
  kubeadm_init: { taints: "{{ kubernetes_node_taints }}" }
  when: kubernetes_this.action == "init"

- name: API server
  kubernetes_wait: { for: api_server }
  when: kubernetes_this.action != "join"

- name: Nodes of the backup
  kubernetes_restore: { phase: stale_nodes }
  when: kubernetes_cluster.restoring
