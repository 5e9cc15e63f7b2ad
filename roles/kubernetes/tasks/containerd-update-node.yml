# One node's update. If the new containerd was installed by a run that was interrupted, this goes on after that step.

- name: Read the node's status
  kubernetes_node_status:
  register: kubernetes_before

- when: kubernetes_containerd_step == "drain and replace"
  block:
    - name: etcd can spare the master
      kubernetes_wait: { for: etcd_peers }
      when: kubernetes_this.role == "master"

    - import_tasks: before-drain.yml

    - import_tasks: drain.yml
      when: kubernetes_before.reports

- block:
    - name: Update containerd
      containerd_update: { phase: install }
      when: kubernetes_containerd_step == "drain and replace"
      notify: test the network

    - name: containerd has loaded its config
      containerd_verify:

    - name: The pods have restarted
      containerd_update: { phase: wait_for_pods }

    - name: The node works with the new containerd
      kubernetes_wait: { for: node, version: "{{ kubernetes_before.version }}" }
  rescue:
    - name: Roll containerd back
      containerd_update: { phase: rollback }

    - name: The pods have restarted
      containerd_update: { phase: wait_for_pods }

    - import_tasks: uncordon.yml
      vars: { kubernetes_node_version: "{{ kubernetes_before.version }}" }

    - name: Stop the rolling update
      fail: { msg: "the update of containerd stops at the failure above; {{ inventory_hostname }} works and is uncordoned" }

- name: Commit the update
  containerd_update: { phase: commit }

- import_tasks: uncordon.yml
  vars: { kubernetes_node_version: "{{ kubernetes_before.version }}" }

- name: The other nodes have reconnected
  containerd_update: { phase: wait_for_watchers }

- import_tasks: after-drain.yml

- name: Remove the update's files
  file: { path: "{{ kubernetes_containerd_update_folder }}", state: absent }
