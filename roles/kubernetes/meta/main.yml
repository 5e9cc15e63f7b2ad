observe: observe.yml
drain: maintenance.yml
variables: ../../../schemas/kubernetes.json
commands:
  backup: { observe: backup-observe.yml, tasks: backup.yml }
  restore: { observe: restore-observe.yml, tasks: restore.yml }
  restore_preview:
    observe: restore-preview-observe.yml
    tasks: restore-preview.yml
    after_earlier_roles: restore-preview-keys.yml
  reset: { observe: reset-observe.yml, tasks: reset.yml }
