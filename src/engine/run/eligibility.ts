import type { Host } from '../../config/inventory.ts';
import type { Step } from '../compile/step.ts';
import { Evaluator } from '../evaluate/evaluator.ts';
import type { EvaluationContext } from '../evaluate/invocation.ts';

/**
 * Those of the `lost` hosts for which the conditions of a `run_once` task hold, or cannot be tested. A result that one
 * of them lacks is taken from the host that `skipped` the task, if that host's conditions read it too.
 */
export function eligibleAmong(context: EvaluationContext, lost: readonly Host[], skipped: Step): Host[] {
  const { variables } = context;
  const namesRead = new Set<string>();
  const wouldRun = (evaluator: Evaluator, names?: Set<string>): boolean =>
    evaluator.iterations(skipped.frame, 'early', names).some((evaluate) => evaluate().runs !== false);
  wouldRun(new Evaluator(context, skipped.host), namesRead);
  const borrowed = variables.assignmentsOn(skipped.host).filter(([, name]) => namesRead.has(name));
  return lost.filter((host) => {
    const [evaluator, own] = [new Evaluator(context, host).fork(), variables.namesAssignedOn(host)];
    evaluator.assign(borrowed.filter(([, name]) => !own.includes(name)));
    return wouldRun(evaluator);
  });
}
