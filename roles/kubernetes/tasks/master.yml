# The control plane of a master that has joined, or that starts the cluster.

# Even a master whose kubelet is down may have an etcd that votes, so every one of them waits its turn here.
- id: master rolled
  when: kubernetes_this.action == "keep"
  serial: 1
  block:
    - import_tasks: roll.yml
      when: kubernetes_this.rolls

    - import_tasks: control-plane.yml

- name: etcd from the backup
  kubernetes_restore_etcd: { version: "{{ kubernetes_exact }}" }
  when: kubernetes_cluster.restoring

- name: kubeadm init
  kubeadm_init: { version: "{{ kubernetes_exact }}" }
  when: kubernetes_this.action == "init"

- name: API server
  kubernetes_await_api:
  when: kubernetes_this.action != "join"

# These two only save time. The probe changes first, while no controller is at work to make pods with the old one.
- when: kubernetes_this.action == "init" and not kubernetes_cluster.restoring
  block:
    - name: CoreDNS's probe
      kubernetes_dns_probe:

    - name: Accounts of the controllers
      kubernetes_controller_accounts:

- name: Nodes of the backup
  kubernetes_stale_nodes:
  when: kubernetes_cluster.restoring
