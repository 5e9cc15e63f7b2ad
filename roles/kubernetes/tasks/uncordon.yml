- name: The control plane is back
  kubernetes_wait: { for: static_pods }
  when: kubernetes_this.role == "master"

- name: Node works
  kubernetes_wait: { for: node, version: "{{ kubernetes_node_version }}" }

- name: Uncordon
  kubernetes_node: { state: uncordoned, node: "{{ inventory_hostname }}" }
  delegate_to: "{{ kubernetes_cluster.leader }}"

- name: Controllers work
  kubernetes_wait: { for: controller_manager, node: "{{ inventory_hostname }}" }
  delegate_to: "{{ kubernetes_cluster.leader }}"
