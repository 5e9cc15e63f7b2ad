# What a master sees to before its own host.

# All masters at once, since an etcd whose certificates have expired finds its quorum only then. Nothing restarts yet.
- name: Certificates
  kubernetes_certificates: { version: "{{ kubernetes_exact }}" }
  when: kubernetes_this.action == "keep"

# Dead nodes go first, since they would hold up every roll and every master that joins.
- when: inventory_hostname == kubernetes_cluster.leader and kubernetes_cluster.serving
  block:
    - include_tasks: remove-node.yml
      loop: "{{ kubernetes_cluster.departures }}"
      loop_control: { loop_var: leaving }
      when: not leaving.alive

    - name: No earlier self of a new master
      kubernetes_leave_etcd: { node: "{{ item }}" }
      loop: "{{ kubernetes_cluster.newcomers }}"
