import type { Host } from '../../config/inventory.ts';
import type { Scope } from '../../config/scope.ts';
import type { ActionTask } from '../../config/task.ts';
import type { Frame } from '../evaluate/frame.ts';
import { allHold, Guards } from '../evaluate/guards.ts';
import { itemsOf } from '../evaluate/invocation.ts';
import type { Step } from '../compile/step.ts';
import { unlessUnknown } from '../evaluate/unknown.ts';
import type { Variables } from '../evaluate/variables.ts';

/**
 * Those of the `lost` hosts for which the conditions of a task hold, or cannot be tested. A result that one of them
 * lacks is taken from the host that `skipped` the task, if that host's conditions read it too.
 */
export function eligibleAmong(variables: Variables, lost: readonly Host[], skipped: Step): Host[] {
  const { frame } = skipped;
  const witness = variables.scope(skipped.host, frame);
  wouldRun(skipped.host, frame, witness);
  const read = variables.namesAssignedOn(skipped.host).filter((name) => witness.namesRead.has(name));
  const valueOf = (name: string): unknown => witness.layers.find(({ values }) => name in values)?.values[name];
  return lost.filter((host) => {
    const own = new Set(variables.namesAssignedOn(host));
    const values = Object.fromEntries(read.filter((name) => !own.has(name)).map((name) => [name, valueOf(name)]));
    const scope = variables.scope(host, frame).with({ origin: 'register', values, replaces: true });
    return wouldRun(host, frame, scope) !== false;
  });
}

function wouldRun(host: Host, frame: Frame<ActionTask>, scope: Scope): boolean | undefined {
  const { task } = frame;
  return unlessUnknown(
    () =>
      new Guards().admit(host, frame, scope) &&
      itemsOf(task, scope).some((item) => allHold(task.when, scope.with(item))),
  );
}
