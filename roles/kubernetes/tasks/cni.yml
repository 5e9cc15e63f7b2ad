- when: kubernetes_cluster.cni == "flannel"
  block:
    - name: Flannel's manifest
      get_url: &download
        url: "{{ kubernetes_cluster.cni_release.url }}"
        checksum: sha256:{{ kubernetes_cluster.cni_release.sha256 }}
        dest: "{{ kubernetes_cni_file }}"

    - name: Flannel
      kubernetes_cni: { plugin: flannel, manifest: "{{ kubernetes_cni_file }}", cidr: "{{ kubernetes_pod_network.cidr }}" }

- when: kubernetes_cluster.cni == "calico"
  block:
    - name: Calico's manifest
      get_url: *download

    - name: Calico
      kubernetes_cni: { plugin: calico, manifest: "{{ kubernetes_cni_file }}", cidr: "{{ kubernetes_pod_network.cidr }}" }

- when: kubernetes_cluster.cni == "cilium"
  block:
    - name: Cilium's chart
      get_url: *download

    - import_tasks: cilium.yml

- name: Pod network manifest
  kubernetes_manifest: { src: "{{ kubernetes_pod_network.cni.manifest }}" }
  register: kubernetes_own_network
  when: kubernetes_pod_network.cni is mapping
