import { TaskFailure, type HostReader } from '../../../modules/module.ts';
import { sh, type Script } from '../../../remote/script.ts';
import type { Connection, FailedConnection } from './connections.ts';
import enter from './enter-pod.sh';

// The pause image holds no tools, so the host's own run in the pod's network namespace.

/** The variable that holds a pod's uid, by which its process is found whatever the runtime. */
export const UID_VARIABLE = 'KPROV_PROOF_POD';
const ECHO_PORT = 7007;
/** IPv4, and TCP with timestamps. */
const HEADER_BYTES = 52;

export interface RunningPod {
  host: HostReader;
  uid: string;
  pid: number;
  address: string;
  mtu: number;
}

/** Waits a moment for the pod's process, and has the pod echo what it is sent. */
export async function enterPod(host: HostReader, uid: string): Promise<RunningPod | undefined> {
  const { status, stdout, stderr } = await host.query(enter(`${UID_VARIABLE}=${uid}`, ECHO_PORT), { slow: true });
  if (status === 127) throw new TaskFailure(`the connectivity test needs ${stderr.toString().trim()} on ${host.name}`);
  const [, pid, mtu, address] = /^pid (\d+)[^]*? mtu (\d+)[^]*? inet ([\d.]+)/.exec(stdout.toString()) ?? [];
  return address === undefined ? undefined : { host, uid, pid: Number(pid), address, mtu: Number(mtu) };
}

async function runIn(pod: RunningPod, seconds: number, script: Script): Promise<{ output: Buffer; message: string }> {
  const { stdout, stderr } = await pod.host.query(
    sh`timeout ${seconds} nsenter -t ${pod.pid} -n bash -c ${script.text}`,
    { slow: true },
  );
  const error = stderr.toString().split('\n')[0]?.split(': ').at(-1) ?? '';
  return { output: stdout, message: error || `no answer within ${seconds} s` };
}

type Try = Promise<Omit<FailedConnection, 'connection' | 'address'> | undefined>;

/** The large packet is one full segment. More would travel as one offloaded batch, which virtual links let through. */
async function tryEcho(pod: RunningPod, address: string, seconds: number): Try {
  const size = pod.mtu - HEADER_BYTES;
  const script = sh`exec 3<>${`/dev/tcp/${address}/${ECHO_PORT}`} || exit
    for size in 1 ${size}; do dd if=/dev/zero bs=$size count=1 status=none >&3; head -c $size <&3 | wc -c; done`;
  const { output, message } = await runIn(pod, seconds, script);
  const [small, large] = output.toString().split('\n').map(Number);
  if (large === size) return undefined;
  return small === 1
    ? { stage: 'large', message: `to a packet of ${pod.mtu} bytes, ${message}` }
    : { stage: 'reach', message };
}

/** Any status will do, and nothing secret is sent, so the certificate does not matter. */
async function tryApi(pod: RunningPod, address: string, seconds: number): Try {
  const script = sh`curl -q -sSk --noproxy '*' -o /dev/null -w '%{http_code}' ${`https://${address}/livez`}`;
  const { output, message } = await runIn(pod, seconds, script);
  return Number(output.toString()) > 0 ? undefined : { stage: 'reach', message };
}

/** Each write is a datagram, and uutils' base64 writes line by line, so dd sends the question. */
async function tryDns(pod: RunningPod, address: string, name: string, seconds: number): Try {
  const script = sh`exec 3<>${`/dev/udp/${address}/53`} || exit
    # shellcheck disable=SC3011
    base64 -d <<<${dnsQuestion(name).toString('base64')} | dd bs=512 iflag=fullblock status=none >&3 &&
      dd bs=512 count=1 status=none <&3`;
  const { output, message } = await runIn(pod, seconds, script);
  if (output.length === 0) return { stage: 'reach', message };
  const error = dnsError(output);
  return error === undefined ? undefined : { stage: 'answer', message: `the answer is ${error}` };
}

export function podOn(pods: ReadonlyMap<string, RunningPod>, node: string): RunningPod {
  const pod = pods.get(node);
  if (!pod) throw new TaskFailure(`the connectivity test has no pod on ${node}`);
  return pod;
}

/** Undefined if it works. */
export async function tryConnection(
  connection: Connection,
  pods: ReadonlyMap<string, RunningPod>,
  seconds: number,
): Promise<FailedConnection | undefined> {
  const pod = podOn(pods, connection.from);
  const address = connection.kind === 'pod' ? podOn(pods, connection.to).address : connection.address;
  const failure = await (connection.kind === 'dns'
    ? tryDns(pod, address, connection.name, seconds)
    : (connection.kind === 'pod' ? tryEcho : tryApi)(pod, address, seconds));
  return failure && { connection, address, ...failure };
}

const DNS_HEADER_BYTES = 12;
const RESPONSE_CODES = ['NOERROR', 'FORMERR', 'SERVFAIL', 'NXDOMAIN', 'NOTIMP', 'REFUSED'];

/** Asks for a name's IPv4 address. */
export function dnsQuestion(name: string): Buffer {
  const header = Buffer.alloc(DNS_HEADER_BYTES);
  header.writeUInt16BE(0x0100, 2); // recursion desired
  header.writeUInt16BE(1, 4); // one question
  const labels = name.split('.').map((label) => Buffer.from([label.length, ...Buffer.from(label)]));
  return Buffer.concat([header, ...labels, Buffer.from([0, 0, 1, 0, 1])]);
}

/** Undefined if the reply holds an answer. */
export function dnsError(reply: Buffer): string | undefined {
  if (reply.length < DNS_HEADER_BYTES) return 'a reply that is cut short';
  const code = reply.readUInt8(3) % 16;
  if (code !== 0) return RESPONSE_CODES[code] ?? `code ${code}`;
  return reply.readUInt16BE(6) > 0 ? undefined : 'no address';
}
