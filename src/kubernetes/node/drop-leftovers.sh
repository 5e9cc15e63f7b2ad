# Arguments: ROLE NODE_IP PKI_FOLDER ETCD_MANIFEST ETCD_DATA
# kubeadm neither replaces files atomically nor syncs them, and stops at one that it cannot read. So this drops the
# credentials of an earlier attempt, and whatever it wrote only half. It ends no pod, and touches neither etcd's data nor
# a CA that can have signed anything.
role=$1 ip=$2 pki=$3 etcd_manifest=$4 etcd_data=$5
# A kubelet would put empty files in the place of those that its static pods mount.
systemctl stop kubelet
for name in admin super-admin kubelet bootstrap-kubelet controller-manager scheduler; do rm -f "/etc/kubernetes/$name.conf"; done
rm -f "$pki"/apiserver.* /var/lib/kubelet/pki/kubelet-client-*
# An etcd that stays at its address keeps its certificates, since the quorum may depend on it.
grep -qsF "//$ip:2380" "$etcd_manifest" || rm -f "$pki"/etcd/server.* "$pki"/etcd/peer.*
find "$pki" /var/lib/kubelet/pki -type f -empty -delete 2>/dev/null || :
[ "$role" = master ] || return 0
for half in "$pki"/*.crt "$pki"/*.key "$pki"/etcd/*.crt "$pki"/etcd/*.key; do
  case ${half#"$pki"/} in
    ca.*) [ ! -e "$etcd_data" ] || continue; other=crt ;;
    sa.key) other=pub ;;
    apiserver-* | front-proxy-* | etcd/*) other=crt ;;
    *) continue ;;
  esac
  [ -e "${half%.*}.key" ] && [ -e "${half%.*}.$other" ] || rm -f "$half"
done
