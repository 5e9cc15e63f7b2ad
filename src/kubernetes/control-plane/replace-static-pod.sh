# Puts the manifest on stdin in place, and waits until a new container is healthy. If that one exits or never gets there,
# or once GIVE_UP_FILE exists, it prints the end of the container's log, calls the function `put_back` and goes back to
# the old manifest. It exits with 3 if the old pod then works again.
# It is one job on the host, so that the rollback happens even if the controller is gone.
# Arguments: COMPONENT NODE GIVE_UP_FILE HEALTH_URL SECONDS HAS_OLD_POD OLD_HEALTH_URL OLD_SECONDS
component=$1 node=$2 give_up=$3 url=$4 seconds=$5 has_old=$6 old_url=$7 old_seconds=$8
manifest=/etc/kubernetes/manifests/$component.yaml
kept=/etc/kubernetes/.$component.previous draft=/etc/kubernetes/.$component.next

# A new container shows by its log file, and the kubelet removes those in no set order.
started() { stat -c '%W %n' "/var/log/pods/kube-system_$component-${node}_"*/"$component"/*.log 2>/dev/null | sort -n | tail -n 1; }
put() { known=$(started) since=$(date +%s) && cat "$1" >"$draft" && sync -d "$draft" && mv "$draft" "$manifest" && sync -d "${manifest%/*}"; }
healthy() { curl -q -fsk --noproxy '*' --max-time 2 -o /dev/null "$1"; }

# await new|old URL SECONDS: the old pod may restart while it comes back, and is never given up.
await() {
  first='' deadline=$(($(date +%s) + $3))
  while [ "$(date +%s)" -lt "$deadline" ]; do
    [ "$1" = old ] || [ ! -e "$give_up" ] || break
    latest=$(started)
    if [ -n "$latest" ] && [ "$latest" != "$known" ] && [ "${latest%% *}" -ge "$since" ]; then
      [ "$1" = old ] || [ "$latest" = "${first:=$latest}" ] || { echo 'it exited'; return 1; }
      healthy "$2" && return
    fi
    sleep 0.5
  done
  echo 'it did not become healthy'; return 1
}

trap 'rm -f "$draft"' EXIT
rm -f "$give_up"
umask 077
[ ! -e "$manifest" ] || cp "$manifest" "$kept" || exit
worked=false; $has_old && healthy "$old_url" && worked=true
put /dev/stdin || exit
echo "waiting for the new $component" >&2
await new "$url" "$seconds" && exit
cat "${first#* }" "${latest#* }" 2>/dev/null | tail -n 500
echo "rolling $component back" >&2
put_back
$has_old && put "$kept" && $worked && await old "$old_url" "$old_seconds" >/dev/null && exit 3
exit 1
