# Gives a node the packages and images of the backup's version, while the old cluster is still whole.

- import_tasks: download-proxy.yml

- import_tasks: sources.yml

- import_tasks: node.yml
  when: inventory_hostname == kubernetes_restore.first_master and kubernetes_restore.first_master_is_new

- name: containerd runs
  systemd: { name: containerd, state: started }

- import_tasks: upgrade-fetch.yml
