# Leaves one master ready to start from the backup. The rounds that follow are those of any apply.

# No node is cleaned until the restore has been tried. Where all hosts are blank, the user's own roles go first.
- id: prepared
  block:
    - import_tasks: restore-fetch.yml
      environment: "{{ kubernetes_apt_environment }}"
      when: kubernetes_restore.destroys and inventory_hostname in kubernetes_cluster.nodes

    - when: inventory_hostname == kubernetes_restore.first_master
      block:
        # Debian always has tar and gzip, and its repositories may wait for the user's own roles.
        - import_tasks: tools.yml
          when: facts.os.family == "redhat" and not kubernetes_restore.destroys

        - name: Send the backup
          kubernetes_restore: { phase: send }

        - name: Try the restore
          kubernetes_restore: { phase: try }
          when: kubernetes_restore.destroys

    - name: Save the live etcd
      kubernetes_restore: { phase: save_live_etcd }
      when: inventory_hostname == kubernetes_restore.live

- name: Move the old cluster's files aside
  id: set aside
  kubernetes_restore: { phase: set_aside }
  needs: [{ task: prepared, hosts: "{{ kubernetes_restore.cleaned }}" }]
  when: inventory_hostname in kubernetes_restore.cleaned

# Masters that could not be cleaned may return at any moment, so the workers forget them before the new cluster starts.
- id: workers switched
  needs: [{ task: set aside, hosts: "{{ kubernetes_restore.cleaned }}" }]
  when: inventory_hostname in kubernetes_restore.kept
  block:
    - when: kubernetes_cluster.proxied
      block:
        - import_tasks: api-proxy.yml

        # A reload would leave their connections open.
        - name: Restart the API proxy
          systemd: { name: kprov-api-proxy, state: restarted }

    - name: Record the restore on the worker
      kubernetes_restore: { phase: note }

- name: The backup's files
  kubernetes_restore: { phase: place_files }
  needs:
    - { task: set aside, hosts: "{{ kubernetes_restore.cleaned }}" }
    - { task: workers switched, hosts: "{{ kubernetes_restore.kept }}", require: settled }
  when: inventory_hostname == kubernetes_restore.first_master

- meta: next_round
