- name: HTTP proxy
  kubernetes_http_proxy: { for: downloads }
  when: inventory_hostname in kubernetes_cluster.nodes and (kubernetes_http_proxy or kubernetes_host.hasProxy)
