import { setImmediate as nextTurnOfEventLoop, setTimeout as sleep } from 'node:timers/promises';
import { Resolved, UNKNOWN, UnknownValue, type Scope } from '../../../config/scope.ts';
import type { ActionTask } from '../../../config/task.ts';
import { TaskFailure } from '../../../modules/module.ts';
import type { Condition } from '../../../template/condition.ts';
import { allHold } from '../../evaluate/loops.ts';
import { unlessUnknown } from '../../evaluate/unknown.ts';
import { Convergence, followsPlannedChange, type ModuleCall } from './convergence.ts';
import { outcomeOf, registered, type Outcome } from './outcome.ts';

const MAX_BUSY_MS = 250;

/** When tasks began to run in the present turn of the event loop. */
let busySince: number | undefined;

/** A long loop that waits for no host would otherwise hold up signals, heartbeats and the progress display. */
async function yieldIfBusy(): Promise<void> {
  if (busySince === undefined) {
    busySince = performance.now();
    setImmediate(() => (busySince = undefined));
  } else if (performance.now() - busySince > MAX_BUSY_MS) await nextTurnOfEventLoop();
}

/** Runs a task once, or for one item of its loop, with its retries. */
export async function runIteration(task: ActionTask, scope: Scope, call: ModuleCall): Promise<Outcome> {
  const { retries, delay } = call.invocation.retry ?? { retries: 0, delay: 0 };
  for (let attempt = 1; ; attempt++) {
    const outcome = await runOnce(task, scope, call);
    await yieldIfBusy();
    if (outcome.status === 'failed' && outcome.result?.['rc'] !== undefined && followsPlannedChange(call))
      throw new UnknownValue(`for now, ${outcome.message ?? ''}`);
    if (!task.retry || outcome.status === 'unreachable' || !outcome.result) return outcome;
    outcome.result['attempts'] = attempt;
    if (isGoodEnough(task, scope, outcome)) return outcome;
    const condition = task.until ? textOf(task.until) : 'it succeeds';
    if (call.dry) throw new UnknownValue(`would try again until ${condition}`);
    if (attempt > retries) {
      const message = `after ${attempt} tries, ${outcome.message ?? `this is still not so: ${condition}`}`;
      return { ...outcome, status: 'failed', message };
    }
    call.progress(`trying again until ${condition} (${attempt} of ${retries})`);
    await sleep(delay * 1000);
    call.fleet.markChanged(call.own, call.target);
  }
}

function isGoodEnough(task: ActionTask, scope: Scope, outcome: Outcome): boolean {
  const { until } = task;
  if (!until) return outcome.status !== 'failed';
  const holds = (): boolean => judge(until, task, scope, outcome);
  // A failure, such as a timeout, may leave out of the result what the condition reads.
  return outcome.status === 'failed' ? unlessUnknown(holds) === true : holds();
}

async function runOnce(task: ActionTask, scope: Scope, call: ModuleCall): Promise<Outcome> {
  const convergence = new Convergence(call);
  try {
    await convergence.run();
  } catch (error) {
    const failure = { ...outcomeOf(error), changes: convergence.changes };
    if (!(error instanceof TaskFailure)) return failure;
    if (error.about.result) return reassess(task, scope, failure);
    return unlessUnknown(() => reassess(task, scope, failure)) ?? failure;
  }
  if (convergence.isPlannedOnly) return planned(task, scope, convergence, call);
  const { changes, result, message } = convergence;
  const changed = typeof result['changed'] === 'boolean' ? result['changed'] : changes.length > 0;
  return reassess(task, scope, { status: changed ? 'changed' : 'ok', changes, result, message });
}

/** Lets `changed_when` and then `failed_when` overrule the module. */
function reassess(task: ActionTask, scope: Scope, outcome: Outcome): Outcome {
  const { changedWhen, failedWhen } = task;
  if (!changedWhen && !failedWhen) return outcome;
  const result = registered(outcome);
  const changed = changedWhen ? judge(changedWhen, task, scope, outcome) : result['changed'] === true;
  const facts = { changes: changed ? outcome.changes : [], result: { ...result, changed } };
  const hadFailed = outcome.status === 'failed';
  const failed = failedWhen ? judge(failedWhen, task, scope, { ...outcome, ...facts }) : hadFailed;
  if (!failed)
    return { status: changed ? 'changed' : 'ok', message: hadFailed ? undefined : outcome.message, ...facts };
  if (hadFailed) return { ...outcome, ...facts };
  return { status: 'failed', message: `failed_when holds: ${textOf(failedWhen ?? [])}`, ...facts };
}

/** A command that is not run may or may not change something, unless it is a handler, or `creates` or `changed_when` decides. */
function planned(task: ActionTask, scope: Scope, convergence: Convergence, call: ModuleCall): Outcome {
  const { changes, message } = convergence;
  const outcome: Outcome = { status: 'changed', changes, result: undefined, message };
  const certain = call.isHandler || changes.some(({ command }) => command?.certain !== false);
  let changed: boolean | undefined = certain || undefined;
  try {
    if (task.changedWhen) changed = judge(task.changedWhen, task, scope, outcome);
  } catch (error) {
    if (!(error instanceof UnknownValue)) throw error;
    changed = undefined;
  }
  if (changed) return outcome;
  if (changed === false && certain) return { ...outcome, status: 'ok', changes: [] };
  const summaries = changes.map(({ summary }) => summary);
  return { ...outcome, status: 'unknown', changes: [], message: `would ${summaries.join(', ')}` };
}

/** Tests conditions that may look at the task's own result. */
function judge(conditions: Condition[], { register }: ActionTask, scope: Scope, outcome: Outcome): boolean {
  if (register === undefined) return allHold(conditions, scope);
  const value = outcome.result ? new Resolved(registered(outcome)) : UNKNOWN;
  return allHold(conditions, scope.with({ origin: 'register', values: { [register]: value }, replaces: true }));
}

function textOf(conditions: readonly Condition[]): string {
  return conditions.map(({ text }) => text).join(' and ');
}
