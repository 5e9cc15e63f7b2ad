# Argument: ADDRESS. Prints what decides where a packet to it goes, in sections that a record separator divides.
next() { printf '\036'; }
# saved -t TABLE [OPTION]: prints the table from both of iptables' backends.
saved() {
  for tool in iptables-nft-save iptables-save; do "$tool" "$@" && break; done
  ! grep -qsx "$2" /proc/net/ip_tables_names || iptables-legacy-save "$@"
}

cat /proc/sys/net/ipv4/ip_forward; next
cat /proc/sys/net/bridge/bridge-nf-call-iptables; next
ip -4 route get fibmatch "$1"; next
ip -json -details -statistics link show up; next
saved -t filter -c; next
nft --terse list ruleset | grep -E '^table |^.chain |^.}|hook |drop|reject'; next
{ saved -t nat; nft list table ip kube-proxy; ip -4 address show kube-ipvs0; } | grep -cwF "$1"
