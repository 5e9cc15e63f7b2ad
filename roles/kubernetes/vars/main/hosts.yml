# What was read on this host.
kubernetes_host: "{{ kubernetes_found.state }}"

kubernetes_apt_url: "{{ kubernetes_repository_url }}/v{{ kubernetes_cluster.minor }}/deb/"
kubernetes_rpm_url: "{{ kubernetes_repository_url }}/v{{ kubernetes_cluster.minor }}/rpm/"
kubernetes_docker_apt_url: "{{ kubernetes_docker_repository_url }}/{{ ternary (eq facts.os.id 'ubuntu') 'ubuntu' 'debian' }}"
kubernetes_docker_rpm_url: "{{ kubernetes_docker_repository_url }}/{{ ternary (contains (list 'fedora' 'centos') facts.os.id) facts.os.id 'rhel' }}"
