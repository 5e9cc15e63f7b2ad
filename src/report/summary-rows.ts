import type { Notice, Status, Summary } from '../engine/events.ts';
import { groupsOf } from '../groups-of.ts';
import { describe, type OutcomeEvent } from './folding.ts';
import type { HostNames } from './host-names.ts';

/** Some things, and the hosts that they all concern. */
export interface Row {
  hosts: string[];
  items: string[];
}

const COUNTED = ['changed', 'ok', 'skipped', 'unknown', 'ignored', 'failed', 'unreachable', 'blocked'] as const;

/** `3 changed`, `5 ok` and so on. */
export function countsOf(summary: Summary): { word: Status | 'ignored'; count: number; text: string }[] {
  return COUNTED.filter((word) => summary[word] > 0 || word === 'changed').map((word) => ({
    word,
    count: summary[word],
    text: `${summary[word]} ${word === 'changed' && summary.mode === 'plan' ? 'to change' : word}`,
  }));
}

/** The outcomes' tasks, by the hosts that have them. */
export function tasksByHosts(outcomes: readonly OutcomeEvent[], hostNames: HostNames): Row[] {
  const named = outcomes.map((outcome) => ({ host: outcome.host, item: describe(outcome).task || outcome.status }));
  return rowsOf(named, hostNames);
}

/** The changes that interrupt what a host serves, by the hosts that have them. */
export function disruptionsByHosts(outcomes: readonly OutcomeEvent[], hostNames: HostNames): Row[] {
  const disrupting = outcomes.filter((outcome) => describe(outcome).changes.some(({ disruption }) => disruption));
  const named = disrupting.flatMap((outcome) =>
    describe(outcome).changes.flatMap(({ disruption, summary }) =>
      disruption ? { host: outcome.host, item: summary } : [],
    ),
  );
  return rowsOf(named, hostNames);
}

/** The notices that are about no host, and then the rest by the hosts that have them. */
export function noticesByHosts(notices: readonly Notice[], hostNames: HostNames): Row[] {
  const general = notices.flatMap(({ host, message }) => (host === undefined ? { hosts: [], items: [message] } : []));
  const named = notices.flatMap(({ host, message }) => (host === undefined ? [] : { host, item: message }));
  return [...general, ...rowsOf(named, hostNames)];
}

function rowsOf(named: readonly { host: string; item: string }[], hostNames: HostNames): Row[] {
  const byItem = groupsOf(named, ({ host, item }) => hostNames.generic(item, host));
  const rows = [...byItem].map(([generic, same]) => ({
    hosts: [...new Set(same.map(({ host }) => host))].sort(),
    item: same.every(({ item }) => item === same[0].item) ? same[0].item : generic,
  }));
  return [...groupsOf(rows, ({ hosts }) => hosts.join()).values()].map((same) => ({
    hosts: same[0].hosts,
    items: same.map(({ item }) => item),
  }));
}
