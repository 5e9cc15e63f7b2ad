import type { Host } from '../../config/inventory.ts';
import type { Project } from '../../config/project.ts';
import type { ActionTask } from '../../config/task.ts';
import type { Diagnostic } from '../../diagnostics/diagnostic.ts';
import { memoize } from '../../memoize.ts';
import { compile, type Graph } from '../compile/compile.ts';
import { HostClasses } from '../compile/host-classes.ts';
import { selectHosts, TagFilter, type Selection } from '../compile/selection.ts';
import type { GraphRuntime } from '../compile/step.ts';
import type { Evaluator } from '../evaluate/evaluator.ts';
import { Frames, type Frame } from '../evaluate/frame.ts';
import { Variables } from '../evaluate/variables.ts';
import { SchemaCheck } from './check-schemas.ts';
import { TaskCheck } from './check-tasks.ts';
import { checkUnused } from './check-variables.ts';

const NEVER_RUN: GraphRuntime = {
  perform: () => Promise.resolve('skipped'),
  runIncluded: () => Promise.resolve(true),
  adopt: () => Promise.resolve('skipped'),
  mustAwait: () => false,
  catchUp: () => undefined,
  isConnected: () => true,
  wouldChange: () => Promise.resolve(true),
  endDrain: () => Promise.resolve(),
  mayApply: () => true,
  requestRound: () => undefined,
};

/** Finds every mistake that shows without a host, and throws them together. Returns the graph as far as it is known. */
export function validate(project: Project, selection: Selection): Graph {
  const { inventory, problems } = project;
  const hosts = problems.attempt(() => selectHosts(inventory, undefined)) ?? [];
  const selected = new Set(problems.attempt(() => selectHosts(inventory, selection.limit)));
  const [frames, classes] = [new Frames(), new HostClasses()];
  const variables = new Variables(project, frames, () => undefined).forecast();
  const tags = new TagFilter(selection);
  const [schemas, tasks] = [new SchemaCheck(variables, classes, problems), new TaskCheck(project)];

  for (const host of hosts) for (const frame of variables.listedRoles(host)) schemas.check(host, frame);
  const inspect = (frame: Frame<ActionTask>, evaluator: Evaluator, isGuess = false): void => {
    if (isGuess) return tasks.noteResult(frame, evaluator);
    const isListed = variables.listedRoles(evaluator.host).some(({ roles }) => roles[0] === frame.roles[0]);
    if (!isListed && schemas.check(evaluator.host, frame))
      evaluator.repeatOnOthers(({ host }) => schemas.check(host, frame));
    tasks.check(frame, evaluator);
  };
  const options = { project, selected, variables, frames, classes, hosts, inspect, runtime: NEVER_RUN };
  compile({ ...options, part: 'observations', wantsTags: () => true });
  const graph = compile({ ...options, part: 'roles', wantsTags: tags.wants });

  for (const mistake of [...withoutLeftOut(tasks.mistakes(), graph), ...duplicateAddresses(hosts)])
    problems.add(mistake);
  checkUnused(project);
  // What is absent may be in the part that could not be read.
  if (problems.isEmpty) problems.add(...tags.unmatched());
  if (problems.isEmpty && hosts.every(({ roles }) => roles.length === 0)) {
    problems.add({ message: 'no host has a role', at: inventory.at, hint: 'for a cluster, add "roles: [kubernetes]"' });
  }
  problems.throwIfAny();
  return graph;
}

/** A handler may read what a task sets that the tags leave out: if it is pending, its record supplies that. */
function withoutLeftOut(mistakes: Diagnostic[], graph: Graph): Diagnostic[] {
  if (mistakes.length === 0) return mistakes;
  const chains = [...new Set(graph.chains.values())];
  const leftOut = new Set(chains.flatMap(({ setters }) => setters.flatMap(({ step, names }) => (step ? [] : names))));
  const files = new Set(chains.flatMap(({ steps }) => steps.map(({ handler }) => handler?.frame.task.at.file)));
  return mistakes.filter(({ missing, at }) => !(missing && leftOut.has(missing) && at && files.has(at.file)));
}

/** Two names for one machine would converge it twice at once. */
function duplicateAddresses(hosts: readonly Host[]): Diagnostic[] {
  const firsts = new Map<string, Host>();
  return hosts.flatMap((host) => {
    const setting = (name: string): unknown => host.ssh.map(({ source }) => source?.get(name)?.text).find(Boolean);
    const route = JSON.stringify([host.address, setting('port') ?? '22', setting('jump'), setting('user')]);
    const first = memoize(firsts, route, () => host);
    if (first === host) return [];
    const related = [{ message: 'the other one', at: first.at }];
    return [{ message: `${host.name} has the same address as ${first.name}`, at: host.at, related }];
  });
}
