import type { Diagnoser, Verdict } from '../../modules/module.ts';
import { leaderApiDiagnoser } from '../diagnosis/diagnosers.ts';
import type { ClusterPlan } from '../model/cluster-plan.ts';

/** Nothing is awaited if `subject` is undefined. */
export function waitFor(
  subject: string | undefined,
  timeout: number,
  inquiry?: Diagnoser,
  detail?: string,
): Verdict<never> {
  return subject === undefined ? {} : { waiting: { for: subject, timeout, inquiry, detail } };
}

/** For an API server that does not answer yet. `problem` comes from `problemIn`. */
export function waitForApi(cluster: ClusterPlan, problem: string, timeout: number): Verdict<never> {
  return waitFor(`${cluster.leader}, where ${problem}`, timeout, leaderApiDiagnoser(cluster));
}
