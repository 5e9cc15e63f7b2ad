import { UnknownValue } from '../../../config/scope.ts';
import type { Module, PathPart, Verdict } from '../../../modules/module.ts';
import type { Invocation } from '../../evaluate/invocation.ts';
import type { Fleet } from '../../hosts/fleet.ts';
import {
  ask,
  identityOf,
  reachesOut,
  readerFor,
  unanswered,
  unpredictedReader,
  type ReadRequest,
} from '../../hosts/host-access.ts';
import type { PathAccess } from '../../hosts/path-locks.ts';
import type { Uncertainty } from '../../hosts/planned-changes.ts';
import { isQuery, type CachedRead } from '../../hosts/reads.ts';
import { alteredBy, isWholeHost, partsOf, WHOLE_HOST } from '../../hosts/real-paths.ts';
import type { Session } from '../../hosts/session.ts';

export interface Probing {
  module: Module;
  invocation: Invocation;
  fleet: Fleet;
  /** The task's own host, and the one acted on. They differ under `delegate_to`. */
  own: Session;
  target: Session;
  /** When the step began. What was read since then is fresh enough to act on. */
  since: number;
  notice?(message: string): void;
}

interface ProbeRead extends ReadRequest {
  answer: CachedRead;
  /** Of the planned change that predicted the answer, or 0. */
  order: number;
}

/** One probe and diff. It has either a verdict or an error. */
export interface ProbeResult {
  verdict?: Verdict;
  error?: unknown;
  reads: ProbeRead[];
}

/** The probe was ended before it could reach a server. */
export class ProbeWithheld extends UnknownValue {}

/** Probes for one call of a module, and keeps track of what each verdict rests on. */
export class Prober {
  /** However often the host is probed, a server is asked once. */
  readonly #outside = new Map<string, CachedRead>();

  constructor(
    private readonly call: Probing,
    /** With `ask early`, a server's answer is kept for when the task runs. */
    private readonly servers: 'ask' | 'ask early' | 'withhold',
  ) {}

  /** For a wait, whose point is to ask again. */
  forgetServers(): void {
    this.#outside.clear();
  }

  /** Answers from before `notBefore` are asked for again. A script that may reach a server goes by `outNotBefore`. */
  probe(notBefore: number, outNotBefore = notBefore): Promise<ProbeResult> {
    const { module, invocation, fleet, own, target } = this.call;
    const reads: ProbeRead[] = [];
    return new Promise((end) => {
      const withhold = (): void => end({ error: new ProbeWithheld('depends on a change not yet made'), reads });
      if (module.reachesOut && this.servers === 'withhold') return withhold();
      const intercept = (request: ReadRequest): Promise<unknown> => {
        const isOut = reachesOut(module, request);
        if (isOut && this.servers === 'withhold') {
          withhold();
          return unanswered();
        }
        const read = this.#read(
          request,
          Math.max(isOut && isQuery(request.reader) ? outNotBefore : notBefore, own.changedAt),
        );
        reads.push(read);
        return read.answer.value;
      };
      const host = readerFor(fleet, target, identityOf(invocation.settings, target), {
        notBefore: () => notBefore,
        intercept,
        notice: (message) => this.call.notice?.(message),
      });
      const judge = async (): Promise<Verdict> =>
        module.diff(invocation.wanted, await module.probe(invocation.wanted, host));
      judge().then(
        (verdict) => end({ verdict, reads }),
        (error: unknown) => end({ error, reads }),
      );
    });
  }

  #read(request: ReadRequest, notBefore: number): ProbeRead {
    const { session, identity, reader, key } = request;
    if (session.planned.hasPredictions(reader)) return this.#readPredicted(request, notBefore);
    if (!isOnlyOutside(request)) return { ...request, answer: ask(request, notBefore), order: 0 };
    const name = JSON.stringify([session.name, key]);
    const answer = this.#outside.get(name) ?? ask(request, notBefore);
    this.#outside.set(name, answer);
    // Tasks may share a download, but where the request is the task's whole point, each sends its own.
    if (this.call.module.reports && this.servers === 'ask') session.reads(identity).forget(reader, key);
    return { ...request, answer, order: 0 };
  }

  #readPredicted(request: ReadRequest, notBefore: number): ProbeRead {
    const { session, identity, reader, key } = request;
    const real = ask(request, notBefore).value;
    real.catch(() => undefined);
    const host = unpredictedReader(this.call.fleet, session, identity);
    const value = session.planned.predictedThroughLinks(reader, key, identity.user, host).then((predicted) => {
      read.order = predicted?.order ?? 0;
      return predicted ? predicted.prediction.value : real;
    });
    const read = { ...request, answer: { value, askedAt: Infinity }, order: 0 };
    return read;
  }

  /** Whether all was read since the task began, and what it manages has not changed since. */
  isFresh({ reads }: ProbeResult): boolean {
    const { since, target } = this.call;
    return reads.every((read) => {
      const notBefore = this.#managed(read).length > 0 ? Math.max(since, target.changedAt) : since;
      return isOnlyOutside(read) || read.answer.askedAt >= notBefore;
    });
  }

  /** A change that does not name what it alters is taken to alter what was read for it. */
  accessOf({ verdict, reads }: ProbeResult): PathAccess {
    const managed = partsOf(reads.flatMap((read) => this.#managed(read)));
    const altered = (verdict?.changes ?? []).map(alteredBy);
    const named = altered.flatMap((parts) => parts ?? []);
    const writes = altered.every((parts) => parts?.length) ? named : [...named, ...managed];
    return { reads: managed, writes, isCommand: verdict?.changes?.every(({ command }) => command) ?? false };
  }

  /** In a plan: whether `apply` might read something else, once it has made the changes before this task. */
  async isUncertain({ verdict, reads }: ProbeResult): Promise<boolean> {
    const { module, own, target } = this.call;
    if (verdict?.certain) return false;
    if (module.reachesOut) return [own, target].some(({ planned }) => planned.isUncertain('network'));
    if (own.planned.isUncertain('all hosts')) return reads.length > 0;
    const isAffected = async (read: ProbeRead): Promise<boolean> => {
      const { session } = read;
      const anyUncertain = (extent: Uncertainty): boolean =>
        [own, target, session].some(({ planned }) => planned.isUncertain(extent));
      if (!anyUncertain('network')) return false;
      if (reachesOut(module, read)) return true;
      const parts = this.#partsOf(read);
      if (read.reader.slow && parts.some(isWholeHost) && (!module.inputs || anyUncertain('host'))) return true;
      const inputs = module.inputs && !read.paths ? partsOf(module.inputs) : parts;
      const found = Boolean(await read.answer.value.catch(() => undefined));
      const host = unpredictedReader(this.call.fleet, session, read.identity);
      return (
        await Promise.all(inputs.map((part) => session.planned.affects(part, { order: read.order, found }, host)))
      ).includes(true);
    };
    return (await Promise.all(reads.map(isAffected))).includes(true);
  }

  /** What a built-in module asks over the network is no file of the host's. */
  #partsOf({ paths, reader, outside }: ReadRequest): PathPart[] {
    if (paths) return partsOf(paths);
    return [{ ...WHOLE_HOST, input: outside ?? (reader.slow && !this.call.module.custom) }];
  }

  #managed(read: ProbeRead): PathPart[] {
    return read.session === this.call.target ? this.#partsOf(read).filter(({ input }) => !input) : [];
  }
}

function isOnlyOutside({ outside, paths }: ReadRequest): boolean {
  return outside === true && !paths;
}
