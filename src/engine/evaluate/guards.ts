import type { Host } from '../../config/inventory.ts';
import type { Scope } from '../../config/scope.ts';
import { memoize } from '../../memoize.ts';
import type { Condition } from '../../template/condition.ts';
import type { Frame } from './frame.ts';

export function allHold(conditions: readonly Condition[], scope: Scope): boolean {
  return conditions.every((condition) => condition.test(scope));
}

/** Tests the `when`s around a task. A block's is tested for each of its tasks, and an include's or role's only once. */
export class Guards {
  readonly #decided = new Map<Host, Map<Frame, boolean>>();

  /** With `peek`, nothing is decided for good, because the task's turn has not come. */
  admit(host: Host, frame: Frame, scope: Scope, peek = false): boolean {
    return frame.guards.every((guard) => {
      const decided = this.#decided.get(host)?.get(guard);
      if (decided !== undefined) return decided;
      const holds = allHold(guard.task.when, scope);
      if (guard.task.kind !== 'block' && !peek) this.decide(host, guard, holds);
      return holds;
    });
  }

  /** Whether every `when` around the frame is already known to hold. */
  areSure(host: Host, { guards }: Frame): boolean {
    return guards.every((guard) => this.#decided.get(host)?.get(guard));
  }

  decide(host: Host, guard: Frame, holds: boolean): void {
    memoize(this.#decided, host, () => new Map<Frame, boolean>()).set(guard, holds);
  }
}
