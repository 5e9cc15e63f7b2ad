import type { TaskSettings } from '../../config/task-schema.ts';
import type { HostReader, HostWriter, Module, QueryOptions, Reader, RunOptions } from '../../modules/module.ts';
import { lines, sh, type Script } from '../../remote/script.ts';
import type { Exit } from '../../remote/shell.ts';
import { commandFailure } from './command-failure.ts';
import type { Fleet } from './fleet.ts';
import { QUERY, SLOW_QUERY, type CachedRead, type AnyReader } from './reads.ts';
import { ROOT, type Identity, type Session } from './session.ts';

const DEFAULT_TIMEOUT_SECONDS = 600;

export function identityOf(
  { become = true, become_user = 'root', environment }: TaskSettings,
  session: Session,
): Identity {
  // Reads are shared by identity, so an empty environment must be the same as none.
  const isEmpty = Object.keys(environment ?? {}).length === 0;
  return { user: become ? become_user : session.facts.user, environment: isEmpty ? undefined : environment };
}

/** One read of a probe. */
export interface ReadRequest extends Pick<QueryOptions, 'paths' | 'outside'> {
  session: Session;
  identity: Identity;
  reader: AnyReader;
  key: unknown;
}

/** An answer from before `notBefore`, or before the host last changed, is asked for again. */
export function ask({ session, identity, reader, key }: ReadRequest, notBefore: number): CachedRead {
  return session.reads(identity).ask(reader, key, Math.max(session.changedAt, notBefore));
}

function predictedOrAsked(request: ReadRequest, notBefore: number): Promise<unknown> {
  const predicted = request.session.planned.predicted(request.reader, request.key, request.identity.user);
  return predicted ? Promise.resolve(predicted.prediction.value) : ask(request, notBefore).value;
}

/** Whether the request may reach a server, so that it must not be sent before its task runs. */
export function reachesOut({ custom }: Module, { outside, paths }: ReadRequest): boolean {
  return outside === true || (custom === true && !paths);
}

/** Ends a probe where it is. Unlike a rejection, this cannot be caught and taken for an answer. */
export function unanswered(): Promise<never> {
  return new Promise(() => undefined);
}

export interface ReadPolicy {
  /** Answers from before this moment are not good enough. */
  notBefore(): number;
  /** Gives the answer in place of the host, or leaves it to the host. */
  intercept?(request: ReadRequest): Promise<unknown> | undefined;
  /** The default logs in if need be. */
  open?(host: string): Promise<Session>;
  notice?: HostReader['notice'];
}

export function readerFor(fleet: Fleet, session: Session, identity: Identity, policy: ReadPolicy): HostReader {
  function read<Key, Value>(reader: Reader<Key, Value>, key: Key, options?: QueryOptions): Promise<Value> {
    const paths = options?.paths ?? reader.paths?.(key);
    const request = { session, identity, reader, key, paths, outside: options?.outside };
    // eslint-disable-next-line @typescript-eslint/no-unsafe-type-assertion -- `reader` parsed or predicts it
    return (policy.intercept?.(request) ?? predictedOrAsked(request, policy.notBefore())) as Promise<Value>;
  }
  return {
    name: session.name,
    get facts() {
      return session.facts;
    },
    read: (reader, key) => read(reader, key),
    query: (script, options) => read(options?.slow || options?.outside ? SLOW_QUERY : QUERY, script.text, options),
    notice: (message) => policy.notice?.(message),
    on: async (name) => readerFor(fleet, await (policy.open?.(name) ?? fleet.openByName(name)), ROOT, policy),
  };
}

/** Gives the host's own answers, never those that a plan predicts. */
export function unpredictedReader(fleet: Fleet, session: Session, identity: Identity): HostReader {
  return readerFor(fleet, session, identity, { notBefore: () => 0, intercept: (request) => ask(request, 0).value });
}

export interface WriterHooks extends Pick<HostWriter, 'progress' | 'conceal'> {
  /** Names the change in errors. */
  what: string;
  /** Whether the commands' output may be shown while they run. */
  showOutput: boolean;
  /** Without it, notices are shown as progress. */
  notice?: HostReader['notice'];
}

export function writerFor(fleet: Fleet, session: Session, settings: TaskSettings, hooks: WriterHooks): HostWriter {
  const identity = identityOf(settings, session);
  const { what, progress, conceal, showOutput, notice = progress } = hooks;

  async function attempt(script: Script, options: RunOptions = {}): Promise<Exit> {
    const timeout = settings.timeout ?? options.timeout ?? DEFAULT_TIMEOUT_SECONDS;
    const exit = await session.run(identity, {
      script,
      stdin: options.stdin,
      timeout,
      signal: options.signal,
      onProgress: showOutput ? progress : undefined,
    });
    if (exit.timedOut) throw commandFailure(what, exit, timeout);
    return exit;
  }

  async function run(script: Script, options?: RunOptions): Promise<string> {
    const exit = await attempt(lines([sh`set -e`, script]), options);
    if (exit.status !== 0) throw commandFailure(what, exit);
    return exit.stdout.toString();
  }

  const reader = readerFor(fleet, session, identity, { notBefore: () => performance.now(), notice });
  return Object.assign(reader, { run, attempt, progress, conceal, reconnect: () => session.reconnect() });
}
