import { lines, sh, type Script } from '../../remote/script.ts';
import type { NodePlan } from '../model/cluster-plan.ts';
import {
  CA_CERTIFICATE,
  ETCD_DATA,
  FOUNDING_CA,
  KUBEADM_FLAGS,
  KUBELET_CONFIG,
  manifestPath,
  PKI,
  RECORD_FOLDER,
  UNFINISHED,
} from '../model/paths.ts';

// kubeadm neither replaces files atomically nor syncs them, and stops at one that it cannot read.
// These scripts run in the same job as kubeadm, so that a controller which dies cannot come between them.

const KUBECONFIGS = ['admin', 'super-admin', 'kubelet', 'bootstrap-kubelet', 'controller-manager', 'scheduler'].map(
  (name) => `/etc/kubernetes/${name}.conf`,
);

/**
 * Drops the credentials of an earlier attempt, and whatever it wrote only half. It ends no pod, and touches neither
 * etcd's data nor a CA that can have signed anything. An etcd that stays at its address keeps its certificates,
 * since the quorum may depend on it.
 */
export function dropLeftovers({ role, ips: [ip] }: NodePlan): Script {
  return lines([
    // A kubelet would put empty files in the place of those that its static pods mount.
    sh`systemctl stop kubelet`,
    sh`rm -f ${KUBECONFIGS} ${PKI}/apiserver.* /var/lib/kubelet/pki/kubelet-client-*`,
    sh`grep -qsF ${`//${ip}:2380`} ${manifestPath('etcd')} || rm -f ${PKI}/etcd/server.* ${PKI}/etcd/peer.*`,
    sh`find ${PKI} /var/lib/kubelet/pki -type f -empty -delete 2>/dev/null || :`,
    role === 'master' &&
      sh`for half in ${PKI}/*.crt ${PKI}/*.key ${PKI}/etcd/*.crt ${PKI}/etcd/*.key; do
        case \${half#${PKI}/} in
          ca.*) [ ! -e ${ETCD_DATA} ] || continue; other=crt ;;
          sa.key) other=pub ;;
          apiserver-*|front-proxy-*|etcd/*) other=crt ;;
          *) continue ;;
        esac
        [ -e "\${half%.*}.key" ] && [ -e "\${half%.*}.$other" ] || rm -f "$half"
      done`,
  ]);
}

/** Notes the CA that kubeadm has just made, so that an unfinished init is not mistaken for a cluster made by hand since. */
export const NOTE_FOUNDING_CA = sh`cp ${CA_CERTIFICATE} ${FOUNDING_CA}.next
sync -d ${CA_CERTIFICATE} ${PKI}/ca.key ${PKI} ${FOUNDING_CA}.next
mv ${FOUNDING_CA}.next ${FOUNDING_CA}; sync -d ${RECORD_FOLDER}`;

/** The mark of an unfinished step goes only once kubeadm's files would outlast a power cut. */
export const MARK_FINISHED = sh`find /etc/kubernetes /var/lib/kubelet/pki ${KUBELET_CONFIG} ${KUBEADM_FLAGS} \
  '(' -type f -o -type d ')' -exec sync -d {} + 2>/dev/null || :
rm ${UNFINISHED}; sync -d ${RECORD_FOLDER}`;
