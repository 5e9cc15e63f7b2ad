# What the role's own commands need. A minimal RHEL may lack the last four, which Debian always has.
- name: Tools
  package:
    name: "{{ lookup tools facts.os.family }}"
    install_recommends: false
  vars:
    tools:
      debian: [ca-certificates, curl, iproute2, kmod]
      redhat: [ca-certificates, curl, iproute, kmod, findutils, gzip, tar, util-linux]
