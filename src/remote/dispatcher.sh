# The long-lived program on each host. Argument: the number of bytes at which a job's output is cut off.
#
# A request is the line `ID SECONDS SCRIPT_BYTES STDIN_BYTES BOUNDARY`, the script, its stdin, and the boundary on a
# line, without which a request cut short by a lost connection would be run. A blank line is a heartbeat.
# The reply is `ID STATUS\n`, stdout, the boundary, stderr and the boundary again.
#
# Each request is a job in a process group of its own that has no terminal and writes to files, so it blocks no other
# and outlives the connection. The subshell that waits for it keeps the host's lock (descriptor 9) and the way to the
# replier (8), which the job and any daemon that it starts do not get. With SECONDS set to `inline` the dispatcher runs
# the script itself. Starting a program costs more than all else in a request, so built-ins do what they can.
# A job that times out or is told to end is answered, and releases the lock, only once all that it started is gone.
# When the folder for its files is full, the reply has status 125 and says so, and a request that did not fit is not run.
#
# Scripts see $KPROV_TMP, a private folder in memory that goes when the connection and its jobs have ended,
# and $KPROV_STATE, the folder (perhaps not yet made) for what kprov remembers on the host.
# $KPROV_LOCKED is set once the connection holds the host's lock.
. ./end-job.sh

in_session() {
  while read -r line; do case $line in 0::*/session-*.scope | *=systemd:*/session-*.scope) return; esac; done </proc/self/cgroup
  return 1
}

# Under KillUserProcesses=yes, logind ends all that is in a login's scope when the connection closes. So the shell
# moves to a scope of its own, and waits for that before it starts anything. Only root may.
leave_session() {
  [ -O /etc/passwd ] && in_session && [ "$(busctl --timeout=5 get-property org.freedesktop.login1 /org/freedesktop/login1 \
    org.freedesktop.login1.Manager KillUserProcesses)" = 'b true' ] || return
  busctl --timeout=5 call org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.systemd1.Manager \
    StartTransientUnit 'ssa(sv)a(sa(sv))' "${KPROV_TMP##*/}.scope" fail 2 PIDs au 1 $$ CollectMode s inactive-or-failed 0 || return
  tries=100
  while in_session && [ $((tries -= 1)) -gt 0 ]; do sleep 0.05; done
} </dev/null >/dev/null 2>&1

# Reads the boundary, and then answers each request that is announced as `ID STATUS`. Being one process, it keeps
# replies from mixing. It ends once the dispatcher and all jobs have, whether or not anybody still listens.
# Writing the boundary to a file tells whether the job's own files had room. Files are emptied at once, and removed
# for 16 requests together.
reply() {
  trap '' HUP TERM PIPE
  limit=$1
  cd "$KPROV_TMP" && set -- && read -r boundary || exit
  while read -r id status; do
    if [ "$status" != full ] && printf %s "$boundary" >"$id.mark"; then
      echo "$id $status"
      if [ -s "$id.out" ] || [ -s "$id.err" ]; then head -qc "$limit" "$id.out" "$id.mark" "$id.err"
      else printf %s "$boundary"; fi
    else printf '%s 125\n%sno space left in %s on the host' "$id" "$boundary" "${KPROV_TMP%/*}"; fi
    printf %s "$boundary"
    for part in sh in out err mark; do [ ! -s "$id.$part" ] || true >"$id.$part"; done
    set -- "$@" "$id"
    # shellcheck disable=SC2046
    [ $# -lt 16 ] || { rm -f $(for id; do echo "$id.*"; done); set --; }
  done
}

finish() {
  trap '' HUP TERM PIPE
  exec 8>&- 9>&-
  [ -z "$watchdog" ] || kill "$watchdog" 2>/dev/null
  wait "$replier"
  exec rm -rf "$KPROV_TMP"
}

# take BYTES FILE: uses dd, since not every head stops at the count. It runs in the background, so that a signal frees
# the lock even when the rest of a request never comes.
take() {
  [ "$1" != 0 ] || { true >"$2"; return; }
  { dd bs=64K iflag=fullblock,count_bytes count="$1" status=none <&7 >"$2" & } 7<&0 8>&- 9>&-
  wait $!
} 2>/dev/null

# Runs the script $0.sh, and announces its end: uutils' timeout would take up to 100 ms to notice it. It exits with 0
# only if it has done so. A TERM ends it at once, and end_job then deals with what is left.
run_job='(. "$0.sh") <"$0.in" >"$0.out" 2>"$0.err" 8>&-; echo "${0##*/} $?" >&8'

export LC_ALL=C PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH"
unset LANGUAGE
umask 022
cd / || exit
KPROV_TMP=$(mktemp -d /dev/shm/kprov.XXXXXXXX 2>/dev/null || mktemp -d) && mkfifo "$KPROV_TMP/ended" || exit
KPROV_STATE=/var/lib/kprov
[ -O /etc/passwd ] || KPROV_STATE=$HOME/.local/state/kprov
export KPROV_TMP KPROV_STATE
leave_session
(reply "$1") 2>/dev/null <"$KPROV_TMP/ended" &
replier=$! watchdog='' detach='' greeted=''
exec 8>"$KPROV_TMP/ended"
! true 2>/dev/null </dev/tty || detach=setsid
trap finish HUP TERM PIPE
while read -r id seconds script_bytes stdin_bytes boundary; do
  : >"$KPROV_TMP/alive"
  [ -n "$id" ] || continue
  [ -n "$greeted" ] || { echo "$boundary" >&8; greeted=1; }
  # This makes the shell forget the jobs that have ended.
  jobs >/dev/null
  job=$KPROV_TMP/$id
  if ! take "$script_bytes" "$job.sh" || ! take "$stdin_bytes" "$job.in"; then
    rm -f "$job".*
    while read -r rest || finish; [ "${rest%"$boundary"}" = "$rest" ]; do :; done
    echo "$id full" >&8
    continue
  fi
  read -r rest && [ "$rest" = "$boundary" ] || break
  if [ "$seconds" = inline ]; then
    command . "$job.sh" <"$job.in" >"$job.out" 2>"$job.err"
    echo "$id $?" >&8
    continue
  fi
  (
    trap : HUP TERM
    exec 2>/dev/null
    (export KPROV_JOB="$job"; exec $detach timeout -k 5 "$seconds" sh -c "$run_job" "$job" >/dev/null 9>&-) &
    trap '' HUP TERM
    wait $! && exit
    status=$?
    end_job "$job" $!
    exec 9>&-
    echo "$id $status" >&8
  ) &
done
finish
