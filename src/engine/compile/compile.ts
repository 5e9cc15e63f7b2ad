import type { Host } from '../../config/inventory.ts';
import { Problems } from '../../diagnostics/diagnostic.ts';
import { Evaluator, type EvaluationLog } from '../evaluate/evaluator.ts';
import { Chain } from './chain.ts';
import type { Compilation } from './compilation.ts';
import { CompileCache } from './compile-cache.ts';
import { CrossHost } from './cross-host.ts';
import { GraphValues } from './graph-values.ts';
import { Handlers } from './handlers.ts';
import { HostClasses } from './host-classes.ts';
import { HostCompiler } from './host-compiler.ts';
import { Linker } from './linker.ts';
import { PeerReads } from './peer-reads.ts';
import type { TaskVertex } from './step.ts';

export interface Graph {
  vertices: TaskVertex[];
  /** In validation, hosts that come out alike share the chain of the first of them. */
  chains: Map<Host, Chain>;
  /** The hosts whose facts some task may read through `hostvars`. */
  factSources: Host[];
}

export interface CompileOptions extends Compilation {
  part: 'observations' | 'roles';
  hosts: readonly Host[];
  /**
   * A host that is not ready keeps its vertices, all of them blocked. Undefined in validation, where no host has been
   * reached, and the graph cannot be run.
   */
  isReady?: (host: Host) => boolean;
  concurrency?: number | undefined;
  classes?: HostClasses;
}

/** Builds one graph for all hosts. Mistakes go to the project's problems. `variables` must be a forecast. */
export function compile(options: CompileOptions): Graph {
  const { project, hosts, isReady, classes = new HostClasses() } = options;
  const shared = new CrossHost(options.concurrency);
  const noHandlers = new Handlers(options.frames);
  const peerReads = new PeerReads(classes);

  function compileHost(host: Host, log?: EvaluationLog): Chain {
    const [chain, ready] = [new Chain(host), isReady?.(host)];
    const evaluator = new Evaluator(options, host, chain.decided, log);
    const values = new GraphValues(evaluator, ready ?? false);
    const problems = ready === false ? new Problems() : project.problems;
    const listed = options.variables.listedRoles(host);
    const handlers = listed.reduce((known, use) => (known.has(use) ? known : known.with(use)), noHandlers);
    const compiler = new HostCompiler({ ...options, shared, peerReads, chain, evaluator, values, problems }, handlers);
    const start = chain.append(host.at, ready === false ? () => false : undefined);
    chain.behind(start, () => compiler[options.part]());
    return chain;
  }

  const cache = new CompileCache(options, classes);
  const chainOf = (host: Host): Chain =>
    isReady ? compileHost(host) : cache.chainOf(host, (log) => compileHost(host, log));
  const chains = new Map(hosts.map((host) => [host, chainOf(host)]));
  return {
    vertices: new Linker({ ...options, shared, problems: project.problems }, chains, !isReady).link(),
    chains,
    factSources: [...project.inventory.hosts.values()].filter((host) => peerReads.needFactsOf(host)),
  };
}
