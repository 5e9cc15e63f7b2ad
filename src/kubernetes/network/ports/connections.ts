import { groupsOf } from '../../../groups-of.ts';
import type { HostReader } from '../../../modules/module.ts';
import { sh } from '../../../remote/script.ts';
import { queryUncached } from '../../clients/shell.ts';
import type { Finding } from '../../model/finding.ts';
import connect from './connect.sh';
import listen from './listen.sh';
import { blockedPaths, type NetworkPath, type Protocol, type Trial } from './paths.ts';

// A bare host has neither netcat nor Python for certain, but it has bash to connect and systemd to listen.

const AT_ONCE = 64;
const TIMED_OUT = 124;

/** The listeners end when this folder goes, which it does with the connection at the latest. */
const WORK = sh`"$KPROV_TMP/listeners"`;

async function startListeners(host: HostReader, paths: readonly NetworkPath[], seconds: number): Promise<boolean> {
  const options = (protocol: Protocol): string[] => [
    ...new Set(paths.filter((path) => path.protocol === protocol).map(({ ip, port }) => `--listen=${ip}:${port}`)),
  ];
  const [tcp, udp] = [options('tcp'), options('udp')];
  const script = listen(WORK, seconds, tcp.length + udp.length, tcp.join(' '), udp.join(' '));
  return (await queryUncached(host, script)).endsWith('ready\n');
}

async function tryFrom(source: HostReader, paths: readonly NetworkPath[]): Promise<Trial[]> {
  const targets = paths.map(({ protocol, ip, port }) => `/dev/${protocol}/${ip}/${port}`);
  const output = await queryUncached(source, connect(AT_ONCE, targets));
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

const AWAIT_DATAGRAM = sh`timeout 2 sh -c 'until [ -e "$0" ]; do sleep 0.02; done' ${WORK}/arrived
  [ -e ${WORK}/arrived ] || echo lost`;

/** Only the target can tell whether a datagram got through. */
async function sendDatagrams(anyHost: HostReader, paths: readonly NetworkPath[]): Promise<Finding[]> {
  const confirm = async (trial: Trial): Promise<Trial> => {
    if (trial.outcome !== 'open' || trial.to === undefined) return trial;
    const output = await queryUncached(await anyHost.on(trial.to), AWAIT_DATAGRAM);
    return output.includes('lost') ? { ...trial, outcome: 'silent' } : trial;
  };
  return blockedPaths(await Promise.all((await tryAll(anyHost, paths)).map(confirm)));
}

/** Only connects. */
export async function tryPaths(anyHost: HostReader, paths: readonly NetworkPath[]): Promise<Finding[]> {
  return blockedPaths(await tryAll(anyHost, paths));
}

/**
 * Listens for a moment on `newHosts`, in place of the services that they do not have yet. Where that cannot be
 * done, as in a plan, dropped packets still show, but a rejected connection or a lost datagram does not.
 */
export async function tryPathsWithListeners(
  anyHost: HostReader,
  paths: readonly NetworkPath[],
  newHosts: ReadonlySet<string>,
): Promise<Finding[]> {
  const busiest = Math.max(0, ...[...groupsOf(paths, ({ from }) => from).values()].map(({ length }) => length));
  const seconds = 10 + Math.ceil(busiest / AT_ONCE) * 5;
  const listening = new Set<string | undefined>();
  const unanswered = groupsOf(paths, ({ to, answers }) =>
    !answers && to !== undefined && newHosts.has(to) ? to : undefined,
  );
  const started = performance.now();
  try {
    await Promise.all(
      [...unanswered].map(async ([name, own]) => {
        if (await startListeners(await anyHost.on(name), own, seconds)) listening.add(name);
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
