# With the control plane up: the pod network, the other nodes, and the test that it all works.

- import_tasks: cluster-objects.yml
  id: control plane ready
  needs: [{ task: master updated, hosts: "{{ kubernetes_cluster.live_masters }}" }]
  when: inventory_hostname == kubernetes_cluster.leader

- import_tasks: cni.yml
  notify: test the network
  when: inventory_hostname == kubernetes_cluster.leader

- needs: [{ task: control plane ready, hosts: "{{ kubernetes_cluster.leader }}" }]
  block:
    - name: Refuse the masters from before the restore
      kubernetes_restore: { phase: refuse_old_masters }
      delegate_to: "{{ kubernetes_cluster.leader }}"
      when: kubernetes_cluster.restore and (inventory_hostname == kubernetes_cluster.leader or kubernetes_this.action == "join")

    - import_tasks: reconfigure-node.yml
      when: kubernetes_this.in_service and kubernetes_this.role == "worker"
      serial: [1, "{{ kubernetes_cluster.batch_size }}"]

    # etcd takes one new member at a time.
    - import_tasks: join.yml
      when: kubernetes_this.action == "join" and kubernetes_this.role == "master"
      serial: 1
      notify: test the network

    - import_tasks: join.yml
      when: kubernetes_this.action == "join" and kubernetes_this.role == "worker"
      notify: test the network

# Also the token that init makes, and any that an interrupted run left.
- name: Revoke leftover join tokens
  kubernetes_join_token: { node: "{{ inventory_hostname }}", state: absent }
  delegate_to: "{{ kubernetes_cluster.leader }}"

- name: Labels and taints
  kubernetes_node_metadata: { labels: "{{ kubernetes_node_labels }}", taints: "{{ kubernetes_node_taints }}" }
  delegate_to: "{{ kubernetes_cluster.leader }}"

- import_tasks: bridge.yml
  notify: test the network
  when: kubernetes_cluster.cni == "bridge"

- name: Node works
  id: node works
  kubernetes_wait: { for: node, version: "{{ kubernetes_exact }}" }

- name: Allow pods on the new node
  kubernetes_node_metadata: { labels: "{{ kubernetes_node_labels }}", taints: "{{ kubernetes_node_taints }}", network_runs: true }
  delegate_to: "{{ kubernetes_cluster.leader }}"

- name: Uncordon, if kprov cordoned the node
  kubernetes_node: { state: uncordoned, node: "{{ inventory_hostname }}" }
  delegate_to: "{{ kubernetes_cluster.leader }}"

# After the nodes, because its rolling update needs all of them up.
- name: kube-proxy configuration
  kubernetes_kube_proxy: { restart: true }
  needs: [{ task: node works, hosts: all, require: settled }]
  run_once: true
  notify: test the network
  when: inventory_hostname == kubernetes_cluster.leader and kubernetes_this.action == "keep"

- name: Roll out kube-proxy and the pod network
  kubernetes_rollouts: { workloads: "{{ default kubernetes_own_network.workloads [] }}" }
  needs: [{ task: node works, hosts: all, require: settled }]
  run_once: true
  notify: test the network
  when: inventory_hostname == kubernetes_cluster.leader and kubernetes_this.action == "keep"

- import_tasks: floating-ip.yml
  when: kubernetes_this.role == "master"

# Only settings that work are recorded.
- name: Copies of the files that flags name
  kubernetes_named_files: { action: copy, keys_checked: true }
  check_mode: false
  changed_when: false

- name: Save the node's state file
  kubernetes_record: { action: write }

# Live nodes go last, when those that take their place are there.
- include_tasks: remove-node.yml
  loop: "{{ kubernetes_cluster.removals }}"
  loop_control: { loop_var: leaving }
  needs:
    - { task: node works, hosts: all, require: settled }
    - { task: node works, hosts: "{{ kubernetes_cluster.replacements }}" }
  when: inventory_hostname == kubernetes_cluster.leader and leaving.alive

- import_tasks: connectivity-test.yml
  when: kubernetes_cluster.cni != "none"
