import assert from 'node:assert/strict';
import { join } from 'node:path';
import { checkingRole } from '../support/checking-role.js';
import { roleProject, ROOT } from '../support/project.js';
import { gate, inventory, linesOf, nowhere, said, statuses, useStage } from '../support/scenes.js';
import { slowLink } from '../support/slow-link.js';

describe('plan and apply', () => {
  const lab = useStage({ hosts: 1 });
  const RESTART = { 'roles/test/handlers/main.yml': '- { name: restart, shell: "echo restart >>/t/restarts" }' };
  const restarts = async () => (await linesOf(lab, 1, 'restarts')).length;
  const unlocked = () => lab.sh(1, 'flock /run/kprov/lock true');

  describe('a plan', () => {
    it('passes unknown on, as neither a change nor a failure', async () => {
      const tasks = `
- { name: asked, command: echo yes, register: asked, check_mode: false, changed_when: false }
- { name: known, debug: { msg: "{{ asked.stdout }}" } }
- { name: not run, command: touch /t/ran, register: r, changed_when: false }
- { name: fact, set_fact: { rc: "{{ r.rc }}" } }
- { name: maybe, copy: { dest: /t/a, content: "" }, when: rc == 0, notify: restart }
- { name: needs it, lineinfile: { path: /t/a, line: x } }
- { name: asks for it, command: cat /t/a, check_mode: false }
`;
      const plan = await roleProject(lab, tasks, { files: RESTART }).plan({ status: 0 });
      assert.deepEqual(said(plan), ['yes']);
      const unknown = ['asks for it', 'fact', 'maybe', 'needs it', 'not run', 'restart'];
      assert.deepEqual(
        plan.withStatus('unknown'),
        unknown.map((name) => `h1: ${name}`),
      );
      assert.equal(await lab.sh(1, 'ls /t'), '');
    });

    it('shows diffs that build on each other, and lets a failure outrank a change', async () => {
      const tasks = `
- { copy: { dest: /t/a, content: "one\\n", mode: "0644" }, register: made }
- { lineinfile: { path: /t/a, line: two }, when: made is changed }
- { copy: { dest: /t/b, content: "private\\n", mode: "0600" } }
- { copy: { dest: /t/c, content: "shown\\n", mode: "0600" }, diff: true }
- { fail: {}, when: broken | default(false) }
`;
      const project = roleProject(lab, tasks);
      const { status, stdout } = await project.run(['plan', 'inventory.yml']);
      assert.equal(status, 2);
      assert.match(stdout, /\+one\n[^]* one\n +\+two\n[^]*diff hidden[^]*\+shown\n[^]*Plan: 4 to change/);
      await project.plan({ args: ['-e', 'broken=true'], status: 1 });
    });
  });

  describe('a pending handler', () => {
    it('outlasts a failure, shows in the plan, and is cleared when it has run', async () => {
      const tasks = '[{ copy: { dest: /t/a, content: a }, notify: restart }, command: test -e /t/fixed]';
      const project = roleProject(lab, tasks, { files: RESTART });
      await project.apply({ status: 1 });
      assert.deepEqual((await project.plan({ status: 2 })).withStatus('changed'), ['h1: restart']);
      await lab.sh(1, 'touch /t/fixed');
      await project.apply();
      await project.apply();
      assert.equal(await restarts(), 1);
    });

    it('is recorded before its change, so it outlasts kill -9', async () => {
      const tasks = `- { shell: { cmd: "touch /t/a; ${gate('go')}", creates: /t/a }, notify: restart }`;
      const project = roleProject(lab, tasks, { files: RESTART });
      const child = project.start(['apply', 'inventory.yml']);
      await lab.sh(1, gate('a'));
      child.kill('SIGKILL');
      await lab.sh(1, 'touch /t/go');
      assert.deepEqual((await project.apply()).withStatus('changed'), ['h1: restart']);
    });

    it('is not withdrawn by a branch that changed nothing', async () => {
      const tasks = `
- { shell: "touch /t/began; ${gate('changed')}", changed_when: false, notify: restart }
- needs: []
  block:
    - shell: "${gate('began')}"
    - { copy: { dest: /t/a, content: a }, notify: restart }
    - command: touch /t/changed
`;
      await roleProject(lab, tasks, { files: RESTART }).apply();
      assert.equal(await restarts(), 1);
    });

    it('is left to the next run once it has failed', async () => {
      const files = { 'roles/test/handlers/main.yml': '- { name: restart, shell: "echo x >>/t/restarts; false" }' };
      const tasks = `
- block: [{ copy: { dest: /t/a, content: a }, notify: restart }, meta: flush_handlers]
  rescue: [debug: {}]`;
      const project = roleProject(lab, tasks, { files });
      await project.apply();
      assert.equal(await restarts(), 1);
      await project.plan({ status: 2 });
    });
  });

  describe('read-ahead', () => {
    it('hides no change made by an earlier task, command, link or branch', async () => {
      await lab.sh(1, 'cd /t; for f in a b c d; do printf good >$f; done; ln -s b link; touch flag');
      const good = (name) => `{ name: ${name}, copy: { dest: /t/${name}, content: good } }`;
      const tasks = `
- { shell: "printf bad >/t/a; rm /t/flag", changed_when: false }
- ${good('a')}
- copy: { dest: /t/link, content: bad }
- ${good('b')}
- { name: c, copy: { dest: /t/c, content: "{{ item }}" }, loop: [bad, good] }
- { name: flag, command: { cmd: touch /t/flag, creates: /t/flag } }
- { shell: printf bad >/t/d, needs: [] }
- ${good('d')}
`;
      const { a, b, c, d, flag } = statuses(await roleProject(lab, tasks).apply());
      assert.deepEqual([a, b, c, d, flag], Array(5).fill('changed'));
      assert.equal(await lab.sh(1, 'cd /t; cat a b c d flag'), 'good'.repeat(4));
    });

    for (const length of [20, 500]) {
      it(`checks ${length} tasks in at most 6 round trips after the login`, async () => {
        const { tasks, preparation } = checkingRole(length);
        await lab.sh(1, preparation);
        const link = await slowLink(lab, 40);
        const project = roleProject(lab, tasks, { files: link.files(['test']) });
        const counts = [];
        // A busy machine can only add to the count, as by a keepalive.
        while (counts.length < 3 && Math.min(...counts) > 6) {
          assert.equal((await project.apply()).summary.ok, length);
          counts.push(await link.roundTrips());
        }
        assert.ok(counts.at(-1) >= 3 && counts.at(-1) <= 6, `${counts} round trips`);
      });
    }
  });

  it('has one writer, which others name, and which Ctrl-C stops with 130', async () => {
    const project = roleProject(
      lab,
      `[{ name: slow, shell: "touch /t/in; ${gate('go')}; touch /t/done" }, command: touch /t/next]`,
    );
    const child = project.start(['apply', 'inventory.yml', '--json']);
    await lab.sh(1, gate('in'));
    const [second, plan] = await Promise.all([project.apply({ status: 1 }), project.plan({ status: 0 })]);
    assert.match(second.failure.message, new RegExp(`holds the lock: .*pid ${child.pid},`));
    assert.deepEqual(second.tasks, []);
    assert.match(plan.events[0].message, new RegExp(`pid ${child.pid},.* is changing these hosts`));

    child.kill('SIGINT');
    const { status, summary, events } = await child.result;
    assert.deepEqual([status, summary.interrupted], [130, true]);
    assert.match(events.at(-2).message, /interrupted during "slow"; a command for ".+" may still run on h1/);
    await lab.sh(1, 'touch /t/go');
    await unlocked();
    assert.equal(await lab.sh(1, 'echo $(ls /t)'), 'done go in');
  });

  it('names an unreachable host and exits with 1, while the others converge', async () => {
    const files = inventory(lab, { hosts: { dead: nowhere(lab), h1: lab.address(1) } });
    const { status, stdout } = await roleProject(lab, '- command: touch /t/a', { files }).run([
      'apply',
      'inventory.yml',
    ]);
    assert.deepEqual([status, await lab.sh(1, 'ls /t')], [1, 'a']);
    assert.match(stdout, /^unreachable dead\n[^]*Not finished on 1 host: dead\nFull log: /m);
  });

  it('plans, converges and repairs the baseline role', async function () {
    this.timeout(60_000);
    const files = inventory(lab, { roles: [join(ROOT, 'test/bench/roles/baseline')], hosts: { h1: lab.address(1) } });
    const project = roleProject(lab, [], { files });
    await project.plan({ status: 2 });
    assert.notEqual((await lab.exec(1, 'ls /etc/app || id app')).status, 0);
    await project.apply();
    assert.equal((await project.plan({ status: 0 })).summary.unknown, 0);
    await lab.sh(1, 'echo edited >/etc/app/app.conf');
    assert.deepEqual((await project.apply()).withStatus('changed'), ['h1: Main config', 'h1: restart app']);
  });
});
