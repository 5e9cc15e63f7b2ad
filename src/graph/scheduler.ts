import { Countdown } from './countdown.ts';
import type { State, Vertex } from './vertex.ts';

export interface SchedulerOptions<Label> {
  /** Once it is aborted nothing new starts, and the run ends without waiting for what is running. */
  signal?: AbortSignal | undefined;
  onBlocked?: (vertex: Vertex<Label>) => void;
}

type Job = () => boolean | Promise<boolean>;

/**
 * Runs each vertex of an acyclic graph as soon as its dependencies allow. A vertex is blocked only once all of
 * its dependencies have ended, so that whatever has ended has nothing still running before it.
 */
export function runGraph<Label>(
  vertices: readonly Vertex<Label>[],
  options: SchedulerOptions<Label> = {},
): Promise<void> {
  const { signal, onBlocked } = options;
  const countdown = new Countdown(vertices);
  const ready = vertices.filter((vertex) => countdown.isFree(vertex));
  const deferred: Vertex<Label>[] = [];
  let running = 0;
  let unfinished = vertices.length;
  let interrupt = (): void => undefined;

  return new Promise<void>((resolve, reject) => {
    function end(vertex: Vertex<Label>, state: State): void {
      vertex.state = state;
      unfinished--;
      if (state === 'blocked') onBlocked?.(vertex);
      countdown.end(vertex, (next) => {
        if (countdown.isFree(next) || (next.anyOne && state === 'done')) ready.push(next);
      });
    }

    function start(vertex: Vertex<Label>): void {
      const { needs, anyOne, work, queues = [] } = vertex;
      const isDone = ({ state }: Vertex<Label>): boolean => state === 'done';
      if (!(anyOne ? needs.some(isDone) : needs.every(isDone))) return end(vertex, 'blocked');
      if (!work) return end(vertex, 'done');
      vertex.state = 'running';
      running++;
      const guarded: Job = () => !signal?.aborted && work(vertex.label);
      const queued = queues.reduceRight<Job>((inner, queue) => () => queue.add(async () => inner()), guarded);
      (async () => {
        end(vertex, (await queued()) ? 'done' : 'failed');
        running--;
        advance();
      })().catch(reject);
    }

    function startReady(): void {
      // `ready` grows while it is walked, which keeps long chains off the call stack.
      for (const vertex of ready) {
        if (vertex.whenIdle) deferred.push(vertex);
        else if (vertex.state === 'waiting' && !signal?.aborted) start(vertex);
      }
      ready.length = 0;
    }

    function advance(): void {
      startReady();
      for (let next; running === 0 && !signal?.aborted && (next = deferred.shift());) {
        start(next);
        startReady();
      }
      if (unfinished === 0 || signal?.aborted) resolve();
    }

    interrupt = resolve;
    signal?.addEventListener('abort', interrupt);
    advance();
  }).finally(() => signal?.removeEventListener('abort', interrupt));
}
