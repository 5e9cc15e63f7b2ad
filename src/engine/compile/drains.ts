import type { Role } from '../../config/roles.ts';
import { Drain } from '../../config/task-schema.ts';
import { InputError, type Location } from '../../diagnostics/diagnostic.ts';
import type { Frame } from '../evaluate/frame.ts';
import type { ChainWriter, HostCompilation } from './compilation.ts';
import { notWhenDeferred } from './deferred-include.ts';
import type { Due, Step } from './step.ts';

/**
 * Wraps one host's blocks that have `drain` in the task file that one of its roles offers for that. The block runs
 * in any case, and the tasks around it only if it would change something or an earlier run did not finish them.
 */
export class Drains {
  constructor(
    private readonly context: HostCompilation,
    private readonly writer: ChainWriter,
  ) {}

  around(frame: Frame, build: () => void): void {
    const { chain, values, evaluator, variables, project, frames } = this.context;
    const { drain } = frame.task;
    if (!drain || !values.checked(drain, Drain, 'drain', frame) || !evaluator.mayApply(frame)) return build();
    if (this.context.deferred) throw notWhenDeferred('drain', drain.keyAt ?? drain.at);
    const { slot, wrapper, undrained } = chain.enclosure;
    if (slot ?? wrapper ?? undrained)
      throw drain.keyError('drain is a rolling update by itself, so it cannot be inside serial or another drain');
    const provider = variables.listedRoles(chain.host).find((use) => use.roles[0]?.drain && evaluator.mayApply(use));
    const role = provider?.roles[0];
    if (!provider || !role?.drain) {
      const hint = "list the cluster's role for it too, or make drain false on hosts that are in no cluster";
      throw drain.keyError(`none of the roles of ${chain.host.name} can drain it`, hint);
    }
    const tasks = project.library.tasks(role.drain.text ?? '', role.drain.at, role, false);
    this.#rollingUpdate(frame, role, build, () => this.writer.tasks(tasks, frames.wrapping(frame, provider)));
  }

  placeBlock(at: Location): void {
    const { wrapper } = this.context.chain.enclosure;
    if (!wrapper)
      throw new InputError({ message: "drained_block belongs in the file that a role's meta names as drain", at });
    if (this.context.deferred) throw notWhenDeferred('drained_block', at);
    wrapper.placeBlock(at);
  }

  #rollingUpdate(
    { key: blockKey, task: { at } }: Frame,
    role: Role,
    buildBlock: () => void,
    buildWrapper: () => void,
  ): void {
    const { writer } = this;
    const { chain, shared, runtime } = this.context;
    const { host, enclosure: outside } = chain;
    const key = chain.uniqueKey(`${blockKey}:drain`);
    const rollingUpdate = shared.rollingUpdate(key, { host, at });
    let due: Due = false;
    const placed: Step[][] = [];

    const placeBlock = (marker: Location): void => {
      const first = chain.steps.length;
      chain.within({ onlyIf: outside.onlyIf, wrapper: undefined, undrained: () => !due }, () =>
        chain.behind(chain.append(marker), () => {
          buildBlock();
          writer.flush();
        }),
      );
      placed.push(chain.steps.slice(first));
    };

    const arrival = chain.append(at, async () => {
      due = outside.onlyIf?.() !== false && (await runtime.wouldChange(host, placed.flat()));
      return true;
    });
    rollingUpdate.start.await(arrival);
    chain.within({ onlyIf: () => due, wrapper: { key, rollingUpdates: shared.rollingUpdates, placeBlock } }, () =>
      chain.behind(chain.branch(at, { needs: [arrival, rollingUpdate.start] }), buildWrapper),
    );
    const end = chain.append(at, async () => {
      if (due) await runtime.endDrain(host);
      return true;
    });
    rollingUpdate.end.await(end);
    chain.continueAfter(end, rollingUpdate.end);
    if (placed.length !== 1) {
      const message = `this file must come to one "meta: drained_block" for ${host.name}, not ${placed.length}`;
      throw new InputError({ message, at: role.drain?.at });
    }
  }
}
