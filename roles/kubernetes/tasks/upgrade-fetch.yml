# The packages and images of the version that the node is about to get, by an upgrade or a restore.

- name: New kubeadm
  package: { name: "kubeadm={{ kubernetes_exact }}-*", hold: true }

- name: New packages, downloaded
  package:
    name: ["kubelet={{ kubernetes_exact }}-*", "kubectl={{ kubernetes_exact }}-*"]
    download_only: true
    install_recommends: false
  when: kubernetes_this.upgrades or kubernetes_cluster.restoring

- name: New images
  kubernetes_images:
