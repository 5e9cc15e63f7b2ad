import type { Component } from './flags.ts';

export const PROGRAM_FOLDERS = ['/usr/bin', '/usr/local/bin'];
export const PKI = '/etc/kubernetes/pki';
export const CA_CERTIFICATE = `${PKI}/ca.crt`;

export const SERVING_CERTIFICATE = `${PKI}/apiserver.crt`;

const inPki = (names: string[]): string[] => names.map((name) => `${PKI}/${name}.crt`);
export const AUTHORITIES = inPki(['ca', 'front-proxy-ca', 'etcd/ca']);

/** Those that `kubeadm certs renew` renews, each in a file of its own or inside a kubeconfig. */
export const LEAVES = [
  ...inPki(['apiserver', 'apiserver-etcd-client', 'apiserver-kubelet-client', 'front-proxy-client']),
  ...inPki(['etcd/server', 'etcd/peer', 'etcd/healthcheck-client']),
  ...['admin', 'super-admin', 'controller-manager', 'scheduler'].map((name) => `/etc/kubernetes/${name}.conf`),
];

/** Whether the file is one of `LEAVES`, or the key of one. */
export function isLeafOrKey(path: string): boolean {
  return LEAVES.includes(path.replace(/\.key$/, '.crt'));
}

/** What all masters share. kubeadm makes each master's own certificates from these. */
export const SHARED_PKI = [
  'ca.crt',
  'ca.key',
  'sa.key',
  'sa.pub',
  'front-proxy-ca.crt',
  'front-proxy-ca.key',
  'etcd/ca.crt',
  'etcd/ca.key',
].map((name) => `${PKI}/${name}`);
export const ADMIN_CONF = '/etc/kubernetes/admin.conf';

export const KUBELET_CONF = '/etc/kubernetes/kubelet.conf';

export const KUBELET_CERTIFICATE = '/var/lib/kubelet/pki/kubelet-client-current.pem';
export const ROOT_KUBECONFIG = '/root/.kube/config';

export const MANIFESTS = '/etc/kubernetes/manifests';
export const API_SERVER_MANIFEST = manifestPath('kube-apiserver');

export function manifestPath(component: Component): string {
  return `${MANIFESTS}/${component}.yaml`;
}

export const ETCD_FOLDER = '/var/lib/etcd';
export const ETCD_DATA = `${ETCD_FOLDER}/member`;

export const CRI_SOCKET = '/run/containerd/containerd.sock';
export const REGISTRIES_FOLDER = '/etc/containerd/certs.d';

export const CONTAINERD_CONFIG = '/etc/containerd/config.toml';

/** containerd has its own copy of the proxy settings, so that it changes only in a rolling update. */
export const CONTAINERD_PROXY_FILE = '/etc/containerd/proxy.env';
export const CONTAINERD_PROXY_DROP_IN = '/etc/systemd/system/containerd.service.d/kprov-proxy.conf';

export const KUBELET_ARGS = '/etc/default/kubelet';
export const RPM_KUBELET_ARGS = '/etc/sysconfig/kubelet';
export const KUBELET_CONFIG = '/var/lib/kubelet/config.yaml';

export const INSTANCE_CONFIG = '/var/lib/kubelet/instance-config.yaml';

/** kubeadm writes it once, so the recorded copy is the only source for what it should hold. */
export const KUBEADM_FLAGS = '/var/lib/kubelet/kubeadm-flags.env';

/** The record keeps these as they were when the node last worked, for a rollback. */
export const KEPT_FILES = [CONTAINERD_CONFIG, KUBELET_ARGS, RPM_KUBELET_ARGS, KUBELET_CONFIG, KUBEADM_FLAGS];

export const RECORD_FOLDER = '/var/lib/kprov/kubernetes';
export const RECORD = `${RECORD_FOLDER}/node.json`;
/** Exists while a node is between two states, and holds the step that it is in. */
export const UNFINISHED = `${RECORD_FOLDER}/unfinished`;

/** A copy of the CA's certificate on the cluster's first nodes, which identifies the cluster while the record has no fingerprint. */
export const FOUNDING_CA = `${RECORD_FOLDER}/founding-ca.crt`;

/** A backup, unpacked on the first master until that has started from it. */
export const RESTORE_STAGE = `${RECORD_FOLDER}/restore`;
/** How the paths of the snapshots from before upgrades begin. */
export const UPGRADE_SNAPSHOTS = `${RECORD_FOLDER}/etcd-before-`;

/** Holds the time of a renewal, until the control plane has restarted with the new certificates. */
export const RENEWED = `${RECORD_FOLDER}/renewed`;

/** Exists from the download of a new containerd until the node's update is over. */
export const UPDATE_FOLDER = `${RECORD_FOLDER}/containerd-update-v1`;
/** Each holds package files, `config.toml`, and `package`: one line with the main package's name and version. */
export const NEW_FOLDER = `${UPDATE_FOLDER}/new`;
export const OLD_FOLDER = `${UPDATE_FOLDER}/old`;
/** Holds `installing` or `installed`. A rollback removes it. */
export const STAGE_FILE = `${UPDATE_FOLDER}/stage`;

/** Exists from a change to the node or its network until the connectivity test has passed. The name carries the format's version. */
export const NETWORK_TEST_PENDING = `${RECORD_FOLDER}/unproven-v1`;

/**
 * Holds the node's files by path, from before `kubeadm upgrade` until the new ones are on disk. kubeadm rewrites
 * certificates, kubeconfigs and manifests and syncs none, so a power cut can leave them empty.
 */
export const BEFORE_UPGRADE = '/etc/kubernetes/.before-upgrade-v1';

/** What a node keeps of a bundle. The role's `kubernetes_bundle_apt` names the apt.conf in it. */
export const BUNDLE_FOLDER = '/var/lib/kprov/bundle';
