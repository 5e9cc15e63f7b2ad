import type { Location } from '../diagnostics/diagnostic.ts';
import type { Condition } from '../template/condition.ts';
import type { Template } from '../template/template.ts';
import type { BuiltInModule } from './module-table.ts';
import type { Layer } from './scope.ts';
import type { Sourced } from './sourced.ts';

export interface Need {
  id: string;
  at: Location;
  /** Absent for a task on the same host. */
  peers?: { hosts: Sourced; require: 'all' | 'any' | 'settled' };
}

/** The keywords that every kind of task has. Those kept as `Sourced` may hold templates. */
export interface Keywords {
  at: Location;
  name: string | Template | undefined;
  id: string | undefined;
  needs: Need[] | undefined;
  when: Condition[];
  tags: string[];
  notify: { topic: string; at: Location }[];
  runOnce: boolean | undefined;
  throttle: Sourced | undefined;
  serial: Sourced | undefined;
  drain: Sourced | undefined;
  vars: Layer | undefined;
  settings: ReadonlyMap<string, Sourced>;
}

export interface Loop {
  items: Sourced;
  flatten: boolean;
  itemName: string;
  indexName: string | undefined;
  label: unknown;
}

export interface ActionTask extends Keywords {
  kind: 'action';
  module: BuiltInModule;
  /** As the task spells it: `apt`, not `package`. */
  moduleName: string;
  /** Checked as far as their templates allow. */
  params: Record<string, unknown>;
  paramsSource: Sourced;
  loop: Loop | undefined;
  register?: string | undefined;
  changedWhen?: Condition[] | undefined;
  failedWhen?: Condition[] | undefined;
  until?: Condition[] | undefined;
  /** Holds `retries` and `delay`; present if the task is retried at all. */
  retry?: Sourced | undefined;
  /** The names by which it is notified as a handler. */
  topics: string[];
}

export interface BlockTask extends Keywords {
  kind: 'block';
  block: Task[];
  rescue: Task[];
  always: Task[];
}

export interface IncludeTask extends Keywords {
  kind: 'include';
  file: Sourced;
  besideInventory: boolean;
  loop: Loop | undefined;
}

export interface RoleTask extends Keywords {
  kind: 'role';
  role: Sourced;
  tasksFrom: Sourced | undefined;
  loop: Loop | undefined;
  /** Listed in the inventory or as a dependency, where its variables rank below a group's, rather than included. */
  listed: boolean;
}

export interface MetaTask extends Keywords {
  kind: 'meta';
  action: 'flush_handlers' | 'next_round' | 'drained_block';
}

export type Task = ActionTask | BlockTask | IncludeTask | RoleTask | MetaTask;
