import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { roleProject } from '../support/project.js';
import { gate, linesOf, said, statuses, useStage } from '../support/scenes.js';

describe('an include that depends on a result', () => {
  const lab = useStage({ hosts: 2 });
  const log = (text) => `shell: "echo ${text} >>/t/log"`;
  const logged = (host = 1) => linesOf(lab, host, 'log');
  const found = (text) =>
    `{ name: find, shell: "printf '%s\\\\n' ${text}", register: found, changed_when: false, check_mode: false }`;
  const EACH = 'name: each, include_tasks: one.yml, loop: "{{ found.stdout_lines }}"';
  const HANDLERS = '../handlers/main.yml';
  /** The names of `files` are relative to the role's tasks. */
  const project = (tasks, files, options) => {
    const entries = Object.entries(files).map(([name, text]) => [join('roles/test/tasks', name), text]);
    return roleProject(lab, tasks, { files: Object.fromEntries(entries), ...options });
  };

  it('runs for each item in written order, is planned, and converges', async () => {
    const one = project(`- ${found('a b')}\n- { ${EACH} }\n- { name: last, debug: { msg: "{{ made.changed }}" } }`, {
      'one.yml': '- { name: "copy {{ item }}", copy: { dest: "/t/{{ item }}", content: x }, register: made }',
    });
    assert.deepEqual((await one.plan({ status: 2 })).withStatus('changed'), ['h1: copy a', 'h1: copy b']);
    const applied = await one.apply({ args: ['--concurrency', '1', '--report', 'report.html'] });
    assert.deepEqual(
      applied.tasks.map(({ task }) => task),
      ['find', 'each', 'copy a', 'copy b', 'last'],
    );
    assert.match(readFileSync(join(one.folder, 'report.html'), 'utf8'), /copy b/);
    assert.deepEqual(said(await one.apply()), ['false']);
  });

  it('chooses a file, a role and its tasks_from by what each host found, at any depth', async () => {
    const tasks = `
- ${found('{{ inventory_hostname }}')}
- include_tasks: "on-{{ found.stdout }}.yml"
- { include_tasks: flagged.yml, when: flag }`;
    const files = {
      'on-h1.yml': '- set_fact: { flag: true, next: b }\n- include_role: { name: "app_{{ next }}" }',
      'on-h2.yml': '- set_fact: { part: more }\n- include_role: { name: app_b, tasks_from: "{{ part }}" }',
      'flagged.yml': `- ${log('flagged')}`,
      '../../app_b/tasks/main.yml': `- ${log('main')}`,
      '../../app_b/tasks/more.yml': `- ${log('more')}`,
    };
    await project(tasks, files, { hosts: 2, vars: { flag: false } }).apply();
    assert.deepEqual([await logged(1), await logged(2)], [['main', 'flagged'], ['more']]);
  });

  it('is unknown in a plan if the result is, and so is all that its tasks could affect', async () => {
    const tasks = `
- { name: find, command: echo a, register: found }
- { ${EACH} }
- { name: reads, debug: { msg: "{{ made.changed }}" } }`;
    const plan = await project(tasks, {
      'one.yml': '- { copy: { dest: /t/a, content: x }, register: made, notify: restart }',
      [HANDLERS]: `- { name: restart, ${log('restart')} }\n- { name: other, ${log('other')} }`,
    }).plan({ status: 0 });
    assert.deepEqual(statuses(plan), { find: 'unknown', each: 'unknown', reads: 'unknown', restart: 'unknown' });
  });

  it('is one task for a whole loop if only its name needs the result', async () => {
    const tasks = `- ${found('one')}\n- { name: each, include_tasks: "{{ found.stdout }}.yml", loop: [a, b] }`;
    const applied = await project(tasks, {
      'one.yml': '- include_tasks: "sub/{{ item }}.yml"',
      'sub/a.yml': '- { name: a, debug: {} }',
      'sub/b.yml': '- { name: b, debug: {} }',
    }).apply();
    assert.deepEqual(
      applied.tasks.map(({ task }) => task),
      ['find', 'each', 'a', 'b'],
    );
  });

  it('tests its when for each item, and is skipped without items', async () => {
    const tasks = `
- ${found('a b')}
- { ${EACH}, when: item != "a" }
- { name: none, include_tasks: one.yml, loop: "{{ found.stderr_lines }}" }`;
    const applied = await project(tasks, { 'one.yml': `- ${log('{{ item }}')}` }).apply();
    assert.deepEqual([await logged(), statuses(applied).none], [['b'], 'skipped']);
  });

  it('notifies and flushes handlers on both sides of it', async () => {
    const tasks = `
- ${found('a')}
- { command: "true", notify: early }
- { ${EACH} }
- ${log('between')}
- meta: flush_handlers
- ${log('last')}`;
    await project(tasks, {
      'one.yml': '- meta: flush_handlers\n- include_role: { name: app }\n- { command: "true", notify: late }',
      [HANDLERS]: `- { name: early, ${log('early')} }\n- { name: late, ${log('late')} }`,
      '../../app/tasks/main.yml': '- { command: "true", notify: own }',
      '../../app/handlers/main.yml': `- { name: own, ${log('own-{{ item }}')} }`,
    }).apply();
    assert.deepEqual(await logged(), ['early', 'own-a', 'between', 'late', 'last']);
  });

  it("leaves a handler pending with its task's result, though the next run includes nothing", async () => {
    const tasks = `
- { shell: "test -e /t/a || echo a", register: found, changed_when: false }
- { ${EACH} }
- { command: test -e /t/fixed, changed_when: false }`;
    const one = project(tasks, {
      'one.yml': '- { shell: "touch /t/{{ item }}; echo {{ item }}", register: made, notify: restart }',
      [HANDLERS]: `- { name: restart, ${log('{{ made.stdout }}')} }`,
    });
    await one.apply({ status: 1 });
    await lab.sh(1, 'touch /t/fixed');
    await one.apply();
    assert.deepEqual(await logged(), ['a']);
  });

  it('runs the pending handler of the role that it includes', async () => {
    const one = project(`- ${found('app')}\n- include_role: { name: "{{ found.stdout }}" }`, {
      '../../app/tasks/main.yml': `
- { copy: { dest: /t/a, content: x }, notify: own }
- { command: test -e /t/fixed, changed_when: false }`,
      '../../app/handlers/main.yml': `- { name: own, ${log('{{ found.stdout }}')} }`,
    });
    await one.apply({ status: 1 });
    await lab.sh(1, 'touch /t/fixed');
    const second = await one.apply();
    assert.deepEqual([await logged(), second.events.filter(({ type }) => type === 'notice')], [['app'], []]);
  });

  it('blocks what follows a failure inside it, unless a rescue takes that', async () => {
    const files = { 'one.yml': '- { name: breaks, command: "false" }\n- { name: inner, debug: {} }' };
    const failed = await project(`- ${found('a')}\n- { ${EACH} }\n- { name: outer, debug: {} }`, files).apply({
      status: 1,
    });
    assert.deepEqual(failed.withStatus('blocked'), ['h1: inner', 'h1: outer']);
    const rescued = `- ${found('a')}\n- { block: [{ ${EACH} }], rescue: [${log('rescue')}], always: [${log('always')}] }`;
    await project(rescued, files).apply();
    assert.deepEqual(await logged(), ['rescue', 'always']);
  });

  const mistakes = {
    missing: /role test has no task file "missing.yml"/,
    'sub/deep': /"sub\/deep.yml" is not among the files and roles that were read for this include/,
  };
  for (const [name, message] of Object.entries(mistakes)) {
    it(`fails at its own place if the name comes to ${name}.yml`, async () => {
      const one = project(`- ${found(name)}\n- include_tasks: "{{ found.stdout }}.yml"`, { 'sub/deep.yml': '[]' });
      const { failure } = await one.apply({ status: 1 });
      assert.match(failure.message, message);
      assert.equal(failure.source, 'roles/test/tasks/main.yml:2:18');
    });
  }

  it('is chosen by the tags of its tasks, and left out with them', async () => {
    const tasks = `- { set_fact: { names: [a] }, tags: inner }
- { include_tasks: one.yml, loop: "{{ names }}" }
- { ${log('other')}, tags: other }`;
    const one = project(tasks, { 'one.yml': `- ${log('untagged')}\n- { ${log('tagged')}, tags: inner }` });
    await one.apply({ args: ['--tags', 'inner'] });
    await one.apply({ args: ['--tags', 'other'] });
    assert.deepEqual(await logged(), ['tagged', 'other']);
  });

  it('waits for what its tasks need and read on other hosts, and is waited for by its id', async () => {
    const tasks = `
- { id: slow, shell: "sleep 0.5; echo slow", register: slow, when: inventory_hostname == "h2" }
- ${found('a')}
- { ${EACH}, id: each, when: inventory_hostname == "h1" }
- { debug: { msg: "{{ hostvars.h1.made.stdout }}" }, needs: [{ task: each, hosts: h1 }] }`;
    const files = {
      'one.yml': `
- { id: waits, shell: "${gate('go')}", needs: [] }
- { command: touch /t/go, needs: [] }
- { command: "echo {{ hostvars.h2.slow.stdout }}", register: made, needs: [waits, { task: slow, hosts: h2 }] }`,
    };
    assert.deepEqual(said(await project(tasks, files, { hosts: 2 }).apply(), 'h2'), ['slow']);
  });

  for (const [where, outer, inner] of [
    ['around', ', serial: 1', ''],
    ['inside', '', 'serial: 50%, '],
  ]) {
    it(`keeps to a serial ${where} it`, async () => {
      const note = (text) => `{ ${log(text)}, delegate_to: h1 }`;
      const files = { 'one.yml': `- { ${inner}block: [${note('in')}, command: sleep 0.3, ${note('out')}] }` };
      await project(`- ${found('a')}\n- { ${EACH}${outer} }`, files, { hosts: 2 }).apply();
      assert.deepEqual(await logged(), ['in', 'out', 'in', 'out']);
    });
  }

  it('hides the items of a secret, and takes no name from one', async () => {
    const secret = '- { set_fact: { names: [!env WORD] } }';
    const [files, env] = [{ 'one.yml': '- debug: { msg: "{{ item }}" }' }, { WORD: 'hunter2hunter2' }];
    const looped = await project(`${secret}\n- { include_tasks: one.yml, loop: "{{ names }}" }`, files).apply({ env });
    const named = await project(`${secret}\n- include_tasks: "{{ first names }}"`, files).apply({ env, status: 1 });
    assert.match(looped.messages.join(), /hidden/);
    assert.match(named.failure.message, /the file cannot depend on a secret/);
    assert.doesNotMatch(looped.stdout + named.stdout, /hunter2/);
  });
});
