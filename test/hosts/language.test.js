import assert from 'node:assert/strict';
import { roleProject } from '../support/project.js';
import { inventory, linesOf, said, statuses, useStage } from '../support/scenes.js';

describe('the role language', () => {
  const lab = useStage({ hosts: 1 });
  const onH1 = (roles) => inventory(lab, { roles, hosts: { h1: lab.address(1) } });

  it('has conditions, loops, variables and results', async () => {
    const tasks = `
- { debug: { msg: never }, when: [true, 1 > 2] }
- { debug: { msg: never }, loop: "{{ missing }}", when: missing is defined }
- { debug: { msg: "{{ item }}" }, with_items: [[a, b], c], when: item != "b", loop_control: { label: flat } }
- debug: { msg: "{{ n }}={{ pair.[1] }}" }
  loop: [[a, b], [c, d]]
  loop_control: { loop_var: pair, index_var: n, label: "{{ pair.[0] }}" }
- { shell: "echo {{ item }}", loop: [x, y], register: echoes }
- { debug: { msg: never }, loop: [], register: empty }
- { debug: { msg: never }, when: false, register: left }
- { set_fact: { all: "{{ concat (default all []) (list item.stdout) }}" }, loop: "{{ echoes.results }}" }
- vars: { who: block, what: block }
  block:
    - { debug: { msg: "{{ who }} {{ what }} {{ join all '+' }}" }, vars: { what: task } }
- assert:
    that: [echoes is changed, "echoes.results[1].item == 'y'", left is skipped, not empty.results, not group_names]
- { name: "on {{ inventory_hostname }}", debug: { msg: "{{ facts.os.family }} {{ facts.ssh_address }}" } }
- assert: { that: [facts.cpus > 0, facts.memory_mb > 0, facts.hostname == "h1", facts.architecture == "amd64"] }
`;
    const result = await roleProject(lab, tasks).apply();
    const expected = ['flat: a\nflat: c', 'a: 0=b\nc: 1=d', 'block task x+y', `debian ${lab.address(1)}`];
    assert.deepEqual(said(result), expected);
    assert.equal(statuses(result)['on h1'], 'ok');
  });

  it('lets changed_when, failed_when, ignore_errors and until judge a result', async () => {
    const tasks = `
- { name: quiet, command: "true", changed_when: false }
- { name: tolerated, shell: exit 3, register: r, failed_when: r.rc != 3 }
- { name: condemned, shell: echo bad, register: r, failed_when: "'bad' in r.stdout", ignore_errors: true }
- { name: in order, command: "true", register: r, changed_when: false, failed_when: r is changed }
- { name: ignored, command: "false", register: r, changed_when: false, ignore_errors: true }
- assert: { that: [r is failed, r is not changed, r.rc == 1] }
- { name: any module, lineinfile: { path: /t/none, line: x }, register: r, failed_when: false }
- assert: { that: [r is succeeded, "'/t/none' in r.msg"] }
- { name: third time, shell: "echo >>/t/n; wc -l </t/n", register: r, until: r.stdout == 3, retries: 5, delay: 0 }
- assert: { that: r.attempts == 3 }
- { name: until it works, shell: "test -e /t/once || { touch /t/once; false; }", retries: 1, delay: 0 }
- { name: each item, shell: "echo {{ item }} >>/t/items; {{ item }}", loop: ["false", "true"], ignore_errors: true }
- { name: unreadable, debug: { msg: "{{ fromJson r.cmd }}" }, ignore_errors: true }
- { name: no result, lineinfile: { path: /t/none, line: x }, register: r, until: r.found > 0, retries: 1, delay: 0 }
`;
    const result = await roleProject(lab, tasks).apply({ status: 1 });
    assert.deepEqual(statuses(result), {
      ...{ quiet: 'ok', tolerated: 'changed', condemned: 'failed', 'in order': 'ok', ignored: 'failed', assert: 'ok' },
      ...{ 'any module': 'ok', 'third time': 'changed', 'until it works': 'changed', 'each item': 'failed' },
      ...{ unreadable: 'failed', 'no result': 'failed' },
    });
    assert.deepEqual([result.summary.ignored, result.summary.failed], [4, 1]);
    assert.match(result.tasks.at(-1).message, /^after 2 tries, .*\/t\/none/);
    assert.deepEqual(await linesOf(lab, 1, 'items'), ['false', 'true']);
  });

  it('only looks under check_mode: true, and goes on with what it saw', async () => {
    const tasks = `
- { name: file, copy: { dest: /t/a, content: a }, check_mode: true, register: file }
- { name: command, command: touch /t/b, check_mode: true, register: command }
- { debug: { msg: "{{ file.changed }} {{ command.skipped }} {{ default command.rc 'none' }}" } }
`;
    assert.deepEqual(said(await roleProject(lab, tasks).apply()), ['true true none']);
    assert.equal(await lab.sh(1, 'ls /t'), '');
  });

  it('succeeds after a rescue, however blocks nest', async () => {
    const tasks = `
- block: [debug: { msg: fine }]
  rescue: [debug: { msg: never }]
  always: [debug: { msg: always 1 }]
- block:
    - block: [{ shell: exit 4, register: cause }, debug: { msg: never }]
      always: [debug: { msg: always 2 }]
    - debug: { msg: never }
  rescue:
    - debug: { msg: "rescue {{ cause.rc }}" }
- block:
    - block: [fail: {}]
      rescue: [debug: { msg: inner }, fail: {}, debug: { msg: never }]
  rescue: [debug: { msg: outer }]
- block:
    - { block: [fail: {}], rescue: [debug: { msg: contained }] }
    - { fail: {}, ignore_errors: true }
  rescue: [debug: { msg: never }]
- debug: { msg: end }
`;
    const result = await roleProject(lab, tasks).apply();
    assert.deepEqual(said(result), ['fine', 'always 1', 'always 2', 'rescue 4', 'inner', 'outer', 'contained', 'end']);
    assert.deepEqual([result.summary.failed, result.summary.blocked], [0, 0]);
  });

  it('stops after a failed rescue or always, and enters no block after that', async () => {
    const tasks = `
- block: [fail: {}]
  rescue: [fail: {}, { name: rest of the rescue, debug: {} }]
  always: [debug: { msg: always }]
- block: [{ name: next, debug: {} }]
  rescue: [debug: { msg: never }]
  always: [{ name: its always, debug: {} }]
- needs: []
  block: [{ block: [debug: {}], always: [fail: {}] }, { name: after always, debug: {} }]
`;
    const result = await roleProject(lab, tasks).apply({ status: 1 });
    assert.deepEqual(said(result), ['always']);
    const blocked = ['after always', 'its always', 'next', 'rest of the rescue'];
    assert.deepEqual(
      result.withStatus('blocked'),
      blocked.map((name) => `h1: ${name}`),
    );
  });

  it('includes files and roles, chosen by variables and facts', async () => {
    const tasks = `
- include_tasks: "{{ facts.os.family }}.yml"
- { import_tasks: say.yml, vars: { word: imported } }
- { include_tasks: say.yml, loop: [a, b, a], loop_control: { loop_var: word }, when: word != "b" }
- { include_tasks: say.yml, loop: "{{ missing }}", when: missing is defined }
- { include_tasks: undo.yml, when: facts.os.family == "redhat" }
- { command: "true", register: r }
- { include_tasks: undo.yml, when: r is changed }
- include_role: { name: other }
- { import_role: { name: other, tasks_from: more }, vars: { word: given } }
`;
    const files = {
      'roles/test/tasks/debian.yml': '- debug: { msg: debian }',
      'roles/test/tasks/say.yml': '- debug: { msg: "{{ word }}" }',
      'roles/test/tasks/undo.yml': '[{ debug: { msg: tested }, register: r }, debug: { msg: once }]',
      'roles/other/defaults/main.yml': 'word: default',
      'roles/other/tasks/main.yml': '- debug: { msg: "main {{ word }}" }',
      'roles/other/tasks/more.yml': '- debug: { msg: "more {{ word }}" }',
    };
    const expected = ['debian', 'imported', 'a', 'a', 'tested', 'once', 'main default', 'more given'];
    assert.deepEqual(said(await roleProject(lab, tasks, { files }).apply()), expected);
  });

  it('runs a dependency first and once, unless its variables differ or it allows duplicates', async () => {
    const role = (name, meta) => ({
      [`roles/${name}/tasks/main.yml`]: `- debug: { msg: "${name}{{ default n '' }}" }`,
      [`roles/${name}/meta/main.yml`]: meta,
    });
    const files = {
      ...onH1([{ role: 'a', tags: 'a', when: 'true' }, { role: 'b', tags: 'b' }, 'base']),
      ...role('a', { dependencies: ['base', 'again'] }),
      ...role('b', { dependencies: ['base', { role: 'base', vars: { n: 2 } }, 'again'] }),
      ...role('base', {}),
      ...role('again', { allow_duplicates: true }),
    };
    const project = roleProject(lab, [], { files });
    assert.deepEqual(said(await project.apply()), ['base', 'again', 'a', 'base2', 'again', 'b']);
    assert.deepEqual(said(await project.apply({ args: ['--tags', 'b'] })), ['base', 'base2', 'again', 'b']);
  });

  it('chooses tasks by their own and inherited tags', async () => {
    const tasks = `
- debug: { msg: plain }
- { debug: { msg: always }, tags: always }
- { debug: { msg: never }, tags: [never, rare] }
- { block: [debug: { msg: web }, { debug: { msg: slow }, tags: slow }], tags: web }
`;
    const project = roleProject(lab, tasks);
    const run = async (...args) => said(await project.apply({ args }));
    assert.deepEqual(await run(), ['plain', 'always', 'web', 'slow']);
    assert.deepEqual(await run('--tags', 'web,rare', '--skip-tags', 'slow'), ['always', 'never', 'web']);
    await project.apply({ args: ['--tags', 'wbe'], status: 3 });
  });

  it('runs handlers once, in written order, at a flush and at the end of their role', async () => {
    const tasks = `
- { command: "true", notify: [second, first] }
- { command: "true", notify: first }
- { command: "true", notify: unused, changed_when: false }
- debug: { msg: before }
- { meta: flush_handlers, when: false }
- debug: { msg: still before }
- meta: flush_handlers
- { block: [command: "true"], notify: topic }
- debug: { msg: last task }
`;
    const files = {
      ...onH1(['test', 'later']),
      'roles/test/handlers/main.yml': `
- { name: first, debug: { msg: first } }
- { name: second, debug: { msg: second }, listen: topic, changed_when: true, notify: chained }
- { name: chained, debug: { msg: chained } }
- { name: unused, debug: { msg: never } }`,
      'roles/later/tasks/main.yml': '- debug: { msg: later role }',
      'roles/later/handlers/main.yml': '- { listen: topic, debug: { msg: listener } }',
    };
    assert.deepEqual((await roleProject(lab, tasks, { files }).apply()).messages, [
      ...['before', 'still before', 'first', 'second', 'chained'],
      ...['last task', 'second', 'chained', 'later role', 'listener'],
    ]);
    assert.equal(await lab.sh(1, 'ls /var/lib/kprov/pending-v2'), '');
  });
});
