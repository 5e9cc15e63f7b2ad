# One node's maintenance. A node whose kubelet is silent could not end its pods, so it gets only the block, which may repair it.

- name: Read the node's status
  kubernetes_node_status:
  register: kubernetes_before

- name: etcd can spare the master
  kubernetes_wait: { for: etcd_peers }
  when: kubernetes_this.role == "master"

- when: kubernetes_before.reports
  block:
    - import_tasks: before-drain.yml
    - import_tasks: drain.yml

- name: The node is cordoned
  set_fact: { kubernetes_cordoned: "{{ kubernetes_before.reports }}" }

- block:
    - meta: drained_block

    - when: kubernetes_before.reports
      block:
        - name: The node has noticed any reboot
          kubernetes_wait: { for: reboot, boot_id: "{{ kubernetes_before.boot_id }}", containers: "{{ kubernetes_before.containers }}" }

        - import_tasks: uncordon.yml
          vars: { kubernetes_node_version: "{{ kubernetes_before.version }}" }

    - name: The node is uncordoned
      set_fact: { kubernetes_cordoned: false }
  always:
    - name: The rolling update stops
      debug: { msg: "{{ inventory_hostname }} stays cordoned; fix the cause and apply again" }
      when: kubernetes_cordoned

- import_tasks: after-drain.yml
  when: kubernetes_before.reports
