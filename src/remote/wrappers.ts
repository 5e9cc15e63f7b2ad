import { randomUUID } from 'node:crypto';
import findOwnFolders from './own-folders.sh';
import { lines, Script, sh } from './script.ts';

/** What belongs to the login: its session, its credentials, and any path in its home. */
const FORGET_LOGIN = sh`unset XDG_RUNTIME_DIR XDG_SESSION_ID XDG_SESSION_TYPE XDG_SESSION_CLASS DBUS_SESSION_BUS_ADDRESS \
  MAIL SSH_AUTH_SOCK KRB5CCNAME $(env | while IFS== read -r name value; do
    case $name in *[!A-Za-z0-9_]* | [0-9]* | PATH | KPROV_*) ;; *) case $value in "$HOME"/*) echo "$name"; esac; esac
  done)`;

/** Runs `script` as `user`, in that user's home. It travels on a descriptor, so no process list shows it. */
export function asUser(user: string, script: Script): Script {
  const end = new Script(randomUUID());
  const inner = sh`cd 2>/dev/null; eval "$(cat <&3)" 3<&-`;
  const start = sh`exec runuser -u ${user} -- sh -c ${inner.text} 3<<'${end}'`;
  return lines([FORGET_LOGIN, start, findOwnFolders(), script, end]);
}

export function withEnvironment(environment: Readonly<Record<string, string>>, script: Script): Script {
  const exports = Object.entries(environment).map(([name, value]) => sh`export ${`${name}=${value}`}`);
  return lines([...exports, script]);
}

/** What `ulimit -f` counts in. */
const BLOCK_BYTES = 512;

/**
 * For scripts that kprov did not write. Their stdout and stderr are pipes, as programs expect, and each closes
 * once `limit` bytes are exceeded. A daemon that keeps one open delays the result by a second at most. They stay open
 * after a TERM, so that a script can clean up at its timeout without dying of SIGPIPE.
 */
export function piped(script: Script, limit: number): Script {
  const blocks = Math.floor(limit / BLOCK_BYTES) + 1;
  const drain = sh`{ (trap '' XFSZ TERM; ulimit -f ${blocks}; exec cat <&6) 2>/dev/null & } 6<&0`;
  // The pipe that brings the status ends when both drains have.
  const conclude = sh`{ read -r status; sleep 1 & nap=$!; { read -r _ <&6; kill $nap; } &
  wait $nap && kill $!; exit "$status"; } 6<&0 2>/dev/null`;
  return sh`{ { { { (eval ${script.text}) 3>&- 4>&- 5>&-; echo $? >&4; } 2>&1 >&3 | ${drain} >&2; } 3>&1 | ${drain} >&5; } 4>&1 |
  ${conclude}; } 5>&1`;
}
