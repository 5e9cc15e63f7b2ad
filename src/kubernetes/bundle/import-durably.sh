# Calls the function `load`, which imports the images, and writes what it has unpacked to disk.
# Before 1.7.26 containerd cannot sync that itself. After a power cut it would take the empty files for complete and never
# unpack them again, so the images of that import go first, with all their names and its lease.
# Arguments: CRI_SOCKET NOTE IMAGE... The file NOTE holds the boot id and the images until they are on disk.
socket=$1 note=$2
shift 2
k8s_ctr() { ctr --address "$socket" --namespace k8s.io "$@"; }
delete_each() { xargs -r ctr --address "$socket" --namespace k8s.io "$1" delete --sync; }

boot=$(cat /proc/sys/kernel/random/boot_id)
if [ -e "$note" ] && read -r earlier unsynced <"$note" && [ "$earlier" != "$boot" ]; then
  k8s_ctr leases list | awk '/containerd.io.gc.expire/ { print $1 }' | delete_each leases
  k8s_ctr images list | awk -v names=" $unsynced " '
    { digest[$1] = $3; if (index(names, " " $1 " ")) lost[$3] }
    END { for (name in digest) if (digest[name] in lost) print name }' | delete_each images
fi
mkdir -p "${note%/*}"; echo "$boot" "$@" >"$note"; sync -f "$note"
load
sync -f "$(containerd config dump 2>/dev/null | sed -n 's/^root = .\(.*\).$/\1/p')"
rm "$note"; sync -d "${note%/*}"
