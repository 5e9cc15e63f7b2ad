import type { ChangeReport, Event, TaskMessage, Status, TaskEvent } from '../engine/events.ts';
import { groupsOf } from '../groups-of.ts';
import { memoize } from '../memoize.ts';
import type { HostNames } from './host-names.ts';

/** What became of a task, or of a host that could run none. */
export type OutcomeEvent = Extract<Event, { type: 'task' | 'host' }>;

/** An outcome as it is shown, without its host. */
export interface Description extends TaskMessage {
  word: Status | 'ignored';
  /** Empty for a host that could run no task. */
  task: string;
  changes: ChangeReport[];
  source?: string | undefined;
}

/** Outcomes that are shown as one. */
export interface Fold extends Description {
  hosts: string[];
  outcomes: OutcomeEvent[];
}

export function isFailure({ status }: OutcomeEvent): boolean {
  return status === 'failed' || status === 'unreachable';
}

export function stopsHost(outcome: OutcomeEvent): boolean {
  return isFailure(outcome) && !(outcome.type === 'task' && outcome.ignored);
}

/** Whether it is shown without `-v`. */
export function isNotable(outcome: OutcomeEvent): boolean {
  const { status, message } = outcome;
  return status === 'changed' || isFailure(outcome) || Boolean(message) || describe(outcome).changes.length > 0;
}

/** Changes that differ only in their diffs become one. */
export function withoutDiffs(outcome: OutcomeEvent): OutcomeEvent {
  if (outcome.type !== 'task') return outcome;
  const changes = outcome.changes
    .filter(({ summary, diff }, index, all) => !diff || summary !== all[index - 1]?.summary)
    .map(({ summary, disruption }) => ({ summary, disruption }));
  return { ...outcome, changes };
}

export function describe(outcome: OutcomeEvent): Description {
  const { status, message, hint, detail } = outcome;
  const {
    task = '',
    changes = [],
    source,
    ignored,
    rescued,
  }: Partial<TaskEvent> = outcome.type === 'task' ? outcome : {};
  // What a rescue makes of a failure shows only later, so until then it is called one.
  return { word: ignored && !rescued ? 'ignored' : status, task, changes, message, hint, detail, source };
}

/** The description with placeholders for the host's own name and address. */
export function describeGeneric(outcome: OutcomeEvent, hostNames: HostNames): Description {
  const description = describe(outcome);
  const of = (text: string): string => hostNames.generic(text, outcome.host);
  const { task, changes, message, hint, detail } = description;
  return {
    ...description,
    task: of(task),
    changes: changes.map((change) => ({
      ...change,
      summary: of(change.summary),
      diff: change.diff && of(change.diff),
    })),
    message: message && of(message),
    hint: hint && of(hint),
    detail: detail && of(detail),
  };
}

/** Equal for descriptions that say the same. Quoted log lines differ in their times and process ids, which do not count. */
export function foldKeyOf(description: Description): string {
  return JSON.stringify({
    ...description,
    detail: description.detail?.replace(/\d\d:\d\d:\d\d[.,\d]*( +\d+ )?|\[\d+\]/g, ''),
  });
}

/**
 * Folds what is the same on several hosts, or differs only in their names and addresses. Keeps the order. A rescued
 * failure counts as ignored, unless a later one stopped its host.
 */
export function fold(outcomes: readonly OutcomeEvent[], hostNames: HostNames): Fold[] {
  const stopped = new Set(outcomes.filter(stopsHost).map(({ host }) => host));
  const wentOn = (outcome: OutcomeEvent): boolean => isFailure(outcome) && !stopped.has(outcome.host);
  const alike = (some: readonly OutcomeEvent[], describeOne: (outcome: OutcomeEvent) => Description): Fold[] => {
    const numbered = occurrenceCounter();
    const groups = groupsOf(some, (outcome) => numbered(outcome.host, foldKeyOf(describeOne(outcome))));
    return [...groups.values()].map((group) => ({
      ...(group.length > 1 ? describeOne : describe)(group[0]),
      ...(group.every(wentOn) && { word: 'ignored' }),
      hosts: group.map(({ host }) => host),
      outcomes: group,
    }));
  };
  const equal = alike(outcomes, describe);
  const lone = equal.flatMap((one) => (one.hosts.length === 1 ? one.outcomes : []));
  const folds = [
    ...equal.filter(({ hosts }) => hosts.length > 1),
    ...alike(lone, (outcome) => describeGeneric(outcome, hostNames)),
  ];
  const byFirstOutcome = new Map(folds.map((one) => [one.outcomes[0], one]));
  return byTask(outcomes).flatMap((outcome) => byFirstOutcome.get(outcome) ?? []);
}

/** Brings each task's outcomes together, after the tasks that came before it on any host. */
function byTask(outcomes: readonly OutcomeEvent[]): OutcomeEvent[] {
  const numbered = occurrenceCounter();
  const lastOnHost = new Map<string, string>();
  const earlier = new Map<string, Set<string>>();
  const groups = groupsOf(outcomes, (outcome) => {
    const [task, last] = [numbered(outcome.host, describe(outcome).task), lastOnHost.get(outcome.host)];
    if (last !== undefined) memoize(earlier, task, () => new Set<string>()).add(last);
    lastOnHost.set(outcome.host, task);
    return task;
  });
  const take = (task: string): OutcomeEvent[] => {
    const group = groups.get(task);
    groups.delete(task);
    return group ? [...[...(earlier.get(task) ?? [])].flatMap(take), ...group] : [];
  };
  return [...groups.keys()].flatMap(take);
}

/** Adds to a key how often the host has had it, so that what a host does twice is shown twice. */
function occurrenceCounter(): (host: string, key: string) => string {
  const counts = new Map<string, number>();
  return (host, key) => {
    const count = (counts.get(`${host} ${key}`) ?? 0) + 1;
    counts.set(`${host} ${key}`, count);
    return `${count} ${key}`;
  };
}
