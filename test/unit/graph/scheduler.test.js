import assert from 'node:assert/strict';
import fc from 'fast-check';
import PQueue from 'p-queue';
import { findCycle } from '../../../src/graph/cycle.ts';
import { runGraph } from '../../../src/graph/scheduler.ts';
import { Vertex } from '../../../src/graph/vertex.ts';
import { maxUnavailableOf, Window } from '../../../src/graph/window.ts';

const SEEDED = { seed: 1, numRuns: 200 };
const hasEnded = ({ state }) => state !== 'waiting' && state !== 'running';
const isDone = ({ state }) => state === 'done';

async function pass(ticks) {
  for (let i = 0; i < ticks; i++) await undefined;
}

describe('the scheduler', () => {
  const edges = fc.array(fc.nat(), { maxLength: 3 });
  const ticks = fc.nat(30);
  const plan = fc.record({
    needs: edges,
    awaits: edges,
    anyOne: fc.boolean(),
    fails: fc.boolean(),
    queues: fc.nat(2),
    ticks,
  });

  it('violates no edge, holds every limit and ends, on any graph', async () => {
    const holds = async (plans) => {
      const queues = [1, 2].map((concurrency) => new PQueue({ concurrency }));
      const inside = new Map(queues.map((queue) => [queue, 0]));
      const vertices = [];
      const mayRun = ({ needs, anyOne }) => (anyOne ? needs.some(isDone) : needs.every(isDone));
      for (const plan of plans) {
        const earlier = (indexes) => indexes.flatMap((i) => vertices[i % vertices.length] ?? []);
        const { anyOne } = plan;
        const vertex = new Vertex(plan, {
          needs: earlier(plan.needs),
          awaits: anyOne ? [] : earlier(plan.awaits),
          anyOne,
        });
        vertex.queues = queues.slice(plan.queues);
        vertex.work = async () => {
          assert.ok(mayRun(vertex) && vertex.awaits.every(hasEnded));
          for (const queue of vertex.queues)
            assert.ok(inside.set(queue, inside.get(queue) + 1).get(queue) <= queue.concurrency);
          await pass(plan.ticks);
          for (const queue of vertex.queues) inside.set(queue, inside.get(queue) - 1);
          return !plan.fails;
        };
        vertices.push(vertex);
      }
      assert.equal(findCycle(vertices), undefined);
      await runGraph(vertices.toReversed());
      for (const vertex of vertices)
        assert.equal(vertex.state, !mayRun(vertex) ? 'blocked' : vertex.label.fails ? 'failed' : 'done');
    };
    await fc.assert(fc.asyncProperty(fc.array(plan, { maxLength: 25, size: 'max' }), holds), SEEDED);
  });

  it('starts nothing once aborted, and does not wait for what runs', async () => {
    const interrupt = new AbortController();
    const running = new Vertex('running', {});
    const next = new Vertex('next', { awaits: [running] });
    running.work = () => new Promise(() => interrupt.abort());
    await runGraph([running, next], { signal: interrupt.signal });
    assert.equal(next.state, 'waiting');
  });

  it('walks a chain deeper than the call stack, and finds the cycle in one', async () => {
    const chain = [];
    for (let i = 0; i < 30_000; i++) chain.push(new Vertex(i, { needs: chain.slice(-1) }));
    await runGraph(chain);
    assert.ok(chain.every(isDone));
    chain[1].await(chain[3]);
    assert.deepEqual(
      findCycle(chain.toReversed()).map(({ label }) => label),
      [3, 2, 1],
    );
  });
});

describe('a serial window', () => {
  it('rounds a percentage down, but not to nothing', () => {
    assert.deepEqual(
      ['3', '35%', '1%', '100%'].map((limit) => maxUnavailableOf(limit, 10)),
      [3, 3, 1, 10],
    );
  });

  it('answers everyone, holds each width until that many have succeeded, and admits nobody after a failure', async () => {
    const outcome = fc.constantFrom(...Array(6).fill('succeeded'), 'idle', 'idle', 'failed');
    const visitors = fc.array(fc.record({ outcome, before: fc.nat(20), during: fc.nat(20) }), {
      maxLength: 12,
      size: 'max',
    });
    const holds = async (limits, hosts) => {
      const window = new Window(limits);
      let [inside, succeeded, failed] = [0, 0, false];
      const limit = () => {
        let spent = 0;
        return limits.find((next) => (spent += next) > succeeded) ?? limits.at(-1);
      };
      const visit = async ({ outcome, before, during }) => {
        await pass(before);
        const cameLate = failed;
        if (!(await window.enter())) return assert.ok(failed);
        assert.ok(!cameLate && ++inside <= limit());
        await pass(during);
        inside--;
        succeeded += outcome === 'succeeded';
        failed ||= outcome === 'failed';
        window.leave(outcome);
      };
      await Promise.all(hosts.map(visit));
    };
    const limits = fc.array(fc.integer({ min: 1, max: 4 }), { minLength: 1, maxLength: 3 });
    await fc.assert(fc.asyncProperty(limits, visitors, holds), SEEDED);
  });
});
