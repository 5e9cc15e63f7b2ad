# Finds the folders that a login as the current user would get from pam_systemd and pam_tmpdir.
uid=$(id -u)
[ ! -O "/run/user/$uid" ] || export XDG_RUNTIME_DIR="/run/user/$uid"
[ ! -S "/run/user/$uid/bus" ] || export DBUS_SESSION_BUS_ADDRESS="unix:path=/run/user/$uid/bus"
if [ -n "$TMPDIR" ] && [ ! -w "$TMPDIR" ]; then
  own=${TMPDIR%/*}/$uid
  [ -O "$own" ] || PATH=/usr/libexec/pam-tmpdir:$PATH pam-tmpdir-helper </dev/null >/dev/null 2>&1
  if [ -O "$own" ]; then export TMPDIR="$own" TMP="$own" TEMPDIR="$own" TEMP="$own"; else unset TMPDIR TMP TEMPDIR TEMP; fi
fi
unset uid own
