import type { HostReader } from '../../modules/module.ts';
import { sh, type Script } from '../../remote/script.ts';
import { runtimeOn, type Runtime } from '../clients/runtime.ts';
import type { Contact, Container, Evidence, Run } from '../model/evidence.ts';
import { containerLines, type LogLine } from '../model/log-lines.ts';
import { ADMIN_CONF, API_SERVER_MANIFEST, CA_CERTIFICATE, KUBEADM_FLAGS } from '../model/paths.ts';
import type { PodName } from '../model/pod-names.ts';
import { kubeletSettings } from './components.ts';
import { awaitAll, outputOf } from './reads.ts';
import { servicesOn } from './services.ts';

// Reads what a node's own host knows. It needs no API server, and changes nothing.

const MAX_RUNS = 40;
const LOG_BYTES = { exited: 65_536, other: 4096 };

const FLAG_LINES = sh`grep -sH -e '^[^#]*--' ${KUBEADM_FLAGS} /etc/default/kubelet /etc/sysconfig/kubelet \
  $(systemctl show --value -p FragmentPath -p DropInPaths kubelet) /dev/null`;

const CNI_FILE = sh`for file in /etc/cni/net.d/*; do
  case $file in *.conf | *.conflist | *.json) [ ! -f "$file" ] || { echo "$file"; exec head -c 65536 "$file"; } ;; esac
done`;

const ENDPOINT = sh`$(sed -n 's/^ *server: //p' ${ADMIN_CONF} /etc/kubernetes/kubelet.conf /etc/kubernetes/bootstrap-kubelet.conf 2>/dev/null | head -n 1)`;
const BEHIND_PROXY = sh`$(sed -nE 's#^ *server [^ ]+ ([^ ]+).*#https://\1#p' /etc/haproxy/kprov-api-proxy.cfg 2>/dev/null | head -n 1)`;
const OWN_API = sh`$(sed -n 's#.*advertise-address.endpoint: #https://#p' ${API_SERVER_MANIFEST} 2>/dev/null)`;

/** The bytes of the layers that are being downloaded. */
export const PULLED = sh`root=$(sed -nE "s/^root *= *.(.*).$/\1/p" /etc/containerd/config.toml 2>/dev/null)
  stat -c %s "\${root:-/var/lib/containerd}"/io.containerd.content.v1.content/ingest/*/data 2>/dev/null`;

/** The unit's last lines, without what systemd says about it. */
export async function readJournal(host: HostReader, unit: string, count: number): Promise<LogLine[]> {
  const log = await outputOf(host, sh`journalctl --quiet --no-pager --all -o short-unix -n ${count} --unit ${unit}`);
  const matches = [...log.matchAll(/^(\d+\.\d+) \S+ (?!systemd\[1\])\S+: (.*)/gm)];
  return matches.map(([, seconds, text = '']) => ({ at: Number(seconds) * 1000, text }));
}

async function runOf(host: HostReader, runtime: Runtime, container: Container): Promise<Run> {
  const { id, namespace, pod, podUid, name, attempt, state } = container;
  const path = `/var/log/pods/${namespace}_${pod}_${podUid}/${name}/${attempt}.log`;
  const [ending, log] = await Promise.all([
    state === 'exited' ? runtime.endingOf(id) : undefined,
    host.query(sh`tail -c ${state === 'exited' ? LOG_BYTES.exited : LOG_BYTES.other} ${path}`),
  ]);
  return { ...container, ending, log: containerLines(log.stdout.toString()) };
}

async function runtimeEvidence(
  host: HostReader,
  concerns: (pod: PodName) => boolean,
): Promise<Pick<Evidence, 'runs' | 'runtimeProblem' | 'networkProblem'>> {
  const runtime = runtimeOn(host, (await kubeletSettings(host)).socket);
  const [containers, networkProblem] = await Promise.all([runtime.containers(), runtime.networkProblem()]);
  if ('problem' in containers) return { runs: [], runtimeProblem: containers.problem, networkProblem: undefined };
  const newest = containers
    .filter(concerns)
    .sort((a, b) => a.createdAt - b.createdAt)
    .slice(-MAX_RUNS);
  const runs = await Promise.all(newest.map((container) => runOf(host, runtime, container)));
  return { runs, runtimeProblem: undefined, networkProblem };
}

/** Asks an API server whether it is ready. Undefined where `url` comes out empty. */
async function contact(host: HostReader, url: Script | string, wrapper?: Script): Promise<Contact | undefined> {
  const { status, stdout, stderr } = await host.query(
    sh`url=${url}; [ -n "$url" ] || exit 0; echo "$url"
    if [ -r ${CA_CERTIFICATE} ]; then set -- --cacert ${CA_CERTIFICATE}; else set -- --insecure; fi
    exec ${wrapper} curl -q -sSv "$@" --noproxy '*' --max-time 2 -o /dev/null -w '%{http_code}\n%{time_connect}' "$url/readyz"`,
    { slow: true },
  );
  const [address, code, connectedAfter] = stdout.toString().split('\n');
  if (!address || status === 127) return undefined;
  const log = stderr.toString();
  const error = /^\* +(connect to .* failed: .*)/m.exec(log)?.[1] ?? /^curl: \(\d+\) (.*)/m.exec(log)?.[1] ?? '';
  return {
    url: address,
    status: Number(code),
    connected: Number(connectedAfter) > 0,
    code: status,
    error: error.replace(/ from \S+ port \d+/, ''),
  };
}

/** The same from inside a running container's network, to the Service that its environment names. */
export function contactFrom(host: HostReader, container: string): Promise<Contact | undefined> {
  const pid = sh`$(cat /run/containerd/io.containerd.runtime.v2.task/k8s.io/${container}/init.pid)`;
  const url = sh`$(tr '\0' '\n' <"/proc/${pid}/environ" | sed -n 's#^KUBERNETES_PORT=tcp:#https:#p')`;
  return contact(host, url, sh`nsenter --net --target "${pid}"`);
}

/** `endpoint` is for a node that has no kubeconfig yet to name it. */
export async function readEvidence(
  host: HostReader,
  concerns: (pod: PodName) => boolean,
  endpoint?: string,
): Promise<Evidence> {
  const { services, runtime, manifests, cni, ...rest } = await awaitAll({
    services: servicesOn(host),
    runtime: runtimeEvidence(host, concerns),
    endpoint: contact(host, endpoint ? `https://${endpoint}` : ENDPOINT),
    behindProxy: contact(host, BEHIND_PROXY),
    ownApi: contact(host, OWN_API),
    kubeletLog: readJournal(host, 'kubelet', 400),
    runtimeLog: readJournal(host, 'containerd', 300),
    podUids: outputOf(host, sh`ls /var/lib/kubelet/pods`).then((text) => text.split('\n')),
    manifests: outputOf(host, sh`cd /etc/kubernetes/manifests && stat -c '%.3Z %n' *.yaml`),
    flagLines: outputOf(host, FLAG_LINES).then((text) => text.split('\n')),
    cni: outputOf(host, CNI_FILE),
    pulled: outputOf(host, PULLED),
  });
  const [path, ...content] = cni.split('\n');
  return {
    host: host.name,
    ...services,
    ...runtime,
    ...rest,
    manifests: Object.fromEntries(
      [...manifests.matchAll(/^(\S+) (.*)\.yaml$/gm)].map(([, seconds, name = '']) => [name, Number(seconds) * 1000]),
    ),
    cniFile: path ? { path, text: content.join('\n') } : undefined,
  };
}
