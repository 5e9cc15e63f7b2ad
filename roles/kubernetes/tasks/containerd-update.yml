# The rolling update of containerd's package. The next round converges everything else; node.yml writes its config.

- name: Roll back the interrupted update of containerd
  containerd_update: { phase: rollback }
  when: kubernetes_containerd_step == "roll back"

- id: containerd downloaded
  when: kubernetes_containerd_step == "drain and replace"
  block:
    - import_tasks: sources.yml

    - name: Download containerd
      containerd_update: { phase: download }

# Nothing is disturbed until every node has what it needs.
- when: kubernetes_containerd_step != "roll back"
  needs: [{ task: containerd downloaded, hosts: "{{ kubernetes_cluster.containerd_updates }}" }]
  block:
    - import_tasks: containerd-update-node.yml
      id: containerd updated on masters
      when: kubernetes_this.role == "master"
      serial: 1

    - import_tasks: containerd-update-node.yml
      needs: [{ task: containerd updated on masters, hosts: "{{ kubernetes_cluster.live_masters }}" }]
      when: kubernetes_this.role == "worker"
      serial: [1, "{{ kubernetes_cluster.batch_size }}"]

- meta: next_round
