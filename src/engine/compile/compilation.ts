import type { Role } from '../../config/roles.ts';
import type { ActionTask, Task } from '../../config/task.ts';
import type { Problems } from '../../diagnostics/diagnostic.ts';
import type { Evaluator } from '../evaluate/evaluator.ts';
import type { Frame, Frames } from '../evaluate/frame.ts';
import type { EvaluationContext } from '../evaluate/invocation.ts';
import type { Chain } from './chain.ts';
import type { CrossHost } from './cross-host.ts';
import type { GraphValues } from './graph-values.ts';
import type { PeerReads } from './peer-reads.ts';
import type { GraphRuntime } from './step.ts';

export interface Compilation extends EvaluationContext {
  frames: Frames;
  runtime: GraphRuntime;
  wantsTags: (tags: readonly string[]) => boolean;
  /** Compile the roles' files for this command instead. */
  command?: string | undefined;
  /** Sees each task as it is placed, while the variables are as they will be before it runs. */
  inspect?: (frame: Frame<ActionTask>, evaluator: Evaluator, isGuess?: boolean) => void;
}

export interface HostCompilation extends Compilation {
  shared: CrossHost;
  peerReads: PeerReads;
  chain: Chain;
  evaluator: Evaluator;
  values: GraphValues;
  problems: Problems;
  /** Set inside an include that is compiled when it runs. */
  deferred?: {
    /** How many hosts have the include. */
    hosts: () => number;
    /** Once it runs: the task files that its preview has seen. */
    allowed: ReadonlySet<object> | undefined;
    /** In the preview: the task files seen so far, and the candidates tried for names that are not known. */
    preview?: { files: Set<object>; guessed: Set<string> };
  };
}

/** What includes and drains need of the host's compiler. */
export interface ChainWriter {
  tasks(tasks: readonly Task[], frame: Frame): void;
  role(role: Role, tasks: readonly Task[], frame: Frame): void;
  flush(): void;
  /** Gathers the mistakes of `build`. */
  attempt(build: () => void): void;
  /** Appends `frame` as a step, which calls `resume` to compile an include. */
  defer(frame: Frame<ActionTask>, resume: (context: HostCompilation, writer: ChainWriter) => void): void;
}
