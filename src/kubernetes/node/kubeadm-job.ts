import { TaskFailure, type Diagnoser, type HostWriter } from '../../modules/module.ts';
import { watched, withNote } from '../../modules/poller.ts';
import type { Script } from '../../remote/script.ts';
import { kubeadmError } from '../clients/kubeadm.ts';

/** Above the sum of kubeadm's own deadlines, which are the ones that count when the controller is gone. */
export const JOB_SECONDS = 2700;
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
  const stderr = outcome.stderr.toString();
  const failed = `kubeadm failed: ${kubeadmError(stderr)}`;
  if (stderr.includes('[ERROR'))
    throw new TaskFailure(failed, { hint: 'kubernetes_ignore_preflight_errors skips a check by its name' });
  await poller.diagnose(inquiry, host);
  if (poller.likeliest) throw withNote(poller.likeliest, failed);
  throw new TaskFailure(failed, {
    detail: outcome.stdout.toString().trim().split('\n').slice(-8).join('\n'),
    hint: 'fix the cause and apply again, which resumes from here',
  });
}
