# Arguments: ETCD_FOLDER ETCD_MANIFEST. Prints what it finds of the system and its network, each line after a tag.
tell() { { read -r value <"$2"; } 2>/dev/null && echo "$1 $value"; }

tell machine /etc/machine-id
# A container sees the product UUID of the machine under it, which says nothing about the container.
systemd-detect-virt -qc || tell product /sys/class/dmi/id/product_uuid
for module in overlay br_netfilter; do
  grep -qs "^$module " /proc/modules || ! command -v modprobe >/dev/null || modprobe -qn $module || echo "missing $module"
done
path=$(command -v kubeadm) && echo "program $path $(timeout 3 kubeadm version -o short)"
path=$(command -v kubelet) && echo "program $path $(timeout 3 kubelet --version)"
for socket in /run/crio/crio.sock /run/cri-dockerd.sock; do [ ! -S $socket ] || echo "runtime $socket"; done
# shellcheck disable=SC2012
ls -A "$1" 2>/dev/null | sed 's/^/etcd /'
sed -nE 's/^ *image: .*:v?([0-9]+[.][0-9]+[.][0-9]+).*/etcd-version \1/p' "$2"
dmesg --notime --level=crit | sed -n '/[Uu]nder-*voltage detected/s/^/undervoltage /p' | tail -n 1
sed -n 's/^\([0-9a-f]*\)-.* \[stack\]$/stack \1/p' /proc/1/maps
sed -n '2,$s/^/swap /p' /proc/swaps

command -v ip >/dev/null && echo 'has ip'
ip -4 route show | sed 's/^/route /'
ip -4 route show table all exact 0.0.0.0/0 | sed 's/^/default /'
ip -o link show | sed -n 's|^[0-9]*: \([^:@]*\).* link/ether \([^ ]*\).*|mac \1 \2|p'
ss -Hltnp | sed 's/^/listener /'
if [ -n "$HTTPS_PROXY${https_proxy-}" ]; then
  echo "proxy ${NO_PROXY:-${no_proxy-}}"
  ! grep -qsi 'https_proxy\|^EnvironmentFile' /etc/systemd/system/containerd.service.d/*.conf || echo 'has proxied-containerd'
  ! systemctl show-environment | grep -qi ^https_proxy= || echo 'has proxied-containerd'
fi
sed 's/^/forwards /' /proc/sys/net/ipv4/ip_forward
sed 's/^/filters /' /proc/sys/net/bridge/bridge-nf-call-iptables
