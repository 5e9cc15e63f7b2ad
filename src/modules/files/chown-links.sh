# Arguments: ACCOUNT PATH... Follows no link. uutils' `chown -h` follows a link to a folder, unless it meets the link
# while it walks a tree. So such a link gets a second name in a folder of its own, and that folder is walked.
account=$1
shift
for path; do
  shift
  [ -L "$path" ] && [ -d "$path" ] || { set -- "$@" "$path"; continue; }
  box=$(mktemp -d -- "${path%/*}/.kprov.XXXXXXXX") || exit
  status=0
  ln -PT -- "$path" "$box/link" && chown -hR -- "$account" "$box" || status=$?
  rm -rf -- "$box"
  [ $status = 0 ] || exit $status
done
[ $# = 0 ] || chown -h -- "$account" "$@"
