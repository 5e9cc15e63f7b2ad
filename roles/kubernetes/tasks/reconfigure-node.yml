# One serving node in a rolling update. If it does not come back, it gets the files that it last worked with, and the update stops.
- block:
    - import_tasks: node.yml
  rescue:
    - name: Roll containerd back
      kubernetes_record: { action: roll_back, paths: /etc/containerd/config.toml }
      register: kubernetes_containerd_restored
      notify: restart containerd

    - name: Roll the kubelet back
      kubernetes_record: { action: roll_back, paths: [/etc/default/kubelet, /etc/sysconfig/kubelet, /var/lib/kubelet/config.yaml] }
      register: kubernetes_kubelet_restored
      notify: restart kubelet

    - name: Roll back the files that the kubelet's flags name
      kubernetes_named_files: { action: roll_back_kubelet }
      register: kubernetes_named_restored
      notify: restart kubelet

    - meta: flush_handlers

    - name: Stop the rolling update
      fail:
        msg: >-
          {{#if (or kubernetes_containerd_restored.changed kubernetes_kubelet_restored.changed kubernetes_named_restored.changed)~}}
          the node was rolled back after the failure above
          {{~else~}}
          the rolling update stops at the failure above
          {{~/if}}
