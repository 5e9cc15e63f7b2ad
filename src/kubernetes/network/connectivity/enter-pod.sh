# Arguments: VARIABLE=VALUE PORT. Finds the pod's process by its environment, has the pod echo what it is sent on the
# port, and prints the pid and the pod's addresses. The process is there a second before the API says so.
for _ in $(seq 20); do
  pid=$(grep -lszxF "$1" /proc/[0-9]*/environ | cut -d / -f 3 | head -n 1)
  [ -z "$pid" ] || break
  sleep 0.1
done
[ -n "$pid" ] || exit 0
for tool in nsenter bash systemd-socket-activate; do command -v $tool >/dev/null || { echo $tool >&2; exit 127; }; done
# The listener is in the pod's PID namespace, so it ends with the pod. A second one ends at once.
nsenter -t "$pid" -n -p setsid -f systemd-socket-activate --accept --inetd -l "0.0.0.0:$2" cat >/dev/null 2>&1
echo "pid $pid"; nsenter -t "$pid" -n ip -4 address show scope global; true
