import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'yaml';
import type { StaticPod } from '../model/static-pod.ts';

/** Flags in another order are not worth a restart. */
export function isSamePod(one: StaticPod, other: StaticPod): boolean {
  const nameOf = (word: string): string => word.split('=', 1).join();
  const ordered = (pod: StaticPod): StaticPod => {
    const copy = structuredClone(pod);
    const { command } = copy.spec.containers[0];
    if (command.slice(1).every((word) => word.startsWith('--')))
      command.sort((a, b) => nameOf(a).localeCompare(nameOf(b)));
    return copy;
  };
  return isDeepStrictEqual(ordered(one), ordered(other));
}

/** The time of the last renewal, and the container that was last replaced because its files had changed. */
const RESTART_NOTES = { renewal: 'kprov/certificates-renewed', files: 'kprov/files-changed-after' };

/** A member that joined was told of its peers, which a generated manifest knows nothing of. etcd reads that only once. */
export function keepingMembership(generated: string, live: StaticPod | undefined): string {
  const membership = live?.spec.containers[0].command.filter((word) => /^--initial-cluster(-state)?=/.test(word)) ?? [];
  if (membership.length === 0) return generated;
  return generated.replace(/^( *- )--initial-cluster=.*\n/m, (_, dash: string) =>
    membership.map((flag) => dash + stringify(flag, { lineWidth: 0 })).join(''),
  );
}

/** A pod restarts when its manifest changes, so other reasons for a restart are noted there. The live notes stay. */
export function notingRestarts(
  generated: string,
  live: StaticPod | undefined,
  reasons: Partial<Record<keyof typeof RESTART_NOTES, string | undefined>>,
): string {
  const notes = (['renewal', 'files'] as const).flatMap((reason) => {
    const value = reasons[reason] ?? live?.metadata?.annotations?.[RESTART_NOTES[reason]];
    return value === undefined ? [] : [`    ${RESTART_NOTES[reason]}: ${JSON.stringify(value)}\n`];
  });
  if (notes.length === 0) return generated;
  return generated.replace(/^metadata:\n( {2}annotations:\n)?/m, () => `metadata:\n  annotations:\n${notes.join('')}`);
}
