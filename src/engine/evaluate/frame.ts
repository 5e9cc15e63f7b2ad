import type { Role } from '../../config/roles.ts';
import type { Layer } from '../../config/scope.ts';
import type { Sourced } from '../../config/sourced.ts';
import type { Keywords, Task } from '../../config/task.ts';
import { memoize } from '../../memoize.ts';

/** A task together with all that it inherits from the blocks, includes and roles around it. */
export interface Frame<Kind extends Task = Task> {
  task: Kind;
  /** The same for this task on every host, even where the role is listed once per group. */
  key: string;
  /** The innermost first, as in all of these lists. */
  roles: Role[];
  /** Where the innermost role is listed or included. */
  use: Frame | undefined;
  loopItems: Layer[];
  taskVars: Layer[];
  entryVars: Layer[];
  /** The frames around it that have a `when`, the outermost first. */
  guards: Frame[];
  tags: string[];
  notify: Keywords['notify'];
  settings: ReadonlyMap<string, Sourced>;
  /** These add up, the outermost first. */
  environments: Sourced[];
  runOnce: boolean;
  throttle: Sourced | undefined;
}

export function isKind<Kind extends Task['kind']>(frame: Frame, kind: Kind): frame is Frame<Task & { kind: Kind }> {
  return frame.task.kind === kind;
}

/** Makes each frame once, so that hosts share them. */
export class Frames {
  readonly #children = new Map<Frame | undefined, Map<unknown, Frame>>();

  /** With no `parent`, the frame of a role that the inventory lists. */
  of<Kind extends Task>(task: Kind, parent: Frame | undefined): Frame<Kind> {
    return this.#child(parent, task, () => {
      const listed = task.kind === 'role' && task.listed;
      const vars = task.vars ? [task.vars] : [];
      const environment = task.settings.get('environment');
      const { file, offset } = task.at;
      return {
        task,
        key: `${parent?.key ?? ''}/${listed ? (task.role.text ?? '') : `${file.path}:${offset}`}`,
        roles: parent?.roles ?? [],
        use: parent?.use,
        loopItems: parent?.loopItems ?? [],
        taskVars: [...(listed ? [] : vars), ...(parent?.taskVars ?? [])],
        entryVars: [...(listed ? vars : []), ...(parent?.entryVars ?? [])],
        guards: [...(parent?.guards ?? []), ...(parent?.task.when.length ? [parent] : [])],
        tags: [...(parent?.tags ?? []), ...task.tags],
        notify: [...(parent?.notify ?? []), ...task.notify],
        settings: new Map([...(parent?.settings ?? []), ...task.settings]),
        environments: [...(parent?.environments ?? []), ...(environment ? [environment] : [])],
        runOnce: task.runOnce ?? parent?.runOnce ?? false,
        throttle: task.throttle ?? parent?.throttle,
      };
    });
  }

  inRole<Kind extends Task>(frame: Frame<Kind>, role: Role): Frame<Kind> {
    return this.#child(frame, role, () => {
      const use = { ...frame, key: `${frame.key}:${role.name}`, roles: [role, ...frame.roles] };
      return Object.assign(use, { use });
    });
  }

  /** One iteration of an include's loop. */
  forItem<Kind extends Task>(frame: Frame<Kind>, item: Layer): Frame<Kind> {
    const identity = JSON.stringify(item.values);
    return this.#child(frame, identity, () => ({
      ...frame,
      key: frame.key + identity,
      loopItems: [item, ...frame.loopItems],
    }));
  }

  /** A handler takes its role's variables and settings, but none of what decides whether the role's tasks run. */
  handler<Kind extends Task>(task: Kind, role: Frame): Frame<Kind> {
    return this.#child(role, task, () => ({ ...this.of(task, { ...role, notify: [], runOnce: false }), guards: [] }));
  }

  /** The tasks that wrap a drained block are their own role's in everything, and run whenever the block does. */
  wrapping(block: Frame, role: Frame): Frame {
    return this.#child(block, role, () => ({ ...role, key: `${block.key}:drain`, guards: [] }));
  }

  /** The frame of a task that runs in place of `frame`. */
  standIn<Kind extends Task>(frame: Frame, identity: unknown, make: () => Frame<Kind>): Frame<Kind> {
    return this.#child(frame, identity, make);
  }

  #child<Kind extends Task>(parent: Frame | undefined, identity: unknown, make: () => Frame<Kind>): Frame<Kind> {
    const siblings = memoize(this.#children, parent, () => new Map<unknown, Frame>());
    // eslint-disable-next-line @typescript-eslint/no-unsafe-type-assertion -- one identity has one kind of task
    return memoize(siblings, identity, make) as Frame<Kind>;
  }
}
