- import_tasks: read-nodes.yml

- name: Plan the restore
  kubernetes_restore: { phase: plan }
  needs: [{ task: read node, hosts: "*", require: settled }]
  run_once: true
  register: kubernetes_restore

# The nodes that are cleaned must pass the checks of the apply that is to start them.
- name: Plan the restored cluster
  kubernetes_plan: { for: restore }
  run_once: true
  register: kubernetes_cluster

- name: Preflight
  kubernetes_preflight:
  run_once: true

- name: Check the floating address
  kubernetes_floating_ip: { phase: check, address: "{{ kubernetes_floating_ip }}" }
  run_once: true
  when: kubernetes_floating_ip

- name: Check the bundle
  kubernetes_offline_bundle: { phase: check }
  when: kubernetes_bundle and inventory_hostname in kubernetes_cluster.nodes

- name: Check the disk space
  kubernetes_restore: { phase: check_space }
  when: inventory_hostname in kubernetes_restore.cleaned and "masters" in group_names
