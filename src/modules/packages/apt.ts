import { sh, type Part, type Script } from '../../remote/script.ts';
import { USE_PROXY } from '../network/proxy.ts';
import type { SweepStep } from './request.ts';

/** Seconds for which lists serve without being fetched again, unless a source or key changes. */
export const DEFAULT_LIST_AGE = 24 * 3600;
export const DEFAULT_LOCK_TIMEOUT = 300;
/** The status of a script whose lists could not all be fetched. */
export const REFRESH_FAILED = 90;

/**
 * Defines `patiently COMMAND...`, which tries again while another program holds one of apt's or dpkg's locks.
 * apt can itself wait for only one of the four, and dpkg for none.
 */
export function prelude(lockTimeout: number): Script {
  return sh`export DEBIAN_FRONTEND=noninteractive DEBIAN_PRIORITY=critical UCF_FORCE_CONFFOLD=1
  export APT_LISTCHANGES_FRONTEND=none APT_LISTBUGS_FRONTEND=none NEEDRESTART_MODE=l NEEDRESTART_SUSPEND=1
  ${USE_PROXY}
  complaints=$KPROV_TMP/apt.$$ patience=${lockTimeout} deadline=
  patiently() {
    while :; do
      status=0
      "$@" </dev/null 2>"$complaints" || status=$?
      [ $status != 0 ] && busy=$(grep -m 1 -E 'Could not get lock|(is|was) locked by' "$complaints") || break
      pid=$(echo "$busy" | sed -nE 's/.*(by process|with pid) ([0-9]+).*/\2/p')
      holder="$(cat "/proc/$pid/comm" 2>/dev/null || echo another program) (process \${pid:-unknown})"
      now=$(date +%s)
      [ -n "$deadline" ] || deadline=$((now + patience))
      if [ "$now" -ge "$deadline" ]; then
        echo "E: $holder still holds the package lock after $patience s" >&2
        exit 100
      fi
      echo "waiting for $holder to release the package lock"
      sleep 0.5
    done
    cat "$complaints" >&2
    return $status
  }`;
}

export const APT_LISTS = '/var/lib/apt/lists';
/** A change to one of these outdates the lists. */
export const LIST_SOURCES = ['/etc/apt', '/usr/share/keyrings', '/var/lib/dpkg/arch'].map((path) => ({
  path,
  input: true,
}));

/** Also sets `$stamp`. The lists bear the servers' dates, so only a stamp can tell when they were fetched. */
function listsAreFresh(maxAge: number): Script {
  return sh`{ stamp=$KPROV_STATE/apt-lists-fetched
    [ -e "$stamp" ] && [ $(($(date +%s) - $(stat -c %Y "$stamp"))) -lt ${maxAge} ] &&
    ls /var/lib/apt/lists/*_Packages* >/dev/null 2>&1 &&
    [ -z "$(find /etc/apt/sources.list /etc/apt/sources.list.d /etc/apt/keyrings /etc/apt/trusted.gpg* \
      /usr/share/keyrings /var/lib/dpkg/arch -cnewer "$stamp" -print -quit 2>/dev/null)" ]; }`;
}

/** Prints `fresh` or nothing. */
export function askListsFresh(maxAge: number): Script {
  return sh`if ${listsAreFresh(maxAge)}; then echo fresh; fi`;
}

/** kprov's retries start apt anew, which asks every repository again, so apt itself repeats a single request once. */
export const APT_NETWORK = sh`-o Acquire::Retries=1 -o Acquire::http::Timeout=20 -o Acquire::https::Timeout=20`;

/** Without the error mode, apt only warns of a repository that it cannot reach or verify, and exits with 0. */
export const UPDATE_OPTIONS = sh`-o APT::Update::Error-Mode=any -o Acquire::Languages=none ${APT_NETWORK}`;
const UPDATE = sh`apt-get update -q ${UPDATE_OPTIONS}`;

/** Fetches the lists unless they are younger than `maxAge` seconds and than every source and key. */
export function refreshLists(maxAge: number, lockTimeout: number): Script {
  return sh`(
  ${prelude(lockTimeout)}
  refresh() {
    if ${listsAreFresh(maxAge)}; then return; fi
    mkdir -p "$KPROV_STATE" && : >"$stamp.$$" || return
    ${UPDATE} >&2 || { rm -f "$stamp.$$" "$stamp"; return 1; }
    mv "$stamp.$$" "$stamp"
  }
  patiently refresh >&2 || exit ${REFRESH_FAILED}
)`;
}

/** Without Pattern-Only, an unknown name that holds a dot or a plus is taken for a regular expression. */
const APT_GET = sh`apt-get -q -y -o APT::Cmd::Pattern-Only=true -o DPkg::Lock::Timeout=0 -o Dpkg::Use-Pty=0 \
  -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold ${APT_NETWORK}`;

/** A dpkg that was killed leaves its journal. One that gave up, as on a full disk, leaves only packages half done. */
const DPKG_UNFINISHED = sh`ls /var/lib/dpkg/updates/[0-9]* >/dev/null 2>&1 ||
  dpkg-query -W -f '\${db:Status-Abbrev}\n' | grep -q '^.[HUF]'`;

/** One run of apt-get, after finishing whatever an interrupted dpkg left, followed by holding `keepHeld` again. */
export function transaction(args: Part, keepHeld: readonly string[], lockTimeout: number): Script {
  return sh`${prelude(lockTimeout)}
  if ${DPKG_UNFINISHED}; then
    patiently dpkg --force-confdef --force-confold --configure -a ||
      patiently ${APT_GET} --fix-broken --no-remove install || :
  fi
  outcome=0
  patiently ${APT_GET} ${args} || outcome=$?
  ${keepHeld.length > 0 && select(keepHeld, 'hold')}
  exit $outcome`;
}

/** apt-mark would load every list first. */
function select(names: readonly string[], selection: 'hold' | 'install'): Script {
  return sh`mark() { printf '%s\n' ${names.map((name) => `${name} ${selection}`)} | dpkg --set-selections; }
  patiently mark`;
}

export function setHolds(names: readonly string[], held: boolean, lockTimeout: number): Script {
  return sh`${prelude(lockTimeout)}
  ${select(names, held ? 'hold' : 'install')}`;
}

/**
 * Prints what apt-get would do. Lists that are not fresh are fetched into a scratch folder, without the host's
 * update hooks, so that the answer is current and the host is left as it was. An undefined age fetches nothing.
 */
export function simulation(args: Part, maxAge: number | undefined): Script {
  const fetch = sh`if ! ${listsAreFresh(maxAge ?? 0)}; then
    scratch=$(mktemp -d /var/tmp/kprov-apt.XXXXXXXX) || exit
    trap 'rm -rf "$scratch"' EXIT
    trap 'exit 1' TERM
    chmod 755 "$scratch" && cp -a /var/lib/apt/lists "$scratch/lists" || exit
    printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >"$scratch/conf"
    set -- "$@" -c "$scratch/conf" -o "Dir::State::Lists=$scratch/lists"
    ${USE_PROXY}
    ${UPDATE} "$@" >&2 </dev/null || exit ${REFRESH_FAILED}
  fi`;
  return sh`set -- -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o Dir::Log::Planner=
  ${maxAge !== undefined && fetch}
  ${APT_GET} --simulate "$@" ${args} </dev/null`;
}

export function parseSimulation(output: string): SweepStep[] {
  return [...output.matchAll(/^(Inst|Remv|Purg) (\S+)(?: \[\S+\])?(?: \((\S+))?/gm)].map(
    ([, action, name = '', version]) => ({ action: action === 'Inst' ? 'install' : 'remove', name, version }),
  );
}
