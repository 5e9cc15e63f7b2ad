import { ROUTE_PROTOCOL, ROUTES_SCRIPT } from '../../../kubernetes/bridge.ts';
import { CRI_SOCKET } from '../../../kubernetes/cri.ts';
import { COPIES } from '../../../kubernetes/named-files.ts';
import {
  ADMIN_CONF,
  ETCD_DATA,
  markBegun,
  RECORD,
  RECORD_FOLDER,
  RESTORE_STAGE,
  UNFINISHED,
  UPGRADE_SNAPSHOTS,
} from '../../../kubernetes/record.ts';
import { asideFolder } from '../../../kubernetes/restore-plan.ts';
import { sh } from '../../../remote/script.ts';
import { fields, Type } from '../../../schema/types.ts';
import { defineModule, type Change } from '../../module.ts';
import { CLEAR_NETWORK } from '../deleted-node.ts';
import { UNPROVEN } from '../proof/mark.ts';
import { BEFORE_UPGRADE } from '../upgrade-files.ts';

const UNITS = ['kprov-floating-ip', 'kprov-api-proxy', 'kprov-pod-routes'].map((name) => `${name}.service`);

const MARK_CLEANING: Change = { summary: 'mark the cleaning as begun', apply: markBegun('clean') };

/**
 * kubeadm unmounts every volume before it deletes the kubelet's folder, and stops if one stays mounted. Without
 * admin.conf it does not wait for an API server that may be gone.
 */
const END_PODS: Change = {
  summary: "end all pods, and delete the node's credentials and certificates",
  apply: sh`rm -rf ${COPIES} ${BEFORE_UPGRADE}*
    command -v kubeadm >/dev/null || exit 0
    systemctl disable --quiet --now kubelet; systemctl start containerd || :
    rm -f ${ADMIN_CONF}
    kubeadm reset phase cleanup-node --cleanup-tmp-dir --cri-socket ${`unix://${CRI_SOCKET}`}`,
};

const REMOVE_UNITS: Change = {
  summary: "remove kprov's services",
  apply: sh`for unit in ${UNITS}; do
      [ ! -e "/etc/systemd/system/$unit" ] || { systemctl disable --quiet --now "$unit"; rm "/etc/systemd/system/$unit"; }
    done
    systemctl daemon-reload
    rm -f /etc/haproxy/kprov* /etc/keepalived/kprov*`,
};

/** The script that made the bridge network's rules also says which they are. */
const REMOVE_NETWORK: Change = {
  summary: "remove the pod network's links, routes and firewall rules",
  apply: sh`${CLEAR_NETWORK.apply}
    set +e
    sed -n 's/^iptables .* || \(iptables .*\) -A \(.*\) || status=1$/\1 -D \2/p' ${ROUTES_SCRIPT} | sh
    rm -f ${ROUTES_SCRIPT} /etc/cni/net.d/10-calico.conflist /etc/cni/net.d/calico-kubeconfig /etc/cni/net.d/05-cilium.conflist
    rm -rf /var/lib/calico
    ip route flush proto ${ROUTE_PROTOCOL}
    for link in kube-ipvs0 vxlan.calico cilium_host cilium_vxlan; do ip link del "$link"; done
    for tool in iptables ip6tables; do
      rules=$("$tool-save") && printf '%s\n' "$rules" | grep -Ev '(^:|-[Ajg] )(KUBE-|FLANNEL-|CNI-|cali-|(OLD_)?CILIUM_)' | "$tool-restore" -w
    done
    nft delete table ip kube-proxy; nft delete table ip6 kube-proxy
    true`,
};

/** Leaves etcd's data, the record and the mark. Packages, images, the host's settings and volumes' data stay for good. */
const DISMANTLE: readonly Change[] = [END_PODS, REMOVE_UNITS, REMOVE_NETWORK];

/** What a cleaning has deleted must not come back after a power cut. Each of these may be a disk of its own. */
const SYNC = sh`for folder in /etc /var/lib/kubelet /var/lib/etcd ${RECORD_FOLDER}; do [ ! -d "$folder" ] || sync -f "$folder"; done`;

/** Cleans all but the record, and keeps /etc/kubernetes, `files` and a master's etcd data in the folder `aside`. */
export function settingAside(aside: string, files: readonly string[], isMaster: boolean): Change[] {
  const keepFiles: Change = {
    summary: `keep the node's files in ${aside}`,
    apply: sh`mkdir -p -m 700 ${aside}; cd / # cp 9.1 looks for the --parents of an absolute path in the current folder
      for path in /etc/kubernetes ${RECORD} ${files}; do [ ! -e "$path" ] || cp -a --parents "$path" ${aside}; done; sync -f ${aside}`,
  };
  const keepData: Change = {
    summary: `move etcd's data to ${aside}`,
    apply: sh`for path in ${ETCD_DATA} ${UPGRADE_SNAPSHOTS}*; do [ ! -e "$path" ] || mv "$path" ${aside}; done; ${SYNC}`,
  };
  return [MARK_CLEANING, keepFiles, ...DISMANTLE, ...(isMaster ? [keepData] : [])];
}

/** The mark goes last, so that a cleaning that is cut short is known for one. */
export const FORGET = {
  summary: "delete the node's record",
  apply: sh`${SYNC}
    rm -f ${RECORD} ${RECORD_FOLDER}/founding-ca.crt ${RECORD_FOLDER}/renewed ${UNPROVEN}; sync -d ${RECORD_FOLDER}
    rm ${UNFINISHED}; sync -d ${RECORD_FOLDER}`,
} satisfies Change;

export const clean = defineModule({
  name: 'kubernetes_clean',
  summary: 'Takes from a host all that made it a node.',
  params: fields({
    keep_data: Type.Boolean({ default: false, description: "Set a master's etcd data aside, as a restore does." }),
  }),
  probe: () => undefined,
  diff({ keep_data }) {
    if (keep_data) return { changes: [...settingAside(asideFolder(), [], true), FORGET] };
    // A worker's /var/lib/etcd is not the cluster's.
    const erase = sh`if grep -sq '"role": "master"' ${RECORD}; then rm -rf ${ETCD_DATA} ${ETCD_DATA}.part; fi
      rm -rf ${UPGRADE_SNAPSHOTS}* ${RESTORE_STAGE} /var/lib/kprov/bundle
      ${FORGET.apply}`;
    return {
      changes: [
        MARK_CLEANING,
        ...DISMANTLE,
        { summary: "delete the node's record, and a master's etcd data", apply: erase },
      ],
    };
  },
});
