- name: Check the encryption keys
  kubernetes_preview_keys:
  when: '"masters" in group_names'
