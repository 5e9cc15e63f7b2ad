# Replaces containerd, or goes back to the old one. It is one job on the host, so the node gets back to a working runtime
# even if the controller is gone. stdout is for the cause of a failure, and stderr for progress.
# Arguments: update|roll_back USES_APT NEW_FOLDER OLD_FOLDER STAGE_FILE CRI_SOCKET. With apt, apt.sh must have run.
action=$1 uses_apt=$2 new_folder=$3 old_folder=$4 stage_file=$5 socket=$6

# cri METHOD [ID [GRACE]]: prints the reply. Ids have 64 characters, and GRACE is an encoded field of two bytes.
cri() {
  case $# in
    1) printf '\0\0\0\0\0' ;;
    2) printf '\0\0\0\0\102\n\100%s' "$2" ;;
    3) printf '\0\0\0\0\104\n\100%s%b' "$2" "$3" ;;
  esac | curl -q -sS -i --noproxy '*' --max-time 30 --http2-prior-knowledge --unix-socket "$socket" \
    -H 'content-type: application/grpc' -H 'te: trailers' --data-binary @- "http://localhost/runtime.v1.RuntimeService/$1" 2>&1
}

containers() { ctr --connect-timeout 2s --timeout 20s --namespace k8s.io containers "$@" 2>/dev/null; }
of_kind() { containers list --quiet "labels.\"io.cri-containerd.kind\"==$1"; }

# Containers get 15 s to exit.
remove_pods() {
  [ $# != 0 ] || return 0
  for id in $(of_kind container); do
    pod=$(containers info "$id" | sed -n 's/.*"io.kubernetes.cri.sandbox-id": "\(.*\)".*/\1/p')
    case " $* " in *" $pod "*) cri StopContainer "$id" '\020\017' >/dev/null & ;; esac
  done
  wait
  for pod; do { cri StopPodSandbox "$pod"; cri RemovePodSandbox "$pod"; } >/dev/null & done
  wait
}

# Ends what a drain leaves: DaemonSets' pods and static pods. A shim outlives containerd, so it would keep the old code
# running, and containerd 1.7 cannot talk to the shims of 2.x at all. Pods with their own network go first, while the
# network's agent and the API server are there to release their addresses. Where containerd does not answer, the shims
# are killed, and the next containerd removes their containers when it starts.
# shellcheck disable=SC2013,SC2046
stop_node() {
  echo 'stopping the kubelet and the remaining pods' >&2
  systemctl stop kubelet 2>/dev/null
  remove_pods $(for pod in $(of_kind sandbox); do containers info "$pod" | grep -q /netns/ && echo "$pod"; done)
  remove_pods $(of_kind sandbox)
  systemctl stop containerd 2>/dev/null
  for process in $(grep -ls '^containerd-shim' /proc/[0-9]*/comm | cut -d / -f 3); do
    ! grep -qsxz k8s.io "/proc/$process/cmdline" || kill -KILL "$process"
  done
}

if $uses_apt; then
  # Purged now, since purging the old package later would disable the unit of the new one.
  remove_packages() { retry_if_locked dpkg --force-depends --force-remove-reinstreq --purge "$@"; }
  install_packages() { retry_if_locked dpkg --force-confdef --force-confold --install "$1"/*.deb && retry_if_locked set_selection hold "$2"; }
else
  remove_packages() { for name in $(rpm -qa "$@"); do rpm --erase --nodeps "$name" || return; done; }
  install_packages() { rpm --upgrade --oldpackage --replacepkgs "$1"/*.rpm; }
fi

place_config() {
  config=$(readlink -m /etc/containerd/config.toml)
  mkdir -p "${config%/*}" && cp -p "$1/config.toml" "$config.next" && sync -d "$config.next" && mv "$config.next" "$config"
}

# swap_packages FOLDER NAME: packages start containerd as they are installed, so the config is there before. rpm may
# then set it aside.
swap_packages() {
  if [ "$2" = containerd.io ]; then remove_packages containerd runc; else remove_packages containerd.io; fi &&
    systemctl unmask containerd && place_config "$1" && install_packages "$1" "$2" && place_config "$1" && sync
}

set_stage() {
  printf %s "$1" >"$stage_file.next" && sync -d "$stage_file.next" && mv "$stage_file.next" "$stage_file" && sync -d "${stage_file%/*}"
}

switch_to() {
  set_stage installing || return
  stop_node
  began=$(date +%s)
  read -r package version <"$1/package" || return
  echo "installing $package $version" >&2
  said=$(swap_packages "$1" "$package" 2>&1) && return
  echo 'its package could not be installed'; echo "$said" | tail -n 8; return 1
}

api_lives() {
  server=$(sed -n 's/.*advertise-address.endpoint: //p' /etc/kubernetes/manifests/kube-apiserver.yaml 2>/dev/null) &&
    curl -q -sk --noproxy '*' --max-time 5 -o /dev/null "https://${server:-127.0.0.1:6443}/livez"
}

# On a master, the API server that comes back shows that the runtime can run pods.
start_node() {
  systemctl daemon-reload; systemctl reset-failed containerd 2>/dev/null
  systemctl enable --quiet containerd && systemctl restart containerd 2>/dev/null || { echo 'it does not start'; return 1; }
  limit=$(($(date +%s) + 60))
  until cri Status | grep -aq 'grpc-status: 0'; do
    if cri Status | grep -aq 'unknown service' || ! systemctl is-active --quiet containerd || [ "$(date +%s)" -ge "$limit" ]
    then echo 'it does not serve the CRI'; return 1; fi
    sleep 0.2
  done
  [ -e /etc/kubernetes/kubelet.conf ] || return 0
  systemctl start kubelet || { echo 'the kubelet does not start'; return 1; }
  $had_api || return 0
  echo 'waiting for the API server' >&2
  limit=$(($(date +%s) + 240))
  until api_lives; do
    [ "$(date +%s)" -lt "$limit" ] || { echo 'the API server did not come back'; return 1; }
    sleep 0.5
  done
}

last_errors() {
  journalctl --quiet --no-pager -o cat --since "@$began" --unit containerd |
    grep -E 'level=(fatal|error)|failed to load plugin.*cri|^containerd: |^panic|Main process exited|Failed at step' |
    grep -v 'failed to load cni' | tail -n 4
}

roll_back() {
  switch_to "$old_folder" && rm "$stage_file" && sync -d "${stage_file%/*}" && start_node && return
  last_errors; return 1
}

# Exits with 3 if the new containerd failed and the old one works again.
update() {
  switch_to "$new_folder" && start_node && set_stage installed && exit
  last_errors
  said=$(roll_back) && exit 3
  echo "The rollback failed too: $said"
  exit 1
}

# This only waits for dpkg's lock.
! $uses_apt || retry_if_locked dpkg --set-selections >&2 || exit
had_api=false; ! api_lives || had_api=true
"$action"
