- include_tasks: { file: "{{ kubernetes_after_node }}", beside: inventory }
  when: kubernetes_after_node
