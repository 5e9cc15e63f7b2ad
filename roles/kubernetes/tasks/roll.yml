# One serving node's turn. If it does not come back, it returns to the files that it last worked with, and the roll stops.
- block:
    - import_tasks: node.yml
  rescue:
    - name: Roll containerd back
      kubernetes_restore_files: { paths: /etc/containerd/config.toml }
      register: kubernetes_containerd_restored
      notify: restart containerd

    - name: Roll the kubelet back
      kubernetes_restore_files: { paths: [/etc/default/kubelet, /etc/sysconfig/kubelet, /var/lib/kubelet/config.yaml] }
      register: kubernetes_kubelet_restored
      notify: restart kubelet

    - name: Roll back the files that the kubelet's flags name
      kubelet_restore_files:
      register: kubernetes_named_restored
      notify: restart kubelet

    - meta: flush_handlers

    - name: Stop the roll
      fail:
        msg: >-
          {{#if (or kubernetes_containerd_restored.changed kubernetes_kubelet_restored.changed kubernetes_named_restored.changed)~}}
          the node was rolled back after the failure above
          {{~else~}}
          the roll stops at the failure above
          {{~/if}}
