import { fileContent, fileStatus } from '../modules/files/readers.ts';
import { TaskFailure, type HostReader } from '../modules/module.ts';
import { sh } from '../remote/script.ts';
import {
  AUTHORITIES,
  KUBELET_CERTIFICATE,
  KUBELET_CONF,
  LEAVES,
  readCertificates,
  ROOT_KUBECONFIG,
} from '../kubernetes/certificates.ts';
import type { Installation, Runtime } from '../kubernetes/checks/cluster/scene.ts';
import { essentialsOf } from '../kubernetes/containerd-config.ts';
import { CRI_SOCKET, hasImage, runtimeConfig } from '../kubernetes/cri.ts';
import {
  ADMIN_CONF,
  CA_CERTIFICATE,
  CONTAINERD_CONFIG,
  fingerprint,
  KUBEADM_FLAGS,
  KUBELET_ARGS,
  KUBELET_CONFIG,
  RPM_KUBELET_ARGS,
  UNFINISHED,
  type NodeRole,
} from '../kubernetes/record.ts';
import { compareVersions } from '../kubernetes/versions.ts';
import { readControlPlane } from './read-control-plane.ts';

export const INSTANCE_CONFIG = '/var/lib/kubelet/instance-config.yaml';
const BOOTSTRAP_CONF = '/etc/kubernetes/bootstrap-kubelet.conf';

/** Whatever kubeadm has left on the host, and whether it works. No key and no token leaves the host. */
export async function readInstallation(host: HostReader, role: NodeRole): Promise<Installation> {
  const paths = [...AUTHORITIES, ...LEAVES, KUBELET_CONF, KUBELET_CERTIFICATE, ROOT_KUBECONFIG];
  const [kubeletConf, ca, unfinished, certificates, kubelet, servers, rootKubeconfig, curl] = await Promise.all([
    host.read(fileStatus, KUBELET_CONF),
    host.read(fileContent, CA_CERTIFICATE),
    host.read(fileContent, UNFINISHED),
    readCertificates(host, paths),
    kubeletSettings(host),
    clustersIn(host, [KUBELET_CONF, BOOTSTRAP_CONF, ADMIN_CONF]),
    clustersIn(host, [ROOT_KUBECONFIG]),
    host.query(sh`command -v curl`),
  ]);
  // Health checks have short timeouts, which the reads above could use up on a slow host.
  const controlPlane = await readControlPlane(host, role);
  const certified = certificates.map(({ subject }) => /^CN=system:node:(.*)/m.exec(subject)?.[1]).find(Boolean);
  const stage = kubeletConf ? 'joined' : servers.length > 0 || controlPlane ? 'begun' : 'bare';
  // Everything would seem to be down.
  if (stage !== 'bare' && curl.status !== 0)
    throw new TaskFailure('the host has no curl', {
      hint: 'Install curl, with which kprov asks the runtime and the API.',
    });
  return {
    nodeName: certified ?? kubelet.name ?? host.facts.hostname.toLowerCase(),
    addresses: host.facts.addresses.map(({ address }) => address),
    stage,
    unfinished: unfinished?.toString(),
    ca: ca && fingerprint(ca),
    certificates,
    kubelet,
    runtime: stage !== 'bare' && kubelet.usesContainerd ? await readRuntime(host) : undefined,
    endpoints: [...new Set(servers.map(({ server }) => server))],
    rootKubeconfig,
    controlPlane,
  };
}

/** Flags win over the config file, and later flags over earlier ones. Those of a running kubelet come last. */
async function kubeletSettings(
  host: HostReader,
): Promise<Installation['kubelet'] & { name: string | undefined; usesContainerd: boolean }> {
  const files = [KUBELET_CONFIG, INSTANCE_CONFIG, KUBEADM_FLAGS, KUBELET_ARGS, RPM_KUBELET_ARGS];
  const { stdout } = await host.query(sh`grep -hsv '^ *#' ${files}
    tr '\0' ' ' <"/proc/$(systemctl show --value -p MainPID kubelet)/cmdline"`);
  const last = (pattern: RegExp): string | undefined => [...stdout.toString().matchAll(pattern)].at(-1)?.[1];
  const socket = last(/(?:--container-runtime-endpoint[= ]|^containerRuntimeEndpoint: )["']?([^\s"']+)/gm);
  return {
    name: last(/--hostname-override[= ]["']?([^\s"']+)/g)?.toLowerCase(),
    nodeIps: last(/--node-ip[= ]["']?([\da-f.:,]+)/g)?.split(',') ?? [],
    cgroupDriver: last(/(?:--cgroup-driver[= ]|^cgroupDriver: )["']?(\w+)/gm) ?? 'cgroupfs',
    usesContainerd: socket?.endsWith(CRI_SOCKET) ?? true,
  };
}

/** In a kubeconfig as kubectl and kubeadm write it, a cluster's CA comes before its server. */
async function clustersIn(host: HostReader, kubeconfigs: string[]): Promise<Installation['rootKubeconfig']> {
  const { stdout } = await host.query(sh`grep -hsE '^ *(server|certificate-authority-data): ' ${kubeconfigs}`);
  return [...stdout.toString().matchAll(/(?:-data: (\S+)\s+)?server: ["']?(https:[^\s"']+)/g)].map(
    ([, ca = '', server = '']) => ({ server, ca: fingerprint(Buffer.from(ca, 'base64')) }),
  );
}

async function readRuntime(host: HostReader): Promise<Runtime | undefined> {
  const [config, file] = await Promise.all([runtimeConfig(host), host.read(fileContent, CONTAINERD_CONFIG)]);
  if ('problem' in config) return undefined;
  const { defaultRuntimeName, runtimes } = config.containerd;
  const sandboxImage = config.sandboxImage ?? essentialsOf(file?.toString() ?? '')['pause image'];
  const [hasSandboxImage, versions] = await Promise.all([
    sandboxImage !== undefined && hasImage(host, sandboxImage),
    host.query(sh`containerd --version | grep -E ' v?[2-9]\.[0-9]+\.' >/dev/null && kubelet --version`),
  ]);
  // From 1.31 the kubelet takes its driver from a runtime that can tell it, as containerd 2 can.
  const kubelet = /v(\d+\.\d+)/.exec(versions.stdout.toString())?.[1];
  return {
    cgroupDriver: runtimes[defaultRuntimeName]?.options?.SystemdCgroup ? 'systemd' : 'cgroupfs',
    driverMatters: kubelet === undefined || compareVersions(kubelet, '1.31') < 0,
    sandboxImage,
    hasSandboxImage,
  };
}
