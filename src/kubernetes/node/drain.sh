# Arguments: NODE SECONDS FORCE DELETE_EMPTYDIR_DATA DISABLE_EVICTION KUBECTL...
# kubectl gives up at the first error, as when the API server has just restarted and still answers 403.
start=$(date +%s) errors=
node=$1 deadline=$((start + $2)) force=$3 delete_data=$4 disable_eviction=$5; shift 5
left() { echo $((deadline - $(date +%s))); }

for _ in 1 2 3; do
  seconds=$(left); [ "$seconds" -gt 0 ] || break
  { errors=$("$@" drain "$node" --timeout="$seconds"s --ignore-daemonsets --force="$force" \
    --delete-emptydir-data="$delete_data" --disable-eviction="$disable_eviction" 2>&1 >&3); } 3>&1 && exit
  printf '%s\n' "$errors" >&2
  until [ "$(left)" -le 0 ] || "$@" get --raw /readyz --request-timeout 5s >/dev/null 2>&1; do sleep 1; done
done

# kubectl's last words on a refused eviction are only that its time is up.
cause=$(printf '%s\n' "$errors" | tail -n 1)
case $cause in *evicting*timeout* | *evicting*deadline*)
  cause=$(printf '%s\n' "$cause" "$errors" | sed -n '1p; /will retry/p' | tail -n 1) ;;
esac
printf '%s\n' "$node is not drained after $(($(date +%s) - start)) s: ${cause:-kubectl gave no reason}" >&2
exit 1
