# For a node that has yet to join. Hosts often share an uplink, so the first master, which all others wait for, pulls first.

- name: Images
  id: first master has its images
  kubernetes_images:
  when: kubernetes_this.action == "init"

- name: Images
  kubernetes_images:
  needs: [{ task: first master has its images, hosts: "{{ kubernetes_cluster.leader }}", require: settled }]
  when: kubernetes_this.action == "join"
