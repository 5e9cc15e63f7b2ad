- when: not kubernetes_bundle
  block:
    - name: Remove the offline bundle
      kubernetes_offline_bundle: { phase: remove }

    - import_tasks: repositories.yml

- import_tasks: bundle.yml
  when: kubernetes_bundle

# One host chooses for all, so that a patch released meanwhile cannot split the nodes.
- import_tasks: newest-patch.yml
  when: kubernetes_cluster.version is none
