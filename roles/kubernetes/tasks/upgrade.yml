# Takes the cluster to one version, at most a minor away. The next round goes further, or converges everything else.

- import_tasks: sources.yml

- import_tasks: upgrade-fetch.yml
  id: fetched

- name: Remove resolvConf from the stored kubelet config
  kubernetes_stored_config: { action: remove_resolver }
  when: inventory_hostname == kubernetes_cluster.leader

# Nothing is disturbed until every node has what it needs.
- name: etcd snapshot
  id: saved
  needs: [{ task: fetched, hosts: all }]
  kubeadm_upgrade: { phase: snapshot_etcd }
  when: inventory_hostname == kubernetes_cluster.leader

- import_tasks: upgrade-node.yml
  id: master upgraded
  needs: [{ task: saved, hosts: "{{ kubernetes_cluster.leader }}" }]
  when: kubernetes_this.upgrades and kubernetes_this.role == "master"
  serial: 1

- import_tasks: upgrade-node.yml
  needs: [{ task: master upgraded, hosts: "{{ kubernetes_cluster.live_masters }}" }]
  when: kubernetes_this.upgrades and kubernetes_this.role == "worker"
  serial: [1, "{{ kubernetes_cluster.batch_size }}"]

- meta: next_round
