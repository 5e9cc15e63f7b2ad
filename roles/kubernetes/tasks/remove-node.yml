# The leader removes one absent node, or a master from before a restore.
# The Node goes last, so that its kubelet cannot register it again.

# A host that is out of reach may still be running its pods.
- name: Heartbeat from {{ leaving.name }}
  kubernetes_wait: { for: heartbeat, node: "{{ leaving.name }}" }
  register: kubernetes_heartbeat
  when: not leaving.alive

- when: leaving.alive or kubernetes_heartbeat.reports
  block:
    - name: Cordon {{ leaving.name }}
      kubernetes_node: { state: cordoned, node: "{{ leaving.name }}" }

    - name: Controllers work
      kubernetes_wait: { for: controller_manager, node: "{{ leaving.name }}" }

    - name: Drain {{ leaving.name }}
      kubernetes_node: { state: drained, node: "{{ leaving.name }}", rules: "{{ kubernetes_drain }}" }
  rescue:
    - name: Uncordon {{ leaving.name }}
      kubernetes_node: { state: uncordoned, node: "{{ leaving.name }}" }

    - name: Stop the removal
      fail: { msg: "{{ leaving.name }} could not be drained, and stays in the cluster" }

# A member that stayed would count towards the quorum, and never vote.
- name: Take {{ leaving.name }} out of etcd
  etcd_remove_member: { node: "{{ leaving.name }}" }
  when: leaving.role == "master"

- name: Clean {{ leaving.name }}
  kubernetes_clean: { what: node, keep_data: "{{ leaving.outdated }}" }
  delegate_to: "{{ leaving.name }}"
  when: leaving.cleans

- name: Delete the Node {{ leaving.name }}
  kubernetes_node: { state: absent, node: "{{ leaving.name }}" }
