# The rolling update around a block that has "drain: true". These tasks run only on the hosts that the block would change.

# The node may have joined since the hosts were read.
- name: Kubelet's credentials
  stat: { path: /etc/kubernetes/kubelet.conf }
  register: kubernetes_credentials

- name: Default to no drain
  set_fact: { kubernetes_to_drain: false }

- name: Choose the node for a drain
  id: chosen
  set_fact: { kubernetes_to_drain: true }
  when:
    - inventory_hostname in kubernetes_cluster.nodes
    - kubernetes_this.action == "keep" or kubernetes_credentials.stat.exists

- name: Check that the nodes can be drained
  kubernetes_disruption_check: { before: maintenance, rules: "{{ kubernetes_drain }}" }
  needs: [{ task: chosen, hosts: "*", require: settled }]
  run_once: true
  when: kubernetes_to_drain

- import_tasks: maintenance-node.yml
  id: master done
  when: ['"masters" in group_names', kubernetes_to_drain]
  serial: 1

- import_tasks: maintenance-node.yml
  needs: [{ task: master done, hosts: masters, require: settled }]
  when: ['"masters" not in group_names', kubernetes_to_drain]
  serial: [1, "{{ kubernetes_cluster.batch_size }}"]
