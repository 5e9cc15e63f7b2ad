import { CLUSTER, itReports, TASKS } from '../config/offline.js';

const STAT = '- { stat: { path: /a }, register: s }\n';
const STATS = '- { stat: { path: "{{ item }}" }, loop: [/a, /b], register: s }\n';
const UNIT = '- { systemd: { name: a }, register: u }\n';
const MEANT = 'is undefined (did you mean "exists"?)';

const when = (condition) => `- debug: { msg: x }\n  when: ${JSON.stringify(condition)}\n`;
const shows = (template) => `- debug:\n    msg: ${JSON.stringify(template)}\n`;
const tasks = (...parts) => ({ [TASKS]: parts.join('') });

/** A user's module, `nodes`, with these parts besides the usual ones. */
const nodes = (parts, ...rest) => ({
  ...tasks('- { nodes: {}, register: c }\n', ...rest),
  'modules/nodes.mjs': `export default ({ fields, mapOf, Type }) => ({ params: fields({}), ${parts} probe() {}, diff: () => ({}) });`,
});
const NODES = `result: fields({
  byName: mapOf(fields({ role: Type.Enum(['master', 'worker']), roles: Type.Array(Type.Enum(['etcd', 'api'])) })),
  leader: Type.Union([fields({ kind: Type.Literal('node') }), Type.Null()]),
  ports: Type.Record(Type.String(), fields({ open: Type.Boolean() })),
}),`;

describe('a field that a result lacks', () => {
  itReports({
    'in a condition': [tasks(STAT, when('s.stat.exsits')), `${TASKS}:3:10 "s.stat.exsits" ${MEANT}`],
    "of the kubernetes role's plan": [
      {
        'inventory.yml': CLUSTER.replace('kubernetes', 'kubernetes, app'),
        ...tasks(when('kubernetes_cluster.leeder')),
      },
      `${TASKS}:2:10 "kubernetes_cluster.leeder" is undefined (did you mean "leader"?)`,
    ],
    'in a parameter': [tasks(STAT, shows('a {{ s.stat.exsits }}')), `${TASKS}:3:16 "s.stat.exsits" ${MEANT}`],
    'in a template file': [
      {
        ...tasks(STAT, '- template: { src: t, dest: /t }\n'),
        'roles/app/templates/t': 'a\n{{#with s.stat}}{{ this.exsits }}{{/with}}',
      },
      `roles/app/templates/t:2:20 "s.stat.exsits" ${MEANT}`,
    ],
    'in a variable, and through one that stands for a part of the result': [
      {
        ...tasks(STAT, when('found.exsits or other')),
        'roles/app/vars/main.yml': 'found: "{{ s.stat }}"\nother: "{{ not s.stat.exsits }}"\n',
      },
      `${TASKS}:3:10 "found.exsits" ${MEANT}`,
      `roles/app/vars/main.yml:2:16 "s.stat.exsits" ${MEANT}`,
    ],
    "in the task's own conditions, which see one item's result": [
      tasks(
        '- command: x\n  loop: [1]\n  register: r\n  until: r.rc == 0\n  failed_when: r.stder\n  changed_when: r.stdot\n',
      ),
      `${TASKS}:5:16 "r.stder" is undefined (did you mean "stderr"?)`,
      `${TASKS}:6:17 "r.stdot" is undefined (did you mean "stdout"?)`,
    ],
    'after an include that only reads the result': [
      {
        ...tasks(STAT, '- include_tasks: "for-{{ s.stat.pw_name }}.yml"\n', when('s.stat.exsits')),
        'roles/app/tasks/for-root.yml': when('s.stat.exists'),
      },
      `${TASKS}:4:10 "s.stat.exsits" ${MEANT}`,
    ],
    'through hostvars': [
      tasks(STAT, when('hostvars.h1.s.stat.exsits')),
      `${TASKS}:3:10 "hostvars.h1.s.stat.exsits" ${MEANT}`,
    ],
    "in a loop's results": [
      tasks(STATS, when('s.results[0].stat.exsits')),
      `${TASKS}:3:10 "s.results[0].stat.exsits" ${MEANT}`,
    ],
    'in a loop over them': [
      tasks(STATS, when('item.item and item.stat.exsits'), '  with_items: "{{ s.results }}"\n'),
      `${TASKS}:3:24 "item.stat.exsits" ${MEANT}`,
    ],
    'in a block over them': [
      tasks(STATS, shows('{{#each s.results}}{{ stat.exsits }}{{ inventory_hostname }}{{/each}}')),
      `${TASKS}:3:33 "s.results.*.stat.exsits" ${MEANT}`,
    ],
    'beside them': [
      tasks(STATS, when('s.stat.exists')),
      `${TASKS}:3:10 "s.stat" is undefined ("s" has results, changed, failed, skipped, msg, attempts)`,
    ],
    'of a list': [
      tasks(STATS, when('s.results.stat')),
      `${TASKS}:3:10 "s.results.stat" is undefined ("s.results" is a list)`,
    ],
    'in maps with any keys, and in a union': [
      nodes(NODES, when('c.byName[inventory_hostname].rol'), when('c.leader.kin'), when('c.ports.ssh.opn')),
      `${TASKS}:3:10 "c.byName.*.rol" is undefined (did you mean "role"?)`,
      `${TASKS}:5:10 "c.leader.kin" is undefined (did you mean "kind"?)`,
      `${TASKS}:7:10 "c.ports.ssh.opn" is undefined (did you mean "open"?)`,
    ],
  });
});

describe('a value that a field of a result never has', () => {
  itReports({
    'with ==, != and in': [
      tasks(
        UNIT,
        when("u.state == 'startd'"),
        when("'running' != u.state"),
        when("u.state not in ['started', 'stoped']"),
      ),
      `${TASKS}:3:10 "u.state" is never "startd" (did you mean "started"?)`,
      `${TASKS}:5:23 "u.state" is never "running" (the values are started, stopped)`,
      `${TASKS}:7:10 "u.state" is never "stoped" (did you mean "stopped"?)`,
    ],
    'in a template, through a variable': [
      {
        ...nodes(NODES, shows('{{ eq own.role "mastr" }}').replaceAll('\\"', "'")),
        'roles/app/vars/main.yml': `own: "{{ lookup c 'byName' inventory_hostname }}"\n`,
      },
      `${TASKS}:3:17 "own.role" is never "mastr" (did you mean "master"?)`,
    ],
    'as an item of a list': [
      nodes(NODES, when("'etc' in c.byName.h1.roles")),
      `${TASKS}:3:19 "c.byName.h1.roles" never holds "etc" (did you mean "etcd"?)`,
    ],
  });
});

describe('a read of a result is valid', () => {
  const LATER = '- include_tasks: "{{ facts.os.family }}.yml"\n';
  itReports({
    'for the fields that every result has': [
      tasks(STAT, when('s.changed or s.failed or s.skipped or s.msg or s.attempts')),
    ],
    'if any task that registers the name has the field': [
      tasks(STAT, when('s.stat.exists'), '- { command: x, register: s }\n', when('s.rc == 0')),
    ],
    'under a default': [tasks(STAT, when('s.stat.mimetype | default(s.stat.charset) | default(false)'))],
    'once anything tests whether the field exists': [
      tasks(
        STAT,
        when('s.stat.mimetype is defined'),
        shows('{{ s.stat.mimetype }}'),
        when("'charset' in s.stat and s.stat.charset"),
      ),
    ],
    'in a task that never runs': [tasks(STAT, shows('{{ s.stat.mimetype }}'), '  when: false\n')],
    'if set_fact sets the name too': [tasks(STAT, '- set_fact: { s: { a: 1 } }\n', when('s.a'))],
    'if a variable has the name too': [{ ...tasks(when('s.a'), STAT), 'roles/app/defaults/main.yml': 's: { a: 1 }\n' }],
    'if a loop has the name too': [tasks(STAT, when('s.a'), '  loop: [{ a: 1 }]\n  loop_control: { loop_var: s }\n')],
    'if a file that only a run opens registers the name too': [
      { ...tasks(STAT, LATER, when('s.rc')), 'roles/app/tasks/debian.yml': '- { command: x, register: s }\n' },
    ],
    'if a file whose name depends on a result registers the name too': [
      {
        ...tasks(STAT, '- include_tasks: "for-{{ s.stat.pw_name }}.yml"\n', when('s.rc')),
        'roles/app/tasks/for-root.yml': '- { command: x, register: s }\n',
      },
    ],
    'if a role whose name depends on a result registers the name too': [
      {
        ...tasks(STAT, '- include_role: { name: "for-{{ s.stat.pw_name }}" }\n', when('s.rc')),
        'roles/for-root/tasks/main.yml': '- { command: x, register: s }\n',
      },
    ],
    'for a header of a response': [
      tasks('- { uri: { url: "http://a" }, register: r }\n', when('r.x_request_id and r.json.a.b')),
    ],
    'for a module without a result schema': [nodes('', when("c.any.thing == 'x'"))],
    'for a part of a text, and a value that is computed': [
      tasks(UNIT, when("'start' in u.state or u.state in 'was started' or u.state == inventory_hostname")),
    ],
    "for a name in a block over a function's result": [
      tasks(STATS, shows('{{#each s.results}}{{#each (list item)}}{{ stat.other }}{{/each}}{{/each}}')),
    ],
  });
});
