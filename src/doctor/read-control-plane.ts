import { basename } from 'node:path/posix';
import { fileContent } from '../modules/files/readers.ts';
import type { HostReader } from '../modules/module.ts';
import { sh } from '../remote/script.ts';
import type { Exit } from '../remote/shell.ts';
import { ask } from '../kubernetes/api.ts';
import { namesIn, SERVING_CERTIFICATE } from '../kubernetes/certificates.ts';
import type { ControlPlane, MemberStatus } from '../kubernetes/checks/cluster/scene.ts';
import { etcdCurl, etcdMembers } from '../kubernetes/etcd.ts';
import { COMPONENTS } from '../kubernetes/live-changes.ts';
import { fingerprint, type NodeRole } from '../kubernetes/record.ts';
import { healthUrl, MANIFESTS, parseStaticPod } from '../kubernetes/static-pod.ts';
import { filesMatching } from './files-matching.ts';

/** As long as an API server may be silent. */
const HEALTH_SECONDS = 10;

function curlProblem({ stderr }: Exit): string {
  return /^curl: \(\d+\) (.*)/m.exec(stderr.toString())?.[1] ?? stderr.toString().trim();
}

/** Undefined on a host that has none. A worker may have been given a copy of a master's certificates. */
export async function readControlPlane(host: HostReader, role: NodeRole): Promise<ControlPlane | undefined> {
  // The kubelet passes over only the files whose names start with a dot, as this pattern does.
  const [paths, certificate] = await Promise.all([
    filesMatching(host, sh`${MANIFESTS}/*`),
    host.read(fileContent, SERVING_CERTIFICATE),
  ]);
  const files = paths.map((path) => basename(path));
  if (!(certificate && role === 'master') && !files.includes('kube-apiserver.yaml')) return undefined;
  const [parsed, api, etcd] = await Promise.all([
    Promise.all(
      files.map(async (file) => ({
        file,
        pod: parseStaticPod((await host.read(fileContent, `${MANIFESTS}/${file}`))?.toString()),
      })),
    ),
    apiHealth(host),
    readEtcd(host),
  ]);
  const pods: ControlPlane['pods'] = Object.fromEntries(
    COMPONENTS.map((component) => {
      const named = parsed.filter(({ pod }) => pod?.metadata?.name === component);
      return [component, (named.find(({ file }) => file === `${component}.yaml`) ?? named[0])?.pod];
    }),
  );
  return {
    pods,
    manifests: parsed.map(({ file, pod }) => ({ file, pod: pod?.metadata?.name })),
    servingNames: certificate && fingerprint(certificate) ? namesIn(certificate) : undefined,
    api,
    unhealthy: await unhealthyOf(host, pods),
    etcd,
  };
}

/** Anybody may ask whether the server is ready, so a second question shows whether the admin has any rights. */
async function apiHealth(master: HostReader): Promise<ControlPlane['api']> {
  const ready = await ask(master, '/readyz');
  const { status, problem } = ready.problem === undefined ? await ask(master, '/api/v1/namespaces/default') : ready;
  return { status, problem };
}

async function unhealthyOf(master: HostReader, pods: ControlPlane['pods']): Promise<ControlPlane['unhealthy']> {
  const checks = (['kube-controller-manager', 'kube-scheduler'] as const).map(async (component) => {
    const pod = pods[component];
    // A hand edit may have taken the probe out.
    if (!pod || !('livenessProbe' in pod.spec.containers[0])) return [];
    const curl = sh`curl -q -fsSk --noproxy '*' --max-time ${HEALTH_SECONDS} -o /dev/null ${healthUrl(pod)}`;
    const exit = await master.query(curl, { slow: true });
    return exit.status === 0 ? [] : [{ component, problem: `${healthUrl(pod)}: ${curlProblem(exit)}` }];
  });
  return (await Promise.all(checks)).flat();
}

async function readEtcd(master: HostReader): Promise<ControlPlane['etcd']> {
  const members = await etcdMembers(master);
  return (
    members && Promise.all(members.map(async (member) => ({ ...member, status: await statusOf(master, member.ip) })))
  );
}

async function statusOf(master: HostReader, ip: string): Promise<MemberStatus | undefined> {
  const exit = await master.query(sh`${etcdCurl(ip, '/v3/maintenance/status', HEALTH_SECONDS)} -d {}`, { slow: true });
  if (exit.status !== 0) return undefined;
  const told = JSON.parse(exit.stdout.toString()) as { leader?: string; dbSize?: string; errors?: string[] };
  return {
    hasLeader: Number(told.leader ?? 0) !== 0,
    bytes: Number(told.dbSize ?? 0),
    alarms: told.errors?.flatMap((error) => /alarm: ?(\w+)/.exec(error)?.[1] ?? []) ?? [],
  };
}
