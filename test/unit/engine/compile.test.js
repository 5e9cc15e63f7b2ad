import assert from 'node:assert/strict';
import { join } from 'node:path';
import { mock } from 'node:test';
import fc from 'fast-check';
import { loadProject } from '../../../src/config/project.ts';
import { InputError } from '../../../src/diagnostics/diagnostic.ts';
import { compile } from '../../../src/engine/compile/compile.ts';
import { Frames } from '../../../src/engine/evaluate/frame.ts';
import { FlushPlanner } from '../../../src/engine/compile/flush-planner.ts';
import { Variables } from '../../../src/engine/evaluate/variables.ts';
import { runGraph } from '../../../src/graph/scheduler.ts';
import { debug } from '../../../src/modules/control/talk.ts';
import { Project } from '../../support/project.js';

const HOSTS = ['a', 'b', 'c'];

/** Compiles `tasks` for three hosts, whose steps call `perform` in place of a module. Without it the graph cannot run. */
async function graphOf(tasks, { files, perform, concurrency = Infinity } = {}) {
  const { folder } = new Project(undefined, {
    'inventory.yml': { roles: ['test'], hosts: Object.fromEntries(HOSTS.map((name) => [name, `${name}.test`])) },
    'roles/test/tasks/main.yml': tasks,
    ...files,
  });
  const sources = { overrides: [], builtInModules: [debug], builtInRoles: folder };
  const project = await loadProject({ inventory: join(folder, 'inventory.yml'), ...sources });
  const [hosts, frames] = [[...project.inventory.hosts.values()], new Frames()];
  const yes = () => true;
  const mayApply = (_, frame) => frame.task.when.length === 0;
  const { vertices } = compile({
    ...{ project, hosts, frames, concurrency, selected: new Set(hosts), part: 'roles' },
    variables: new Variables(project, frames, () => undefined).forecast(),
    runtime: { perform, adopt: async (_, ran) => ran.status, catchUp: yes, isConnected: yes, mayApply },
    wantsTags: yes,
    isReady: perform && yes,
  });
  project.problems.throwIfAny();
  return vertices;
}

describe('a compiled graph', () => {
  const sometimes = (arbitrary, freq = 4) =>
    fc.oneof({ arbitrary, weight: 1 }, { arbitrary: fc.constant(undefined), weight: freq });
  const need = sometimes(
    fc.record({ pick: fc.nat(), require: fc.constantFrom(undefined, 'all', 'any', 'settled') }),
    3,
  );
  const { sketches } = fc.letrec((tie) => ({
    sketches: fc.array(fc.oneof({ maxDepth: 2 }, tie('action'), tie('block')), { minLength: 1, maxLength: 3 }),
    action: fc.record({
      need,
      once: sometimes(fc.constant(true)),
      throttle: sometimes(fc.constantFrom(1, 2)),
      failsOn: sometimes(fc.constantFrom(...HOSTS), 6),
      ticks: fc.array(fc.nat(40), { minLength: 3, maxLength: 3 }),
    }),
    block: fc.record({
      need,
      block: tie('sketches'),
      rescue: sometimes(tie('sketches'), 2),
      always: sometimes(tie('sketches'), 2),
      serial: sometimes(fc.constantFrom(1, 2), 2),
    }),
  }));

  /** Turns sketches into valid tasks, and notes in `actions` what each must wait for and is limited by. */
  function write(list, actions, around) {
    return list?.map((sketch) => {
      const { need, block, serial } = sketch;
      const target = actions[need?.pick % actions.length];
      const require = around.windows.length > 0 ? undefined : need?.require;
      const needs = target && [require ? { task: target.id, hosts: 'all', require } : target.id];
      const inOrder = around.inOrder && (!needs || require !== undefined);
      if (block) {
        const inner = {
          inOrder,
          windows: serial ? [...around.windows, { width: serial, actions: [] }] : around.windows,
        };
        const [body, rescue, always] = [block, sketch.rescue, sketch.always].map((part) => write(part, actions, inner));
        return { needs, serial, block: body, rescue, always };
      }
      const once = sketch.once && around.windows.length === 0;
      const action = { ...sketch, id: `t${actions.length}`, once, inOrder, target, require, windows: around.windows };
      for (const window of around.windows) window.actions.push(action);
      actions.push(Object.assign(action, { started: new Set(), ended: new Set() }));
      return { id: action.id, needs, run_once: once, throttle: sketch.throttle, debug: {} };
    });
  }

  const runningOn = ({ started, ended }) => [...started].filter((host) => !ended.has(host));

  function assertMayStart(action, host, actions, concurrency) {
    const { target, require, started } = action;
    const earlier = actions.slice(0, actions.indexOf(action));
    if (action.inOrder) assert.ok(!earlier.some((other) => runningOn(other).includes(host)), 'written order');
    const overtaken = actions.slice(earlier.length + 1).some((later) => later.inOrder && later.started.has(host));
    assert.ok(!overtaken, 'a later task ran first');
    const awaited = require === 'all' || require === 'settled' ? HOSTS : require ? [] : [host];
    if (target) assert.ok(!runningOn(target).some((other) => awaited.includes(other)), 'needs');
    assert.ok(!action.once || started.size === 1, 'run_once');
    assert.ok(runningOn(action).length <= (action.throttle ?? Infinity), 'throttle');
    assert.ok(actions.flatMap(runningOn).length <= concurrency, 'concurrency');
    for (const window of action.windows)
      assert.ok(new Set(window.actions.flatMap(runningOn)).size <= window.width, 'serial');
  }

  it('keeps its order and limits, and ends, whatever the role and the failures', async () => {
    const holds = async (list, concurrency) => {
      const actions = [];
      const tasks = write(list, actions, { inOrder: true, windows: [] });
      const perform = async ({ host: { name }, frame, onlyIf }) => {
        if (onlyIf?.() === false) return 'skipped';
        const action = actions.find(({ id }) => id === frame.task.id);
        action.started.add(name);
        assertMayStart(action, name, actions, concurrency);
        for (let i = 0; i < action.ticks[HOSTS.indexOf(name)]; i++) await undefined;
        action.ended.add(name);
        return action.failsOn === name ? 'failed' : 'changed';
      };
      const vertices = await graphOf(JSON.stringify(tasks), { perform, concurrency });
      // All work here is microtasks, so a graph that is still open at the next turn of the event loop is stuck.
      await Promise.race([runGraph(vertices), new Promise(setImmediate)]);
      assert.ok(vertices.every(({ state }) => state !== 'waiting' && state !== 'running'));
      if (!actions.some(({ failsOn }) => failsOn))
        assert.ok(vertices.every(({ label, state }) => !label.step || state === 'done'));
    };
    await fc.assert(fc.asyncProperty(sketches, fc.constantFrom(1, 2, Infinity), holds), { seed: 1, numRuns: 80 });
  });

  describe('with handlers', () => {
    const files = {
      'roles/test/handlers/main.yml': [
        { name: 'one', debug: {} },
        { name: 'two', debug: {}, notify: 'one' },
      ],
    };
    const flush = { meta: 'flush_handlers' };
    const notifying = (notify) => ({ debug: {}, notify });

    async function stepsOf(tasks) {
      const vertices = await graphOf(tasks, { files });
      return vertices.flatMap(({ label: { step } }) => (step ? (step.handler?.name.slice(5) ?? 'task') : [])).join(' ');
    }

    it('gives one no step where nothing can have notified it since its last', async () => {
      assert.equal(await stepsOf([notifying('one'), flush, flush, notifying('two'), flush]), 'task one task two one');
    });

    it('keeps the steps around a branch, and after a flush that may be skipped', async () => {
      const branch = { needs: [], block: [flush] };
      assert.equal(await stepsOf([notifying('one'), flush, branch, flush]), 'task one one one two one');
      assert.equal(await stepsOf([notifying('one'), { ...flush, when: 'x' }, flush]), 'task one one two one');
    });

    /** What host `a` runs, in order. A task with the tag "fails" does, and a flush with a condition is passed over. */
    async function orderOf(tasks) {
      const [order, due] = [[], new Set()];
      const perform = async ({ host, frame, onlyIf, handler, notifies }) => {
        if (host.name !== 'a' || onlyIf?.() === false || (handler && !due.delete(handler.name))) return 'skipped';
        order.push(handler?.name ?? frame.task.at.offset);
        for (const { key } of notifies) due.add(key);
        return frame.task.tags.includes('fails') ? 'failed' : 'changed';
      };
      await runGraph(await graphOf(JSON.stringify(tasks), { files, perform }));
      return order;
    }

    it('runs them as if each had a step at every flush', async () => {
      const { tasks } = fc.letrec((tie) => ({
        tasks: fc.array(fc.oneof({ maxDepth: 3 }, tie('plain'), tie('block')), { minLength: 1, maxLength: 4 }),
        plain: fc.constantFrom(
          ...[notifying('one'), notifying('two'), { debug: {}, tags: 'fails' }],
          ...[flush, flush, { ...flush, when: 'x' }],
        ),
        block: fc.record({
          block: tie('tasks'),
          rescue: sometimes(tie('tasks'), 1),
          always: sometimes(tie('tasks'), 1),
        }),
      }));
      const holds = async (written) => {
        const planned = await orderOf(written);
        const everywhere = mock.method(FlushPlanner.prototype, 'offer', () => true);
        assert.deepEqual(planned, await orderOf(written).finally(() => everywhere.mock.restore()));
      };
      await fc.assert(fc.asyncProperty(tasks, holds), { seed: 1, numRuns: 80 });
    });
  });

  it('takes no slot of a window while a task in it waits for a branch outside', async () => {
    const tasks = `
- { serial: 1, block: [{ debug: {}, needs: [met] }] }
- { id: other, needs: [], serial: 1, block: [{ id: ready, debug: {} }] }
- { id: met, debug: {}, needs: [other, { task: ready, hosts: all }] }`;
    const order = [];
    const vertices = await graphOf(tasks, { perform: async ({ frame }) => (order.push(frame.task.id), 'changed') });
    await runGraph(vertices);
    assert.equal(order.length, 9);
  });

  const dependsOn = (role, other) => ({ [`roles/${role}/meta/main.yml`]: { dependencies: [other] } });
  const mistakes = [
    ['[{ id: a, debug: {}, needs: [b] }, { id: b, debug: {} }]', /wait for each other in a cycle/],
    ['[{ id: first, debug: {} }, { debug: {}, needs: [frist] }]', /no task has the id "frist"/],
    ['- { debug: {}, notify: nobody }', /no handler "nobody"/],
    ['- { serial: 1, block: [{ debug: {}, run_once: true }] }', /cannot be inside serial/],
    [
      '[{ id: a, debug: {} }, { serial: 1, block: [{ debug: {}, needs: [{ task: a, hosts: all }] }] }]',
      /inside serial/,
    ],
    ['[{ debug: {}, register: r }, { serial: 1, block: [debug: { var: hostvars.b.r }] }]', /inside serial/],
    ['- include_tasks: main.yml', /leads back to itself/],
    ['- include_role: { name: a }', /leads back to itself/, { ...dependsOn('a', 'b'), ...dependsOn('b', 'a') }],
  ];
  for (const [tasks, message, files] of mistakes) {
    it(`refuses ${files ? 'roles that depend on each other' : tasks}`, () =>
      assert.rejects(graphOf(tasks, { files }), (error) => error instanceof InputError && message.test(error.message)));
  }
});
