# Saves or restores FOLDER/etcd.db with etcd's tools, which exist only in its image.
# Arguments: FOLDER CONTAINER_NAME FUNCTION ARGUMENT...
work=$1 container=$2

run_container() { ctr -n k8s.io run --rm --net-host --mount "type=bind,src=$work,dst=/work,options=rbind:rw" "$@" </dev/null; }

# save_snapshot MANIFEST PKI_FOLDER TLS_FLAG...: from the host's own member. Every image of etcd has etcdctl.
save_snapshot() {
  manifest=$1 pki=$2
  shift 2
  run_container --mount "type=bind,src=$pki,dst=$pki,options=rbind:ro" "$(sed -n 's/^ *image: //p' "$manifest")" "$container" \
    etcdctl "$@" --endpoints https://127.0.0.1:2379 snapshot save /work/etcd.db >&2
}

# restore_snapshot IMAGE TOOL REVISION MARGIN FLAG...: into FOLDER/data, at REVISION or else MARGIN above its own.
restore_snapshot() {
  image=$1 tool=$2 wanted=$3 bump=$4
  shift 4
  rm -rf "$work/data"
  status=$(run_container "$image" "$container-status" "$tool" snapshot status /work/etcd.db --write-out json) || exit
  saved=$(printf %s "$status" | sed -n 's/.*"revision":\([0-9]*\).*/\1/p')
  if [ "${saved:?etcd names no revision}" -lt "$wanted" ]; then bump=$((wanted - saved)); fi
  run_container "$image" "$container" "$tool" snapshot restore /work/etcd.db --data-dir /work/data "$@" --bump-revision "$bump" >&2
}

shift 2
"$@"
