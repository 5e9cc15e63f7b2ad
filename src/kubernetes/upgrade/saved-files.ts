import { fileStatus } from '../../modules/files/readers.ts';
import { sh } from '../../remote/script.ts';
import { BEFORE_UPGRADE, KUBEADM_FLAGS, KUBELET_CONFIG } from '../model/paths.ts';
import { step } from '../role/module.ts';

const CREDENTIALS = sh`etc/kubernetes/pki etc/kubernetes/*.conf`;
const SETTINGS = sh`etc/kubernetes/manifests/* ${[KUBELET_CONFIG, KUBEADM_FLAGS].map((path) => path.slice(1))} var/lib/kubelet/instance-config.yaml`;

export const SAVE_FILES = sh`(set -e; cd /; rm -rf ${BEFORE_UPGRADE} ${BEFORE_UPGRADE}.next; mkdir -m 700 ${BEFORE_UPGRADE}.next
  for path in ${CREDENTIALS} ${SETTINGS}; do [ ! -e "$path" ] || cp -a --parents "$path" ${BEFORE_UPGRADE}.next; done
  sync -f ${BEFORE_UPGRADE}.next; mv ${BEFORE_UPGRADE}.next ${BEFORE_UPGRADE}; sync -d /etc/kubernetes)`;

export const SYNC_FILES = sh`sync -f /etc/kubernetes /var/lib/kubelet &&
  mv ${BEFORE_UPGRADE} ${BEFORE_UPGRADE}.next && sync -d /etc/kubernetes && rm -rf ${BEFORE_UPGRADE}.next`;

/** A renewed certificate has a new key, and either may be the one that was lost, so all credentials go back together. */
const PUT_BACK = sh`cd ${BEFORE_UPGRADE}
  find ${CREDENTIALS} -type f | while IFS= read -r path; do
    case $path in *.crt | *.key | *.conf) [ "$(cat "$path")" = "$(cat "/$path" 2>/dev/null)" ] || cp -p "$path" "/$path" ;; esac
  done
  for path in ${SETTINGS}; do [ ! -f "$path" ] || grep -sq '[a-z]' "/$path" || cp -p "$path" "/$path"; done
  cd /; ${SYNC_FILES}`;

/** After a power cut during `kubeadm upgrade`, puts back the files that it may have left empty. */
export const recoverFiles = step({
  probe: (_, host) => host.read(fileStatus, BEFORE_UPGRADE),
  diff: (_, saved) => ({
    changes: saved
      ? [{ summary: 'put back the files that an interrupted upgrade had not synced', apply: PUT_BACK }]
      : [],
  }),
});
