- name: Helm's folder
  file: { path: "{{ kubernetes_helm_folder }}", state: directory, mode: "0755" }

- name: Helm's archive
  get_url:
    url: "{{ default kubernetes_helm_url kubernetes_helm_release.url }}"
    checksum: sha256:{{ default kubernetes_helm_sha256 (lookup kubernetes_helm_release.sha256 facts.architecture) }}
    dest: "{{ kubernetes_helm_folder }}.tar.gz"

- name: Tools to unpack it
  package: { name: [tar, gzip], install_recommends: false }

- name: Helm
  unarchive:
    src: "{{ kubernetes_helm_folder }}.tar.gz"
    remote_src: true
    dest: "{{ kubernetes_helm_folder }}"
    owner: root
    group: root

- name: Cilium
  kubernetes_cni:
    plugin: cilium
    chart: "{{ kubernetes_cni_file }}"
    helm: "{{ kubernetes_helm_folder }}/linux-{{ facts.architecture }}/helm"
