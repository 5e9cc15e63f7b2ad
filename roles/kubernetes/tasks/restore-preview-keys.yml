- name: Check the encryption keys
  kubernetes_restore: { phase: check_keys }
  when: '"masters" in group_names'
