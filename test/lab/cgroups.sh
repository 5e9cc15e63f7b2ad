# A host's own cgroups, on a machine with cgroup v1 or v2. Sourced after common.sh.
CGROUPS=/sys/fs/cgroup

cgroup_v2() { [ -e $CGROUPS/cgroup.controllers ]; }

# cgroup_folders NAME: one for every hierarchy. On v1 they lie below the caller's, and so within its limits.
# On v2 a cgroup that holds processes cannot pass controllers down, so the folder lies at the top.
cgroup_folders() {
  local controllers path folder
  if cgroup_v2; then echo "$CGROUPS/$1"; return; fi
  while IFS=: read -r _ controllers path; do
    controllers=${controllers#name=}
    folder=$CGROUPS/${controllers:-unified}
    if [ -d "$folder" ]; then echo "$folder${path%/}/$1"; fi
  done </proc/self/cgroup
}

# Makes the controllers that the kubelet uses available to cgroups at the top.
enable_controllers() {
  local name
  cgroup_v2 || return 0
  for name in cpu cpuset io memory pids; do
    if ! grep -qw $name $CGROUPS/cgroup.controllers; then
      echo "lab: this machine lacks the cgroup controller $name, so a kubelet may not start" >&2
    elif ! grep -qw $name $CGROUPS/cgroup.subtree_control; then
      echo +$name >$CGROUPS/cgroup.subtree_control || die "cannot enable the controller $name in $CGROUPS"
    fi
  done
}

# enter_cgroups LIST: makes the folders named in the file LIST and moves this shell into them.
enter_cgroups() {
  local folder name
  while read -r folder; do
    mkdir -p "$folder"
    if [[ $folder = $CGROUPS/cpuset/* ]]; then # on v1 a new cpuset is empty and refuses processes
      for name in cpus mems; do cat "$folder/../cpuset.$name" >"$folder/cpuset.$name"; done
    fi
    echo 0 >"$folder/cgroup.procs"
  done <"$1"
}

# remove_cgroups LIST: waits for their processes to end, as only empty cgroups can go.
remove_cgroups() {
  local folder deadline=$((SECONDS + 60))
  while read -r folder; do
    until [ ! -d "$folder" ] || find "$folder" -depth -type d -delete 2>/dev/null; do
      [ $SECONDS -lt $deadline ] || die "processes remain in $folder"
      sleep 0.05
    done
  done <"$1"
}

# mount_cgroups FOLDER: mounts the machine's hierarchies there, as this cgroup namespace sees them.
mount_cgroups() {
  local controllers folder name
  if cgroup_v2; then mount -t cgroup2 cgroup2 "$1"; return; fi
  mount -t tmpfs -o mode=755 tmpfs "$1"
  while IFS=: read -r _ controllers _; do
    folder=${controllers#name=}
    folder=${folder:-unified}
    [ -d "$CGROUPS/$folder" ] || continue
    # The kubelet and runc find it under any name. systemd would remove the empty cgroups that they have just made in it.
    [ "$folder" != devices ] || folder=devices-of-pods
    mkdir "$1/$folder"
    case $controllers in
      '') mount -t cgroup2 cgroup2 "$1/$folder" ;;
      name=*) mount -t cgroup -o "none,$controllers" cgroup "$1/$folder" ;;
      *) mount -t cgroup -o "$controllers" cgroup "$1/$folder" ;;
    esac
    if [[ $folder = *,* ]]; then
      for name in ${folder//,/ }; do ln -s "$folder" "$1/$name"; done
    fi
  done </proc/self/cgroup
  mount -o remount,bind,ro "$1"
}
