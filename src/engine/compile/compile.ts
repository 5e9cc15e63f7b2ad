import type { Host } from '../../config/inventory.ts';
import { Problems } from '../../diagnostics/diagnostic.ts';
import { Chain } from './chain.ts';
import { StaticEvaluation } from './static-evaluation.ts';
import { Handlers } from './handlers.ts';
import { HostCompiler, type Compilation } from './host-compiler.ts';
import { HostClasses } from './host-classes.ts';
import { Linker } from './linker.ts';
import { PeerReads } from './peer-reads.ts';
import { CompileCache, type CompileLog } from './compile-cache.ts';
import { Shared } from './shared.ts';
import type { TaskVertex, Step } from './step.ts';

export interface Graph {
  vertices: TaskVertex[];
  /** On paper, hosts that come out alike share the chain of the first of them. */
  chains: Map<Host, Chain>;
  /** The hosts whose facts some task may read through `hostvars`. */
  factSources: Host[];
}

export interface CompileOptions extends Omit<Compilation, 'shared' | 'noHandlers' | 'inspect'> {
  part: 'observations' | 'roles';
  hosts: readonly Host[];
  /**
   * A host that is not ready keeps its vertices, all of them blocked. Undefined before any host is reached: the graph
   * is then on paper only, and cannot be run.
   */
  isReady: ((host: Host) => boolean) | undefined;
  concurrency: number;
  classes?: HostClasses;
  /** Sees each step as it is placed. It may return a way to do the same for the hosts that will share the step. */
  inspect?: (step: Step) => ((other: Host) => void) | undefined;
}

/** Builds one graph for all hosts. Mistakes go to the project's problems. `variables` must be a forecast. */
export function compile(options: CompileOptions): Graph {
  const { project, hosts, isReady, classes = new HostClasses() } = options;
  const shared = new Shared(options.concurrency);
  const noHandlers = new Handlers(options.frames);
  const peerReads = new PeerReads(options, classes);

  function compileHost(host: Host, log?: CompileLog): Chain {
    const [chain, ready] = [new Chain(host), isReady?.(host)];
    const statics = new StaticEvaluation(options, host, !ready, log);
    const inspect = (step: Step): void => {
      const again = options.inspect?.(step);
      if (again)
        log?.push((other) => {
          again(other);
          return true;
        });
      const reads = peerReads.of(step, statics);
      if (reads.length === 0) return;
      // No host waits for itself, so one that is read by name differs from the rest.
      log?.push(({ name }) => reads.every((read) => read.host !== name && read.host !== host.name));
      chain.reading(step, reads);
    };
    const problems = ready === false ? new Problems() : project.problems;
    const compiler = new HostCompiler({ ...options, shared, noHandlers, inspect }, chain, problems, statics);
    const start = chain.append(host.at, ready === false ? () => false : undefined);
    chain.behind(start, () => compiler[options.part]());
    return chain;
  }

  const cache = new CompileCache(classes, options.variables);
  const chainOf = (host: Host): Chain =>
    isReady ? compileHost(host) : cache.chainOf(host, (log) => compileHost(host, log));
  const chains = new Map(hosts.map((host) => [host, chainOf(host)]));
  const vertices = new Linker(project, chains, shared, options.runtime, !isReady).link();
  return {
    vertices,
    chains,
    factSources: [...project.inventory.hosts.values()].filter((host) => peerReads.needFactsOf(host)),
  };
}
