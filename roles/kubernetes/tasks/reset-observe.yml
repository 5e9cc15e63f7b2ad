- import_tasks: read-nodes.yml

- name: Find the nodes
  kubernetes_plan_reset:
  needs: [{ task: read node, hosts: "*", require: settled }]
  run_once: true
  register: kubernetes_reset
