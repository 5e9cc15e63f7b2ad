# Everything that a node needs before it joins, and must keep afterwards.

- import_tasks: platform.yml

- import_tasks: kernel.yml
  notify: test the network

- when: kubernetes_containerd_step == "replace"
  block:
    - name: Download containerd
      containerd_update: { phase: download }

    - name: Update containerd
      containerd_update: { phase: install }

    - name: Commit the update
      containerd_update: { phase: commit }

- name: Remove the update's files
  file: { path: "{{ kubernetes_containerd_update_folder }}", state: absent }
  when: kubernetes_containerd_step == "replace" or (kubernetes_containerd_step == "none" and kubernetes_host.containerdUpdate)

# dnf would replace the distribution's containerd with Docker's at the next upgrade.
- when: kubernetes_host.hasContainerdRepository and not kubernetes_this.containerd.adds_repository
  block:
    - name: Remove Docker's repository
      deb822_repository: { name: kubernetes-containerd, state: absent }
      when: facts.os.family == "debian"

    - name: Remove Docker's repository
      yum_repository: { name: kubernetes-containerd, state: absent }
      when: facts.os.family == "redhat"

- import_tasks: packages.yml

- import_tasks: api-proxy.yml
  when: kubernetes_cluster.proxied

# containerd reads these files at each pull.
- name: Registries
  containerd_registries:
  when: kubernetes_registries or kubernetes_host.hasRegistries

- name: containerd's HTTP proxy
  kubernetes_http_proxy: { for: containerd }
  when: kubernetes_http_proxy or kubernetes_host.hasProxy
  notify: [reread containerd's unit, restart containerd]

- name: containerd config
  containerd_config:
  notify: restart containerd

- name: Kubelet args
  kubelet_args:
  notify: restart kubelet

- name: Kubelet config
  kubelet_config:
  when: kubernetes_this.action == "keep"
  notify: restart kubelet

- name: Files that the kubelet's flags name
  kubernetes_named_files: { action: check_kubelet }
  when: kubernetes_this.action == "keep"
  notify: restart kubelet

- name: Kubelet flags from kubeadm
  copy: { dest: /var/lib/kubelet/kubeadm-flags.env, content: "{{ kubernetes_this.kubeadm_flags }}" }
  diff: true
  when: kubernetes_this.kubeadm_flags
  notify: restart kubelet

- meta: flush_handlers

- name: containerd runs
  systemd: { name: containerd, state: started, enabled: true }

- name: containerd has loaded its config
  containerd_verify:
  register: kubernetes_runtime
  failed_when: false
  changed_when: kubernetes_runtime.differences
  notify: restart containerd

- meta: flush_handlers

# Until the node joins, kubeadm decides when the kubelet starts.
- name: Kubelet runs
  systemd:
    name: kubelet
    enabled: true
    state: "{{ ternary (eq kubernetes_this.action 'keep') 'started' null }}"
