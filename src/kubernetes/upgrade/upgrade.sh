# `kubeadm upgrade` syncs none of the files that it rewrites, so FOLDER keeps the old ones until the new ones are on disk.
# Arguments: FOLDER FUNCTION [ARGUMENT...]
# shellcheck disable=SC2086
saved=$1
credentials='etc/kubernetes/pki etc/kubernetes/*.conf'
settings='etc/kubernetes/manifests/* var/lib/kubelet/config.yaml var/lib/kubelet/kubeadm-flags.env var/lib/kubelet/instance-config.yaml'

save_files() (
  set -e; cd /; rm -rf "$saved" "$saved.next"; mkdir -m 700 "$saved.next"
  for path in $credentials $settings; do [ ! -e "$path" ] || cp -a --parents "$path" "$saved.next"; done
  sync -f "$saved.next"; mv "$saved.next" "$saved"; sync -d /etc/kubernetes
)

sync_files() {
  sync -f /etc/kubernetes /var/lib/kubelet && mv "$saved" "$saved.next" && sync -d /etc/kubernetes && rm -rf "$saved.next"
}

# A renewed certificate has a new key, and either may be the one that was lost, so all credentials go back together.
put_back_files() {
  cd "$saved" || exit
  find $credentials -type f | while IFS= read -r path; do
    case $path in *.crt | *.key | *.conf) [ "$(cat "$path")" = "$(cat "/$path" 2>/dev/null)" ] || cp -p "$path" "/$path" ;; esac
  done
  for path in $settings; do [ ! -f "$path" ] || grep -sq '[a-z]' "/$path" || cp -p "$path" "/$path"; done
  cd / && sync_files
}

# kubeadm would wait five minutes for a component before it takes back the manifests that it has replaced.
# When it is ended sooner, this does that in its place. etcd, which is healthy by then, stays new.
take_back_manifests() {
  find /etc/kubernetes/tmp -path '*/kubeadm-backup-manifests-*/kube-*.yaml' -cnewer "$began" -exec mv {} /etc/kubernetes/manifests \;
}

upgrade() {
  # As the left side of ||, it would run without its `set -e`.
  save_files
  # shellcheck disable=SC2181
  [ $? = 0 ] || exit
  trap 'sync_files || exit 1' EXIT
  began=$(mktemp -p "$KPROV_TMP")
  trap 'take_back_manifests; exit 143' TERM
  kubeadm upgrade "$@"
}

shift
"$@"
