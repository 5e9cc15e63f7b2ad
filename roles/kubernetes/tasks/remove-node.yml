# The leader removes one absent node, or a master from before a restore.
# The Node goes last, so that its kubelet cannot register it again.

# A host that is out of reach may still be running its pods.
- name: Sign of life from {{ leaving.name }}
  kubernetes_sign_of_life: { node: "{{ leaving.name }}" }
  register: kubernetes_leaver
  when: not leaving.alive

- when: leaving.alive or kubernetes_leaver.reports
  block:
    - name: Cordon {{ leaving.name }}
      kubernetes_cordon: { node: "{{ leaving.name }}" }

    - name: Controllers work
      kubernetes_await_controllers: { node: "{{ leaving.name }}" }

    - name: Drain {{ leaving.name }}
      kubernetes_drain: { node: "{{ leaving.name }}" }
  rescue:
    - name: Uncordon {{ leaving.name }}
      kubernetes_uncordon: { node: "{{ leaving.name }}" }

    - name: Stop the removal
      fail: { msg: "{{ leaving.name }} could not be drained, and stays in the cluster" }

- name: Take {{ leaving.name }} out of etcd
  kubernetes_leave_etcd: { node: "{{ leaving.name }}" }
  when: leaving.role == "master"

- name: Clean {{ leaving.name }}
  kubernetes_clean: { keep_data: "{{ leaving.outdated }}" }
  delegate_to: "{{ leaving.name }}"
  when: leaving.cleans

- name: Delete the Node {{ leaving.name }}
  kubernetes_delete_node: { node: "{{ leaving.name }}" }
