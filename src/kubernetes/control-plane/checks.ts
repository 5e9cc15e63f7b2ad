import { groupsOf } from '../../groups-of.ts';
import { each, type Check } from '../model/check.ts';
import { controlPlanes, examinedHosts, knowsAllMasters, type ClusterState } from '../model/cluster-state.ts';
import type { ControlPlane } from '../model/components.ts';
import { COMPONENTS } from '../model/flags.ts';
import { internalIp } from '../model/objects.ts';
import { ADMIN_CONF, MANIFESTS } from '../model/paths.ts';
import { isExempt } from '../model/ranges.ts';
import { flagOf } from '../model/static-pod.ts';

function eachMaster(look: (plane: ControlPlane, cluster: ClusterState) => ReturnType<Check['find']>): Check['find'] {
  return (cluster) => each(controlPlanes(cluster), ({ plane }) => look(plane, cluster));
}

const podMissing: Check = {
  id: 'static-pod-missing',
  symptom: 'A part of the control plane is gone, and has no container and no log.',
  fix: 'Put the manifest back, or write it anew with kubeadm init phase.',
  find: eachMaster(({ pods, manifests }) => {
    const hasOwnEtcd = flagOf(pods['kube-apiserver'], 'etcd-servers')?.includes('//127.0.0.1:2379');
    const missing = COMPONENTS.filter((component) => !pods[component] && (component !== 'etcd' || hasOwnEtcd));
    // Each has a subject of its own, but they read the same, and so are printed as one.
    return missing.map((subject) => ({
      subject,
      summary: `${MANIFESTS} has no valid manifest for ${missing.join(', ')}`,
      evidence: `the folder holds ${manifests.map(({ file }) => file).join(', ') || 'nothing'}`,
    }));
  }),
};

const podDuplicate: Check = {
  id: 'static-pod-duplicate',
  symptom: 'Edits to a manifest have no effect, or an old version keeps coming back.',
  fix: 'Move the copy out of /etc/kubernetes/manifests: the kubelet reads every file there, whatever its ending.',
  find: eachMaster(({ manifests }) =>
    [...groupsOf(manifests, ({ pod }) => pod)]
      .filter(([, same]) => same.length > 1)
      .map(([pod, same]) => ({
        subject: pod,
        summary: `several manifests define ${pod}, and the kubelet runs only one of them`,
        evidence: same.map(({ file }) => file).join(', '),
      })),
  ),
};

/** Anybody may ask for /readyz, so a server that forbids it has not loaded its rules yet. */
function deniesAdmin({ status, problem = '' }: ControlPlane['api']): boolean {
  return status === 401 || (status === 403 && !problem.includes('/readyz')) || problem.includes(ADMIN_CONF);
}

const withoutPreamble = (problem = ''): string => problem.replace(/^.*? does not answer: /, '');

const adminDenied: Check = {
  id: 'admin-denied',
  subject: 'kube-apiserver',
  symptom: 'The API server runs, but rejects admin.conf.',
  fix: 'Run kubeadm certs renew admin.conf; if it lacks rights, bind cluster-admin to the group kubeadm:cluster-admins with super-admin.conf.',
  find: eachMaster(
    ({ api }) =>
      deniesAdmin(api) && {
        summary: `the cluster cannot be read with ${ADMIN_CONF}`,
        evidence: withoutPreamble(api.problem),
      },
  ),
};

const apiDown: Check = {
  id: 'api-down',
  subject: 'kube-apiserver',
  symptom: 'kubectl is refused a connection, or times out.',
  fix: "Read the API server's log in /var/log/pods.",
  find: eachMaster(({ api }) => {
    if (api.problem === undefined || deniesAdmin(api)) return undefined;
    const state =
      api.status > 0 ? 'is not ready' : /SSL|certificate/.test(api.problem) ? 'fails at TLS' : 'does not answer';
    return { summary: `the API server ${state}`, evidence: withoutPreamble(api.problem) };
  }),
};

const componentDown: Check = {
  id: 'component-down',
  symptom: 'New pods are not made, or not scheduled.',
  fix: 'Read its log in /var/log/pods.',
  find: eachMaster(({ unhealthy }) =>
    unhealthy.map(({ component, problem }) => ({
      subject: component,
      summary: `${component} is not healthy`,
      evidence: problem,
    })),
  ),
};

/** Without this, a cluster of which nothing could be seen would pass for healthy. */
const noControlPlane: Check = {
  id: 'no-control-plane',
  subject: 'kube-apiserver',
  symptom: 'Nodes have joined, but no master of the inventory is theirs.',
  fix: "List the cluster's masters in the inventory. If they were wiped, restore a backup.",
  find(cluster) {
    const joined = examinedHosts(cluster).find(({ stage }) => stage === 'joined');
    if (!joined || controlPlanes(cluster).length > 0 || !knowsAllMasters(cluster)) return undefined;
    return {
      summary: 'hosts have joined a cluster, but none in the inventory runs its control plane',
      evidence: `${joined.name} looks for the API at ${joined.endpoints.join(', ')}`,
    };
  },
};

const TARGETS_SHOWN = 6;

/** kubeadm copies its own proxy variables into the manifests. The API server then sends calls to nodes and pods there. */
const podProxy: Check = {
  id: 'static-pod-proxy',
  symptom: 'Logs, exec and webhooks fail, since the API server sends them to a proxy.',
  fix: 'Add these to NO_PROXY in the manifest, or take the proxy variables out of it.',
  find: eachMaster(({ pods }, { spec, objects }) => {
    const env = pods['kube-apiserver']?.spec.containers[0].env ?? [];
    const valueOf = (variable: string): string | undefined =>
      [variable, variable.toLowerCase()].map((form) => env.find(({ name }) => name === form)?.value).find(Boolean);
    const direct = (valueOf('NO_PROXY') ?? '').split(',').map((entry) => entry.trim());
    const nodes = objects?.nodes.flatMap((node) => internalIp(node) ?? []) ?? [];
    const proxied = [...spec.serviceRanges, ...spec.podRanges, ...nodes].filter((target) => !isExempt(target, direct));
    if (valueOf('HTTPS_PROXY') === undefined || proxied.length === 0) return undefined;
    const listed = proxied.slice(0, TARGETS_SHOWN).join(', ') + (proxied.length > TARGETS_SHOWN ? ' and more' : '');
    return {
      // A proxy may well reach the nodes, and not every cluster has a webhook.
      severity: 'warning',
      summary: `the API server sends its calls to ${listed} through a proxy`,
      evidence: `kube-apiserver.yaml sets HTTPS_PROXY, with NO_PROXY=${direct.join()}`,
    };
  }),
};

const initUnfinished: Check = {
  id: 'init-unfinished',
  subject: 'init',
  symptom: 'The API works, but joins wait in discovery or are denied a ConfigMap.',
  fix: "Run the missing phases of kubeadm init on a master, with the cluster's own config.",
  find({ objects }) {
    if (!objects?.unpublished.length) return undefined;
    const phases = [...new Set(objects.unpublished.map(({ phase }) => `kubeadm init phase ${phase}`))];
    return {
      summary: 'kubeadm init did not publish all that a joining node needs',
      evidence: objects.unpublished.map(({ what }) => `there is no ${what}`).join('\n'),
      fix: `On a master, with the cluster's own config, run ${phases.join(', then ')}.`,
    };
  },
};

export const CONTROL_PLANE_CHECKS = [
  podMissing,
  podDuplicate,
  adminDenied,
  apiDown,
  componentDown,
  noControlPlane,
  podProxy,
  initUnfinished,
];
