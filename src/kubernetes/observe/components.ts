import { TaskFailure, type HostReader } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { runtimeOn } from '../clients/runtime.ts';
import { fingerprint, nodeNameIn } from '../model/certificates.ts';
import type { Components, RuntimeSettings } from '../model/components.ts';
import type { NodeState } from '../model/node-state.ts';
import {
  ADMIN_CONF,
  CRI_SOCKET,
  INSTANCE_CONFIG,
  KUBEADM_FLAGS,
  KUBELET_ARGS,
  KUBELET_CONF,
  KUBELET_CONFIG,
  ROOT_KUBECONFIG,
  RPM_KUBELET_ARGS,
} from '../model/paths.ts';
import type { NodeRole } from '../model/record.ts';
import { compareVersions } from '../model/versions.ts';
import { readControlPlane } from './control-plane.ts';
import { outputOf } from './reads.ts';

/** No key and no token leaves the host. */
export async function observeComponents(
  host: HostReader,
  role: NodeRole,
  { has, certificates = [] }: Pick<NodeState, 'has' | 'certificates'>,
): Promise<Components> {
  const [kubelet, servers, rootKubeconfig, curl, controlPlane] = await Promise.all([
    kubeletSettings(host),
    clustersIn(host, [KUBELET_CONF, BOOTSTRAP_CONF, ADMIN_CONF]),
    clustersIn(host, [ROOT_KUBECONFIG]),
    host.query(sh`command -v curl`),
    readControlPlane(host, role),
  ]);
  const stage = has.kubeletConf ? 'joined' : servers.length > 0 || controlPlane ? 'begun' : 'bare';
  // Everything would seem to be down.
  if (stage !== 'bare' && curl.status !== 0)
    throw new TaskFailure('the host has no curl', {
      hint: 'Install curl, with which kprov asks the runtime and the API.',
    });
  return {
    nodeName: certificates.map(nodeNameIn).find(Boolean) ?? kubelet.name ?? host.facts.hostname.toLowerCase(),
    stage,
    kubelet,
    runtime: stage !== 'bare' && kubelet.socket.endsWith(CRI_SOCKET) ? await readRuntime(host) : undefined,
    endpoints: [...new Set(servers.map(({ server }) => server))],
    rootKubeconfig,
    controlPlane,
  };
}

const BOOTSTRAP_CONF = '/etc/kubernetes/bootstrap-kubelet.conf';

/** Flags win over the config file, and later flags over earlier ones. Those of a running kubelet come last. */
export async function kubeletSettings(
  host: HostReader,
): Promise<Components['kubelet'] & { name: string | undefined; socket: string }> {
  const files = [KUBELET_CONFIG, INSTANCE_CONFIG, KUBEADM_FLAGS, KUBELET_ARGS, RPM_KUBELET_ARGS];
  const { stdout } = await host.query(sh`grep -hsv '^ *#' ${files}
    tr '\0' ' ' <"/proc/$(systemctl show --value -p MainPID kubelet)/cmdline"`);
  const last = (pattern: RegExp): string | undefined => [...stdout.toString().matchAll(pattern)].at(-1)?.[1];
  const endpoint = last(/(?:--container-runtime-endpoint[= ]|^containerRuntimeEndpoint: )["']?([^\s"']+)/gm);
  return {
    name: last(/--hostname-override[= ]["']?([^\s"']+)/g)?.toLowerCase(),
    nodeIps: last(/--node-ip[= ]["']?([\da-f.:,]+)/g)?.split(',') ?? [],
    cgroupDriver: last(/(?:--cgroup-driver[= ]|^cgroupDriver: )["']?(\w+)/gm) ?? 'cgroupfs',
    socket: endpoint?.replace('unix://', '') ?? CRI_SOCKET,
  };
}

/** In a kubeconfig as kubectl and kubeadm write it, a cluster's CA comes before its server. */
async function clustersIn(host: HostReader, kubeconfigs: string[]): Promise<Components['rootKubeconfig']> {
  const text = await outputOf(host, sh`grep -hsE '^ *(server|certificate-authority-data): ' ${kubeconfigs}`);
  return [...text.matchAll(/(?:-data: (\S+)\s+)?server: ["']?(https:[^\s"']+)/g)].map(([, ca = '', server = '']) => ({
    server,
    ca: fingerprint(Buffer.from(ca, 'base64')),
  }));
}

async function readRuntime(host: HostReader): Promise<RuntimeSettings | undefined> {
  const runtime = runtimeOn(host);
  const settings = await runtime.settings();
  if ('problem' in settings) return undefined;
  const { defaultCgroupDriver: cgroupDriver, 'pause image': sandboxImage } = settings;
  const [hasSandboxImage, versions] = await Promise.all([
    sandboxImage !== undefined && runtime.hasImage(sandboxImage),
    host.query(sh`containerd --version | grep -E ' v?[2-9]\.[0-9]+\.' >/dev/null && kubelet --version`),
  ]);
  // From 1.31 the kubelet takes its driver from a runtime that can tell it, as containerd 2 can.
  const kubelet = /v(\d+\.\d+)/.exec(versions.stdout.toString())?.[1];
  const driverMatters = kubelet === undefined || compareVersions(kubelet, '1.31') < 0;
  return { cgroupDriver, driverMatters, sandboxImage, hasSandboxImage };
}
