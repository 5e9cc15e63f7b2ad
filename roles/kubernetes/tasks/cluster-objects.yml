# These follow the masters' rolling update, so that settings which failed there never reach a node that joins.
- when: kubernetes_this.action == "keep"
  block:
    - name: Stored configuration
      kubernetes_stored_config: { action: update }

    - name: kube-proxy
      kubernetes_kube_proxy:
      notify: test the network

- name: Remove resolvConf from the stored kubelet config
  kubernetes_stored_config: { action: remove_resolver }
