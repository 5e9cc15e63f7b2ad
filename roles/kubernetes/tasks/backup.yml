- name: Backup
  kubernetes_backup: { phase: write }
  when: inventory_hostname == kubernetes_source.master
