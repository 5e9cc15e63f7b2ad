import { Type } from '../../schema/types.ts';
import { WAIT_CAUSES } from '../diagnosis/causes.ts';
import { FEATURES } from '../features.ts';
import { findingsOf } from '../model/check.ts';
import type { ClusterState } from '../model/cluster-state.ts';
import type { Cause, Finding } from '../model/finding.ts';
import { perHost } from '../model/schemas.ts';
import type { Feature } from '../role/module.ts';

const PREFLIGHT_CHECKS = FEATURES.flatMap(({ preflightChecks = [] }) => preflightChecks);
const DOCTOR_CHECKS = FEATURES.flatMap(({ doctorChecks = [] }) => doctorChecks);

/** A check finds nothing where what it needs was not read, so commands differ only in how much they read first. */
export function runChecks(cluster: ClusterState): Finding[] {
  return [...DOCTOR_CHECKS, ...PREFLIGHT_CHECKS].flatMap((check) => findingsOf(check, cluster));
}

/** What kubeadm is to ignore, given the checks that the user skips in kubeadm's terms and in kprov's. */
export function kubeadmChecksToIgnore(ignored: readonly string[], skipped: readonly string[]): string[] {
  // kubeadm rejects any name beside "all".
  if (ignored.some((name) => name.toLowerCase() === 'all')) return [...ignored];
  const implied = PREFLIGHT_CHECKS.flatMap(({ id, kubeadm = [] }) => (skipped.includes(id) ? kubeadm : []));
  return [...new Set([...ignored, ...implied])];
}

export const HOST_UNREACHABLE: Cause = {
  id: 'host-unreachable',
  subject: 'host',
  symptom: 'A host cannot be reached over SSH, so nothing on it is checked.',
  fix: 'See that it is on, and that ssh reaches it with the same settings.',
};

export const CHECK_INCOMPLETE: Cause = {
  id: 'check-incomplete',
  symptom: 'A host cannot be read to the end, as when a mount or systemd is stuck.',
  fix: 'Log in and see what hangs or fails; until then, other faults there may go unnamed.',
};

function featureCauses(when: keyof NonNullable<Feature['causes']>): Cause[] {
  return FEATURES.flatMap((feature) => feature.causes?.[when] ?? []);
}

const DURING_WAITS = [...Object.values(WAIT_CAUSES), ...featureCauses('wait')].sort((a, b) => (a.id < b.id ? -1 : 1));

/** Every cause that kprov names, under the heading that it has in the docs. */
export const CAUSES: Record<string, readonly Cause[]> = {
  'Before the first change': [...PREFLIGHT_CHECKS, ...featureCauses('preflight')],
  'During a wait': DURING_WAITS,
  'In the connectivity test': featureCauses('connectivity'),
  'Only in doctor': [
    HOST_UNREACHABLE,
    CHECK_INCOMPLETE,
    ...DOCTOR_CHECKS.filter(({ id }) => !DURING_WAITS.some((one) => one.id === id)),
  ],
};

const CHECK_IDS = Object.values(CAUSES).flatMap((group) => group.map(({ id }) => id));

export const HEALTH_VARIABLES = {
  kubernetes_skip_checks: perHost(
    Type.Array(Type.Enum(CHECK_IDS, { expected: 'the id of a check' })),
    "The [checks](checks.md) to skip, such as `cpu-count`. kubeadm's own check of the same thing is skipped too. A cause that is named during a wait is silenced only in `doctor`.",
    [],
  ),
};
