# Upgrades and "drain: true" share these steps for each node: before-drain, drain, uncordon, after-drain.

- name: The cluster can spare the node
  kubernetes_wait: { for: max_unavailable }

- include_tasks: { file: "{{ kubernetes_before_node }}", beside: inventory }
  when: kubernetes_before_node
