# Only a component whose manifest differs, or a file that its flags name, restarts, and one that does not come up is rolled back.

- name: API server certificate
  kubernetes_serving_certificate: { version: "{{ kubernetes_exact }}" }

- name: etcd
  kubernetes_static_pod: { version: "{{ kubernetes_exact }}", component: etcd }

- name: API server manifest
  kubernetes_static_pod: { version: "{{ kubernetes_exact }}", component: kube-apiserver }

- name: Controller manager
  kubernetes_static_pod: { version: "{{ kubernetes_exact }}", component: kube-controller-manager }

- name: Scheduler
  kubernetes_static_pod: { version: "{{ kubernetes_exact }}", component: kube-scheduler }

- name: No restart owed
  file: { path: /var/lib/kprov/kubernetes/renewed, state: absent }
