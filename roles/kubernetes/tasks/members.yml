# With the control plane up: the pod network, the other nodes, and the proof that it all works.

- import_tasks: cluster-objects.yml
  id: control plane ready
  needs: [{ task: master rolled, hosts: "{{ kubernetes_cluster.live_masters }}" }]
  when: inventory_hostname == kubernetes_cluster.leader

- import_tasks: cni.yml
  notify: owe a proof of the network
  when: inventory_hostname == kubernetes_cluster.leader

- needs: [{ task: control plane ready, hosts: "{{ kubernetes_cluster.leader }}" }]
  block:
    - name: Refuse the masters from before the restore
      kubernetes_refuse_old_masters:
      delegate_to: "{{ kubernetes_cluster.leader }}"
      when: kubernetes_cluster.restore and (inventory_hostname == kubernetes_cluster.leader or kubernetes_this.action == "join")

    - import_tasks: roll.yml
      when: kubernetes_this.rolls and kubernetes_this.role == "worker"
      serial: [1, "{{ kubernetes_cluster.width }}"]

    # etcd takes one new member at a time.
    - import_tasks: join.yml
      when: kubernetes_this.action == "join" and kubernetes_this.role == "master"
      serial: 1
      notify: owe a proof of the network

    - import_tasks: join.yml
      when: kubernetes_this.action == "join" and kubernetes_this.role == "worker"
      notify: owe a proof of the network

# Also the token that init makes, and any that an interrupted run left.
- name: No join token
  kubernetes_join_token: { node: "{{ inventory_hostname }}", state: absent }
  delegate_to: "{{ kubernetes_cluster.leader }}"

- name: Labels and taints
  kubernetes_node_metadata:
  delegate_to: "{{ kubernetes_cluster.leader }}"

- import_tasks: bridge.yml
  notify: owe a proof of the network
  when: kubernetes_cluster.cni == "bridge"

- name: Node works
  id: node works
  kubernetes_await_node: { version: "{{ kubernetes_exact }}" }

- name: Open for pods
  kubernetes_node_metadata: { network_runs: true }
  delegate_to: "{{ kubernetes_cluster.leader }}"

- name: No cordon of kprov's
  kubernetes_uncordon:
  delegate_to: "{{ kubernetes_cluster.leader }}"

# After the nodes, because its roll needs all of them up.
- name: kube-proxy configuration
  kubernetes_kube_proxy: { version: "{{ kubernetes_exact }}", roll: true }
  needs: [{ task: node works, hosts: all, require: settled }]
  run_once: true
  notify: owe a proof of the network
  when: inventory_hostname == kubernetes_cluster.leader and kubernetes_this.action == "keep"

- name: Rolling updates of kube-proxy and the pod network
  kubernetes_rollouts: { workloads: "{{ default kubernetes_own_network.workloads [] }}" }
  needs: [{ task: node works, hosts: all, require: settled }]
  run_once: true
  notify: owe a proof of the network
  when: inventory_hostname == kubernetes_cluster.leader and kubernetes_this.action == "keep"

- import_tasks: floating-ip.yml
  when: kubernetes_this.role == "master"

# Only settings that work are recorded.
- name: Copies of the files that flags name
  kubernetes_copy_named_files: { keys_checked: true }
  check_mode: false
  changed_when: false

- name: Node record
  kubernetes_record: { version: "{{ kubernetes_exact }}" }

# Live nodes go last, when those that take their place are there.
- include_tasks: remove-node.yml
  loop: "{{ kubernetes_cluster.departures }}"
  loop_control: { loop_var: leaving }
  needs:
    - { task: node works, hosts: all, require: settled }
    - { task: node works, hosts: "{{ kubernetes_cluster.replacements }}" }
  when: inventory_hostname == kubernetes_cluster.leader and leaving.alive

- import_tasks: proof.yml
  when: kubernetes_cluster.cni != "none"
