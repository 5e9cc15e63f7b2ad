import type { Role } from '../../config/roles.ts';
import { InputError, textAt } from '../../diagnostics/diagnostic.ts';
import { didYouMean } from '../../diagnostics/suggest.ts';
import { memoize } from '../../memoize.ts';
import { digest } from '../digest.ts';
import type { Frame, Frames } from '../evaluate/frame.ts';
import type { Handler } from './step.ts';

const USE_LENGTH = 16;
const useKeys = new WeakMap<Frame, string>();
const handlersOfUse = new WeakMap<Frame, Handler[]>();

/** Stands for the parameters, as they are written, with which the frame's role is listed or included. */
export function roleUseKey({ use }: Frame): string {
  if (!use) return '';
  return memoize(useKeys, use, () => {
    const { roles, entryVars, taskVars, settings, loopItems } = use;
    const sources = [...[...entryVars, ...taskVars].map(({ source }) => source), ...settings.values()];
    const written = sources.map((source) => source && textAt(source.at).trim());
    const names = [...new Set(roles.map(({ name }) => name))];
    return digest(JSON.stringify([names, written, loopItems.map(({ values }) => values)])).slice(0, USE_LENGTH);
  });
}

/** The handlers that tasks can notify once certain roles have been met. It never changes, so hosts share it. */
export class Handlers {
  /** In the order that they run. */
  readonly all: readonly Handler[];
  readonly #byTopic = new Map<string, Handler[]>();
  readonly #notified = new Map<Frame, Handler[]>();
  readonly #extended = new Map<Frame, Handlers>();

  constructor(
    private readonly frames: Frames,
    private readonly byRole: ReadonlyMap<Role, Handler[]> = new Map(),
  ) {
    this.all = [...byRole.values()].flat();
    for (const handler of this.all) {
      for (const topic of new Set(handler.frame.task.topics)) memoize(this.#byTopic, topic, () => []).push(handler);
    }
  }

  /** In the result, the role's handlers run with the variables of this use of it. */
  with(roleFrame: Frame): Handlers {
    const [role] = roleFrame.roles;
    if (!role?.handlers.length) return this;
    const extend = (): Handlers => new Handlers(this.frames, new Map(this.byRole).set(role, this.of(roleFrame)));
    return memoize(this.#extended, roleFrame, extend);
  }

  has({ roles: [role] }: Frame): boolean {
    return role !== undefined && this.byRole.has(role);
  }

  /** The handlers of one use of a role. */
  of(roleFrame: Frame): Handler[] {
    const [role] = roleFrame.roles;
    if (!role) return [];
    return memoize(handlersOfUse, roleFrame, () =>
      role.handlers.map((task, index) => {
        const name = `${role.name}/${task.name === undefined ? `${task.topics.join()}#${index}` : (task.topics[0] ?? '')}`;
        const use = roleUseKey(roleFrame);
        return { name, digest: digest(name), use, key: `${name} ${use}`, frame: this.frames.handler(task, roleFrame) };
      }),
    );
  }

  notifiedBy(frame: Frame): readonly Handler[] {
    return memoize(this.#notified, frame, () =>
      frame.notify.flatMap((notification) => this.#listeningTo(notification, frame)),
    );
  }

  /** A name in the task's own role hides the same name in another role; a `listen` topic reaches every role. */
  #listeningTo({ topic, at }: Frame['notify'][number], { roles, use }: Frame): Handler[] {
    const listening = this.#byTopic.get(topic);
    if (!listening) {
      const hint = didYouMean(topic, this.#byTopic.keys());
      throw new InputError({ message: `there is no handler "${topic}"`, at, hint, missing: topic });
    }
    const isOwn = ({ frame }: Handler): boolean => frame.roles[0] === roles[0];
    const ofOwnUse = (handler: Handler): Handler =>
      (use && this.of(use).find(({ frame }) => frame.task === handler.frame.task)) ?? handler;
    return listening
      .filter((handler) => isOwn(handler) || handler.frame.task.name !== topic || !listening.some(isOwn))
      .map(ofOwnUse);
  }
}
