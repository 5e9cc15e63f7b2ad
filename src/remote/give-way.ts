import { sh, type Script } from './script.ts';

/**
 * A job holds the host's lock for as long as it runs, even once its own run has ended.
 * This is for one that the next run can repeat, and that may wait in vain. It is ended, as by its timeout, once another run
 * has waited so many seconds for it. The watcher does not show among the commands that the other run names.
 */
export function giveWayAfter(seconds: number): Script {
  return sh`(
    left=${seconds}
    while env -u KPROV_TMP sleep 1 && kill -0 $$; do
      [ ! -e "$KPROV_TMP/awaited" ] || [ $((left -= 1)) -gt 0 ] || kill -s TERM 0
    done
  ) </dev/null >/dev/null 2>&1 &`;
}
