import type { Host } from '../../config/inventory.ts';
import type { ActionTask } from '../../config/task.ts';
import type { Location } from '../../diagnostics/diagnostic.ts';
import type { Vertex, Work } from '../../graph/vertex.ts';
import type { Evaluator } from '../evaluate/evaluator.ts';
import type { Frame } from '../evaluate/frame.ts';
import type { Assignment } from '../evaluate/variables.ts';
import type { Status } from '../events.ts';

export interface Handler {
  /** `role/name`. Like `use`, it is recorded on the host, and so must stay the same from one run to the next. */
  name: string;
  digest: string;
  /** Tells apart the uses of its role that have different parameters. */
  use: string;
  /** Both together. */
  key: string;
  frame: Frame<ActionTask>;
}

/** A task that sets variables on one host, whether or not the tags chose it. */
export interface Setter {
  names: string[];
  /** With `use`, it finds the same task in another run, also after other tasks were edited. */
  id: string;
  use: string;
  frame: Frame<ActionTask>;
  notifies: readonly Handler[];
  /** The last step up to and including this task. */
  after: Step | undefined;
  /** It only computes values from other variables, and so can be evaluated again. */
  isDerived: boolean;
  /** Undefined if the tags left it out. */
  step: Step | undefined;
}

/** The `rescue` of one block on one host. */
export interface Rescue {
  /** A task of the block failed, and no block further in took that failure. */
  called: Due;
  outer: Rescue | undefined;
}

/** `perhaps` arises only in a plan. */
export type Due = boolean | 'perhaps';

/** One task on one host. */
export interface Step {
  host: Host;
  frame: Frame<ActionTask>;
  /** Its place in the host's written order. */
  index: number;
  notifies: readonly Handler[];
  /** Set when the step runs a handler at a flush, provided that it was notified. */
  handler?: Handler | undefined;
  /** Set when the step is an include that is compiled when it runs. */
  include?: {
    /** The variables that its tasks may set. */
    sets: readonly string[];
    /** Throws `InputError`. It assigns to the evaluator's variables, so give it a fork. */
    compile(evaluator: Evaluator): Subgraph;
    compiled?: Subgraph;
  };
  /** For steps that usually do not run, such as those of a `rescue`. */
  onlyIf?: (() => Due) | undefined;
  /** In a block with `drain`: whether the drain was skipped, so that the step must change nothing. */
  undrained?: (() => boolean) | undefined;
  /** The innermost one around it. */
  rescue?: Rescue | undefined;
  /** Its conditions were tested, which those of a handler are only if it was notified. */
  wasDue?: boolean;
  /** Once it has run. A failure that was ignored counts as `ok`. */
  status?: Status;
  /** What a `run_once` step has set, for the other hosts to adopt. */
  sharedResults?: Assignment[];
}

export interface Subgraph {
  steps: readonly Step[];
  vertices: readonly TaskVertex[];
  setters: readonly Setter[];
  /** Succeeds if the host may go on after the include. */
  end: TaskVertex;
}

/** Why a vertex exists: a step, or the joining and gating that the task written at `at` calls for. */
export interface VertexLabel {
  host: Host;
  at: Location;
  step?: Step | undefined;
}

export type TaskVertex = Vertex<VertexLabel>;

/** What the vertices of a compiled graph call when they run. */
export interface GraphRuntime {
  perform(step: Step): Promise<Status>;
  /** Runs the tasks that an include's step has compiled, if any, and returns whether its host may go on. */
  runIncluded(step: Step): Promise<boolean>;
  /** Gives `step` the result of the `run_once` step that another host ran. */
  adopt(step: Step, ran: Step): Promise<Status>;
  /** Whether a `run_once` task that all other hosts have `skipped` was for one of the `lost` to run. */
  mustAwait(lost: readonly Host[], skipped: Step): boolean;
  /** The host has waited for others, so what it read before may no longer be so. */
  catchUp(host: Host): void;
  isConnected(host: Host): boolean;
  /** False only if a `when` in or around `frame` is known not to hold. */
  mayApply(host: Host, frame: Frame): boolean;
  /** Whether any of the host's coming steps would change something. It only reads. */
  wouldChange(host: Host, steps: readonly Step[]): Promise<Due>;
  /** The tasks around a block with `drain` have succeeded on the host. */
  endDrain(host: Host): Promise<void>;
  requestRound(): void;
}

/** Notes how the step ended, and returns whether its host may go on. */
export function conclude(step: Step, status: Status): boolean {
  step.status = status;
  if (status === 'failed' && step.rescue) step.rescue.called = true;
  if (status === 'unknown' && step.rescue) step.rescue.called ||= 'perhaps';
  return status !== 'failed' && status !== 'unreachable';
}

/** The work of any vertex that stands for a step. */
export function performing(runtime: GraphRuntime): Work<VertexLabel> {
  return async ({ step }) => !step || conclude(step, await runtime.perform(step));
}

/** Whether a step that never ran is reported as blocked. A handler is not, nor is a step that a `rescue` replaced. */
export function isMissed({ handler, onlyIf, rescue }: Step): boolean {
  for (let around = rescue; around; around = around.outer) if (around.called === true) return false;
  return !handler && onlyIf?.() !== false;
}
