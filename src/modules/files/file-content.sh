# Arguments: MAX_BYTES PATH... Prints a line for each: the content in base64, `large.`, or `-` if it is no regular file.
limit=$1
shift
fit() { for size in $(stat -Lc %s -- "$@" 2>/dev/null); do [ "$size" -le "$limit" ] || return; done; }
all_fit=true
fit "$@" || all_fit=false
for path; do
  if [ ! -f "$path" ]; then printf %s -
  elif $all_fit || fit "$path"; then base64 -w 0 <"$path" || exit
  else printf large.; fi
  echo
done
