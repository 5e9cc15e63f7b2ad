import { fileContent, fileStatus } from '../../modules/files/readers.ts';
import { readTarget, readTextFile, writeBytes, type TextFile } from '../../modules/files/write.ts';
import {
  conditionsParam,
  TaskFailure,
  type Change,
  type Diagnoser,
  type HostReader,
  type HostWriter,
} from '../../modules/module.ts';
import { applyChange } from '../../modules/system/apply-change.ts';
import { giveWayAfter } from '../../remote/give-way.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import { KUBECTL } from '../clients/api.ts';
import { discoveryConfig, initConfig, joinConfig } from '../clients/kubeadm-config.ts';
import { initDiagnoser, joinDiagnoser } from '../diagnosis/diagnosers.ts';
import type { ClusterNode } from '../model/cluster-plan.ts';
import { OLD_MASTERS_POLICY, STARTING } from '../model/objects.ts';
import {
  API_SERVER_MANIFEST,
  CA_CERTIFICATE,
  ETCD_DATA,
  FOUNDING_CA,
  KUBEADM_FLAGS,
  KUBELET_CONFIG,
  manifestPath,
  PKI,
  RECORD,
  RECORD_FOLDER,
  SHARED_PKI,
  UNFINISHED,
} from '../model/paths.ts';
import type { Operation } from '../model/record.ts';
import type { Values } from '../model/schemas.ts';
import { namedFiles } from '../model/static-pod.ts';
import { CLEAR_NETWORK } from '../network/cni.ts';
import { clusterNode } from '../role/cluster-settings.ts';
import { roleModule, step } from '../role/module.ts';
import { markBegun } from '../role/record.ts';
import dropLeftovers from './drop-leftovers.sh';
import { runWatched } from './kubeadm-job.ts';
import { TAINTS_PARAM, wantedTaints, type Taint } from './metadata.ts';
import { writeRecord } from './record.ts';

/** In memory, private, and gone when kubeadm ends. Only one kubeadm runs on a host, under the lock. */
const WORK = '/run/kprov/kubeadm';

/** Once its run has ended nobody diagnoses kubeadm, which would keep the next run waiting until its own deadline. */
const ORPHAN_SECONDS = 20;

/** The checks that an earlier attempt's own files and processes fail. */
const LEFTOVER_CHECKS = [
  ...[6443, 10250, 10257, 10259, 2379, 2380].map((port) => `Port-${port}`),
  ...['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'etcd'].map(
    (pod) => `FileAvailable--etc-kubernetes-manifests-${pod}.yaml`,
  ),
  'FileAvailable--etc-kubernetes-kubelet.conf',
  'FileAvailable--etc-kubernetes-bootstrap-kubelet.conf',
  'FileAvailable--etc-kubernetes-pki-ca.crt',
  'DirAvailable--var-lib-etcd',
];

/** A node whose Node still exists may have pods on its network. Any other gets a new pod range. */
function clearNetwork({ plan }: ClusterNode, record: TextFile): Change[] {
  return record.text !== undefined && !(plan.resumes && plan.registered) ? [CLEAR_NETWORK] : [];
}

/** A host that has no record has seen no earlier attempt. It is one job, so that a controller which dies cannot come between the two. */
function afterCleanUp({ plan: { role, ips } }: ClusterNode, record: TextFile, kubeadm: Script): Script {
  const cleanUp = dropLeftovers(role, ips[0], PKI, manifestPath('etcd'), ETCD_DATA);
  return lines([record.text !== undefined && cleanUp, kubeadm]);
}

function ignoringLeftovers(node: ClusterNode): ClusterNode {
  const { plan } = node;
  if (!plan.resumes || plan.ignored_checks.includes('all')) return node;
  return { ...node, plan: { ...plan, ignored_checks: [...plan.ignored_checks, ...LEFTOVER_CHECKS] } };
}

function firstTaints({ node, taints }: { node: ClusterNode } & Values<typeof TAINTS_PARAM>): Taint[] {
  return [...wantedTaints(taints, node.plan), ...(['flannel', 'bridge'].includes(node.cluster.cni) ? [STARTING] : [])];
}

/** The mark is written before anything else, so that whatever a dying run leaves is known to be kprov's own. */
function begin(operation: Operation, node: ClusterNode, record: TextFile): Change[] {
  const mark = { summary: `mark the ${operation} as begun`, apply: markBegun(operation) };
  return [mark, ...writeRecord(record, node, { ca: node.cluster.ca, files: {} }), ...clearNetwork(node, record)];
}

/** The mark of an unfinished step goes only once kubeadm's files would outlast a power cut. */
const MARK_FINISHED = sh`find /etc/kubernetes /var/lib/kubelet/pki ${KUBELET_CONFIG} ${KUBEADM_FLAGS} \
  '(' -type f -o -type d ')' -exec sync -d {} + 2>/dev/null || :
rm ${UNFINISHED}; sync -d ${RECORD_FOLDER}`;

/** The same job takes the mark away, so that it does not depend on the controller surviving. */
function runKubeadm(
  host: HostWriter,
  script: Script,
  files: Record<string, string>,
  inquiry: Diagnoser,
): Promise<undefined> {
  const job = lines([
    sh`set -e; trap ${`rm -rf ${WORK}`} EXIT; trap 'exit 143' TERM; rm -rf ${WORK}; mkdir -m 700 ${WORK}`,
    ...Object.entries(files).map(([name, text]) => sh`printf %s ${text} >${`${WORK}/${name}`}`),
    giveWayAfter(ORPHAN_SECONDS),
    script,
    MARK_FINISHED,
  ]);
  return runWatched(host, job, inquiry);
}

async function fetchFrom(leader: HostReader, path: string): Promise<Buffer> {
  const content = await leader.read(fileContent, path);
  if (!content) throw new TaskFailure(`${leader.name} has no ${path}`);
  return content;
}

/** Gives a new master the shared PKI, and those of the files that the API server's flags name which it lacks. */
async function copyControlPlaneFiles(leader: HostReader, master: HostWriter): Promise<void> {
  const named = namedFiles(await fetchFrom(leader, API_SERVER_MANIFEST));
  const copy = async (path: string): Promise<void> => {
    const [theirs, own] = await Promise.all([leader.read(fileStatus, path), readTarget(master, path)]);
    if (named.includes(path) && (own.status || theirs?.type !== 'file')) return;
    const mode = `0${(theirs?.mode ?? 0o600).toString(8)}`;
    await applyChange(master, writeBytes(own, await fetchFrom(leader, path), { mode, parents: true }));
  };
  await Promise.all([...SHARED_PKI, ...named].map(copy));
}

/** The leader is read only now, so that a plan can show the join of a cluster that does not exist yet. */
async function runJoin(
  host: HostWriter,
  node: ClusterNode,
  record: TextFile,
  { token, taints }: { token: string; taints: Taint[] },
): Promise<undefined> {
  const leader = await host.on(node.cluster.leader);
  const ca = await fetchFrom(leader, CA_CERTIFICATE);
  // In the run that creates the cluster, the record was made before there was a CA to name.
  if (node.cluster.ca === null) await applyChange(host, writeBytes(await readTarget(host, FOUNDING_CA), ca, {}));
  const isMaster = node.plan.role === 'master';
  if (isMaster) await copyControlPlaneFiles(leader, host);
  return runKubeadm(
    host,
    afterCleanUp(node, record, sh`kubeadm join ${CONFIG}`),
    {
      'discovery.yaml': discoveryConfig(node.cluster, ca, token),
      'config.yaml': joinConfig(ignoringLeftovers(node), `${WORK}/discovery.yaml`, taints),
    },
    joinDiagnoser(node.cluster),
  );
}

/** Runs beside the `kubeadm init` of a restore. The backup may hold a policy that refuses this very host. */
const UNBIND_POLICY = sh`while sleep 1; kill -0 $$; do
    if ${KUBECTL} delete validatingadmissionpolicybinding ${OLD_MASTERS_POLICY} --ignore-not-found --request-timeout 5s; then break; fi
  done </dev/null >/dev/null 2>&1 &`;

const CONFIG = ['--config', `${WORK}/config.yaml`];

/** It notes the new CA at once, so that an unfinished init is not mistaken for a cluster made by hand since. */
const INIT = sh`kubeadm init phase preflight ${CONFIG}
kubeadm init phase certs ca ${CONFIG}
cp ${CA_CERTIFICATE} ${FOUNDING_CA}.next
sync -d ${CA_CERTIFICATE} ${PKI}/ca.key ${PKI} ${FOUNDING_CA}.next
mv ${FOUNDING_CA}.next ${FOUNDING_CA}; sync -d ${RECORD_FOLDER}
kubeadm init --skip-token-print ${CONFIG}`;

/** A restored cluster has its add-ons already, perhaps with their owner's changes. */
const INIT_RESTORED = sh`${UNBIND_POLICY}
kubeadm init --skip-token-print --skip-phases addon ${CONFIG}`;

export const kubeadmInit = roleModule(
  {
    name: 'kubeadm_init',
    summary: 'Starts the cluster on its first master, or finishes an attempt that was cut short.',
    keepsSecrets: true,
  },
  step({
    params: TAINTS_PARAM,
    variables: { node: clusterNode },
    probe: (_, host) => readTextFile(host, RECORD),
    diff(input, record) {
      const { node } = input;
      const { cluster, version, plan } = node;
      const config = initConfig(ignoringLeftovers(node), { taints: firstTaints(input) });
      const script = afterCleanUp(node, record, cluster.restoring ? INIT_RESTORED : INIT);
      const start: Change = {
        summary: `initialise the cluster ${cluster.name} with Kubernetes ${version} on ${plan.ips[0]}`,
        diff: { before: '', after: config },
        apply: (host) => runKubeadm(host, script, { 'config.yaml': config }, initDiagnoser(cluster)),
      };
      return { changes: [...begin(cluster.restoring ? 'restore' : 'init', node, record), start] };
    },
  }),
);

export const kubeadmJoin = roleModule(
  { name: 'kubeadm_join', summary: 'Joins a node to the cluster.', conditions: ['token'], keepsSecrets: true },
  step({
    params: {
      ...TAINTS_PARAM,
      token: conditionsParam('Where the bootstrap token is. It is read only when the join begins.'),
    },
    variables: { node: clusterNode },
    probe: (_, host) => readTextFile(host, RECORD),
    diff(input, record) {
      const { node, token } = input;
      const start: Change = {
        summary: `join ${node.cluster.name} as a ${node.plan.role} on ${node.plan.ips[0]}`,
        apply: (host) => runJoin(host, node, record, { token: String(token[0]?.value()), taints: firstTaints(input) }),
      };
      return { changes: [...begin('join', node, record), start] };
    },
  }),
);
