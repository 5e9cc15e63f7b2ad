# Prints the facts of the host. Each line starts with the name of what it tells.

# shellcheck source=/dev/null
[ ! -r /etc/os-release ] || . /etc/os-release
printf '%s %s\n' id "$ID" like "$ID_LIKE" name "$PRETTY_NAME" version "$VERSION_ID" codename "$VERSION_CODENAME"
printf 'uname '; uname -nrm
printf 'cpus '; nproc
read -r _ memory _ </proc/meminfo; echo "memory $memory"
printf 'virtualization '; systemd-detect-virt 2>/dev/null; echo
while read -r device destination _ _ _ _ _ mask _; do
  [ "$destination$mask" != 0000000000000000 ] || { echo "route $device"; break; }
done </proc/net/route
ip -o address show scope global 2>/dev/null || true
