# Leaves one master ready to start from the backup. The rounds that follow are those of any apply.

# No node is cleaned until the restore has been tried. Where all hosts are blank, the user's own roles go first.
- id: prepared
  block:
    - import_tasks: restore-fetch.yml
      environment: "{{ kubernetes_apt_environment }}"
      when: kubernetes_restore.destroys and inventory_hostname in kubernetes_cluster.nodes

    - when: inventory_hostname == kubernetes_restore.founder
      block:
        # Debian always has tar and gzip, and its repositories may wait for the user's own roles.
        - import_tasks: tools.yml
          when: facts.os.family == "redhat" and not kubernetes_restore.destroys

        - name: Send the backup
          kubernetes_send_backup:

        - name: Try the restore
          kubernetes_try_restore: { version: "{{ kubernetes_exact }}" }
          when: kubernetes_restore.destroys

    - name: Save the live etcd
      kubernetes_save_live_etcd:
      when: inventory_hostname == kubernetes_restore.live

- name: Set the node aside
  id: set aside
  kubernetes_set_aside:
  needs: [{ task: prepared, hosts: "{{ kubernetes_restore.dismantled }}" }]
  when: inventory_hostname in kubernetes_restore.dismantled

# Masters that could not be cleaned may return at any moment, so the workers forget them before the new cluster starts.
- id: workers switched
  needs: [{ task: set aside, hosts: "{{ kubernetes_restore.dismantled }}" }]
  when: inventory_hostname in kubernetes_restore.kept
  block:
    - when: kubernetes_cluster.proxied
      block:
        - import_tasks: api-proxy.yml

        # A reload would leave their connections open.
        - name: Restart the API proxy
          systemd: { name: kprov-api-proxy, state: restarted }

    - name: Note the restore
      kubernetes_note_restore:

- name: The backup's files
  kubernetes_place_backup:
  needs:
    - { task: set aside, hosts: "{{ kubernetes_restore.dismantled }}" }
    - { task: workers switched, hosts: "{{ kubernetes_restore.kept }}", require: settled }
  when: inventory_hostname == kubernetes_restore.founder

- meta: next_round
