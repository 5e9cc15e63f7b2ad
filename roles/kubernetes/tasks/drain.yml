- delegate_to: "{{ kubernetes_cluster.leader }}"
  block:
    - name: Cordon
      kubernetes_node: { state: cordoned, node: "{{ inventory_hostname }}" }

    # Until both have caught up, Services would go on sending requests to the evicted pods.
    - name: Controllers work
      kubernetes_wait: { for: controller_manager, node: "{{ inventory_hostname }}" }

    - name: kube-proxy is new
      kubernetes_wait: { for: new_kube_proxy }
      when: kubernetes_cluster.upgrade

    - name: Drain
      kubernetes_node: { state: drained, node: "{{ inventory_hostname }}", rules: "{{ kubernetes_drain }}" }
  rescue:
    - name: Uncordon
      kubernetes_node: { state: uncordoned, node: "{{ inventory_hostname }}" }

    - name: Stop the rolling update
      fail: { msg: "the node could not be drained; apply again to go on from here" }
