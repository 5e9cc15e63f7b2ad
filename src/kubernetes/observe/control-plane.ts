import { basename } from 'node:path/posix';
import { fileContent } from '../../modules/files/readers.ts';
import type { HostReader } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { ask } from '../clients/api.ts';
import { Etcd } from '../clients/etcd.ts';
import { fingerprint, namesIn } from '../model/certificates.ts';
import type { ControlPlane } from '../model/components.ts';
import { COMPONENTS } from '../model/flags.ts';
import { MANIFESTS, SERVING_CERTIFICATE } from '../model/paths.ts';
import type { NodeRole } from '../model/record.ts';
import { healthUrl, parseStaticPod, type StaticPod } from '../model/static-pod.ts';
import { filesMatching } from './files.ts';
import { textOf } from './reads.ts';

/** As long as an API server may be silent. */
const HEALTH_SECONDS = 10;

/** Undefined on a host that has none. A worker may have been given a copy of a master's certificates. */
export async function readControlPlane(host: HostReader, role: NodeRole): Promise<ControlPlane | undefined> {
  // The kubelet ignores only the files whose names start with a dot, as this pattern does.
  const [paths, certificate] = await Promise.all([
    filesMatching(host, sh`${MANIFESTS}/*`),
    host.read(fileContent, SERVING_CERTIFICATE),
  ]);
  const files = paths.map((path) => basename(path));
  if (!(certificate && role === 'master') && !files.includes('kube-apiserver.yaml')) return undefined;
  const [parsed, api, etcd] = await Promise.all([
    Promise.all(files.map(async (file) => ({ file, pod: parseStaticPod(await textOf(host, `${MANIFESTS}/${file}`)) }))),
    apiHealth(host),
    readEtcd(new Etcd(host)),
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
    const problem = await healthProblem(master, pods[component], HEALTH_SECONDS);
    return problem === undefined ? [] : [{ component, problem }];
  });
  return (await Promise.all(checks)).flat();
}

async function readEtcd(etcd: Etcd): Promise<ControlPlane['etcd']> {
  const members = await etcd.members();
  return (
    members &&
    Promise.all(members.map(async (each) => ({ ...each, status: await etcd.statusOf(each, HEALTH_SECONDS) })))
  );
}
/** Why the component fails its own health check, if it has one and does. */
export async function healthProblem(
  master: HostReader,
  pod: StaticPod | undefined,
  seconds: number,
): Promise<string | undefined> {
  const url = pod && healthUrl(pod);
  if (url === undefined) return undefined;
  const curl = sh`curl -q -fsSk --noproxy '*' --max-time ${seconds} -o /dev/null ${url}`;
  const { status, stderr } = await master.query(curl, { slow: true });
  const error = stderr.toString().trim();
  return status === 0 ? undefined : `${url}: ${/^curl: \(\d+\) (.*)/m.exec(error)?.[1] ?? error}`;
}
