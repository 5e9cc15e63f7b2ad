# The host is a member, but someone deleted its Node. A worker joins again further on.

- name: Pods of the deleted Node
  kubernetes_node: { state: without_pods, node: "{{ inventory_hostname }}" }
  delegate_to: "{{ kubernetes_cluster.leader }}"

- when: kubernetes_this.action == "keep"
  block:
    - name: Remove the old pod network
      kubernetes_clean: { what: pod_network }
      notify: test the network

    - name: Kubelet registers again
      systemd: { name: kubelet, state: restarted }
