import assert from 'node:assert/strict';
import { validate } from '../../../src/engine/validate/validate.ts';
import { CLUSTER, itReports, load, TASKS } from '../config/offline.js';

/** Only the last of three hosts has `last` as its value of x. */
const three = (first, last) => `roles: [app]
hosts:
  h1: { vars: { x: ${first} } }
  h2: { vars: { x: ${first} } }
  h3: { vars: { x: ${last} } }
`;
const BROKEN = { 'roles/app/tasks/broken.yml': '- debug: { msg: "{{ nothing }}" }', 'roles/app/tasks/fine.yml': '[]' };
const UNDEFINED = 'roles/app/tasks/broken.yml:1:21 "nothing" is undefined (define it, or use "default")';
const TWO_GROUPS = 'roles: [app]\ngroups:\n  a: { hosts: { h1: } }\n  b: { hosts: { h2:, h3: } }\n';

describe('hosts that are alike in validation', () => {
  it('share a chain, whatever their addresses and labels', async () => {
    const workers = [2, 3, 4].map((n) => `      w${n}: { vars: { kubernetes_node_labels: { n: "${n}" } } }\n`);
    const { chains } = validate(await load(`${CLUSTER}  workers:\n    hosts:\n${workers.join('')}`), {});
    const owners = [...chains.values()].map(({ host }) => host.name);
    assert.deepEqual(owners, ['cp1', 'w2', 'w2', 'w2']);
  });

  itReports({
    'differ where their own value is wrong for a task': [
      { 'inventory.yml': three('present', 'gone'), [TASKS]: '- group: { name: a, state: "{{ x }}" }' },
      `${TASKS}:1:28 group.state must be present or absent`,
    ],
    'differ where it is read through hostvars': [
      {
        'inventory.yml': three('present', 'gone'),
        [TASKS]: `- group: { name: a, state: "{{ lookup hostvars inventory_hostname 'x' }}" }`,
      },
      `${TASKS}:1:28 group.state must be present or absent`,
    ],
    'differ where it is wrong for a schema': [
      { 'inventory.yml': three(1, 'many'), 'roles/app/meta/main.yml': 'variables: { x: { type: integer } }' },
      'inventory.yml:5:20 x must be a whole number',
    ],
    'differ where it names a file': [
      { 'inventory.yml': three('fine', 'broken'), [TASKS]: '- include_tasks: "{{ x }}.yml"', ...BROKEN },
      UNDEFINED,
    ],
    'differ where a name decides about an include': [
      {
        'inventory.yml': three(1, 1),
        [TASKS]: '- { include_tasks: broken.yml, when: inventory_hostname == "h3" }',
        ...BROKEN,
      },
      UNDEFINED,
    ],
    'differ where a name decides about a task': [
      {
        'inventory.yml': three(1, 1),
        [TASKS]: '- { debug: { msg: "{{ nothing }}" }, when: inventory_hostname == "h3" }',
      },
      `${TASKS}:1:23 "nothing" is undefined (define it, or use "default")`,
    ],
    'differ where a group decides about a task': [
      { 'inventory.yml': TWO_GROUPS, [TASKS]: `- { debug: { msg: "{{ nothing }}" }, when: '"b" in group_names' }` },
      `${TASKS}:1:23 "nothing" is undefined (define it, or use "default")`,
    ],
    'do not keep the results of a chain that did not fit': [
      {
        'inventory.yml': three(1, 2),
        [TASKS]:
          '- debug: { msg: "{{ div 1 (sub x 2) }}" }\n- { debug:, register: x }\n- { include_tasks: fine.yml, when: inventory_hostname != "h3" }',
        ...BROKEN,
      },
      `${TASKS}:1:21 division by zero`,
    ],
    'differ where one of them is read by name': [
      {
        'inventory.yml': three(1, 1),
        [TASKS]: '- { debug:, register: r }\n- serial: 1\n  block:\n  - debug: { msg: "{{ hostvars.h1.r }}" }',
      },
      `${TASKS}:4:5 a task inside serial cannot wait for other hosts (they may be waiting for its slot; wait, or copy the value with set_fact, before the serial block)`,
    ],
    'are told apart in a cycle': [
      { 'inventory.yml': three(1, 1), [TASKS]: '- { id: a, debug:, needs: [{ task: a, hosts: h3 }] }' },
      `${TASKS}:1:3 tasks wait for each other in a cycle, starting on h3 [${TASKS}:1:28 which waits for this, on h3] [${TASKS}:1:3 which waits for this, on h3]`,
    ],
  });
});
