import { TaskFailure, type HostReader } from '../../modules/module.ts';
import { checkedJson } from '../../modules/outside-data.ts';
import { sh, type Script } from '../../remote/script.ts';
import type { Exit } from '../../remote/shell.ts';
import { Type, valueAt } from '../../schema/types.ts';
import type { Container, Ending } from '../model/evidence.ts';
import { CRI_SOCKET } from '../model/paths.ts';
import { FreeForm, Names } from '../model/schemas.ts';
import { essentialsOf, type Essentials } from './containerd-config.ts';
import { decode, encode, type CriMessages } from './cri-messages.ts';

// Few hosts have crictl, but all have curl, which speaks enough gRPC for these few calls.

type OrProblem<Value> = Value | { problem: string };

/** What kprov asks of a container runtime. Nothing here changes the host. */
export interface Runtime {
  /** As the running daemon has them. `cgroup driver` is runc's, which need not be the default handler. */
  settings(): Promise<OrProblem<Essentials & { defaultCgroupDriver: string }>>;
  containers(): Promise<OrProblem<Container[]>>;
  /** Undefined for a container that has been removed. */
  endingOf(id: string): Promise<Ending | undefined>;
  /** Why it cannot give pods a network, if it says so. */
  networkProblem(): Promise<string | undefined>;
  hasImage(image: string): Promise<boolean>;
}

/** Prints the response's headers, body and trailers. */
function call(method: string, message: Uint8Array, seconds: number, socket = CRI_SOCKET): Script {
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(message.length, 1);
  return sh`printf %s ${Buffer.concat([prefix, message]).toString('base64')} | base64 -d |
    curl -q -sS -i --noproxy '*' --max-time ${seconds} --http2-prior-knowledge --unix-socket ${socket} \
      -H 'content-type: application/grpc' -H 'te: trailers' --data-binary @- ${`http://localhost/runtime.v1.${method}`}`;
}

/** Why the call failed, if it did. */
export function criProblem(
  { stdout, stderr }: Pick<Exit, 'stdout' | 'stderr'>,
  socket = CRI_SOCKET,
): string | undefined {
  const text = stdout.toString('latin1');
  if (text.includes('grpc-status: 0\r\n')) return undefined;
  const curlError = stderr.includes('(7)') ? `nothing listens on ${socket}` : stderr.toString().trim();
  return /grpc-message: (.+)/.exec(text)?.[1] ?? curlError;
}

/** containerd 2.1 leaves `sandboxImage` out. */
export const RunningConfig = Type.Object({
  containerd: Type.Object({ defaultRuntimeName: Type.String(), runtimes: Type.Optional(FreeForm) }),
  cni: Type.Object({ binDir: Type.Optional(Type.String()), binDirs: Type.Optional(Names) }),
  sandboxImage: Type.Optional(Type.String()),
});

const STATES = ['created', 'running', 'exited'] as const;
const NANOSECONDS_PER_MS = 1e6;

export function runtimeOn(host: HostReader, socket = CRI_SOCKET): Runtime {
  async function request<Name extends keyof CriMessages>(
    method: string,
    message: Uint8Array,
    response: Name,
    seconds = 5,
  ): Promise<OrProblem<CriMessages[Name]>> {
    const exit = await host.query(call(method, message, seconds, socket));
    const problem = criProblem(exit, socket);
    if (problem !== undefined) return { problem };
    const body = exit.stdout.subarray(exit.stdout.indexOf('\r\n\r\n') + 4);
    return decode(response, body.subarray(5, 5 + body.readUInt32BE(1)));
  }
  const status = (verbose: boolean): Promise<OrProblem<CriMessages['StatusResponse']>> =>
    request('RuntimeService/Status', encode('StatusRequest', { verbose }), 'StatusResponse');

  return {
    async settings() {
      const reply = await status(true);
      if ('problem' in reply) return reply;
      if (!reply.info['config']) return { problem: 'it does not tell its configuration' };
      const { containerd, cni, sandboxImage } = checkedJson(reply.info['config'], RunningConfig, "containerd's status");
      const driverOf = (name: string): string =>
        valueAt(containerd.runtimes, [name, 'options', 'SystemdCgroup']) ? 'systemd' : 'cgroupfs';
      const dumped = async (): Promise<string> => (await host.query(sh`containerd config dump`)).stdout.toString();
      return {
        'cgroup driver': driverOf('runc'),
        'pause image': sandboxImage || essentialsOf(await dumped())['pause image'],
        'CNI folder': cni.binDir || cni.binDirs?.[0],
        defaultCgroupDriver: driverOf(containerd.defaultRuntimeName),
      };
    },
    async containers() {
      const reply = await request('RuntimeService/ListContainers', encode('Empty', {}), 'ListContainersResponse');
      if ('problem' in reply) return reply;
      return reply.containers.map(({ id, podSandboxId, metadata, state, createdAt, labels }) => ({
        id,
        sandbox: podSandboxId,
        namespace: labels['io.kubernetes.pod.namespace'] ?? '',
        pod: labels['io.kubernetes.pod.name'] ?? '',
        podUid: labels['io.kubernetes.pod.uid'] ?? '',
        name: metadata?.name ?? '',
        attempt: metadata?.attempt ?? 0,
        state: STATES[state] ?? 'unknown',
        createdAt: createdAt / NANOSECONDS_PER_MS,
      }));
    },
    async endingOf(containerId) {
      const message = encode('ContainerStatusRequest', { containerId });
      const reply = await request('RuntimeService/ContainerStatus', message, 'ContainerStatusResponse');
      if ('problem' in reply || !reply.status) return undefined;
      const { finishedAt, exitCode, ...cause } = reply.status;
      return { at: finishedAt / NANOSECONDS_PER_MS, status: exitCode, ...cause };
    },
    async networkProblem() {
      const reply = await status(false);
      const conditions = 'problem' in reply ? [] : reply.status?.conditions;
      return conditions?.find(({ type, status }) => type === 'NetworkReady' && !status)?.message;
    },
    async hasImage(image) {
      const message = encode('ImageRequest', { image: { image } });
      const reply = await request('ImageService/ImageStatus', message, 'ImageStatusResponse', 10);
      if ('problem' in reply) throw new TaskFailure(`containerd does not answer: ${reply.problem}`);
      return reply.image !== null;
    },
  };
}

/** Pulls as the kubelet would, through containerd's own mirrors and proxies. `criProblem` reads its output. */
export function pullImage(image: string, seconds: number): Script {
  return call('ImageService/PullImage', encode('ImageRequest', { image: { image } }), seconds);
}

/** For a pull that the controller does not read: its status tells whether it worked. */
export function checkedPull(image: string, seconds: number): Script {
  return sh`answer=$(${pullImage(image, seconds)} | grep -a grpc-); echo "$answer"; echo "$answer" | grep -aq 'grpc-status: 0'`;
}
