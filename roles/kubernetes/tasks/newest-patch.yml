- name: Newest patch
  kubernetes_newest_patch: { minor: "{{ kubernetes_cluster.minor }}" }
  run_once: true
  register: kubernetes_newest
