import type { Role } from '../../config/roles.ts';
import type { ActionTask, Task } from '../../config/task.ts';
import type { Problems } from '../../diagnostics/diagnostic.ts';
import type { Evaluator } from '../evaluate/evaluator.ts';
import type { Frame, Frames } from '../evaluate/frame.ts';
import type { EvaluationContext } from '../evaluate/invocation.ts';
import type { Chain } from './chain.ts';
import type { GraphValues } from './graph-values.ts';
import type { PeerReads } from './peer-reads.ts';
import type { Shared } from './shared.ts';
import type { Runtime } from './step.ts';

export interface Compilation extends EvaluationContext {
  frames: Frames;
  runtime: Runtime;
  wantsTags: (tags: readonly string[]) => boolean;
  /** Compile the roles' files for this command instead. */
  command?: string | undefined;
  /** Sees each task as it is placed, while the variables are as they will be before it runs. */
  inspect?: (frame: Frame<ActionTask>, evaluator: Evaluator) => void;
}

export interface HostCompilation extends Compilation {
  shared: Shared;
  peerReads: PeerReads;
  chain: Chain;
  evaluator: Evaluator;
  values: GraphValues;
  problems: Problems;
}

/** What includes and drains need of the host's compiler. */
export interface ChainWriter {
  tasks(tasks: readonly Task[], frame: Frame): void;
  role(role: Role, tasks: readonly Task[], frame: Frame): void;
  flush(): void;
  uniqueKey(key: string): string;
}
