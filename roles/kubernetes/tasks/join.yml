- name: Encryption keys fit the cluster
  kubernetes_encryption: { action: check_joining }
  when: kubernetes_this.role == "master"

# kubeadm refuses the name of a Ready node, which the kubelet of an earlier attempt would keep reporting.
- name: Stop the earlier kubelet
  systemd: { name: kubelet, state: stopped }
  when: kubernetes_this.resumes

# The token is made at the last moment and for this node alone. It travels only inside SSH, and is never an argument.
- block:
    - name: Join token
      kubernetes_join_token: { node: "{{ inventory_hostname }}", state: present }
      delegate_to: "{{ kubernetes_cluster.leader }}"
      register: kubernetes_join

    - name: kubeadm join
      kubeadm_join: { token: kubernetes_join.token, taints: "{{ kubernetes_node_taints }}" }
  always:
    - name: Revoke the join token
      kubernetes_join_token: { node: "{{ inventory_hostname }}", state: absent }
      delegate_to: "{{ kubernetes_cluster.leader }}"

# The config that kubeadm fetched was made for another host, whose resolver may differ.
- name: Kubelet config for this host
  kubelet_config:
  register: kubernetes_own_config
  # The handler does nothing in this run. It is for the next one, should this one die before the restart.
  notify: restart kubelet

- name: Kubelet reads it
  systemd: { name: kubelet, state: restarted }
  when: kubernetes_own_config is changed

- meta: flush_handlers

- name: API server
  kubernetes_wait: { for: api_server }
  when: kubernetes_this.role == "master"
