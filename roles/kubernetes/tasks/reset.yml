- name: Clean the host
  kubernetes_clean: { what: node }
  when: inventory_hostname in kubernetes_reset.hosts
