# What a master does for the cluster before it prepares its own host.

# All masters at once, since an etcd whose certificates have expired finds its quorum only then. Nothing restarts yet.
- name: Certificates
  kubernetes_certificates: { phase: renew, days: "{{ kubernetes_certificate_renew_days }}" }
  when: kubernetes_this.action == "keep"

# Dead nodes go first, since they would hold up every rolling update and every master that joins.
- when: inventory_hostname == kubernetes_cluster.leader and kubernetes_cluster.serving
  block:
    - include_tasks: remove-node.yml
      loop: "{{ kubernetes_cluster.removals }}"
      loop_control: { loop_var: leaving }
      when: not leaving.alive

    # A master that was wiped, or whose join failed, may still be a member. kubeadm could not add it again.
    - name: Remove the stale etcd member
      etcd_remove_member: { node: "{{ item }}" }
      loop: "{{ kubernetes_cluster.new_masters }}"
