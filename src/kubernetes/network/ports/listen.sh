# Arguments: FOLDER SECONDS COUNT TCP_OPTIONS UDP_OPTIONS, where the options are COUNT words `--listen=IP:PORT` in all.
# Listens until the time is up or the folder is gone, and prints `ready` once all ports are bound.
# A run without the lock must not take ports that another run's kubeadm may need.
[ -n "$KPROV_LOCKED" ] && command -v systemd-socket-activate && mkdir "$1" && cd "$1" && : >log || exit
# shellcheck disable=SC2086,SC2094
(
  set -f
  export SYSTEMD_LOG_TARGET=console SYSTEMD_LOG_LEVEL=info
  [ -z "$4" ] || { systemd-socket-activate --accept $4 /bin/true & tcp=$!; }
  [ -z "$5" ] || { systemd-socket-activate --datagram $5 /bin/sh -c ': >arrived' & udp=$!; }
  tenths=0; while [ -e log ] && [ $((tenths += 1)) -le $(($2 * 10)) ]; do sleep 0.1; done
  [ -z "$udp" ] || ! grep -qs systemd-socket /proc/$udp/comm || kill $udp
  [ -z "$tcp" ] || kill $tcp
) </dev/null >>log 2>&1 &
timeout 3 sh -c 'until [ "$(grep -c ^Listening log)" = "$0" ] || grep -q ^Failed log; do sleep 0.02; done' "$3"
[ "$(grep -c ^Listening log)" = "$3" ] && echo ready
