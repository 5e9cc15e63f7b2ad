# Short names for parts of the plan that observe.yml makes.
kubernetes_this: "{{ lookup kubernetes_cluster 'nodes' inventory_hostname }}"
kubernetes_exact: "{{ default kubernetes_cluster.version kubernetes_newest.version }}"
