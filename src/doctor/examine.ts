import PQueue from 'p-queue';
import { outcomeOf } from '../engine/run/task/outcome.ts';
import type { HostReader } from '../modules/module.ts';
import { checkCluster } from '../kubernetes/checks/cluster/all.ts';
import { cause } from '../kubernetes/checks/cluster/causes.ts';
import { controlPlanes, readHosts } from '../kubernetes/checks/cluster/lookups.ts';
import type { ClusterView, Scene, SeenHost } from '../kubernetes/checks/cluster/scene.ts';
import { diagnoseNode } from '../kubernetes/checks/diagnosis/host.ts';
import { finding, type Finding } from '../kubernetes/checks/finding.ts';
import { examineHost, type Examination as HostExamination } from '../kubernetes/checks/hosts/examination.ts';
import { asFinding, followChains } from './diagnoses.ts';
import { checkHosts, checkPorts } from './host-checks.ts';
import { within } from './patience.ts';
import { readCluster } from './read-cluster.ts';
import { readInstallation } from './read-installation.ts';

export const HOSTS_AT_ONCE = 64;
/** A host that is merely slow must not be reported as stuck. */
const SECONDS = { host: 60, cluster: 60, unreadyCluster: 3 };

export interface Patient extends Omit<SeenHost, 'found'> {
  /** Undefined for a host that is to be left unread. Rejects with `Unreachable`. */
  open: (() => Promise<HostReader>) | undefined;
}

export interface Examination {
  scene: Scene;
  findings: Finding[];
  /** Of the hosts that were reached. */
  readers: ReadonlyMap<string, HostReader>;
}

/** Runs a read of a host. If that fails or takes too long, it becomes a finding, and the rest goes on. */
type Attempt = <Value>(host: string, seconds: number, read: () => Promise<Value>) => Promise<Value | undefined>;

function troubleWith(host: string, error: unknown): Finding {
  const { status, message, detail, hint } = outcomeOf(error);
  const about = { hosts: [host], evidence: [message, detail].filter(Boolean).join('\n'), ...(hint && { fix: hint }) };
  return status === 'unreachable'
    ? finding(cause('host-unreachable'), { ...about, subject: 'host', summary: 'the host cannot be reached' })
    : finding(cause('check-incomplete'), { ...about, summary: 'some checks could not be made' });
}

/** Only reads. It rejects for no fault of a host or of the cluster. */
export async function examine(patients: readonly Patient[]): Promise<Examination> {
  const troubles = new Map<string, Finding>();
  const readers = new Map<string, HostReader>();
  const queue = new PQueue({ concurrency: HOSTS_AT_ONCE });
  const noteTrouble = (host: string) => (error: unknown) => void troubles.set(host, troubleWith(host, error));
  const attempt: Attempt = (host, seconds, read) => queue.add(() => within(seconds, read())).catch(noteTrouble(host));

  const hosts = await Promise.all(
    patients.map(async ({ open, ...patient }): Promise<SeenHost> => {
      const reader = await open?.().catch(noteTrouble(patient.name));
      if (!reader) return { ...patient, found: undefined };
      readers.set(patient.name, reader);
      return {
        ...patient,
        found: await attempt(patient.name, SECONDS.host, () => readInstallation(reader, patient.role)),
      };
    }),
  );
  const unviewed = { hosts, cluster: undefined };
  const apiIsUp = servesApi(unviewed);
  const examinations = new Map<string, HostExamination>();
  const cluster = await viewOfCluster(unviewed, readers, attempt);
  const ofHosts = await Promise.all(
    readHosts(unviewed).map(async ({ name, found }) => {
      const [reader, joined] = [readers.get(name), found.stage !== 'bare'];
      if (!reader) return [];
      const [diagnoses] = await Promise.all([
        joined ? attempt(name, SECONDS.host, () => diagnoseNode(reader, { apiIsUp })) : [],
        attempt(name, SECONDS.host, async () => examinations.set(name, await examineHost(reader, { joined }))),
      ]);
      return diagnoses?.map((diagnosis) => asFinding(diagnosis)) ?? [];
    }),
  );
  const scene = { hosts, cluster };
  const master = readers.get(cluster?.source ?? controlPlanes(scene)[0]?.name ?? '');
  const [chains = [], ports = []] = await Promise.all([
    master && apiIsUp ? attempt(master.name, SECONDS.host, () => followChains(scene, readers)) : [],
    master && attempt(master.name, SECONDS.cluster, () => checkPorts(scene, examinations, master)),
  ]);
  const findings = [
    ...patients.flatMap(({ name }) => troubles.get(name) ?? []),
    ...checkCluster(scene),
    ...checkHosts(scene, examinations),
    ...ports,
    ...ofHosts.flat(),
    ...chains,
  ];
  return { scene, readers, findings };
}

export function servesApi(scene: Scene): boolean {
  return controlPlanes(scene).some(({ plane }) => plane.api.problem === undefined);
}

/** A server that is not ready may still answer from its cache. It is already reported, so its silence is no news. */
async function viewOfCluster(
  scene: Scene,
  readers: ReadonlyMap<string, HostReader>,
  attempt: Attempt,
): Promise<ClusterView | undefined> {
  const planes = controlPlanes(scene);
  const ready = planes.find(({ plane }) => plane.api.problem === undefined);
  const master = readers.get((ready ?? planes.find(({ plane }) => plane.api.status >= 500))?.name ?? '');
  if (!master) return undefined;
  if (ready) return attempt(master.name, SECONDS.cluster, () => readCluster(master));
  return within(SECONDS.unreadyCluster, readCluster(master)).catch(() => undefined);
}
