import type { Disruption } from '../modules/module.ts';

/**
 * `unknown` arises only in `plan`: the answer depends on a change not yet made or a command not run.
 * `blocked` never ran, because something that it needs failed.
 */
export type Status = 'ok' | 'changed' | 'skipped' | 'failed' | 'unreachable' | 'unknown' | 'blocked';

export interface ChangeReport {
  summary: string;
  /** Unified hunks, or the reason that they are not shown. */
  diff?: string | undefined;
  disruption?: Disruption | undefined;
}

/** Where a task lies in its run. */
export interface Placement {
  /** Unique in the run. */
  id: number;
  /** Seconds into the run. */
  began: number;
  /** The task whose end let it start. */
  after?: number | undefined;
}

export interface TaskMessage {
  message?: string | undefined;
  hint?: string | undefined;
  /** Output from the host. */
  detail?: string | undefined;
}

/** A blocked task has no placement. */
export interface TaskEvent extends TaskMessage, Partial<Placement> {
  type: 'task';
  host: string;
  role: string;
  task: string;
  status: Status;
  changes: ChangeReport[];
  /** It failed, and `ignore_errors` or `rescue` let the host go on. */
  ignored?: boolean | undefined;
  /** It was a `rescue` that did. */
  rescued?: boolean | undefined;
  /** Where a failed task, or the mistake in it, is written: `file:line:column`. */
  source?: string | undefined;
  seconds: number;
}

export interface Summary extends Record<Status, number> {
  type: 'summary';
  mode: Mode;
  /** Failures that the host went on from. They are not in `failed`. */
  ignored: number;
  interrupted: boolean;
  seconds: number;
}

export function hasFailed({ failed, unreachable, blocked }: Summary): boolean {
  return failed + unreachable + blocked > 0;
}

export interface Notice {
  type: 'notice';
  host?: string;
  message: string;
}

export type Mode = 'apply' | 'plan';

export type Event =
  | TaskEvent
  /** A host that cannot take part. */
  | ({ type: 'host'; host: string; status: 'unreachable' | 'failed' } & TaskMessage)
  /** What a long task is doing or waiting for. */
  | { type: 'progress'; host: string; task: string; message: string; seconds: number }
  | Notice
  | Summary;

export type Listener = (event: Event) => void;

/** Each host's progress at one moment. Unlike an event, it says nothing that has to be kept. */
export interface ProgressSnapshot {
  phase: 'connect' | 'observe' | 'converge';
  round: number;
  hosts: HostProgress[];
}

export interface HostProgress {
  host: string;
  state: 'working' | 'waiting' | 'ended';
  /** Tasks of this phase. */
  done: number;
  total: number;
  /** What it works on, and for how long it has. */
  task?: string | undefined;
  seconds?: number | undefined;
  /** The host that it waits for. Without one, it waits for a slot of `serial`, `throttle` or `--concurrency`. */
  waitsFor?: string | undefined;
}
