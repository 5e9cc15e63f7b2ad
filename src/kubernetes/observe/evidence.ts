import type { HostReader } from '../../modules/module.ts';
import { sh, type Script } from '../../remote/script.ts';
import { runtimeOn, type Runtime } from '../clients/runtime.ts';
import type { Container, Evidence, Run } from '../model/evidence.ts';
import { containerLines, journalLines } from '../model/log-lines.ts';
import { ADMIN_CONF, API_SERVER_MANIFEST, CRI_SOCKET, KUBEADM_FLAGS, KUBELET_CONFIG } from '../model/paths.ts';
import type { PodName } from '../model/pod-names.ts';
import { contact } from './api-contact.ts';
import { servicesOn } from './services.ts';

// Reads what a node's own host knows. It needs no API server, and changes nothing.

const MAX_RUNS = 40;
const LOG_BYTES = { exited: 65_536, other: 4096 };

const SOCKET = sh`sed -nE 's#.*(container-runtime-endpoint=|containerRuntimeEndpoint: )"?unix://([^ "]+).*#\2#p' \
  ${KUBEADM_FLAGS} ${KUBELET_CONFIG} | head -n 1`;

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

export function journal(unit: string, count: number): Script {
  return sh`journalctl --quiet --no-pager --all -o short-unix -n ${count} --unit ${unit}`;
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
  const runtime = runtimeOn(host, (await host.query(SOCKET)).stdout.toString().trim() || CRI_SOCKET);
  const [containers, network] = await Promise.all([runtime.containers(), runtime.networkProblem()]);
  if ('problem' in containers) return { runs: [], runtimeProblem: containers.problem, networkProblem: undefined };
  const newest = containers
    .filter(concerns)
    .sort((a, b) => a.createdAt - b.createdAt)
    .slice(-MAX_RUNS);
  const runs = await Promise.all(newest.map((container) => runOf(host, runtime, container)));
  return { runs, runtimeProblem: undefined, networkProblem: network };
}

/** `endpoint` is for a node that has no kubeconfig yet to name it. */
export async function readEvidence(
  host: HostReader,
  concerns: (pod: PodName) => boolean,
  endpoint?: string,
): Promise<Evidence> {
  const read = async (script: Script): Promise<string> => (await host.query(script)).stdout.toString().trim();
  const [services, runtime, [ofEndpoint, behindProxy, ownApi], texts] = await Promise.all([
    servicesOn(host),
    runtimeEvidence(host, concerns),
    Promise.all(
      [endpoint ? sh`${`https://${endpoint}`}` : ENDPOINT, BEHIND_PROXY, OWN_API].map((url) => contact(host, url)),
    ),
    Promise.all([
      read(journal('kubelet', 400)),
      read(journal('containerd', 300)),
      read(sh`ls /var/lib/kubelet/pods`),
      read(sh`cd /etc/kubernetes/manifests && stat -c '%.3Z %n' *.yaml`),
      read(FLAG_LINES),
      read(CNI_FILE),
      read(PULLED),
    ]),
  ]);
  const [kubeletLog, runtimeLog, podUids, manifests, flagLines, cni, pulled] = texts;
  const [path, ...content] = cni.split('\n');
  return {
    host: host.name,
    ...services,
    ...runtime,
    kubeletLog: journalLines(kubeletLog),
    runtimeLog: journalLines(runtimeLog),
    podUids: podUids.split('\n'),
    manifests: Object.fromEntries(
      [...manifests.matchAll(/^(\S+) (.*)\.yaml$/gm)].map(([, seconds, name = '']) => [name, Number(seconds) * 1000]),
    ),
    flagLines: flagLines.split('\n'),
    cniFile: path ? { path, text: content.join('\n') } : undefined,
    endpoint: ofEndpoint,
    behindProxy,
    ownApi,
    pulled,
  };
}
