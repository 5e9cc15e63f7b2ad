import { UnknownValue } from '../../../config/scope.ts';
import { fileContent } from '../../../modules/files/readers.ts';
import {
  StaleRead,
  TaskFailure,
  type Change,
  type HostReader,
  type Result,
  type Verdict,
} from '../../../modules/module.ts';
import { Poller } from '../../../modules/poller.ts';
import { Script } from '../../../remote/script.ts';
import type { Invocation } from '../../evaluate/invocation.ts';
import { identityOf, readerFor, unpredictedReader, writerFor } from '../../hosts/host-access.ts';
import { PathLock, type PathAccess } from '../../hosts/path-locks.ts';
import { ROOT } from '../../hosts/session.ts';
import { Prober, type ProbeResult, type Probing } from './prober.ts';

export interface ModuleCall extends Probing {
  /** Say what would change, and change nothing. */
  dry: boolean;
  isHandler: boolean;
  /** Whether a command's output may be shown while it runs. */
  showOutput: boolean;
  beforeChange(change: Change): Promise<void>;
  progress(message: string): void;
  notice(message: string): void;
  conceal(secret: string): void;
  announce(irreversible: string): void;
}

/** Progress stretches a wait to at most this many times its timeout. */
const MAX_STRETCH = 12;
/** Only a module that never settles would ask to probe again so often. */
const MAX_PASSES = 10;

export function runsInPlan({ command }: Change, { settings }: Invocation): boolean {
  return command !== undefined && settings.check_mode === false;
}

/** Whether what a plan sees might be otherwise once the changes before it are made. */
export function followsPlannedChange({ dry, own, target }: ModuleCall): boolean {
  return dry && (own.planned.isUncertain('network') || target.planned.isUncertain('network'));
}

/** Brings a host to what one call of a module wants: probe, diff, and unless it is dry, change. */
export class Convergence {
  /** Those made or planned so far, also when a later one fails. */
  readonly changes: Change[] = [];
  result: Result = {};
  message: string | undefined;
  /** Some change was only planned. */
  isPlannedOnly = false;
  readonly #prober: Prober;
  #lock: PathLock | undefined;

  constructor(private readonly call: ModuleCall) {
    // A request must not reach a server ahead of a change that is only planned, and its answer would be of no use.
    this.#prober = new Prober(call, call.module.reports && followsPlannedChange(call) ? 'withhold' : 'ask');
  }

  /** Throws `UnknownValue` where a dry run cannot tell. */
  async run(): Promise<void> {
    const { call } = this;
    let probed: ProbeResult;
    try {
      probed = await this.#converge();
    } catch (error) {
      if (error instanceof UnknownValue) this.#mayChangeAnything();
      throw error;
    } finally {
      this.#unlock();
    }
    if (call.dry) await this.#plan(probed);
  }

  /** Returns the last probe's result. */
  async #converge(): Promise<ProbeResult> {
    const { call } = this;
    let probed = await this.#prober.probe(0);
    for (let pass = 1; ; pass++) {
      probed = await this.#settle(await this.#confirm(probed));
      const verdict = this.#verdictOf(probed);
      this.result = { ...this.result, ...verdict.result };
      this.message = verdict.message;
      if (verdict.irreversible) call.announce(verdict.irreversible);
      if (verdict.protects) call.target.protects = verdict.protects;
      try {
        for (const change of verdict.changes ?? []) await this.#make(change);
        if (!verdict.again || !verdict.changes?.length || this.isPlannedOnly) return probed;
        if (pass === MAX_PASSES) throw new TaskFailure('the host still differs after every change was made');
      } catch (error) {
        if (!(error instanceof StaleRead) || pass === MAX_PASSES) throw error;
      }
      probed = await this.#prober.probe(performance.now());
    }
  }

  #verdictOf({ verdict, error, reads }: ProbeResult): Verdict {
    if (verdict) return verdict;
    const isUnknown = error instanceof TaskFailure && reads.length > 0 && followsPlannedChange(this.call);
    throw isUnknown ? new UnknownValue(`for now, ${error.message}`) : error;
  }

  /**
   * Any probe may conclude that nothing is to be done. Before a change, this locks the paths that the probe read,
   * and probes again if any answer is older than the task or may have changed since.
   */
  async #confirm(first: ProbeResult): Promise<ProbeResult> {
    const { dry, since } = this.call;
    for (let probed = first; ; probed = await this.#prober.probe(performance.now(), since)) {
      const { verdict } = probed;
      if (verdict && (dry || (!verdict.changes?.length && !verdict.waiting))) return probed;
      if (!verdict && probed.reads.length === 0) return probed;
      if (verdict?.waiting) {
        if (probed !== first || this.#prober.isFresh(probed)) return probed;
        continue;
      }
      const access = dry ? { reads: [], writes: [], isCommand: false } : this.#prober.accessOf(probed);
      if (!this.#lock?.covers(access)) await this.#takeLock(access);
      else if (probed !== first) return probed;
      // A failure is probed again in any case: it may belong to another key of the same batch.
      if (verdict && this.#prober.isFresh(probed)) return probed;
    }
  }

  async #takeLock({ reads, writes, isCommand }: PathAccess): Promise<void> {
    const { call } = this;
    const held = this.#lock?.access;
    this.#unlock();
    const access = { reads: [...(held?.reads ?? []), ...reads], writes: [...(held?.writes ?? []), ...writes] };
    this.#lock = new PathLock(this.#host(), { ...access, isCommand });
    await call.target.locks.take(this.#lock, () => call.progress(`waiting for another task on ${call.target.name}`));
  }

  #host(): HostReader {
    const { fleet, target, invocation } = this.call;
    return unpredictedReader(fleet, target, identityOf(invocation.settings, target));
  }

  #unlock(): void {
    if (this.#lock) this.call.target.locks.release(this.#lock);
    this.#lock = undefined;
  }

  /** Probes until the module no longer waits. It holds no lock meanwhile, since it may be waiting for another task. */
  async #settle(first: ProbeResult): Promise<ProbeResult> {
    const { call } = this;
    const { settings } = call.invocation;
    const poller = new Poller();
    const host = readerFor(call.fleet, call.target, identityOf(settings, call.target), {
      notBefore: () => performance.now(),
    });
    let probed = first;
    while (probed.verdict?.waiting) {
      const { for: subject, detail, timeout, inquiry } = probed.verdict.waiting;
      this.#unlock();
      if (call.dry && probed.verdict.changes?.length) return probed;
      if (call.dry) throw new UnknownValue(`would wait for ${subject}`);
      if (inquiry && poller.isDue) await poller.diagnose(inquiry, host);
      if (poller.certain) throw poller.certain;
      const isOver =
        settings.timeout === undefined
          ? poller.hasStalled(timeout) || poller.hasLasted(timeout * MAX_STRETCH)
          : poller.hasLasted(settings.timeout);
      if (isOver) throw poller.givingUp(subject, settings.timeout ?? timeout, detail);
      call.progress(poller.describe(subject));
      await poller.pause();
      this.#prober.forgetServers();
      probed = await this.#confirm(await this.#prober.probe(performance.now()));
    }
    if (probed !== first) call.fleet.markChanged(call.own, call.target);
    return probed;
  }

  async #make(change: Change): Promise<void> {
    const { call } = this;
    const { fleet, own, target, invocation } = call;
    await this.#checkProtectedFiles(change);
    if (call.dry && !runsInPlan(change, invocation)) {
      this.changes.push(change);
      this.isPlannedOnly = true;
      return;
    }
    await call.beforeChange(change);
    call.progress(change.summary);
    const host = writerFor(fleet, target, invocation.settings, { ...call, what: change.summary });
    try {
      if (change.apply instanceof Script) await host.run(change.apply);
      else this.result = { ...this.result, ...(await change.apply(host)) };
      this.changes.push(change);
    } finally {
      fleet.markChanged(own, target);
    }
  }

  /** An observation may protect a file, and then checks each content that a change would give it. */
  async #checkProtectedFiles({ predicts = [] }: Change): Promise<void> {
    const { fleet, target } = this.call;
    for (const { path, check } of target.protects) {
      const write = predicts.find(({ reader, key }) => reader === fileContent && key === path);
      const [content, now] = [Buffer.isBuffer(write?.value) ? write.value : undefined, performance.now()];
      if (write) await check(content, readerFor(fleet, target, ROOT, { notBefore: () => now }));
    }
  }

  /** Lets the rest of a plan see the host as this task would leave it, and throws if that is unknown. */
  async #plan(probed: ProbeResult): Promise<void> {
    const { call } = this;
    const { fleet, own, target, invocation } = call;
    const isUncertain = await this.#prober.isUncertain(probed);
    if (this.isPlannedOnly && invocation.settings.check_mode !== true) {
      const { user } = identityOf(invocation.settings, target);
      for (const change of this.changes) await target.planned.add(change, user, this.#host());
      fleet.markUncertain(target, 'network');
      fleet.markUncertain(own, this.changes.some(({ onController }) => onController) ? 'all hosts' : 'network');
    }
    if (isUncertain) this.#mayChangeAnything();
    // A command that the plan has run may have read anything.
    const ranTooSoon = this.changes.length > 0 && followsPlannedChange(call);
    if (!this.isPlannedOnly && (isUncertain || ranTooSoon)) throw new UnknownValue('depends on a change not yet made');
  }

  /** A task whose verdict may be wrong may make changes that the plan knows nothing of. */
  #mayChangeAnything(): void {
    const { fleet, own, target, module, invocation, dry } = this.call;
    if (!dry || module.reports || invocation.settings.check_mode === true) return;
    fleet.markUncertain(own, 'network');
    fleet.markUncertain(target, 'host');
  }
}
