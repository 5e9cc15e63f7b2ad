import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { roleProject } from '../support/project.js';
import { gate, inventory, linesOf, useStage } from '../support/scenes.js';

describe('a handler that is pending from an earlier run', () => {
  const lab = useStage({ hosts: 1 });
  const BREAK = '{ command: test -e /t/fixed, changed_when: false }';
  const CONF = '{ copy: { dest: /t/conf, content: x }, register: conf, notify: restart }';
  const log = (text) => `shell: "echo ${text} >>/t/log"`;
  const logged = () => linesOf(lab, 1, 'log');
  const fix = () => lab.sh(1, 'touch /t/fixed');
  const notices = ({ events }) => events.flatMap(({ type, message }) => (type === 'notice' ? message : []));
  const listing = (...roles) => inventory(lab, { roles, hosts: { h1: lab.address(1) } });
  const project = (tasks, handler, files) =>
    roleProject(lab, tasks, { files: { 'roles/test/handlers/main.yml': `- { name: restart, ${handler} }`, ...files } });

  it('sees the results of that run, at the flush that it would have had', async () => {
    const tasks = `
- { command: "true", changed_when: false, notify: restart }
- meta: flush_handlers
- { stat: { path: /t/conf }, register: before }
- ${CONF}
- ${BREAK}`;
    const files = { 'roles/test/defaults/main.yml': 'conf: { changed: false }\nbefore: {}' };
    const one = project(tasks, `${log('{{ before.stat.exists }}')}, when: conf.changed`, files);
    await one.apply({ status: 1 });
    await fix();
    assert.deepEqual((await one.plan({ status: 2 })).withStatus('changed'), ['h1: restart']);
    await one.apply();
    assert.deepEqual(await logged(), ['false']);
    assert.equal(await lab.sh(1, 'ls /var/lib/kprov/pending-v2'), '');
  });

  it("sees the present result of a role's private module", async () => {
    const tasks = `[{ os_patch_reboot_pending: {}, register: reboot }, ${CONF}, ${BREAK}]`;
    const one = project(tasks, log('{{ reboot.pending }}'), { 'roles/test/meta/main.yml': 'copy_of: os_patch' });
    await lab.sh(1, 'touch /run/reboot-required');
    await one.apply({ status: 1 }).finally(() => lab.sh(1, 'rm /run/reboot-required'));
    await fix();
    await one.apply();
    assert.deepEqual(await logged(), ['false']);
  });

  it('sees the facts that follow from those results, whatever the tags', async () => {
    const tasks = `
- ${CONF}
- { set_fact: { due: "{{ concat due (split item ',') }}" }, loop: [a, b], when: conf.changed }
- { set_fact: { due: [unwanted] }, tags: never }
- { debug: {}, tags: other }
- ${BREAK}
- set_fact: { all: "{{ due }}" }`;
    const files = { 'roles/test/defaults/main.yml': 'due: []' };
    const one = project(tasks, `${log('{{ item }}')}, loop: "{{ all }}"`, files);
    await one.apply({ status: 1 });
    await one.apply({ args: ['--tags', 'other'] });
    assert.deepEqual(await logged(), ['a', 'b']);
  });

  it('handles the items of a loop that was killed, and those that the next run changes, once each', async () => {
    const tasks = `
- shell: { cmd: "touch /t/{{ item }}; [ {{ item }} != b ] || ${gate('go')}", creates: "/t/{{ item }}" }
  loop: [old, a, b, c]
  register: made
  notify: restart`;
    const one = project(tasks, `${log('{{ item.item }}')}, loop: "{{ made.results }}", when: item.changed`);
    await lab.sh(1, 'touch /t/old');
    const child = one.start(['apply', 'inventory.yml']);
    await lab.sh(1, gate('b'));
    child.kill('SIGKILL');
    // As a power cut would leave it.
    await lab.sh(1, `touch /t/go; for file in /var/lib/kprov/pending-v2/*; do printf '\\n{"task":"ma' >>"$file"; done`);
    await one.apply();
    assert.deepEqual(await logged(), ['a', 'b', 'c']);
  });

  it('outlasts a command that did its work and then failed, and its own failure', async () => {
    const tasks = '- { shell: { cmd: "touch /t/a; false", creates: /t/a }, register: made, notify: restart }';
    const one = project(tasks, 'shell: "test -e /t/fixed && echo ran >>/t/log", when: made is changed');
    await one.apply({ status: 1 });
    assert.match(notices(await one.apply({ status: 1 })).join(), /stays pending.*remove \/var\/lib\/kprov\/pending-v2/);
    await fix();
    await one.apply();
    assert.deepEqual(await logged(), ['ran']);
  });

  describe('of a role that is listed twice', () => {
    const tasks = `
- { copy: { dest: "/t/{{ instance }}", content: x }, register: conf, notify: restart }
- { command: test -e /t/fixed, changed_when: false, when: instance == "b" }`;
    const twice = (more) =>
      listing(...[{ instance: 'a' }, { instance: 'b', ...more }].map((vars) => ({ role: 'test', vars })));
    const failedInB = async () => {
      await lab.sh(1, 'printf x >/t/a');
      const one = project(tasks, `${log('{{ instance }}')}, when: conf.changed`, twice());
      await one.apply({ status: 1 });
      await fix();
      return one;
    };

    it('runs for its own instance, also after that has got other parameters', async () => {
      await (await failedInB()).write(twice({ port: 80 })).apply();
      assert.deepEqual(await logged(), ['b']);
    });

    it('is named and kept while its instance is not listed', async () => {
      const one = await failedInB();
      const without = await one.write(listing({ role: 'test', vars: { instance: 'a' } })).apply();
      assert.match(notices(without).join(), /"test\/restart" is pending .* remove \/var\/lib\/kprov\/pending-v2\//);
      await one.write(twice()).apply();
      assert.deepEqual(await logged(), ['b']);
    });

    it('runs for every instance if the first format recorded it', async () => {
      const file = `/var/lib/kprov/owed-v1/${createHash('sha256').update('test/restart').digest('hex')}`;
      await lab.sh(1, `printf x | tee /t/a >/t/b; mkdir -p /var/lib/kprov/owed-v1; touch /t/fixed ${file}`);
      await project(tasks, `${log('{{ instance }}')}, when: conf.changed`, twice()).apply();
      assert.deepEqual(await logged(), ['a', 'b']);
      assert.equal(await lab.sh(1, 'ls /var/lib/kprov/owed-v1'), '');
    });
  });

  it('is named when its condition drops it', async () => {
    const one = project(`[${CONF}, ${BREAK}]`, `${log('ran')}, when: false`);
    await one.apply({ status: 1 });
    await fix();
    assert.match(notices(await one.apply()).join(), /"restart" was pending from an earlier run, and is dropped/);
  });

  it('keeps a secret from other accounts, and gets it back as a secret', async () => {
    const tasks = `
- shell: { cmd: "echo $((6 * 7))-token; touch /t/a", creates: /t/a }
  no_log: true
  register: made
  notify: restart
- ${BREAK}`;
    const one = project(tasks, 'shell: "echo {{ made.stdout }} | tee -a /t/log"');
    await one.apply({ status: 1 });
    assert.equal(await lab.sh(1, 'cd /var/lib/kprov; stat -c %a pending-v2 $(grep -rl 42-token .)'), '700\n600');
    await fix();
    const { stdout, stderr } = await one.apply();
    assert.doesNotMatch(stdout + stderr, /42-token/);
    assert.deepEqual(await logged(), ['42-token']);
    assert.equal(await lab.sh(1, 'grep -rl 42-token /var/lib/kprov; true'), '');
  });
});
