# Reboots, SELinux and firewalls. Each is opt-in, even if its preflight check is skipped.

# A Raspberry Pi boots without the memory cgroup. No kubelet runs without it, so the reboot takes no node away.
- when: not kubernetes_host.memoryCgroup and kubernetes_host.bootOptionsFile and kubernetes_allow_reboot
  block:
    # The firmware reads only the first line, and in it the last word on a controller holds.
    - name: Memory cgroup at boot
      replace:
        path: "{{ kubernetes_host.bootOptionsFile }}"
        regexp: '\A(?!.*cgroup_enable=memory(?!.*cgroup_disable=memory))([^\r\n]+)'
        replace: '\1 cgroup_enable=memory'

    - name: Reboot for the memory cgroup
      reboot:

    - name: Read the host again
      kubernetes_node_state:
      register: kubernetes_rebooted
    - name: Memory cgroup is on
      fail: { msg: "the memory cgroup is still off; see whether /proc/cmdline has cgroup_enable=memory" }
      when: not kubernetes_rebooted.state.memoryCgroup

- when: kubernetes_selinux == "permissive" and kubernetes_host.selinuxEnforces
  block:
    - name: SELinux is permissive at boot
      replace: { path: /etc/selinux/config, regexp: '(?i)^SELINUX="?enforcing"?', replace: SELINUX=permissive }

    - name: SELinux is permissive
      command: setenforce 0
      changed_when: true

# On a serving node, the kubelet's restart brings the rolling update's health check with it.
- when: kubernetes_firewall == "disabled"
  notify: restart kubelet
  block:
    - name: No firewalld
      systemd: { name: firewalld, state: stopped, enabled: false }
      when: '"firewalld" in kubernetes_host.firewalls'

    - name: No ufw
      command: ufw disable
      changed_when: true
      when: '"ufw" in kubernetes_host.firewalls'
