# Arguments: ROUTES_SCRIPT ROUTE_PROTOCOL. Removes what kube-proxy and any of the pod networks may have left.
set +e
rm -f "$1" /etc/cni/net.d/10-calico.conflist /etc/cni/net.d/calico-kubeconfig /etc/cni/net.d/05-cilium.conflist
rm -rf /var/lib/calico
ip route flush proto "$2"
for link in kube-ipvs0 vxlan.calico cilium_host cilium_vxlan; do ip link del "$link"; done
for tool in iptables ip6tables; do
  rules=$("$tool-save") && printf '%s\n' "$rules" | grep -Ev '(^:|-[Ajg] )(KUBE-|FLANNEL-|CNI-|cali-|(OLD_)?CILIUM_)' | "$tool-restore" -w
done
nft delete table ip kube-proxy; nft delete table ip6 kube-proxy
true
