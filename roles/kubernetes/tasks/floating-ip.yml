- name: keepalived
  package: { name: keepalived, install_recommends: false }
  when: kubernetes_floating_ip

# A new master that the others did not talk to would take the address too, so the limit cannot leave them out.
- name: Floating address on the masters outside the limit
  kubernetes_floating_ip: { phase: configure, if_present: true }
  delegate_to: "{{ item }}"
  loop: "{{ kubernetes_cluster.outside_limit }}"
  when: kubernetes_floating_ip and kubernetes_this.action == "join" and item in kubernetes_cluster.live_masters

- name: Floating address
  kubernetes_floating_ip: { phase: configure }

- name: Floating address works
  kubernetes_floating_ip: { phase: wait, address: "{{ kubernetes_floating_ip }}" }
  when: kubernetes_floating_ip
