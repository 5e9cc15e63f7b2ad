# For a node that has yet to join. Hosts often share an uplink, so the first master, which all others wait for, pulls first.

- name: Images
  id: founder has its images
  kubernetes_images: { version: "{{ kubernetes_exact }}" }
  when: kubernetes_this.action == "init"

- name: Images
  kubernetes_images: { version: "{{ kubernetes_exact }}" }
  needs: [{ task: founder has its images, hosts: "{{ kubernetes_cluster.leader }}", require: settled }]
  when: kubernetes_this.action == "join"
