# Arguments: NODE SECONDS FORCE DELETE_EMPTYDIR_DATA DISABLE_EVICTION KUBECTL...
# kubectl gives up at the first error, as when the API server has just restarted and still answers 403.
node=$1 deadline=$(($(date +%s) + $2)) force=$3 delete_data=$4 disable_eviction=$5; shift 5
left() { echo $((deadline - $(date +%s))); }

for _ in 1 2 3; do
  seconds=$(left); [ "$seconds" -gt 0 ] || break
  "$@" drain "$node" --timeout="$seconds"s --ignore-daemonsets --force="$force" \
    --delete-emptydir-data="$delete_data" --disable-eviction="$disable_eviction" && exit
  until [ "$(left)" -le 0 ] || "$@" get --raw /readyz --request-timeout 5s >/dev/null 2>&1; do sleep 1; done
done
exit 1
