# Runs on every node, whatever the limit, before any role changes anything.

- import_tasks: read-nodes.yml

- name: Plan the cluster
  kubernetes_plan: { for: apply }
  needs: [{ task: read node, hosts: "*", require: settled }]
  run_once: true
  register: kubernetes_cluster

- name: Preflight
  kubernetes_preflight:
  run_once: true

- name: Check the floating address
  kubernetes_floating_ip: { phase: check, address: "{{ kubernetes_floating_ip }}" }
  run_once: true
  when: kubernetes_floating_ip

# An earlier role may be about to overwrite the files that the components' flags name.
- when: inventory_hostname in kubernetes_cluster.nodes
  block:
    - name: Copies of the files that flags name
      kubernetes_named_files: { action: copy }
      check_mode: false
      changed_when: false
      when: kubernetes_this.action == "keep" and inventory_hostname not in kubernetes_cluster.adopting

    - name: Check later writes to the encryption config
      kubernetes_encryption: { action: protect }
      when: kubernetes_this.role == "master"

- name: Check the bundle
  kubernetes_offline_bundle: { phase: check }
  when: kubernetes_bundle and inventory_hostname in kubernetes_cluster.nodes

- name: Check containerd's config
  containerd_update: { phase: check }
  when: inventory_hostname in kubernetes_cluster.nodes and kubernetes_containerd_step in ["drain and replace", "replace"]

- name: Check that the nodes can be drained
  kubernetes_disruption_check: { before: "{{ ternary kubernetes_cluster.upgrade 'upgrade' 'containerd' }}", rules: "{{ kubernetes_drain }}" }
  run_once: true
  when: (kubernetes_cluster.upgrade or kubernetes_cluster.containerd_updates) and kubernetes_cluster.serving

- name: Check that nodes can leave and join
  kubernetes_disruption_check: { before: scaling, rules: "{{ kubernetes_drain }}" }
  run_once: true
  when: kubernetes_cluster.removals or kubernetes_cluster.new_masters
