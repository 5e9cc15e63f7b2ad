import assert from 'node:assert/strict';
import { Condition } from '../../../src/template/condition.ts';
import { lookupIn } from '../../../src/template/lookup.ts';
import { CLUSTER, itReports, load, ONE_HOST, projectOf, reader, report, TASKS } from './offline.js';

const REMOVE_ONE = '(neither is more specific: remove one of them)';

describe('the inventory and a variable file of the same level', () =>
  itReports({
    'may not disagree': [
      { 'inventory.yml': `${ONE_HOST}vars: { v: 1.33.4 }`, 'group_vars/all': 'v: 1.34.3' },
      `inventory.yml:3:12 group_vars/all and inventory disagree about v [group_vars/all:1:4 the other value] ${REMOVE_ONE}`,
    ],
    'may not disagree for a group or a host': [
      {
        'inventory.yml': 'roles: [app]\ngroups: { g: { vars: { a: 1 }, hosts: { h1: { vars: { b: 1 } } } } }',
        'group_vars/g.yml': 'a: 2',
        'host_vars/h1.yml': 'b: 2',
      },
      `inventory.yml:2:27 group_vars/g.yml and group g disagree about a [group_vars/g.yml:1:4 the other value] ${REMOVE_ONE}`,
      `inventory.yml:2:58 host_vars/h1.yml and host h1 disagree about b [host_vars/h1.yml:1:4 the other value] ${REMOVE_ONE}`,
    ],
    'may agree, or set different keys': [
      { 'inventory.yml': `${ONE_HOST}vars: { m: { a: 1, b: 1 } }`, 'group_vars/all': 'm: { b: 1, c: 1 }' },
    ],
  }));

describe('a folder of variables', () => {
  it('is read with its subfolders, and without backups', async () => {
    const files = {
      'group_vars/all/a/deep.yml': 'm: { deep: 1, order: 1 }',
      'group_vars/all/old.d/x.yml': 'm: { dotted: 1 }',
      'group_vars/all/vars': 'm: { order: 2 }',
      'group_vars/all/vars~': 'm: { order: 3 }',
      'group_vars/all~': 'm: { order: 4 }',
    };
    assert.deepEqual(reader(await load(files))('m'), { deep: 1, order: 2 });
  });
});

describe("a role's private module", () => {
  it('is not suggested in another role', async () => {
    const shown = await report({ [TASKS]: '- kubernetes_clear:' });
    assert.match(shown, /"kubernetes_clear" is neither a module nor a keyword/);
    assert.doesNotMatch(shown, /kubernetes_clean/);
  });

  it('cannot be called from another role, or from a hook', async () => {
    const refusal = /"kubernetes_clean" is neither a module nor a keyword/;
    assert.match(await report({ [TASKS]: '- kubernetes_clean:' }), refusal);
    const hook = { 'hook.yml': '- include_tasks: more.yml', 'more.yml': '- kubernetes_clean:' };
    const inventory = `${CLUSTER}vars: { kubernetes_before_node: hook.yml }`;
    assert.match(await report({ 'inventory.yml': inventory, ...hook }), refusal);
  });

  itReports({
    'is there for a copy of its role': [
      { [TASKS]: '- os_patch_reboot_pending:', 'roles/app/meta/main.yml': 'copy_of: os_patch' },
    ],
    "is not replaced by the user's module of that name": [
      {
        'inventory.yml': CLUSTER,
        'modules/kubernetes_wait.js': 'export default (k) => ({ params: k.fields({}), probe() {}, diff() {} })',
      },
    ],
  });
});

describe('validate', () => {
  it('refuses a throttle that set_fact sets, as apply does', async () => {
    const shown = await report({ [TASKS]: '- set_fact: { n: 1 }\n- { debug: {}, throttle: "{{ n }}" }' });
    assert.match(shown, /main.yml:2:26: error: this is needed before any task runs/);
  });
});

describe('the command line', () => {
  const cases = [
    [['validate', '--limit', 'h1,!'], /no host or group follows the "!"/],
    [['validate', '--limit', 'h1', '-l', 'h1'], /--limit is given twice.*separate the patterns with commas/],
    [['graph', '--format', 'dot', '--format=mermaid'], /--format is given twice/],
  ];
  for (const [args, message] of cases) {
    it(`refuses ${args.join(' ')}`, async function () {
      this.timeout(60_000);
      const { status, stderr } = await projectOf({}).run([...args, 'inventory.yml']);
      assert.equal(status, 3);
      assert.match(stderr, message);
    });
  }
});

describe("a result's skipped", () => {
  it('is defined only if the task was skipped, and can always be read', () => {
    const result = (skipped) => ({ changed: false, failed: false, skipped });
    const variables = lookupIn({ ran: result(false), left: result(true), own: { skipped: false } });
    const holding = [
      'ran.skipped is not defined',
      'not ran.skipped',
      'left.skipped is defined',
      'own.skipped is defined',
    ];
    for (const text of holding) assert.ok(new Condition(text).test(variables), text);
  });
});
