import { ofInit, ofJoin } from '../../kubernetes/checks/diagnosis/inquiries.ts';
import { discoveryConfig, initConfig, joinConfig, type ClusterNode } from '../../kubernetes/kubeadm-config.ts';
import { dropLeftovers, MARK_FINISHED, NOTE_FOUNDING_CA } from '../../kubernetes/leftovers.ts';
import { wakeKubelet } from '../../kubernetes/master-join.ts';
import {
  API_SERVER_MANIFEST,
  CA_CERTIFICATE,
  FOUNDING_CA,
  markBegun,
  RECORD,
  SHARED_PKI,
  type Step,
} from '../../kubernetes/record.ts';
import { namedFiles } from '../../kubernetes/static-pod.ts';
import { giveWayAfter } from '../../remote/give-way.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import { fields } from '../../schema/types.ts';
import { fileContent, fileStatus } from '../files/readers.ts';
import { readTarget, readTextFile, writeBytes, type TextFile } from '../files/write.ts';
import {
  conditionsParam,
  defineModule,
  TaskFailure,
  type Change,
  type HostReader,
  type HostWriter,
  type Diagnoser,
} from '../module.ts';
import { applyChange } from '../system/apply-change.ts';
import { UNBIND_POLICY } from './backup/old-masters.ts';
import { clusterNodeOf, VERSION_PARAM } from './cluster-node.ts';
import { CLEAR_NETWORK } from './deleted-node.ts';
import { runWatched } from './kubeadm-job.ts';
import { writeRecord } from './record.ts';

/** In memory, private, and gone when kubeadm ends. Only one kubeadm runs on a host, under the lock. */
const WORK = '/run/kprov/kubeadm';

/** Once its run has ended nobody diagnoses kubeadm, which would keep the next run waiting until its own deadline. */
const ORPHAN_SECONDS = 20;

const CONFIG = ['--config', `${WORK}/config.yaml`];

const INIT = sh`kubeadm init phase preflight ${CONFIG}
kubeadm init phase certs ca ${CONFIG}
${NOTE_FOUNDING_CA}
kubeadm init --skip-token-print ${CONFIG}`;

/** A restored cluster has its add-ons already, perhaps with their owner's changes. */
const INIT_RESTORED = sh`${UNBIND_POLICY}
kubeadm init --skip-token-print --skip-phases addon ${CONFIG}`;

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

/** A host that has no record has seen no earlier attempt. */
function afresh({ plan }: ClusterNode, record: TextFile, kubeadm: Script): Script {
  return lines([record.text !== undefined && dropLeftovers(plan), kubeadm]);
}

function tolerant(node: ClusterNode): ClusterNode {
  const ignoresAll = node.ignoredChecks.includes('all');
  return node.plan.resumes && !ignoresAll
    ? { ...node, ignoredChecks: [...node.ignoredChecks, ...LEFTOVER_CHECKS] }
    : node;
}

/** The mark goes down before anything else, so that whatever a dying run leaves is known to be kprov's own. */
function begin(step: Step, node: ClusterNode, record: TextFile): Change[] {
  const mark = { summary: `mark the ${step} as begun`, apply: markBegun(step) };
  return [mark, ...writeRecord(record, node, { ca: node.cluster.ca, files: {} }), ...clearNetwork(node, record)];
}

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

export const init = defineModule({
  name: 'kubeadm_init',
  summary: 'Starts the cluster on its first master, or finishes an attempt that was cut short.',
  params: fields({ version: VERSION_PARAM }),
  keepsSecrets: true,
  prepare: clusterNodeOf,
  probe: (_, host) => readTextFile(host, RECORD),
  diff(node, record) {
    const config = initConfig(tolerant(node));
    const { restoring } = node.cluster;
    const start: Change = {
      summary: `initialise the cluster ${node.cluster.name} with Kubernetes ${node.version} on ${node.plan.ip}`,
      diff: { before: '', after: config },
      apply: (host) =>
        runKubeadm(
          host,
          afresh(node, record, restoring ? INIT_RESTORED : INIT),
          { 'config.yaml': config },
          ofInit(node.cluster),
        ),
    };
    return { changes: [...begin(restoring ? 'restore' : 'init', node, record), start] };
  },
});

async function fetchFrom(leader: HostReader, path: string): Promise<Buffer> {
  const content = await leader.read(fileContent, path);
  if (!content) throw new TaskFailure(`${leader.name} has no ${path}`);
  return content;
}

/** Gives a new master the shared PKI, and those of the files that the API server's flags name which it lacks. */
async function copyControlPlaneFiles(leader: HostReader, master: HostWriter): Promise<void> {
  const named = namedFiles((await fetchFrom(leader, API_SERVER_MANIFEST)).toString());
  const copy = async (path: string): Promise<void> => {
    const [theirs, own] = await Promise.all([leader.read(fileStatus, path), readTarget(master, path)]);
    if (named.includes(path) && (own.status || theirs?.type !== 'file')) return;
    const mode = `0${(theirs?.mode ?? 0o600).toString(8)}`;
    await applyChange(master, writeBytes(own, await fetchFrom(leader, path), { mode, parents: true }));
  };
  await Promise.all([...SHARED_PKI, ...named].map(copy));
}

/** The leader is read only now, so that a plan can show the join of a cluster that does not exist yet. */
async function runJoin(host: HostWriter, node: ClusterNode, record: TextFile, token: string): Promise<undefined> {
  const leader = await host.on(node.cluster.leader);
  const ca = await fetchFrom(leader, CA_CERTIFICATE);
  // In the run that founds the cluster, the record was made before there was a CA to name.
  if (node.cluster.ca === null) await applyChange(host, writeBytes(await readTarget(host, FOUNDING_CA), ca, {}));
  const isMaster = node.plan.role === 'master';
  if (isMaster) await copyControlPlaneFiles(leader, host);
  return runKubeadm(
    host,
    afresh(node, record, lines([isMaster && wakeKubelet(node.plan.ip), sh`kubeadm join ${CONFIG}`])),
    {
      'discovery.yaml': discoveryConfig(node.cluster, ca, token),
      'config.yaml': joinConfig(tolerant(node), `${WORK}/discovery.yaml`),
    },
    ofJoin(node.cluster),
  );
}

export const join = defineModule({
  name: 'kubeadm_join',
  summary: 'Joins a node to the cluster.',
  params: fields({
    version: VERSION_PARAM,
    token: conditionsParam('Where the bootstrap token is. It is read only when the join begins.'),
  }),
  conditions: ['token'],
  keepsSecrets: true,
  prepare: (params, controller) => ({ node: clusterNodeOf(params, controller), token: params.token[0] }),
  probe: (_, host) => readTextFile(host, RECORD),
  diff({ node, token }, record) {
    const start: Change = {
      summary: `join ${node.cluster.name} as a ${node.plan.role} on ${node.plan.ip}`,
      apply: (host) => runJoin(host, node, record, String(token?.value())),
    };
    return { changes: [...begin('join', node, record), start] };
  },
});
