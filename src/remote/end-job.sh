# Sets $found to the live processes of the job $job, and $detached to those of them outside its process group, $group.
# One that has left the group, as under sudo, su or setsid, is known by its environment, its stdin or its parent, or
# from the last call.
find_processes() {
  table=$(cat /proc/[0-9]*/stat | sed -n 's/^\([0-9]*\) .*) [^Z] \([0-9]*\) \([0-9]*\) .*/\1:\2:\3/p')
  known=$found$({
    grep -lzxF "KPROV_JOB=$job" /proc/[0-9]*/environ
    find /proc/[0-9]*/fd/0 -maxdepth 0 -lname "$job.in"
  } | cut -d/ -f3 | tr '\n' ' ')
  found=' ' detached='' before=''
  while [ "$found" != "$before" ]; do
    before=$found
    for row in $table; do
      pid=${row%%:*} parent=${row#*:}
      case $found in *" $pid "*) continue; esac
      if [ "${row##*:}" != "$group" ]; then
        case " $known$found" in *" $pid "* | *" ${parent%:*} "*) detached="$detached $pid" ;; *) continue; esac
      fi
      found="$found$pid "
    done
  done
}

# end_job JOB GROUP: ends all that the job started, and waits until it is gone. Its process group has had its TERM.
# `timeout -k` cannot do this: it returns as soon as its own child has ended, and signals nothing outside the group.
# KILL follows after 5 s. A process that outlasts 20 s is stuck in the kernel, and runs no more of its own code.
# shellcheck disable=SC2086
end_job() {
  job=$1 group=$2 found=''
  find_processes
  kill -s TERM $detached
  read -r began _ </proc/uptime
  while [ "$found" != ' ' ] && read -r now _ </proc/uptime; do
    waited=$((${now%.*} - ${began%.*}))
    [ $waited -le 5 ] || kill -s KILL -- "-$group" $found
    [ $waited -le 20 ] || break
    sleep 0.1
    find_processes
  done
}
