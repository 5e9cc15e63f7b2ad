import { causesById } from '../../model/finding.ts';

/** Skipping this one skips the whole test. It is also what is reported when no host shows a cause. */
export const WHOLE_TEST = 'network-proof';

export const CONNECTIVITY_CAUSES = causesById({
  [WHOLE_TEST]: {
    symptom: 'Every node is Ready, but pods do not reach each other, a Service or DNS, and no host shows why.',
    fix: "Read the logs of the pod network's agent on the nodes named, and check any firewall between them.",
  },
  'proof-pod': {
    symptom: 'A node is Ready, but new pods do not start on it.',
    fix: "Fix what the evidence names. Most often the pod network's plugin cannot give the pod an address.",
  },
  'pod-forwarding-off': {
    symptom: 'Pods on one node reach nothing beyond it.',
    fix: 'Apply with that node in the limit, which sets net.ipv4.ip_forward to 1, and find what turned it off.',
  },
  'pod-bridge-unfiltered': {
    symptom: 'A Service or DNS times out whenever the pod behind it is on the same node as the client.',
    fix: 'Apply with that node in the limit, which loads br_netfilter and sets net.bridge.bridge-nf-call-iptables to 1.',
  },
  'pod-traffic-firewalled': {
    symptom: "The nodes reach each other, but their pods' connections are refused or time out.",
    fix: "Let the host's firewall accept and forward traffic from and to the pod range.",
  },
  'pod-route-missing': {
    symptom: "Pods do not reach those of one other node, since their packets leave by the host's default route.",
    fix: "Read the log of the pod network's agent on that node. With the bridge network, apply without a limit.",
  },
  'pod-tunnel-filtered': {
    symptom: 'Pods reach those on their own node, and no others.',
    fix: "Open the tunnel's UDP port between all nodes, in both directions: on the hosts, and in any security group.",
  },
  'pod-mtu': {
    symptom: 'Connections between pods open, and then stall on TLS or on any large answer.',
    fix: "Give all nodes' links the MTU that the network between them carries, or lower the pod network's MTU.",
  },
  'service-rules-missing': {
    symptom: 'Pods reach each other by address, but no Service answers on one node.',
    fix: "Read the log of that node's kube-proxy pod. Deleting the pod makes it write its rules again.",
  },
  'cluster-dns-answer': {
    symptom: 'CoreDNS answers, but does not know the names of Services.',
    fix: "Read CoreDNS's log, and check that the ConfigMap kube-system/coredns serves the cluster's domain.",
  },
});
