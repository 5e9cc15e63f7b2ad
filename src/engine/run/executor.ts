import type { Host } from '../../config/inventory.ts';
import { memoize } from '../../memoize.ts';
import { Chain } from '../compile/chain.ts';
import type { Due, GraphRuntime, Step } from '../compile/step.ts';
import { Evaluator } from '../evaluate/evaluator.ts';
import type { Frame } from '../evaluate/frame.ts';
import type { Status } from '../events.ts';
import { eligibleAmong } from './eligibility.ts';
import { HostExecutor, type Execution } from './host-executor.ts';
import { nameOf } from './task/task-event.ts';

const MAX_NAMED = 3;

/** Does the work of one graph's vertices, with a `HostExecutor` for each host. */
export class Executor implements GraphRuntime {
  /** Set once the graph is compiled. */
  chains: ReadonlyMap<Host, Chain> = new Map();
  wantsRound = false;
  readonly #hosts = new Map<Host, Promise<HostExecutor>>();

  constructor(private readonly context: Execution) {}

  async perform(step: Step): Promise<Status> {
    return (await this.#on(step.host)).perform(step);
  }

  async runIncluded(step: Step): Promise<boolean> {
    return (await this.#on(step.host)).runIncluded(step);
  }

  async adopt(step: Step, ran: Step): Promise<Status> {
    if (step.onlyIf?.() === false) return 'skipped';
    this.catchUp(step.host);
    return (await this.#on(step.host)).adopt(step, ran);
  }

  async wouldChange(host: Host, steps: readonly Step[]): Promise<Due> {
    return (await this.#on(host)).wouldChange(steps);
  }

  async endDrain(host: Host): Promise<void> {
    await this.context.fleet.opened(host)?.unmarkDrained(this.context.mode === 'apply');
  }

  requestRound(): void {
    this.wantsRound = true;
  }

  mayApply(host: Host, frame: Frame): boolean {
    return new Evaluator(this.context, host, this.chains.get(host)?.decided).mayApply(frame);
  }

  catchUp(host: Host): void {
    this.context.fleet.catchUp(host);
  }

  isConnected(host: Host): boolean {
    return this.context.fleet.opened(host)?.isConnected ?? false;
  }

  mustAwait(lost: readonly Host[], skipped: Step): boolean {
    const names = eligibleAmong(this.context, lost, skipped).map(({ name }) => name);
    if (names.length === 0) return false;
    const hosts = names.length > MAX_NAMED ? [...names.slice(0, MAX_NAMED), `${names.length - MAX_NAMED} more`] : names;
    const cause = `it could run only on ${hosts.join(', ')}, which did not get that far`;
    this.context.emit({ type: 'notice', message: `"${nameOf(skipped.frame.task)}" blocks the other hosts: ${cause}` });
    return true;
  }

  #on(host: Host): Promise<HostExecutor> {
    return memoize(this.#hosts, host, async () => {
      const session = await this.context.fleet.open(host);
      return new HostExecutor(this.context, this.chains.get(host) ?? new Chain(host), session);
    });
  }
}
