import { UnknownValue } from '../../../config/scope.ts';
import { InputError, type Location } from '../../../diagnostics/diagnostic.ts';
import { TaskFailure, type Change, type Result } from '../../../modules/module.ts';
import { Unreachable } from '../../../remote/link.ts';
import type { Invocation } from '../../evaluate/invocation.ts';
import type { TaskMessage, Status } from '../../events.ts';

/** How one iteration of a step went. */
export interface Outcome extends TaskMessage {
  status: Exclude<Status, 'blocked'>;
  changes: readonly Change[];
  /** Undefined where a plan cannot tell. */
  result: Result | undefined;
  /** Absent if the task was skipped, or a plan could not render it. */
  invocation?: Invocation | undefined;
  /** The mistake, if the failure is one. */
  at?: Location | undefined;
  /** Set if the iteration read a file that a task has written a secret into. */
  secretFile?: {
    /** Whether the result holds some of the file's content. */
    isInResult: boolean;
    checksums: readonly string[];
  };
}

export const SKIPPED: Outcome = { status: 'skipped', changes: [], result: {} };

/** Anything else that is thrown is a fault in a module. It fails the task rather than the run. */
export function outcomeOf(error: unknown): Outcome {
  const failed = { status: 'failed', changes: [], result: {} } as const;
  if (error instanceof UnknownValue) {
    return {
      status: 'unknown',
      changes: [],
      result: undefined,
      message: error.message || 'depends on a result not yet known',
    };
  }
  if (error instanceof Unreachable)
    return { ...failed, status: 'unreachable', message: error.message, hint: error.hint };
  if (error instanceof TaskFailure) return { ...failed, ...error.about, message: error.message };
  if (error instanceof InputError) return { ...failed, ...error.diagnostics[0], message: error.message };
  return {
    ...failed,
    message: `internal error: ${String(error)}`,
    detail: error instanceof Error ? error.stack : undefined,
  };
}

/** Outside a plan nothing may stay unknown, so what `check_mode: true` kept from running is skipped. */
export function withoutUnknown(outcome: Outcome): Outcome {
  return outcome.status === 'unknown' ? SKIPPED : { ...outcome, result: outcome.result ?? {} };
}

/** The status of a looped task is the most severe of its iterations'. */
export function overallStatus(outcomes: readonly Outcome[]): Outcome['status'] {
  const byWeight = ['unreachable', 'failed', 'changed', 'unknown', 'ok'] as const;
  return byWeight.find((status) => outcomes.some((outcome) => outcome.status === status)) ?? 'skipped';
}

/** What `register` stores. */
export function registered({ status, result, message }: Pick<Outcome, 'status' | 'result' | 'message'>): Result {
  const failed = status === 'failed';
  return {
    ...(message !== undefined && { msg: message }),
    changed: status === 'changed',
    ...result,
    failed,
    skipped: status === 'skipped',
  };
}

export function stopsHost({ status, invocation }: Outcome): boolean {
  return status === 'unreachable' || (status === 'failed' && !invocation?.settings.ignore_errors);
}
