# Arguments: SOURCE PATH IS_BIND, repeated. Prints a line for each: `same` if the source is what is mounted at the path,
# `other` if not, and nothing where it cannot tell. A btrfs may have several devices, of which the kernel lists one.
compare_source() {
  if "$3"; then
    if [ "$1" -ef "$2" ]; then printf same; else printf other; fi
    return
  fi
  device=$(findmnt -nvo SOURCE --mountpoint "$2") || return
  device=${device##*[[:cntrl:]]}
  loop=/sys/block/${device##*/}/loop/backing_file
  case $1 in /[!/]*) wanted=$1 ;; UUID=* | LABEL=* | PARTUUID=* | PARTLABEL=*) wanted=$(findfs "$1") ;; *) return; esac
  if [ "$wanted" -ef "$device" ] || [ "$(mountpoint -x -- "$wanted")" = "$(mountpoint -d -- "$2")" ] ||
    { [ -f "$loop" ] && [ "$wanted" -ef "$(cat "$loop")" ]; }; then printf same
  elif [ -b "$wanted" ] && [ "$(stat -fc %T -- "$2")" = btrfs ] &&
    [ "$(findmnt -no UUID --mountpoint "$2")" = "$(blkid -o value -s UUID "$wanted")" ]; then printf same
  elif [ -b "$wanted" ] || [ -f "$wanted" ] || [ -b "$device" ]; then printf other; fi
}

while [ $# != 0 ]; do compare_source "$1" "$2" "$3" 2>/dev/null; echo; shift 3; done
