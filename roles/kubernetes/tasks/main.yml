# Before these tasks, observe.yml has read the hosts and made the plan, kubernetes_cluster. The build is in cluster.yml.
- import_tasks: download-proxy.yml

- when: inventory_hostname in kubernetes_cluster.nodes and kubernetes_this.action == "keep"
  block:
    - name: Files of an interrupted upgrade
      kubeadm_upgrade: { phase: recover_files }

    - name: Encryption keys
      kubernetes_encryption: { action: check }
      when: kubernetes_this.role == "master"

# A round does one of three things: it updates containerd, upgrades Kubernetes, or converges everything else.
- import_tasks: containerd-update.yml
  environment: "{{ kubernetes_apt_environment }}"
  when: inventory_hostname in kubernetes_cluster.containerd_updates

- import_tasks: upgrade.yml
  environment: "{{ kubernetes_apt_environment }}"
  when:
    - inventory_hostname in kubernetes_cluster.nodes and not kubernetes_cluster.containerd_updates
    - kubernetes_cluster.upgrade and kubernetes_cluster.serving

# An unfinished upgrade can resume only once the API server answers, which takes a while after a reboot.
- when:
    - inventory_hostname == kubernetes_cluster.leader and not kubernetes_cluster.containerd_updates
    - kubernetes_cluster.upgrade and not kubernetes_cluster.serving
  block:
    - name: API server
      kubernetes_wait: { for: api_server }

    - meta: next_round

- import_tasks: cluster.yml
  environment: "{{ kubernetes_apt_environment }}"
  when:
    - inventory_hostname in kubernetes_cluster.nodes and not kubernetes_cluster.containerd_updates
    - not kubernetes_cluster.upgrade
