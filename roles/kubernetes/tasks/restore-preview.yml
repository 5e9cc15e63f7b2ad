# Only ever planned. The roles that are listed before this one follow, and then restore-preview-keys.yml.
- name: The backup's encryption config
  kubernetes_restore: { phase: assume_keys }
  when: '"masters" in group_names'
