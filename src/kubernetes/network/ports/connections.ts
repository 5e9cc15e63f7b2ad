import { groupsOf } from '../../../groups-of.ts';
import type { HostReader } from '../../../modules/module.ts';
import { lines, sh, type Script } from '../../../remote/script.ts';
import { queryUncached } from '../../clients/shell.ts';
import type { Finding } from '../../model/finding.ts';
import { blockedPaths, type NetworkPath, type Trial } from './paths.ts';

// A bare host has neither netcat nor Python for certain, but it has bash to connect and systemd to listen.

/** Time for a lost SYN to be sent twice more. */
const CONNECT_SECONDS = 3.5;
const AT_ONCE = 64;
const TIMED_OUT = 124;

/** The listeners end when this folder goes, which it does with the connection at the latest. */
const WORK = sh`"$KPROV_TMP/listeners"`;

/** Waits until the condition holds, for at most so many seconds. */
function awaiting(condition: Script, seconds: number): Script {
  return sh`timeout ${seconds} sh -c ${sh`until ${condition}; do sleep 0.02; done`.text}`;
}

/** Prints `ready` once all are bound. A run without the lock must not take ports that another's kubeadm may need. */
function listen(paths: readonly NetworkPath[], seconds: number): Script {
  const sockets = (protocol: NetworkPath['protocol']): string[] => [
    ...new Set(paths.filter((path) => path.protocol === protocol).map(({ ip, port }) => `--listen=${ip}:${port}`)),
  ];
  const [tcp, udp] = [sockets('tcp'), sockets('udp')];
  const start = sh`SYSTEMD_LOG_TARGET=console SYSTEMD_LOG_LEVEL=info systemd-socket-activate`;
  const allBound = sh`[ "$(grep -c ^Listening log)" = ${tcp.length + udp.length} ]`;
  return sh`[ -n "$KPROV_LOCKED" ] && command -v systemd-socket-activate && mkdir ${WORK} && cd ${WORK} && : >log || exit
    (
      ${lines([
        tcp.length > 0 && sh`${start} --accept ${tcp} /bin/true & tcp=$!`,
        udp.length > 0 && sh`${start} --datagram ${udp} /bin/sh -c ': >arrived' & udp=$!`,
      ])}
      n=0; while [ -e log ] && [ $((n += 1)) -le ${seconds * 10} ]; do sleep 0.1; done
      [ -z "$udp" ] || ! grep -qs systemd-socket /proc/$udp/comm || kill $udp
      [ -z "$tcp" ] || kill $tcp
    ) </dev/null >>log 2>&1 &
    ${awaiting(sh`${allBound} || grep -q ^Failed log`, 3)}
    ${allBound} && echo ready`;
}

/**
 * Prints the index of each path, its status, and bash's complaint. It ends after a batch in which one timed out, so
 * that a refusal comes as soon in a cluster of thousands.
 */
function connect(paths: readonly NetworkPath[]): Script {
  const attempts = paths.map(({ protocol, ip, port }, index) => {
    const action = protocol === 'tcp' ? ': <>"$0"' : 'for _ in 1 2 3; do echo >"$0"; sleep 0.05; done';
    return sh`try ${index} ${action} ${`/dev/${protocol}/${ip}/${port}`} &`;
  });
  const batches = Array.from({ length: Math.ceil(paths.length / AT_ONCE) }, (_, i) =>
    attempts.slice(i * AT_ONCE, (i + 1) * AT_ONCE),
  );
  return lines([
    sh`try() { said=$(timeout ${CONNECT_SECONDS} bash -c "$2" "$3" 2>&1); echo "$1 $? \${said##*: }"; }`,
    ...batches.map(
      (batch) => sh`all=$(${batch} wait); echo "$all"; ! echo "$all" | grep -q ${`^[0-9]* ${TIMED_OUT} `} || exit`,
    ),
  ]);
}

async function tryFrom(source: HostReader, paths: readonly NetworkPath[]): Promise<Trial[]> {
  const output = await queryUncached(source, connect(paths));
  return [...output.matchAll(/^(\d+) (\d+) (.*)/gm)]
    .sort((a, b) => Number(a[1]) - Number(b[1]))
    .flatMap(([, index, status, error = '']): Trial[] => {
      const path = paths[Number(index)];
      if (!path) return [];
      return [{ ...path, outcome: status === '0' ? 'open' : Number(status) === TIMED_OUT ? 'silent' : { error } }];
    });
}

async function tryAll(anyHost: HostReader, paths: readonly NetworkPath[]): Promise<Trial[]> {
  const bySource = [...groupsOf(paths, ({ from }) => from)];
  return (await Promise.all(bySource.map(async ([from, own]) => tryFrom(await anyHost.on(from), own)))).flat();
}

/** Only connects. */
export async function tryPaths(anyHost: HostReader, paths: readonly NetworkPath[]): Promise<Finding[]> {
  return blockedPaths(await tryAll(anyHost, paths));
}

/** Only the target can tell whether a datagram got through. */
async function sendDatagrams(anyHost: HostReader, paths: readonly NetworkPath[]): Promise<Finding[]> {
  const confirm = async (trial: Trial): Promise<Trial> => {
    if (trial.outcome !== 'open' || trial.to === undefined) return trial;
    const hasArrived = sh`[ -e ${WORK}/arrived ]`;
    const said = await queryUncached(
      await anyHost.on(trial.to),
      sh`${awaiting(hasArrived, 2)}; ${hasArrived} || echo lost`,
    );
    return said.includes('lost') ? { ...trial, outcome: 'silent' } : trial;
  };
  return blockedPaths(await Promise.all((await tryAll(anyHost, paths)).map(confirm)));
}

/**
 * Listens for a moment on the `vacant` hosts, in place of the services that they do not have yet. Where that cannot be
 * done, as in a plan, dropped packets still show, but a rejected connection or a lost datagram does not.
 */
export async function tryPathsWithListeners(
  anyHost: HostReader,
  paths: readonly NetworkPath[],
  vacant: ReadonlySet<string>,
): Promise<Finding[]> {
  const busiest = [...groupsOf(paths, ({ from }) => from).values()].reduce(
    (most, { length }) => Math.max(most, length),
    0,
  );
  const seconds = 10 + Math.ceil(busiest / AT_ONCE) * 5;
  const listening = new Set<string | undefined>();
  const unanswered = groupsOf(paths, ({ to, answers }) =>
    !answers && to !== undefined && vacant.has(to) ? to : undefined,
  );
  const started = performance.now();
  try {
    await Promise.all(
      [...unanswered].map(async ([name, own]) => {
        if ((await queryUncached(await anyHost.on(name), listen(own, seconds))).endsWith('ready\n'))
          listening.add(name);
      }),
    );
    const tcp = paths
      .filter(({ protocol }) => protocol === 'tcp')
      .map((path) => ({ ...path, answers: path.answers || listening.has(path.to) }));
    const udp = paths.filter(({ protocol, to }) => protocol === 'udp' && listening.has(to));
    const findings = (await Promise.all([tryPaths(anyHost, tcp), sendDatagrams(anyHost, udp)])).flat();
    // So slow a run may have outlived the listeners, and then a refusal or a lost datagram proves nothing.
    const isCertain = performance.now() - started < seconds * 1000;
    return isCertain ? findings : findings.map((found) => ({ ...found, severity: 'warning' }));
  } finally {
    await Promise.allSettled(
      [...unanswered.keys()].map(async (name) => queryUncached(await anyHost.on(name), sh`rm -rf ${WORK}`)),
    );
  }
}
