import { kubeadmError } from '../../kubernetes/generator.ts';
import { ofUpgrade } from '../../kubernetes/checks/diagnosis/inquiries.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import { TaskFailure, type HostWriter, type Diagnoser } from '../module.ts';
import { watched, withNote } from '../poller.ts';
import { SAVE_FILES, SYNC_FILES } from './upgrade-files.ts';

/** Above the sum of kubeadm's own deadlines, which are the ones that count when the controller is gone. */
const JOB_SECONDS = 2700;
/** Without progress. */
const STALL_SECONDS = 300;

/** Runs kubeadm, and ends it as soon as it is certain to fail. A failure leads with the cause, if one is known. */
export async function runWatched(
  host: HostWriter,
  script: Script,
  inquiry: Diagnoser,
  timeout = STALL_SECONDS,
): Promise<undefined> {
  const { outcome, stoppedFor, poller } = await watched(host, { subject: 'kubeadm', inquiry, timeout }, (signal) =>
    host.attempt(script, { timeout: JOB_SECONDS, signal }),
  );
  if (outcome.status === 0) return undefined;
  if (stoppedFor) throw stoppedFor;
  const complaints = outcome.stderr.toString();
  const failed = `kubeadm failed: ${kubeadmError(complaints)}`;
  if (complaints.includes('[ERROR'))
    throw new TaskFailure(failed, { hint: 'kubernetes_ignore_preflight_errors passes over a check by its name' });
  await poller.diagnose(inquiry, host);
  if (poller.suspect) throw withNote(poller.suspect, failed);
  throw new TaskFailure(failed, {
    detail: outcome.stdout.toString().trim().split('\n').slice(-8).join('\n'),
    hint: 'mend the cause and apply again, which goes on from here',
  });
}

/**
 * kubeadm would wait five minutes for a component before it takes back the manifests that it has replaced.
 * When it is ended sooner, the job does that in its place. etcd, which is healthy by then, stays new.
 */
export function runUpgradeWatched(host: HostWriter, kubeadm: Script): Promise<undefined> {
  const takeBack = sh`for kept in $(find /etc/kubernetes/tmp -path '*/kubeadm-backup-manifests-*/kube-*.yaml' -cnewer "$began"); do
      mv "$kept" /etc/kubernetes/manifests
    done; exit 143`;
  const script = lines([
    SAVE_FILES,
    sh`[ $? = 0 ] || exit; trap ${sh`${SYNC_FILES} || exit 1`.text} EXIT`,
    sh`began=$(mktemp -p "$KPROV_TMP"); trap ${takeBack.text} TERM`,
    kubeadm,
  ]);
  return runWatched(host, script, ofUpgrade, JOB_SECONDS);
}
