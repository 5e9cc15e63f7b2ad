# Takes the host's lock, in the dispatcher's own shell. Arguments: NAME SINCE STATUS_IF_HELD.
. ./lock-holder.sh

# Longer than the time between heartbeats.
silent_seconds=15

# Ends the dispatcher after three such periods without a heartbeat. Its controller gives up on the link sooner.
# A growing input file is a sign of life too: heartbeats queue behind a slow upload.
watch_heartbeats() {
  exec >/dev/null 2>&1 8>&- 9>&-
  nap='' missed=0
  trap 'kill $nap; exit' TERM
  cd "$KPROV_TMP" || exit
  while [ $missed -lt 3 ]; do
    : >checked; sleep $silent_seconds & nap=$!; wait $nap
    missed=$((missed + 1))
    [ checked -nt alive ] || missed=0
    for file in *.in; do [ ! -s "$file" ] || [ checked -nt "$file" ] || missed=0; done
  done
  [ "/proc/$$/fd/9" -ef "$lock" ] && kill $$
}

# Prints the holder's name, then its start and state, then the names of its processes. Their arguments may be secret.
# The file `awaited` tells the jobs of a run that has ended to give way.
describe_holder() (
  { read -r name; read -r format since pid folder; } <"$lock"
  echo "$name"
  recently="-$silent_seconds seconds"
  if [ "$format" != 1 ]; then echo 0 working
  elif ! [ "/proc/$pid/fd/9" -ef "$lock" ]; then
    echo "$since ended"
    true >"$folder/awaited"
    grep -lszxF "KPROV_TMP=$folder" /proc/[0-9]*/environ | while read -r file; do cat "${file%environ}comm"; done
  elif find "$folder" -name alive -newermt "$recently" -o -name '*.in' -size +0 -newermt "$recently" | grep -q .; then
    echo "$since working"
  else echo "$since silent"
  fi
) 2>/dev/null

[ -z "$watchdog" ] || return 0
[ -e "$lock" ] || (umask 077; mkdir -p "${lock%/*}" && : >>"$lock") || return
exec 9>>"$lock"
flock -w 1 9 || { exec 9>&-; describe_holder; return "$3"; }
printf '%s\n1 %s %s %s\n' "$1" "$2" $$ "$KPROV_TMP" >"$lock"
export KPROV_LOCKED=1
(watch_heartbeats) &
watchdog=$!
