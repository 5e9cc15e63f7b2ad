- import_tasks: read-nodes.yml

- name: Plan the restore
  kubernetes_restore_survey:
  needs: [{ task: read node, hosts: "*", require: settled }]
  run_once: true
  register: kubernetes_restore

# The nodes that are cleaned must pass the checks of the apply that is to start them.
- name: Survey the cluster to be restored
  kubernetes_restore_cluster:
  run_once: true
  register: kubernetes_cluster

- name: Preflight
  kubernetes_preflight:
  run_once: true

- name: Check the floating address
  kubernetes_floating_ip_check:
  run_once: true
  when: kubernetes_floating_ip

- name: Check the bundle
  kubernetes_bundle_check:
  when: kubernetes_bundle and inventory_hostname in kubernetes_cluster.nodes

- name: Check the disk space
  kubernetes_restore_space:
  when: inventory_hostname in kubernetes_restore.dismantled and "masters" in group_names
