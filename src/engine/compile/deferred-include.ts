import type { Sourced } from '../../config/sourced.ts';
import type { ActionTask, Loop } from '../../config/task.ts';
import { IncludeRole } from '../../config/task-schema.ts';
import { InputError, Problems, type Location } from '../../diagnostics/diagnostic.ts';
import type { Module } from '../../modules/module.ts';
import type { Evaluator } from '../evaluate/evaluator.ts';
import type { Frame } from '../evaluate/frame.ts';
import { Chain, type OpenNeed } from './chain.ts';
import type { HostCompilation } from './compilation.ts';
import { CrossHost } from './cross-host.ts';
import { GraphValues } from './graph-values.ts';
import { Linker } from './linker.ts';
import type { PeerRead } from './peer-reads.ts';
import { performing, type Handler, type Step, type Subgraph, type TaskVertex } from './step.ts';

/** Compiles the include's tasks into the context's chain, and returns the handlers of the roles among them. */
type WriteTasks = (context: HostCompilation) => ReadonlySet<Handler>;

/** Does nothing. As a task, an include gets its `when`, its loop and its name evaluated and reported like any other. */
const INCLUDE: Module = {
  name: 'include',
  summary: '',
  params: IncludeRole,
  touchesNoHost: true,
  probe: () => undefined,
  diff: () => ({}),
};

/** The task that stands for an include. Settings such as `delegate_to` are left to the included tasks. */
export function asAction(frame: Frame, name: Sourced, loop: Loop | undefined): Frame<ActionTask> {
  const task: ActionTask = {
    ...frame.task,
    kind: 'action',
    module: INCLUDE,
    moduleName: frame.task.kind === 'role' ? 'include_role' : 'include_tasks',
    params: { name: name.value },
    paramsSource: name,
    loop,
    topics: [],
  };
  return { ...frame, task, settings: new Map(), environments: [], runOnce: false };
}

/**
 * Appends an include whose name or loop needs a task's result: one step, which compiles its tasks when it runs.
 *
 * The rest of the graph is compiled now, and must know what those tasks may set, notify and wait for. So they are
 * also compiled now, as a preview that never runs. Returns the handlers outside the include that they may notify.
 */
export function appendDeferred(context: HostCompilation, frame: Frame<ActionTask>, write: WriteTasks): Handler[] {
  const { chain, evaluator, shared, runtime, peerReads } = context;
  const { host, enclosure } = chain;
  const { at } = frame.task;
  const hosts = context.deferred?.hosts ?? shared.countHost(`${frame.key}:include`);
  const files = new Set<object>();
  const deferred = { hosts, allowed: context.deferred?.allowed, preview: { files, guessed: new Set<string>() } };
  const preview = new Chain(host, enclosure);
  const { needs, reads, handlers } = compileInto(
    { ...context, chain: preview, shared: new CrossHost(), deferred },
    write,
  );
  const notifies = [...new Set(preview.steps.flatMap((step) => step.notifies))].filter((one) => !handlers.has(one));
  const sets = [...new Set(preview.setters.flatMap(({ names, step }) => (step ? names : [])))];

  function compile(running: Evaluator): Subgraph {
    const [inner, problems] = [new Chain(host, enclosure, chain), new Problems()];
    const own = { chain: inner, problems, evaluator: running, values: new GraphValues(running, true) };
    const { end } = compileInto({ ...context, ...own, deferred: { hosts, allowed: files } }, write);
    problems.throwIfAny();
    return { steps: inner.steps, vertices: inner.vertices, setters: inner.setters, end };
  }

  // The tags may choose some of its tasks without choosing the include.
  if (enclosure.wrapper || context.wantsTags(frame.tags) || preview.steps.some(({ handler }) => !handler)) {
    const step: Step = Object.assign(chain.addStep(frame, notifies), { include: { sets, compile } });
    context.inspect?.(frame, evaluator);
    chain.waitingFor(needs, at);
    chain.reading(step, [...peerReads.of(frame, evaluator), ...reads]);
    chain.append(at, performing(runtime), step);
    chain.append(at, () => runtime.runIncluded(step));
    for (const variable of sets) chain.produced(variable, step);
  }
  // A pending handler gets its results back through these, even if the include now comes to nothing.
  for (const setter of preview.setters) chain.setters.push({ ...setter, step: undefined, after: chain.steps.at(-1) });
  return notifies;
}

/** For what needs the tasks of all hosts to be known before the run. */
export function notWhenDeferred(what: string, at: Location): InputError {
  const hint = 'move it out of the include, or choose the include by variables, facts or an observation';
  return new InputError({ message: `${what} cannot be inside an include that depends on a task's result`, at, hint });
}

/** Links the tasks among themselves, and returns what they wait for outside. */
function compileInto(
  context: HostCompilation,
  write: WriteTasks,
): { end: TaskVertex; needs: OpenNeed[]; reads: PeerRead[]; handlers: ReadonlySet<Handler> } {
  const { chain } = context;
  let handlers: ReadonlySet<Handler> = new Set();
  const end = chain.behind(chain.append(chain.host.at), () => (handlers = write(context)));
  const isInside = ({ need, id }: OpenNeed): boolean => !need.peers && chain.ids.has(id);
  const needs = chain.needs.filter((need) => !isInside(need));
  const reads = chain.readers.splice(0).flatMap((reader) => reader.reads);
  chain.needs = chain.needs.filter(isInside);
  new Linker({ ...context, shared: new CrossHost() }, new Map([[chain.host, chain]]), true).link();
  return { end, needs, reads, handlers };
}
