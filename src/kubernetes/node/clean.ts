import { fileContent } from '../../modules/files/readers.ts';
import type { Change } from '../../modules/module.ts';
import { lines, sh } from '../../remote/script.ts';
import { Type } from '../../schema/types.ts';
import { COPIES } from '../control-plane/named-files/copies.ts';
import {
  ADMIN_CONF,
  BEFORE_UPGRADE,
  BUNDLE_FOLDER,
  CRI_SOCKET,
  ETCD_DATA,
  FOUNDING_CA,
  NETWORK_TEST_PENDING,
  RECORD,
  RECORD_FOLDER,
  RENEWED,
  RESTORE_STAGE,
  UNFINISHED,
  UPGRADE_SNAPSHOTS,
} from '../model/paths.ts';
import { deleteRules, ROUTE_PROTOCOL, ROUTES_SCRIPT } from '../network/bridge.ts';
import { CLEAR_NETWORK } from '../network/cni.ts';
import { readRecord } from '../observe/files.ts';
import { oneOf, roleModule, step } from '../role/module.ts';
import { markBegun } from '../role/record.ts';
import removeNetwork from './remove-network.sh';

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

/** Leaves etcd's data, the record and the mark. Packages, images, the host's settings and volumes' data stay for good. */
function dismantle(routesScript: Buffer | undefined): Change[] {
  const apply = lines([
    CLEAR_NETWORK.apply,
    deleteRules(routesScript?.toString()),
    removeNetwork(ROUTES_SCRIPT, ROUTE_PROTOCOL),
  ]);
  return [END_PODS, REMOVE_UNITS, { summary: "remove the pod network's links, routes and firewall rules", apply }];
}

/** What a cleaning has deleted must not come back after a power cut. Each of these may be a disk of its own. */
const SYNC = sh`for folder in /etc /var/lib/kubelet /var/lib/etcd ${RECORD_FOLDER}; do [ ! -d "$folder" ] || sync -f "$folder"; done`;

/** Cleans all but the record, and keeps /etc/kubernetes, `files` and a master's etcd data in the folder `aside`. */
export function settingAside(
  aside: string,
  files: readonly string[],
  isMaster: boolean,
  routesScript: Buffer | undefined,
): Change[] {
  const keepFiles: Change = {
    summary: `keep the node's files in ${aside}`,
    apply: sh`mkdir -p -m 700 ${aside}; cd / # cp 9.1 looks for the --parents of an absolute path in the current folder
      for path in /etc/kubernetes ${RECORD} ${files}; do [ ! -e "$path" ] || cp -a --parents "$path" ${aside}; done; sync -f ${aside}`,
  };
  const keepData: Change = {
    summary: `move etcd's data to ${aside}`,
    apply: sh`for path in ${ETCD_DATA} ${UPGRADE_SNAPSHOTS}*; do [ ! -e "$path" ] || mv "$path" ${aside}; done; ${SYNC}`,
  };
  return [MARK_CLEANING, keepFiles, ...dismantle(routesScript), ...(isMaster ? [keepData] : [])];
}

/** The mark goes last, so that a cleaning that is cut short is recognised. */
export const FORGET = {
  summary: "delete the node's record",
  apply: sh`${SYNC}
    rm -f ${RECORD} ${FOUNDING_CA} ${RENEWED} ${NETWORK_TEST_PENDING}; sync -d ${RECORD_FOLDER}
    rm ${UNFINISHED}; sync -d ${RECORD_FOLDER}`,
} satisfies Change;

/** A new folder for what a node had before a restore. */
export function asideFolder(): string {
  return `${RECORD_FOLDER}/before-restore-${new Date().toISOString().replace(/[-:]|\..*/g, '')}`;
}

const wholeNode = step({
  /** `keep_data` sets a master's etcd data aside, as a restore does. */
  params: { keep_data: Type.Boolean({ default: false }) },
  probe: (_, host) => Promise.all([readRecord(host), host.read(fileContent, ROUTES_SCRIPT)]),
  diff({ keep_data }, [record, routesScript]) {
    if (keep_data) return { changes: [...settingAside(asideFolder(), [], true, routesScript), FORGET] };
    // A worker's /var/lib/etcd is not the cluster's.
    const etcdData = record?.role === 'master' && [ETCD_DATA, `${ETCD_DATA}.part`];
    const apply = sh`rm -rf ${etcdData} ${UPGRADE_SNAPSHOTS}* ${RESTORE_STAGE} ${BUNDLE_FOLDER}
      ${FORGET.apply}`;
    const erase = { summary: "delete the node's record, and a master's etcd data", apply };
    return { changes: [MARK_CLEANING, ...dismantle(routesScript), erase] };
  },
});

export const clean = roleModule(
  {
    name: 'kubernetes_clean',
    summary: 'Takes from a host all that made it a node, or only what belongs to its pod range.',
  },
  oneOf('what', { node: wholeNode, pod_network: step({ diff: () => ({ changes: [CLEAR_NETWORK] }) }) }),
);
