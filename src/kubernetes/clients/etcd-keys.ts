import { TaskFailure, type HostReader } from '../../modules/module.ts';
import { sh } from '../../remote/script.ts';
import { base64, etcdRequest } from './etcd.ts';

/** As a config names it: `secrets` or `deployments.apps`. `*.apps` and `*.*` stand for those that it does not name. */
export type Resource = string;

export interface StoredObject {
  /** Its key in etcd. */
  path: string;
  resource: Resource;
  /** The start of its value, which names the key that encrypted it. Empty if it is not encrypted. */
  head: string;
}

const PAGE = 500;
const PAGE_SECONDS = 60;
/** What the base64 of every value that starts with `k8s:enc:` starts with. */
const ENCRYPTED = 'azhzOmVuYz';

/** etcd's keys leave out the groups of the built-in resources. Any that is not here is in the core group. */
const GROUPS = {
  apps: 'controllerrevisions daemonsets deployments replicasets statefulsets',
  autoscaling: 'horizontalpodautoscalers',
  batch: 'cronjobs jobs',
  policy: 'poddisruptionbudgets',
  'admissionregistration.k8s.io': String.raw`(mutating|validating)\w+`,
  'certificates.k8s.io': 'certificatesigningrequests clustertrustbundles podcertificaterequests',
  'coordination.k8s.io': 'leases leasecandidates',
  'discovery.k8s.io': 'endpointslices',
  'flowcontrol.apiserver.k8s.io': 'flowschemas prioritylevelconfigurations',
  'networking.k8s.io': 'ingresses ingressclasses ipaddresses networkpolicies servicecidrs',
  'node.k8s.io': 'runtimeclasses',
  'rbac.authorization.k8s.io': '(cluster)?role(binding)?s',
  'resource.k8s.io': String.raw`device\w+ resource(claim|slice)\w+`,
  'scheduling.k8s.io': 'priorityclasses',
  'storage.k8s.io': String.raw`csi\w+ storageclasses volume\w+`,
};
const GROUP_PATTERNS = Object.entries(GROUPS).map(
  ([group, names]) => [group, new RegExp(`^(${names.replaceAll(' ', '|')})$`)] as const,
);

/** The resources that are stored under another name. */
const STORED_AS = new Map([
  ['minions', 'nodes'],
  ['controllers', 'replicationcontrollers'],
  ['ingress', 'ingresses'],
]);

/** Takes a key of etcd without the API server's prefix, such as `secrets/default/token`. */
export function resourceAt(path: string): Resource {
  const [first = '', second = ''] = path.split('/');
  if (first.includes('.')) return `${second}.${first}`;
  const name = first === 'services' && second === 'endpoints' ? second : (STORED_AS.get(first) ?? first);
  const [group] = GROUP_PATTERNS.find(([, names]) => names.test(name)) ?? [];
  return group === undefined ? name : `${name}.${group}`;
}

/** Only keys, and the start of values that are encrypted, leave the host. */
async function readPage(master: HostReader, from: string, end: string): Promise<string> {
  const [key, range_end] = [from, end].map(base64);
  const request = etcdRequest('/v3/kv/range', { key, range_end, limit: PAGE }, { seconds: PAGE_SECONDS });
  const wanted = `"key": *"[^"]*|"value": *"${ENCRYPTED}[^"]{0,400}|"more": *true|^whole$`;
  const { stdout, stderr } = await master.query(
    sh`{ ${request} && printf '\nwhole\n'; } |
      tr , '\n' | cut -b 1-4000 | grep -oE ${wanted}`,
    { slow: true },
  );
  if (stdout.toString().endsWith('whole\n')) return stdout.toString();
  throw new TaskFailure(`cannot tell which encryption keys are in use, since etcd on ${master.name} does not answer`, {
    detail: stderr.toString().trim(),
  });
}

/** All that the API server keeps below its `etcd-prefix`. */
export async function* storedObjects(master: HostReader, prefix: string): AsyncGenerator<StoredObject> {
  const folder = prefix.replace(/^\/*(.*?)\/*$/, '/$1');
  const decoded = (text = ''): string => Buffer.from(text, 'base64').toString();
  for (let from = `${folder}/`, more = true; more;) {
    const page = await readPage(master, from, `${folder}0`);
    for (const [, key, value] of page.matchAll(/^"key": *"(.*)(?:\n"value": *"(.*))?/gm)) {
      const path = decoded(key);
      yield { path, resource: resourceAt(path.slice(folder.length + 1)), head: decoded(value) };
      from = `${path}\0`;
    }
    more = page.includes('"more"');
  }
}
