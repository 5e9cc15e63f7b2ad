# Puts everything where the rest of the role looks for it, so that nothing is downloaded.

- name: Packages from the bundle
  kubernetes_offline_bundle: { phase: packages }

- import_tasks: tools.yml

- name: Extra packages
  package: { name: "{{ kubernetes_bundle_packages }}", install_recommends: false }
  when: kubernetes_bundle_packages

- name: Manifest from the bundle
  kubernetes_offline_bundle: { phase: manifest, dest: "{{ kubernetes_cni_file }}" }
  when: kubernetes_cluster.cni_release and inventory_hostname == kubernetes_cluster.leader

# A new node has no containerd yet. It gets its images just before it joins.
- name: Images from the bundle
  kubernetes_offline_bundle: { phase: images }
  when: kubernetes_this.action == "keep"
