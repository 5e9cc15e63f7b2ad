import assert from 'node:assert/strict';
import { roleProject } from '../support/project.js';
import { gate, inventory, linesOf, nowhere, printed, said, statuses, useStage } from '../support/scenes.js';

describe('the order of tasks across hosts', () => {
  const lab = useStage({ hosts: 3 });
  const project = (tasks, files) => roleProject(lab, tasks, { hosts: 3, files });
  const withDeadFirst = () => inventory(lab, { hosts: { dead: nowhere(lab), h2: lab.address(2), h3: lab.address(3) } });
  /** A task that appends to the journal on h1. */
  const note = (text) => `shell: "echo ${text} {{ inventory_hostname }} >>/t/journal", delegate_to: h1`;
  const journal = () => linesOf(lab, 1, 'journal');
  const most = (entries) => {
    let inside = 0;
    return Math.max(...entries.map((entry) => (inside += entry.startsWith('in') ? 1 : -1)));
  };

  it('has no barrier between hosts, and overlaps branches with needs', async () => {
    await project(`
- { shell: "${gate('h3-done')}", when: inventory_hostname == "h1" }
- { id: start, command: touch /t/start }
- { id: left, shell: "test -e /t/start && touch /t/left && ${gate('right')}", needs: [start] }
- { id: right, shell: "test -e /t/start && ${gate('left')} && touch /t/right", needs: [start] }
- shell: test -e /t/left -a -e /t/right
- { command: "touch /t/{{ inventory_hostname }}-done", delegate_to: h1 }
`).apply();
  });

  it('waits for all, any or the end of other hosts, and blocks only what depends on a failure', async () => {
    const result = await project(`
- { shell: "${gate('any')}", when: inventory_hostname == "h1" }
- { id: work, shell: "touch /t/worked; test {{ inventory_hostname }} != h2" }
- when: inventory_hostname == "h3"
  block:
    - { id: any, name: any, command: touch /t/any, delegate_to: h1, needs: [{ task: work, hosts: all, require: any }] }
    - { name: one, command: test -e /t/worked, delegate_to: h1, needs: [any, { task: work, hosts: h1 }] }
    - { name: settled, command: test -e /t/worked, delegate_to: h1, needs: [any, { task: work, hosts: all, require: settled }] }
- { name: apart, debug: {}, needs: [] }
- { name: all, debug: {}, needs: [apart-id, { task: work, hosts: all }] }
- { id: apart-id, debug: {}, needs: [] }
`).apply({ status: 1 });
    const { any, one, settled, all } = statuses(result, 'h3');
    assert.deepEqual([any, one, settled, all], ['changed', 'changed', 'changed', 'blocked']);
    assert.equal(statuses(result, 'h2').apart, 'ok');
    assert.equal(result.summary.failed, 1);
  });

  it("waits by itself for another host's result, and then reads its own host afresh", async () => {
    const result = await project(`
- { shell: "${gate('h2-waits')}; echo made", register: token, when: inventory_hostname == "h1" }
- { command: touch /t/gift, delegate_to: h3, register: gift, when: inventory_hostname == "h1" }
- { command: touch /t/h2-waits, delegate_to: h1, when: inventory_hostname == "h2" }
- { debug: { msg: "{{ indirect }}" }, vars: { indirect: "{{ hostvars.h1.token.stdout }}" } }
- { debug: { msg: "{{ lookup hostvars (first groups.all) 'gift' 'rc' }}" } }
- { stat: { path: /t/gift }, register: seen }
- debug: { msg: "{{ seen.stat.exists }}" }
`).apply();
    assert.deepEqual(
      [said(result, 'h2'), said(result, 'h3')],
      [
        ['made', '0', 'false'],
        ['made', '0', 'true'],
      ],
    );
  });

  it('gives run_once to the first reachable host whose when holds, and shares the result', async () => {
    const tasks = `
- { command: hostname, run_once: true, register: first }
- { command: hostname, run_once: true, register: chosen, when: inventory_hostname == "h3" }
- { command: hostname, run_once: true, register: nobody, when: false }
- { set_fact: { shared: "{{ inventory_hostname }}" }, run_once: true }
- debug: { msg: "{{ first.stdout }} {{ chosen.stdout }} {{ nobody.skipped }} {{ shared }}" }
`;
    const result = await project(tasks, withDeadFirst()).apply({ status: 1 });
    assert.deepEqual([...said(result, 'h2'), ...said(result, 'h3')], ['h2 h3 true h2', 'h2 h3 true h2']);
    assert.deepEqual([result.failure.host, result.failure.status], ['dead', 'unreachable']);
    assert.deepEqual([result.summary.changed, result.summary.unreachable], [2, 1]);
  });

  it('fails or rescues every host with a failed run_once, but not for a rescue that it never entered', async () => {
    const result = await project(`
- { block: [{ fail: {}, run_once: true }], rescue: [debug: { msg: rescued }] }
- block: [{ fail: {}, when: inventory_hostname == "h2" }]
  rescue: [{ fail: {}, run_once: true }]
- debug: { msg: next }
- { fail: {}, run_once: true }
- debug: { msg: never }
`).apply({ status: 1 });
    const all = ['h1', 'h2', 'h3'].map((host) => said(result, host).join());
    assert.deepEqual(all, ['rescued,next', 'rescued', 'rescued,next']);
  });

  it('runs a run_once handler once, and leaves it pending on no host', async () => {
    const handlers = { 'roles/test/handlers/main.yml': `- { name: tell, run_once: true, ${note('told')} }` };
    const once = project('- { copy: { dest: /t/a, content: a }, notify: tell }', handlers);
    await once.apply();
    await once.plan({ status: 0 });
    assert.deepEqual(await journal(), ['told h1']);
  });

  it('does not rescue a lost host, and still cleans up elsewhere', async () => {
    const child = project(`
- block:
    - { name: cut, shell: "touch /t/waiting; ${gate('cut')}", when: inventory_hostname == "h1" }
  rescue: [{ ${note('rescue')} }]
  always: [{ command: touch /t/cleaned, delegate_to: h3, when: inventory_hostname == "h1" }]
- { command: hostname, run_once: true, register: once }
- debug: { msg: "{{ once.stdout }}" }
`).start(['apply', 'inventory.yml', '--json']);
    await lab.sh(1, `${gate('waiting')}; kill $(pgrep -u ops sshd)`);
    await printed(child, /"unreachable"/);
    await lab.sh(1, 'touch /t/cut');
    const result = await child.result;
    assert.deepEqual([result.status, result.summary.unreachable, said(result, 'h3')], [1, 1, ['h2']]);
    assert.deepEqual([await journal(), await lab.sh(3, 'ls /t')], [[], 'cleaned']);
  });

  it('passes run_once on from a host that was lost while it waited', async () => {
    const child = project(`
- { id: slow, shell: "touch /t/waiting; ${gate('go')}", when: inventory_hostname == "h2" }
- { command: hostname, run_once: true, register: once, needs: [{ task: slow, hosts: h2 }] }
- debug: { msg: "{{ once.stdout }}" }
- command: "true"
`).start(['apply', 'inventory.yml', '--json']);
    await lab.sh(2, gate('waiting'));
    await lab.sh(1, 'kill $(pgrep -u ops sshd); flock /run/kprov/lock true');
    await lab.sh(2, 'touch /t/go');
    const result = await child.result;
    assert.deepEqual([result.status, result.failure.host, said(result, 'h3')], [1, 'h1', ['h2']]);
  });

  it('converges only the limit, yet reads and delegates to other hosts', async () => {
    const limited = project(`
- { command: hostname, delegate_to: h2, register: there }
- { id: mark, copy: { dest: /t/mark, content: "" } }
- debug: { msg: "{{ inventory_hostname }} {{ there.stdout }} {{ hostvars.h3.facts.hostname }}" }
  needs: [{ task: mark, hosts: all }]
`);
    assert.deepEqual((await limited.apply({ args: ['--limit', 'h1'] })).messages, ['h1 h2 h3']);
    assert.equal((await lab.sh(2, 'ls /t')) + (await lab.sh(3, 'ls /t')), '');
    await limited.apply({ args: ['--limit', 'h9'], status: 3 });
  });

  it('holds throttle and --concurrency, and a failure does not close a throttle', async () => {
    const visit = 'shell: "mkdir /t/busy || touch /t/crowded; sleep 0.1; rmdir /t/busy; false", delegate_to: h1';
    assert.equal((await project(`- { ${visit}, throttle: 1 }`).apply({ status: 1 })).summary.failed, 3);
    await project(`- { ${visit} }`).apply({ args: ['--concurrency', '1'], status: 1 });
    assert.equal(await lab.sh(1, 'ls /t'), '');
  });

  it('slides a serial window, with handlers inside the slot', async () => {
    const tasks = `
- serial: 2
  block:
    - { ${note('in')}, notify: leave }
    - { shell: "mkdir /t/first || exit 0; timeout 10 sh -c 'until [ $(grep -c out /t/journal) = 2 ]; do sleep 0.02; done'", delegate_to: h1 }
`;
    await project(tasks, { 'roles/test/handlers/main.yml': `- { name: leave, ${note('out')} }` }).apply();
    const entries = await journal();
    assert.deepEqual([entries.length, most(entries)], [6, 2]);
  });

  it("closes a role entry's window at the first failure", async () => {
    const files = inventory(lab, { roles: [{ role: 'test', serial: 1 }] });
    const result = await project(`[{ ${note('in')} }, fail: {}]`, files).apply({ status: 1 });
    assert.deepEqual([(await journal()).length, result.summary.failed, result.summary.blocked], [1, 1, 4]);
  });

  it('spends no width of a serial list on a host that changes nothing', async () => {
    await project(`
- { shell: "${gate('idle-through')}", delegate_to: h1, when: inventory_hostname != "h1" }
- serial: [1, 100%]
  block:
    - { ${note('in')}, when: inventory_hostname != "h1" }
    - { command: sleep 0.1, changed_when: false }
    - { ${note('out')}, when: inventory_hostname != "h1" }
- command: touch /t/idle-through
`).apply();
    assert.equal(most(await journal()), 1);
  });

  it('observes every host of a role first, whatever the limit, and again in each round', async () => {
    const files = {
      'roles/test/meta/main.yml': 'observe: look.yml',
      'roles/test/tasks/look.yml': `
- { shell: "ls /t | wc -l", register: count, check_mode: false, changed_when: false }`,
      'roles/test/tasks/step-0.yml': '- copy: { dest: /t/a, content: "" }',
      'roles/test/tasks/step-1.yml': '- debug: { msg: "h2 has {{ hostvars.h2.count.stdout }}" }',
    };
    const rounds = project(
      '[include_tasks: "step-{{ count.stdout }}.yml", { meta: next_round, when: count.stdout == 0 }]',
      files,
    );
    const plan = await rounds.plan({ args: ['--limit', 'h1'], status: 2 });
    assert.match(plan.events.find(({ type }) => type === 'notice').message, /further round/);
    assert.deepEqual((await rounds.apply({ args: ['--limit', 'h1'] })).messages, ['h2 has 0']);

    rounds.write({ 'roles/test/tasks/look.yml': '- { copy: { dest: /t/b, content: "" }, register: count }' });
    assert.match((await rounds.apply({ status: 1 })).failure.message, /observing must change nothing/);
    assert.equal(await lab.sh(1, 'ls /t'), 'a');
  });

  it('reads a host anew in each round, though only another host has changed', async () => {
    const files = {
      'roles/test/meta/main.yml': 'observe: look.yml',
      'roles/test/tasks/look.yml': '- { stat: { path: /t/late }, register: late }',
    };
    const tasks = `
- { name: hold, shell: "until [ -e /t/go ]; do sleep 0.05; done", when: inventory_hostname == "h2" }
- { meta: next_round, when: 'inventory_hostname == "h1" and not late.stat.exists' }`;
    const child = project(tasks, files).start(['apply', 'inventory.yml', '--json']);
    await printed(child, /"task":"hold","message"/);
    await lab.sh(1, 'touch /t/late');
    await lab.sh(2, 'touch /t/go');
    const { status, story } = await child.result;
    assert.equal(status, 0, story);
  });
});
