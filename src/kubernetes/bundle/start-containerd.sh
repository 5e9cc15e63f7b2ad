# Runs the containerd that is unpacked in ./root until the whole script ends, and waits for its socket. Argument: CONFIG.
printf %s "$1" >containerd.toml
root/usr/bin/containerd --config containerd.toml >containerd.log 2>&1 &
daemon=$!
trap 'kill $daemon 2>/dev/null && wait $daemon || :; rm -rf content' EXIT
trap 'exit 143' TERM
tries=0
until [ -S containerd.sock ]; do
  tries=$((tries + 1))
  [ $tries -lt 600 ] && kill -0 $daemon 2>/dev/null || { tail -n 5 containerd.log >&2; exit 1; }
  sleep 0.1
done
