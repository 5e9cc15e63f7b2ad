# Calls the function `download` with the remaining arguments, and again after each transient error.
# Arguments: WHAT TRANSIENT_PATTERN TIMEOUT_PATTERN MAX_TIMEOUTS 'SECONDS...' ARGUMENT...
timeouts=0
for seconds in $5 none; do
  errors=$(shift 5; download "$@" 2>&1) && return
  [ "$seconds" != none ] && printf %s "$errors" | grep -Eq "$2" || break
  ! printf %s "$errors" | grep -Eq "$3" || timeouts=$((timeouts + 1))
  [ $timeouts -lt "$4" ] || break
  echo "could not download $1; retry in $seconds s"
  sleep "$seconds"
done
printf '%s\n' "$errors" >&2
return 1
