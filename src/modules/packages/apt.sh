# Defines the functions that run apt and dpkg. Arguments: LOCK_TIMEOUT 'NETWORK_OPTIONS' 'UPDATE_OPTIONS' REFRESH_FAILED.
# shellcheck disable=SC2086
export DEBIAN_FRONTEND=noninteractive DEBIAN_PRIORITY=critical UCF_FORCE_CONFFOLD=1
export APT_LISTCHANGES_FRONTEND=none APT_LISTBUGS_FRONTEND=none NEEDRESTART_MODE=l NEEDRESTART_SUSPEND=1
lock_timeout=$1 network_options=$2 update_options=$3 refresh_failed=$4
error_file=$KPROV_TMP/apt.$$ stamp=$KPROV_STATE/apt-lists-fetched deadline=''

# retry_if_locked COMMAND...: tries again while another program holds one of apt's or dpkg's locks. apt can itself wait for
# only one of the four, and dpkg for none.
retry_if_locked() {
  while :; do
    status=0
    "$@" </dev/null 2>"$error_file" || status=$?
    [ $status != 0 ] && busy=$(grep -m 1 -E 'Could not get lock|(is|was) locked by' "$error_file") || break
    pid=$(echo "$busy" | sed -nE 's/.*(by process|with pid) ([0-9]+).*/\2/p')
    holder="$(cat "/proc/$pid/comm" 2>/dev/null || echo another program) (process ${pid:-unknown})"
    now=$(date +%s)
    [ -n "$deadline" ] || deadline=$((now + lock_timeout))
    if [ "$now" -ge "$deadline" ]; then
      echo "E: $holder still holds the package lock after $lock_timeout s" >&2
      exit 100
    fi
    echo "waiting for $holder to release the package lock"
    sleep 0.5
  done
  cat "$error_file" >&2
  return $status
}

# lists_are_fresh MAX_AGE: whether the lists are younger than that, and than every source and key. They bear the
# servers' dates, so only a stamp can tell when they were fetched.
lists_are_fresh() {
  [ -e "$stamp" ] && [ $(($(date +%s) - $(stat -c %Y "$stamp"))) -lt "$1" ] &&
    ls /var/lib/apt/lists/*_Packages* >/dev/null 2>&1 &&
    [ -z "$(find /etc/apt/sources.list /etc/apt/sources.list.d /etc/apt/keyrings /etc/apt/trusted.gpg* \
      /usr/share/keyrings /var/lib/dpkg/arch -cnewer "$stamp" -print -quit 2>/dev/null)" ]
}

refresh_lists() {
  if lists_are_fresh "$1"; then return; fi
  mkdir -p "$KPROV_STATE" && : >"$stamp.$$" || return
  apt-get update -q $update_options >&2 || { rm -f "$stamp.$$" "$stamp"; return 1; }
  mv "$stamp.$$" "$stamp"
}

# Without Pattern-Only, an unknown name that holds a dot or a plus is taken for a regular expression.
apt_get() {
  apt-get -q -y -o APT::Cmd::Pattern-Only=true -o DPkg::Lock::Timeout=0 -o Dpkg::Use-Pty=0 \
    -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold $network_options "$@"
}

# set_selection hold|install 'NAME...': apt-mark would load every list first.
set_selection() { printf "%s $1\n" $2 | dpkg --set-selections; }

# transaction 'HELD...' ARGUMENT...: finishes what an interrupted dpkg left, runs apt-get, and holds these again.
# A dpkg that was killed leaves its journal. One that gave up, as on a full disk, leaves only packages half done.
transaction() {
  held=$1 outcome=0
  shift
  if ls /var/lib/dpkg/updates/[0-9]* >/dev/null 2>&1 || dpkg-query -W -f '${db:Status-Abbrev}\n' | grep -q '^.[HUF]'; then
    retry_if_locked dpkg --force-confdef --force-confold --configure -a || retry_if_locked apt_get --fix-broken --no-remove install || :
  fi
  retry_if_locked apt_get "$@" || outcome=$?
  [ -z "$held" ] || retry_if_locked set_selection hold "$held"
  exit $outcome
}

# simulate MAX_AGE ARGUMENT...: prints what apt-get would do. Lists that are not fresh are fetched into a scratch folder,
# without the host's update hooks, so that the answer is current and the host is left as it was. An empty age fetches nothing.
simulate() {
  options='-o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o Dir::Log::Planner='
  if [ -n "$1" ] && ! lists_are_fresh "$1"; then
    scratch=$(mktemp -d /var/tmp/kprov-apt.XXXXXXXX) || exit
    trap 'rm -rf "$scratch"' EXIT
    trap 'exit 1' TERM
    chmod 755 "$scratch" && cp -a /var/lib/apt/lists "$scratch/lists" || exit
    printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >"$scratch/conf"
    options="$options -c $scratch/conf -o Dir::State::Lists=$scratch/lists"
    apt-get update -q $update_options $options >&2 </dev/null || exit "$refresh_failed"
  fi
  shift
  apt_get --simulate $options "$@" </dev/null
}
