# A component restarts only if its manifest, or a file that its flags name, has changed. If it fails, it is rolled back.

- name: API server certificate
  kubernetes_certificates: { phase: update_names }

- name: etcd
  kubernetes_static_pod: { component: etcd }

- name: API server manifest
  kubernetes_static_pod: { component: kube-apiserver }

- name: Controller manager
  kubernetes_static_pod: { component: kube-controller-manager }

- name: Scheduler
  kubernetes_static_pod: { component: kube-scheduler }

- name: Clear the pending restart
  file: { path: /var/lib/kprov/kubernetes/renewed, state: absent }
