import type { Cause } from '../../model/finding.ts';
import { quoted } from '../../model/log-lines.ts';
import { containersOf, type Pod } from '../../model/objects.ts';
import { nameOf } from '../../model/pod-names.ts';
import * as causes from '../causes.ts';
import { diagnosis, inPod, uncertain, type Diagnosis } from '../diagnosis.ts';
import { pullFault } from './pulls.ts';

// Pods that have a node, as the API tells of them.

export function isRunning({ status }: Pod): boolean {
  return status.containerStatuses?.every(({ state }) => state?.running) ?? false;
}

/** When the last of a node's network agents started, if all are ready. */
export function networkSince(agents: readonly Pod[]): number | undefined {
  const containers = agents.flatMap(({ status }) => status.containerStatuses ?? []);
  if (agents.length === 0 || !agents.every(isRunning) || !containers.every(({ ready }) => ready)) return undefined;
  return Math.max(...containers.map(({ state }) => Date.parse(state?.running?.startedAt ?? '')));
}

function faultInStatus(pod: Pod, warning: string | undefined): Diagnosis {
  const { nodeName: host = '' } = pod.spec;
  const stuck = containersOf(pod).find(({ state }) => state?.waiting);
  const { reason = '', message = warning ?? '' } = stuck?.state?.waiting ?? {};
  if (reason.includes('Image')) return pullFault(host, stuck?.image ?? 'an image', `${reason}: ${message}`);
  const saying = (cause: Cause, state: string): Diagnosis =>
    diagnosis(cause, host, {
      summary: (named) => `${named.pod(nameOf(pod))} ${state}`,
      evidence: quoted(message) || undefined,
    });
  if (reason === 'CrashLoopBackOff')
    return saying(
      causes.CRASH_LOOP,
      `keeps exiting, last with status ${stuck?.lastState?.terminated?.exitCode ?? 'unknown'}`,
    );
  return isRunning(pod)
    ? saying(causes.POD_NOT_READY, 'runs, but is not ready')
    : saying(causes.POD_CANNOT_START, 'has not started');
}

/** The best guess when the host shows no cause. A status may be old, so it is never certain. */
export function statusFault(pod: Pod, warning: string | undefined): Diagnosis {
  return uncertain(inPod(nameOf(pod), faultInStatus(pod, warning)));
}
