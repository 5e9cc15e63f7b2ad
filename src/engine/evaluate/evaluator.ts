import { isDeepStrictEqual } from 'node:util';
import type { Host } from '../../config/inventory.ts';
import type { Layer, Scope } from '../../config/scope.ts';
import type { ActionTask } from '../../config/task.ts';
import { asError } from '../../message-of.ts';
import { withoutSecrets } from '../secrets/errors.ts';
import type { Frame } from './frame.ts';
import { invoke, type EvaluationContext, type Invocation } from './invocation.ts';
import { allHold, itemsOf } from './loops.ts';
import { isUnknownOrWrong } from './unknown.ts';
import { differsByHost, type Assignment } from './variables.ts';

/** A value, or the reason that there is none: `UnknownValue` if only a real run can tell, `InputError` for a mistake. */
export interface Maybe<T> {
  value?: T;
  error?: Error | undefined;
}

/** What a task comes to, for one item if it has a loop. */
export interface EvaluatedTask {
  item: Layer | undefined;
  scope: Scope;
  /** Whether its conditions hold. Undefined if they could not be tested. */
  runs: boolean | undefined;
  invocation?: Invocation | undefined;
  /** Why `runs` or `invocation` is missing, as in `Maybe`. */
  error?: Error | undefined;
}

/**
 * - `now`: the task is about to run, so the conditions of the includes around it are decided for good.
 * - `early`: nothing is decided.
 * - `speculative`: as `early`, and a task whose conditions cannot be tested yet is rendered too.
 */
export type Timing = 'now' | 'early' | 'speculative';

/** An evaluator's questions and assignments, in order. Each repeats itself on another host, and tells whether it agrees. */
export type EvaluationLog = ((other: Evaluator) => boolean)[];

/**
 * Evaluates one host's conditions, loops and parameters, for validation, compilation, read-ahead and the run alike.
 * They differ only in which variables have values yet, so any answer may be unknown.
 */
export class Evaluator {
  constructor(
    readonly context: EvaluationContext,
    readonly host: Host,
    /** The `when` of an include or role is tested only once, unlike that of a block. */
    readonly decided = new Map<Frame, boolean>(),
    readonly log?: EvaluationLog,
  ) {}

  /** A copy whose assignments leave this one's variables as they are. */
  fork(decided = this.decided): Evaluator {
    const { context, host } = this;
    return new Evaluator({ ...context, variables: context.variables.fork(host) }, host, decided);
  }

  scope(frame: Frame, namesRead?: Scope['namesRead']): Scope {
    return this.context.variables.scope(this.host, frame, undefined, namesRead);
  }

  /** Each iteration is evaluated when it is called, and so sees the facts that those before it have set. */
  iterations(frame: Frame<ActionTask>, timing: Timing, namesRead?: Scope['namesRead']): (() => EvaluatedTask)[] {
    const outer = this.scope(frame, namesRead);
    const goesOn = ({ value }: Maybe<boolean>): boolean => value ?? timing === 'speculative';
    const admitted = attempt(outer, () => this.#admit(frame, outer, timing === 'now'));
    if (!goesOn(admitted))
      return [() => ({ item: undefined, scope: outer, runs: admitted.value, error: admitted.error })];
    const items = attempt(outer, () => itemsOf(frame.task, outer));
    if (!items.value) return [() => ({ item: undefined, scope: outer, runs: undefined, error: items.error })];
    return items.value.map((item) => () => {
      const scope = this.scope(frame, namesRead).with(item);
      const holds = attempt(scope, () => allHold(frame.task.when, scope));
      const call = goesOn(holds) ? attempt(scope, () => invoke(this.context, this.host, frame, scope)) : {};
      const runs = holds.value && admitted.value;
      return { item, scope, runs, invocation: call.value, error: admitted.error ?? holds.error ?? call.error };
    });
  }

  /** Whether every `when` around `frame` holds, with the variables of `where`. */
  admits(frame: Frame, where = frame): boolean | undefined {
    return this.isAdmitted(frame) || this.ask(where, (scope, self) => self.#admit(frame, scope, false)).value;
  }

  /** Whether the frame's own `when` holds, with the variables of `where`. */
  holds(frame: Frame, where = frame): boolean | undefined {
    const { when } = frame.task;
    return when.length === 0 || this.ask(where, (scope) => allHold(when, scope)).value;
  }

  /** False only if a `when` on or around the frame is known not to hold. */
  mayApply(frame: Frame): boolean {
    return this.admits(frame) !== false && this.holds(frame) !== false;
  }

  /** Whether every `when` around the frame has already been decided to hold. */
  isAdmitted({ guards }: Frame): boolean {
    return guards.every((guard) => this.decided.get(guard));
  }

  /** The log may put `question` to other hosts, so it must know the host only through its arguments. */
  ask<T>(frame: Frame, question: (scope: Scope, self: Evaluator) => T): Maybe<T> & { scope: Scope } {
    const scope = this.scope(frame);
    const { value, error } = attempt(scope, () => question(scope, this));
    if (error && !isUnknownOrWrong(error)) throw error;
    if (this.log && differsByHost(this.host, scope.namesRead)) {
      this.log.push((other) => {
        const theirs = other.ask(frame, question);
        return isDeepStrictEqual(theirs.value, value) && String(theirs.error) === String(error);
      });
    }
    return { value, error, scope };
  }

  assign(assignments: readonly Assignment[]): void {
    for (const assignment of assignments) this.context.variables.set(this.host, ...assignment);
    this.repeatOnOthers((other) => other.assign(assignments));
  }

  /** The `when` of this include or role holds for all of its tasks. */
  admit(frame: Frame): void {
    this.decided.set(frame, true);
    this.repeatOnOthers((other) => other.admit(frame));
  }

  repeatOnOthers(action: (other: Evaluator) => void): void {
    this.log?.push((other) => {
      action(other);
      return true;
    });
  }

  #admit({ guards }: Frame, scope: Scope, decides: boolean): boolean {
    return guards.every((guard) => {
      const holds = this.decided.get(guard) ?? allHold(guard.task.when, scope);
      if (decides && guard.task.kind !== 'block') this.decided.set(guard, holds);
      return holds;
    });
  }
}

function attempt<T>(scope: Scope, read: () => T): Maybe<T> {
  try {
    return { value: read() };
  } catch (error) {
    const safe = withoutSecrets(error, scope);
    return { error: asError(safe) };
  }
}
