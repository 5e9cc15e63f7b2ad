- name: Pod bridge
  id: has pod range
  kubernetes_cni: { plugin: bridge, cidr: "{{ kubernetes_pod_network.cidr }}" }

- name: Pod routes unit
  template: { src: pod-routes.service, dest: /etc/systemd/system/kprov-pod-routes.service, mode: "0644" }

- name: Pod routes at boot
  systemd: { name: kprov-pod-routes, state: started, enabled: true }

- name: Routes to the nodes that joined meanwhile
  kubernetes_cni: { plugin: bridge, cidr: "{{ kubernetes_pod_network.cidr }}" }
  needs: [{ task: has pod range, hosts: all, require: settled }]

# Without these routes the new nodes' pods could not be reached, so the limit cannot leave them out.
- name: Routes on the nodes outside the limit
  kubernetes_cni: { plugin: bridge, cidr: "{{ kubernetes_pod_network.cidr }}" }
  delegate_to: "{{ item }}"
  loop: "{{ kubernetes_cluster.outside_limit }}"
  run_once: true
  when: kubernetes_cluster.outside_limit
