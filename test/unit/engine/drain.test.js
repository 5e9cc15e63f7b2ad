import assert from 'node:assert/strict';
import { runGraph } from '../../../src/graph/scheduler.ts';
import { Vertex } from '../../../src/graph/vertex.ts';
import { drainBlockers } from '../../../src/kubernetes/node/drain.ts';
import { assertMistakes, CLUSTER, itReports, TASKS } from '../config/offline.js';

const NODE = CLUSTER.replace('[kubernetes]', '[kubernetes, app]');
const DRAINED = '- drain: true\n  block: [{ reboot: }]\n';

describe('drain: true', () => {
  itReports({
    'is valid on a node, twice over and on an include': [
      {
        'inventory.yml': NODE,
        [TASKS]: `${DRAINED}- { command: id, run_once: true }\n- { drain: true, include_tasks: more.yml }`,
        'roles/app/tasks/more.yml': '- reboot:',
      },
    ],
    'needs a role that can drain the host': [
      { [TASKS]: DRAINED },
      `${TASKS}:1:3 none of the roles of h1 can drain it (list the cluster's role for it too, or make drain false on hosts that are in no cluster)`,
    ],
    'needs none where it is false': [
      { 'inventory.yml': 'roles: [os_patch]\nhosts: { h1: 10.0.0.1 }\nvars: { os_patch_drain: false }' },
    ],
    'cannot be inside serial': [
      { 'inventory.yml': NODE, [TASKS]: `${DRAINED}  serial: 2` },
      `${TASKS}:1:3 drain is a rolling update by itself, so it cannot be inside serial or another drain`,
    ],
    'needs a place for the block': [
      { [TASKS]: DRAINED, 'roles/app/meta/main.yml': 'drain: drain.yml', 'roles/app/tasks/drain.yml': '- debug:' },
      'roles/app/meta/main.yml:1:8 this file must come to one "meta: drained_block" for h1, not 0',
    ],
    'has no such place elsewhere': [
      { [TASKS]: '- meta: drained_block' },
      `${TASKS}:1:3 drained_block belongs in the file that a role's meta names as drain`,
    ],
  });
});

describe("a rolling update's start", () => {
  it('waits until nothing else runs, the one before it included', async () => {
    const log = [];
    const task = (name, ...needs) =>
      Object.assign(new Vertex(name, { needs }), {
        async work() {
          log.push(`${name} starts`);
          await new Promise(setImmediate);
          return log.push(`${name} ends`) > 0;
        },
      });
    const [first, second] = [new Vertex('', { whenIdle: true }), new Vertex('', { whenIdle: true })];
    const other = task('other');
    await runGraph([first, second, task('first', first), task('second', second), other, task('next', other)]);
    assert.deepEqual(
      log,
      ['other', 'next', 'first', 'second'].flatMap((name) => [`${name} starts`, `${name} ends`]),
    );
  });
});

describe("a node's gates", () => {
  const inventory = `${CLUSTER}vars: { kubernetes_after_node: gate.yml }`;

  it('are looked for beside the inventory', () =>
    assertMistakes({ 'inventory.yml': inventory, 'gates.yml': '- debug:' }, [
      `inventory.yml:4:32 the inventory's folder has no task file "gate.yml" (did you mean "gates.yml"?)`,
    ]));

  it('are checked like any tasks', () =>
    assertMistakes({ 'inventory.yml': inventory, 'gate.yml': '- comand: id' }, [
      'gate.yml:1:3 "comand" is neither a module nor a keyword (did you mean "command"?)',
    ]));
});

describe('a disruption budget that allows no eviction', () => {
  const pod = {
    metadata: { name: 'web-1', namespace: 'shop', labels: { app: 'web' }, ownerReferences: [{ controller: true }] },
    spec: { nodeName: 'w1' },
    status: { phase: 'Running' },
  };
  const blocks = (selector, { node = 'w1', namespace = 'shop' } = {}) => {
    const budget = {
      metadata: { name: 'web', namespace },
      spec: { selector },
      status: { expectedPods: 1, desiredHealthy: 1 },
    };
    return drainBlockers(new Set([node]), [pod], [budget], {}).length > 0;
  };
  const expression = (operator, values) => ({ matchExpressions: [{ key: 'app', operator, values }] });

  it('blocks only the nodes that run its pods', () => {
    assert.deepEqual(
      [blocks({}), blocks({}, { node: 'w2' }), blocks({}, { namespace: 'other' })],
      [true, false, false],
    );
  });

  it('has the pods that its selector matches', () => {
    for (const selector of [{ matchLabels: { app: 'web' } }, expression('In', ['web']), expression('Exists')])
      assert.ok(blocks(selector));
    for (const selector of [{ matchLabels: { app: 'db' } }, expression('NotIn', ['web']), expression('DoesNotExist')])
      assert.ok(!blocks(selector));
  });
});
