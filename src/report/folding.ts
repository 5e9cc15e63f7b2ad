import type { ChangeReport, Event, TaskMessage, Status, TaskEvent } from '../engine/events.ts';
import { groupsOf } from '../groups-of.ts';
import { memoize } from '../memoize.ts';
import type { Roster } from './roster.ts';

/** What became of a task, or of a host that could run none. */
export type Outcome = Extract<Event, { type: 'task' | 'host' }>;

/** An outcome as it is told, without its host. */
export interface Account extends TaskMessage {
  word: Status | 'ignored';
  /** Empty for a host that could run no task. */
  task: string;
  changes: ChangeReport[];
  source?: string | undefined;
}

/** Outcomes that are told as one. */
export interface Fold extends Account {
  hosts: string[];
  outcomes: Outcome[];
}

export function isFailure({ status }: Outcome): boolean {
  return status === 'failed' || status === 'unreachable';
}

export function stopsHost(outcome: Outcome): boolean {
  return isFailure(outcome) && !(outcome.type === 'task' && outcome.ignored);
}

/** Whether it is shown without `-v`. */
export function isNotable(outcome: Outcome): boolean {
  const { status, message } = outcome;
  return status === 'changed' || isFailure(outcome) || Boolean(message) || accountOf(outcome).changes.length > 0;
}

/** Changes that only their diffs told apart become one. */
export function withoutDiffs(outcome: Outcome): Outcome {
  if (outcome.type !== 'task') return outcome;
  const changes = outcome.changes
    .filter(({ summary, diff }, index, all) => !diff || summary !== all[index - 1]?.summary)
    .map(({ summary, disruption }) => ({ summary, disruption }));
  return { ...outcome, changes };
}

export function accountOf(outcome: Outcome): Account {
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

/** The account with placeholders for the host's own name and address. */
export function impersonalAccountOf(outcome: Outcome, roster: Roster): Account {
  const account = accountOf(outcome);
  const of = <Text extends string | undefined>(text: Text): Text =>
    (text && roster.impersonal(text, outcome.host)) as Text;
  return {
    ...account,
    task: of(account.task),
    changes: account.changes.map((change) => ({ ...change, summary: of(change.summary), diff: of(change.diff) })),
    message: of(account.message),
    hint: of(account.hint),
    detail: of(account.detail),
  };
}

/** Equal for accounts that say the same. Quoted log lines differ in their times and process ids, which do not count. */
export function gistOf(account: Account): string {
  return JSON.stringify({ ...account, detail: account.detail?.replace(/\d\d:\d\d:\d\d[.,\d]*( +\d+ )?|\[\d+\]/g, '') });
}

/**
 * Folds what is the same on several hosts, or differs only in their names and addresses. Keeps the order. A rescued
 * failure counts as ignored, unless a later one stopped its host.
 */
export function fold(outcomes: readonly Outcome[], roster: Roster): Fold[] {
  const stopped = new Set(outcomes.filter(stopsHost).map(({ host }) => host));
  const wentOn = (outcome: Outcome): boolean => isFailure(outcome) && !stopped.has(outcome.host);
  const alike = (some: readonly Outcome[], tell: (outcome: Outcome) => Account): Fold[] => {
    const numbered = occurrenceCounter();
    const groups = groupsOf(some, (outcome) => numbered(outcome.host, gistOf(tell(outcome))));
    return [...groups.values()].map((group) => ({
      ...(group.length > 1 ? tell : accountOf)(group[0]),
      ...(group.every(wentOn) && { word: 'ignored' }),
      hosts: group.map(({ host }) => host),
      outcomes: group,
    }));
  };
  const equal = alike(outcomes, accountOf);
  const lone = equal.flatMap((one) => (one.hosts.length === 1 ? one.outcomes : []));
  const folds = [
    ...equal.filter(({ hosts }) => hosts.length > 1),
    ...alike(lone, (outcome) => impersonalAccountOf(outcome, roster)),
  ];
  const byFirstOutcome = new Map(folds.map((one) => [one.outcomes[0], one]));
  return byTask(outcomes).flatMap((outcome) => byFirstOutcome.get(outcome) ?? []);
}

/** Brings each task's outcomes together, after the tasks that came before it on any host. */
function byTask(outcomes: readonly Outcome[]): Outcome[] {
  const numbered = occurrenceCounter();
  const lastOnHost = new Map<string, string>();
  const earlier = new Map<string, Set<string>>();
  const groups = groupsOf(outcomes, (outcome) => {
    const [task, last] = [numbered(outcome.host, accountOf(outcome).task), lastOnHost.get(outcome.host)];
    if (last !== undefined) memoize(earlier, task, () => new Set<string>()).add(last);
    lastOnHost.set(outcome.host, task);
    return task;
  });
  const take = (task: string): Outcome[] => {
    const group = groups.get(task);
    groups.delete(task);
    return group ? [...[...(earlier.get(task) ?? [])].flatMap(take), ...group] : [];
  };
  return [...groups.keys()].flatMap(take);
}

/** Adds to a key how often the host has had it, so that what a host does twice is told twice. */
function occurrenceCounter(): (host: string, key: string) => string {
  const counts = new Map<string, number>();
  return (host, key) => {
    const count = (counts.get(`${host} ${key}`) ?? 0) + 1;
    counts.set(`${host} ${key}`, count);
    return `${count} ${key}`;
  };
}
