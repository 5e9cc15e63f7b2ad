- import_tasks: read-nodes.yml

- name: Choose a master
  kubernetes_backup: { phase: choose_master }
  needs: [{ task: read node, hosts: "*", require: settled }]
  run_once: true
  register: kubernetes_source
