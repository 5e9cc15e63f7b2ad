import { lines, sh, type Script } from '../../remote/script.ts';
import type { Component } from '../model/flags.ts';
import { manifestPath, MANIFESTS } from '../model/paths.ts';
import { healthUrl, START_MINUTES, type StaticPod } from '../model/static-pod.ts';

/** How long the job waits for a new container, and for the old one after a rollback. */
export const WAIT_SECONDS = { next: START_MINUTES * 60, previous: 240 };
/** The status of `replaceScript` when the new pod failed and the old one works again. */
export const ROLLED_BACK = 3;

function giveUpFile(component: Component): Script {
  return sh`"$KPROV_TMP"/${component}.give-up`;
}

export function giveUpScript(component: Component): Script {
  return sh`: >${giveUpFile(component)}`;
}

/**
 * Puts the manifest on stdin in place and waits until a new container is healthy. If that one exits or never gets
 * there, or after `giveUpScript`, it prints the container's last words, runs `putBack` and goes back to `previous`.
 * It is one job on the host, so that the rollback happens even if the controller is gone. A new container shows by its log file, and the
 * kubelet removes those in no set order.
 */
export function replaceScript(
  component: Component,
  node: string,
  next: StaticPod,
  previous: StaticPod | undefined,
  putBack: readonly Script[],
): Script {
  const logs = sh`/var/log/pods/kube-system_${component}-${node}_*/${component}/*.log`;
  const rollBack =
    previous &&
    sh`put "$kept" && $worked && await ${healthUrl(previous)} ${WAIT_SECONDS.previous} patient >/dev/null && exit ${ROLLED_BACK}`;
  return sh`manifest=${manifestPath(component)} kept=${`/etc/kubernetes/.${component}.previous`} draft=${`/etc/kubernetes/.${component}.next`}
    trap 'rm -f "$draft"' EXIT
    rm -f ${giveUpFile(component)}
    umask 077
    started() { stat -c '%W %n' ${logs} 2>/dev/null | sort -n | tail -n 1; }
    put() { known=$(started) since=$(date +%s) && cat "$1" >"$draft" && sync -d "$draft" && mv "$draft" "$manifest" && sync -d ${MANIFESTS}; }
    healthy() { curl -q -fsk --noproxy '*' --max-time 2 -o /dev/null "$1"; }
    await() {
      first= deadline=$(($(date +%s) + $2))
      while [ "$(date +%s)" -lt "$deadline" ]; do
        [ "$3" = patient ] || [ ! -e ${giveUpFile(component)} ] || break
        latest=$(started)
        if [ -n "$latest" ] && [ "$latest" != "$known" ] && [ "\${latest%% *}" -ge "$since" ]; then
          [ "$3" = patient ] || [ "$latest" = "\${first:=$latest}" ] || { echo 'it exited'; return 1; }
          healthy "$1" && return
        fi
        sleep 0.5
      done
      echo 'it did not become healthy'; return 1
    }
    [ ! -e "$manifest" ] || cp "$manifest" "$kept" || exit
    worked=false; ${previous && sh`healthy ${healthUrl(previous)} && worked=true`}
    put /dev/stdin || exit
    echo ${`waiting for the new ${component}`} >&2
    await ${healthUrl(next)} ${WAIT_SECONDS.next} && exit
    cat "\${first#* }" "\${latest#* }" 2>/dev/null | tail -n 500
    echo ${`rolling ${component} back`} >&2
    ${lines(putBack)}
    ${rollBack}
    exit 1`;
}
