# Arguments: BATCH_SIZE /dev/PROTOCOL/HOST/PORT... Prints each target's index, its status, and bash's error.
# It ends after a batch in which one timed out, so that a refusal comes as soon in a cluster of thousands.
try() {
  case $2 in /dev/tcp/*) action=': <>"$0"' ;; *) action='for _ in 1 2 3; do echo >"$0"; sleep 0.05; done' ;; esac
  # Time for a lost SYN to be sent twice more.
  error=$(timeout 3.5 bash -c "$action" "$2" 2>&1); echo "$1 $? ${error##*: }"
}

size=$1 first=0; shift
while [ $# != 0 ]; do
  batch=$(n=0; for target; do try $((first + n)) "$target" & [ $((n += 1)) -lt "$size" ] || break; done; wait)
  echo "$batch"
  ! echo "$batch" | grep -q '^[0-9]* 124 ' || exit
  first=$((first + size)); shift $(($# < size ? $# : size))
done
