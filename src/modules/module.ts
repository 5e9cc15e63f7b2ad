import type { Script } from '../remote/script.ts';
import type { Exit } from '../remote/shell.ts';
import { fields, Type, type Static, type TObject } from '../schema/types.ts';
import type { Facts } from './facts.ts';
import type { Selectors } from './selectors.ts';

/** What `register` stores, besides `changed`, `failed` and `skipped`. */
export type Result = Record<string, unknown>;

/** The `result` of a module that has none. */
export const NO_RESULT = fields({});

/** A module without a result schema may return anything. */
type ResultOf<Schema extends TObject> = string extends keyof Schema['properties'] ? Result : Static<Schema>;

/**
 * A schema, a read-only probe, and a pure function from what is wanted and observed to changes.
 * Only the engine carries changes out, so a module cannot forget about `plan`.
 */
export interface Module<
  Params extends TObject = TObject,
  Wanted = unknown,
  Observed = unknown,
  Returns extends TObject = TObject,
> {
  name: string;
  otherNames?: readonly string[];
  /** One sentence, for the reference and for editors. */
  summary: string;
  /** Scalars are converted to the type that is asked for, and a lone value to a list of one. */
  params: Params;
  /** What `register` stores. `validate` checks the expressions that read it. Users' own modules may leave it out. */
  result?: Returns;
  /** Other names of parameters: `{ dest: 'path' }`. */
  aliases?: Readonly<Record<string, string>>;
  /** Ansible's parameters that kprov lacks, each with what to do instead. */
  unsupported?: Readonly<Record<string, string>>;
  /** The parameter that plain text after the module's name stands for. */
  freeForm?: string;
  /** Parameters that hold conditions, which arrive as `Evaluated`. */
  conditions?: readonly string[];
  /** The parameter that names a template file, so that the graph learns what the file reads. */
  templateParam?: string;
  /** Parameters whose list or map is written as JSON, in which a number must not turn into text. */
  writtenAsJson?: readonly string[];
  /** Its result describes the host, which it leaves as it is. */
  reports?: boolean;
  /** Set for users' own, whose scripts may do anything unless they name their `paths`. */
  custom?: boolean;
  /** Its code can reach a server from the controller, so none of its probe runs before the task starts. */
  reachesOut?: boolean;
  /**
   * For a plan: the only files on which its reads without `paths` depend. Otherwise their answers change only with what
   * may alter the whole host, such as a restart, a package or a command.
   */
  inputs?: Paths;
  /** It neither reads nor changes a host, so a plan loses nothing by not knowing what it does. */
  touchesNoHost?: boolean;
  /** Each parameter is a variable that the task sets. */
  setsVariables?: boolean;
  /** Its results and messages are not derived from secrets among its inputs, so they need not be hidden. */
  keepsSecrets?: boolean;
  /** The parameters that select what is removed or changed recursively. The engine lets no empty value widen them. */
  selectors?(params: Static<Params>, controller: Controller): Selectors;
  /** The controller's part: checks across parameters (throw `InputError`) and local files. `validate` runs it too. */
  prepare?(params: Static<Params>, controller: Controller): Wanted;
  /** Only reads, and only through `host`. It may start early, but what leaves the host waits until the task starts. */
  probe(wanted: Wanted, host: HostReader): Observed | Promise<Observed>;
  /** Throws `TaskFailure` when the wanted state cannot be reached from the observed one. */
  diff(wanted: Wanted, observed: Observed): Verdict<ResultOf<Returns>>;
}

export function defineModule<
  Params extends TObject,
  Observed,
  Wanted = Static<Params>,
  Returns extends TObject = TObject,
>(module: Module<Params, Wanted, Observed, Returns>): Module<Params, Wanted, Observed> {
  return module;
}

/** A condition with the task's variables at hand. */
export interface Evaluated {
  text: string;
  value: () => unknown;
  holds: () => boolean;
}

/** The schema of a parameter that the module lists in `conditions`. */
export function conditionsParam(description: string): Type.TUnsafe<Evaluated[]> {
  return Type.Unsafe<Evaluated[]>({ type: 'array', items: { type: 'string' }, description });
}

export interface Verdict<Returned = Result> {
  /** In order. None means that the host is as wanted. */
  changes?: readonly Change<Partial<Returned>>[];
  result?: Returned;
  /** Shown to the user even when nothing changes. */
  message?: string | undefined;
  /** From an observation: what the round is about to do that cannot be undone. `apply` asks first. */
  irreversible?: string | undefined;
  /** From an observation: the host's files that no task may write unchecked. It replaces an earlier such list. */
  protects?: readonly ProtectedFile[];
  /** Probe again once the changes are made, and go on from there. */
  again?: boolean;
  /** No earlier change of the run could alter this verdict, so a plan need not call it unknown. */
  certain?: boolean;
  /**
   * Not yet: the engine probes until this is gone, and fails after `timeout` seconds without progress.
   * `changes` beside it are only for a plan to show.
   */
  waiting?: { for: string; timeout: number; detail?: string | undefined; inquiry?: Diagnoser | undefined } | undefined;
}

export interface ProtectedFile {
  path: string;
  /** Gets the content that a change predicts, which is undefined for a removal. Throws `TaskFailure` to refuse it. */
  check: (content: Buffer | undefined, host: HostReader) => Promise<void>;
}

/** Finds out why a wait that began `elapsedMs` ago has not ended. It only reads, and first runs after a few seconds. */
export type Diagnoser = (host: HostReader, elapsedMs: number) => Promise<WaitDiagnosis>;

export interface WaitDiagnosis {
  /** The likeliest first. */
  suspects: readonly CandidateCause[];
  /** Names of the stages that have been reached. A new one counts as progress. */
  marks: readonly string[];
}

export interface CandidateCause {
  failure: TaskFailure;
  /** The same for as long as the fault is the same. */
  key: string;
  /** When it last occurred, in milliseconds by its host's clock. */
  at?: number | undefined;
  /** Without this it never ends a wait before the deadline. */
  certainAfter?: Certainty | undefined;
}

/** How often a fault must have occurred, and how long it must have lasted, before it ends the wait. */
export interface Certainty {
  times?: number;
  seconds?: number;
}

/** How a change interrupts what a host serves. */
export type Disruption = 'restart' | 'drain' | 'reboot';

/** A change that adds to the task's result names that part as `Returned`, so that tsc compares it with the schema. */
export interface Change<Returned = Static<typeof NO_RESULT>> {
  /** Imperative and brief: "install curl". */
  summary: string;
  diff?: TextDiff | undefined;
  /** A plan calls it out. */
  disruption?: Disruption | undefined;
  /** What readers will say once the change is made, which keeps the rest of a `plan` true. */
  predicts?: readonly Prediction[] | undefined;
  /** What else it alters. A change with neither this nor a prediction may alter anything on the host. */
  alters?: Paths | undefined;
  /** It writes a file on the controller, which any host's later task may use. */
  onController?: boolean;
  /** A user's command. `plan` runs it under `check_mode: false`, and otherwise shows it as a change only if `certain`. */
  command?: { certain: boolean };
  /** A script fails the task unless it exits with 0. It runs under `set -e`. */
  apply: Script | ((host: HostWriter) => Promise<Returned | undefined>);
}

export interface TextDiff {
  before: string;
  after: string;
  /** Shown only under `diff: true`. */
  private?: boolean;
}

/** An absolute path on a host, or one part of what is there. */
export interface PathPart {
  path: string;
  /** The default is all of it, and all below it. */
  part?: 'status' | 'content';
  /** False for a link itself. */
  follow?: boolean;
  /** The answer depends on it, but the task does not manage it and so does not lock it. */
  input?: boolean;
}

export type Paths = readonly (string | PathPart)[];

/** One kind of question that a single command answers for many keys. Keys are plain data. */
export interface Reader<Key, Value> {
  /** Must not write, and must exit with 0 unless it could not tell. */
  script(keys: readonly Key[]): Script;
  /** One value for each key, in order. A failure in its place fails only the reads of that key. */
  parse(output: Exit, keys: readonly Key[]): (Value | TaskFailure)[];
  /** It may wait on a network, so it gets a request of its own and delays no other. */
  slow?: boolean;
  /**
   * All that the answer depends on. Tasks that share a path are serialised, and a plan trusts the answer until it
   * leaves a change to one of them unmade. The default is the whole host.
   */
  paths?(key: Key): Paths;
}

/** The `parse` of a reader whose script prints one line for each key. */
export function byLine<Key, Value>(
  parse: (line: string, key: Key) => Value | TaskFailure,
): Reader<Key, Value>['parse'] {
  return ({ stdout }, keys) => {
    const lines = stdout.toString().split('\n');
    return keys.slice(0, lines.length).map((key, i) => parse(lines[i] ?? '', key));
  };
}

export interface QueryOptions {
  /** These two are as for a `Reader`. */
  slow?: boolean;
  paths?: Paths | undefined;
  /** It asks a server that the user names. It is slow, and is sent only once the task starts. */
  outside?: boolean;
}

export interface Prediction {
  reader: Reader<never, unknown>;
  key: unknown;
  value: unknown;
}

export function predict<Key, Value>(reader: Reader<Key, Value>, key: Key, value: Value): Prediction {
  return { reader, key, value };
}

/** Whatever is asked in one tick travels in one request, so ask together with `Promise.all`. */
export interface HostReader {
  readonly name: string;
  readonly facts: Facts;
  read<Key, Value>(reader: Reader<Key, Value>, key: Key): Promise<Value>;
  /** A read-only script that has no batched form. */
  query(script: Script, options?: QueryOptions): Promise<Exit>;
  /** Tells the user of something that does not fail the task, such as a retry. Silent while reading ahead. */
  notice(message: string): void;
  /** Another host of the inventory, as root. */
  on(host: string): Promise<HostReader>;
}

export interface RunOptions {
  stdin?: string | Uint8Array | undefined;
  /** Seconds. The task's own `timeout` wins; the default is 600. */
  timeout?: number | undefined;
  /** Ends the script and what it started, as its timeout would. The call then returns with the script's status. */
  signal?: AbortSignal | undefined;
}

/** Its reads are never cached. */
export interface HostWriter extends HostReader {
  /** Runs under `set -e` and returns stdout. Any status but 0 fails the task, showing the script's output. */
  run(script: Script, options?: RunOptions): Promise<string>;
  /** Leaves the status to the caller. A timeout still fails the task. */
  attempt(script: Script, options?: RunOptions): Promise<Exit>;
  /** Drops the connection, logs in once more, and takes the lock and facts anew. Rejects with `Unreachable`. */
  reconnect(): Promise<void>;
  /** Says what the change is doing or waiting for. */
  progress(message: string): void;
  /** Keeps the text out of all output from now on. */
  conceal(secret: string): void;
}

export interface Peer {
  name: string;
  address: string;
  groups: readonly string[];
  /** Whether this run converges it. */
  selected: boolean;
  absent: boolean;
  /** Undefined for a host that has not set the variable, as when it is unreachable. */
  value: unknown;
}

export interface Controller {
  /** The inventory's `name`. */
  readonly inventoryName: string;
  /** The absolute path of the inventory's folder. */
  readonly inventoryFolder: string;
  /** The task's own host, also under `delegate_to`. */
  readonly hostName: string;
  /** The absolute path of a file or folder, looked for in the role's `folder`, the role, then beside the inventory. */
  find(name: string, folder: 'files' | 'templates'): string;
  /** Renders the template file at an absolute path with the task's variables. */
  render(path: string): string;
  /** Whether a parameter's value was derived from a secret. */
  isSecret(param: string): boolean;
  /** The task's value of a variable. */
  variable(name: string): unknown;
  isSecretVariable(name: string): boolean;
  /** Every host of the inventory, or those that are named, with its value of a variable. */
  peers(variable: string, names?: readonly string[]): Peer[];
}

/** The host is not, and cannot be made, as the task wants. */
export class TaskFailure extends Error {
  constructor(
    message: string,
    readonly about: {
      hint?: string | undefined;
      /** Output from the host. */
      detail?: string | undefined;
      /** The task ran to its end with this result, which `register` stores and `failed_when` and `until` may read. */
      result?: Result;
    } = {},
  ) {
    super(message);
  }
}

/** A change found that what it was made from is no longer so, and did nothing. The engine probes again. */
export class StaleRead extends TaskFailure {}
