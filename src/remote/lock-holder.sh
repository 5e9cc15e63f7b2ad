# The lock file's first line is the holder's name. Its second is `1 SINCE DISPATCHER_PID KPROV_TMP`, where 1 is the format.
lock=/run/kprov/lock
[ -O /etc/passwd ] || lock=$KPROV_STATE/lock

# Prints who holds the host's lock, if anyone does. It reads the kernel's table, so it never gets in a writer's way.
print_holder() {
  [ -s "$lock" ] || return 0
  # shellcheck disable=SC2046
  set -- $(stat -c '%d %i' "$lock")
  id=$(printf '%02x:%02x:%s' $(($1 >> 8 & 4095)) $(($1 & 255 | $1 >> 12 & 1048320)) "$2")
  ! grep -qsh "FLOCK.* $id " /proc/locks /proc/[0-9]*/fdinfo/9 || printf %s "$(head -n 1 "$lock")"
}
