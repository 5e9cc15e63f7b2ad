# How a cluster is built and kept. Each host goes down this list at its own pace, and waits only where it says "needs".

- name: Adopt the node
  kubernetes_adopt:
  when: inventory_hostname in kubernetes_cluster.adopting

- import_tasks: sources.yml

- import_tasks: renew-and-remove.yml
  when: kubernetes_this.role == "master"

# A node that is new, or down already, has nothing to lose by a restart.
- import_tasks: node.yml
  when: not kubernetes_this.in_service

- import_tasks: network-manager.yml
  when: kubernetes_this.action != "keep" and kubernetes_cluster.cni == "calico"

- import_tasks: images.yml
  when: kubernetes_this.action != "keep"

- import_tasks: deleted-node.yml
  when: not kubernetes_this.registered and (kubernetes_this.action == "keep" or kubernetes_this.resumes)

- name: The node has yet to converge
  set_fact: { kubernetes_converged: false }

- block:
    - import_tasks: master.yml
      when: kubernetes_this.role == "master"

    - import_tasks: network-and-nodes.yml
      when: not kubernetes_cluster.restoring

    - name: The node has converged
      set_fact: { kubernetes_converged: true }
  always:
    # The rolling update may have stopped at one of these files, which a reboot of this node would load.
    - name: Roll back changed files that no component has restarted with
      kubernetes_named_files: { action: roll_back_unloaded }
      when: kubernetes_this.action == "keep" and not kubernetes_converged

- meta: next_round
  when: kubernetes_cluster.continues
