import assert from 'node:assert/strict';
import { roleProject } from '../support/project.js';
import { gate, linesOf, useStage } from '../support/scenes.js';

const HOSTS = ['h1', 'h2', 'h3'];

/** Reads and writes with scripts of its own, and says nothing of which file they concern. */
const APPEND = `export default ({ fields, Type, sh }) => ({
  params: fields({ path: Type.String(), line: Type.String() }),
  probe: async ({ path }, host) => (await host.query(sh\`cat \${path}\`)).stdout.toString(),
  diff: ({ path, line }, was) => ({
    changes: was.includes(line) ? [] : [{ summary: 'append', apply: sh\`echo \${was + line} >\${path}\` }],
  }),
});`;

describe('tasks that run at the same time on one host', function () {
  this.timeout(60_000);
  const lab = useStage({ hosts: 3 });
  const files = { 'modules/append.js': APPEND };
  const sortedLines = async (name) => (await linesOf(lab, 1, name)).sort();
  /** Ends only once the other has begun, so two of these pass only side by side. */
  const meeting = (own, other) => `touch /t/${own}; ${gate(other)}`;

  it('keep every edit of a file or crontab, and run a command with creates once, whoever delegates them', async () => {
    const line = '{{ inventory_hostname }}';
    const together = (task, i) => [
      { id: `before ${i}`, debug: {} },
      { ...task, delegate_to: 'h1', needs: [{ task: `before ${i}`, hosts: 'all' }] },
    ];
    const tasks = [
      { lineinfile: { path: '/t/backends', line, create: true } },
      { append: { path: '/t/own', line } },
      { name: 'install', package: { name: 'cron', install_recommends: false } },
      { cron: { name: line, job: `echo ${line}` } },
      { shell: { cmd: 'sleep 0.2; echo ran >>/t/once', creates: '/t/once' } },
    ].flatMap(together);
    const project = roleProject(lab, tasks, { files, hosts: 3 });
    const { tasks: events } = await project.apply();
    assert.deepEqual(await sortedLines('backends'), HOSTS);
    assert.deepEqual(await sortedLines('own'), HOSTS);
    assert.deepEqual((await lab.sh(1, 'crontab -l')).match(/(?<=echo )h\d/g).sort(), HOSTS);
    assert.deepEqual(await sortedLines('once'), ['ran']);
    const installs = events.filter(({ task }) => task === 'install').map(({ status }) => status);
    assert.deepEqual(installs.sort(), ['changed', 'ok', 'ok']);
    assert.equal((await project.apply()).summary.changed, 0);
  });

  it('keep every edit under needs: [], by whichever name the file is reached', async () => {
    await lab.sh(
      1,
      `cd /t; mkdir real bound; ln -s real folder; ln -s ../t/folder/new link; mount --bind real bound
      echo 0 >real/old; ln -s real/old old; ln real/old hard`,
    );
    const names = ['real/new', 'folder/new', 'link', 'bound/new', 'folder/../real/new'];
    const edit = (name, i) => ({ lineinfile: { path: `/t/${name}`, line: `${i + 1}`, create: true }, needs: [] });
    const tasks = [
      ...names.map(edit),
      ...['real/old', 'old', 'hard'].map(edit),
      { append: { path: '/t/bound/old', line: '4' }, needs: [] },
    ];
    await roleProject(lab, tasks, { files })
      .apply()
      .finally(() => lab.sh(1, 'umount /t/bound'));
    assert.deepEqual(await sortedLines('real/new'), ['1', '2', '3', '4', '5']);
    assert.deepEqual(await sortedLines('real/old'), ['0', '1', '2', '3', '4']);
  });

  it('overlap where they concern different things', async () => {
    const validate = (own, other) => `sh -c "${meeting(own, other)}" %s`;
    const unit = (own, other) => `[Service]\nType=oneshot\nExecStart=/bin/sh -c "${meeting(own, other)}"\n`;
    await lab.exec(1, 'cat >/etc/systemd/system/e.service', { input: unit('e', 'f') });
    await lab.exec(1, 'cat >/etc/systemd/system/f.service', { input: unit('f', 'e') });
    const tasks = [
      { lineinfile: { path: '/t/one', line: 'x', create: true, validate: validate('a', 'b') } },
      { copy: { dest: '/t/two', content: 'x', validate: validate('b', 'a') } },
      { shell: { cmd: meeting('c', 'd'), creates: '/t/three' } },
      { shell: { cmd: meeting('d', 'c'), creates: '~/four*' } },
      { systemd: { name: 'e', state: 'started' } },
      { systemd: { name: 'f', state: 'started' } },
    ];
    const apart = tasks.map((task) => ({ ...task, needs: [] }));
    assert.equal((await roleProject(lab, apart).apply()).summary.changed, tasks.length);
  });

  it('keep what a command writes while an edit is under way', async () => {
    const validate = `sh -c "${meeting('read', 'written')}" %s`;
    const tasks = [
      { lineinfile: { path: '/t/file', line: 'edit', create: true, validate } },
      { shell: `${gate('read')}; echo command >>/t/file; touch /t/written`, needs: [] },
    ];
    await roleProject(lab, tasks).apply();
    assert.deepEqual(await linesOf(lab, 1, 'file'), ['command', 'edit']);
  });

  it('let a command wait for a module that locks the whole host', async () => {
    const tasks = [
      { shell: { cmd: meeting('began', 'file'), creates: '/t/built' } },
      { needs: [], block: [{ shell: gate('began') }, { append: { path: '/t/file', line: 'x' } }] },
    ];
    assert.equal((await roleProject(lab, tasks, { files }).apply()).summary.changed, 3);
  });

  it('do not hold up the task that they wait for', async () => {
    const tasks = `
- { wait_for: { path: /t/file, search_regex: two, timeout: 10 }, delegate_to: h1, when: inventory_hostname == "h2" }
- { lineinfile: { path: /t/file, line: "{{ item }}", create: true }, loop: [one, two], when: inventory_hostname == "h1" }
- { append: { path: /t/crossed, line: "{{ inventory_hostname }}" }, delegate_to: "{{ item }}", loop: [h1, h2] }
- { append: { path: /t/crossed, line: "{{ upper inventory_hostname }}" }, delegate_to: "{{ item }}", loop: [h2, h1], needs: [] }`;
    await roleProject(lab, tasks, { files, hosts: 2 }).apply();
    for (const host of [1, 2]) assert.deepEqual((await linesOf(lab, host, 'crossed')).sort(), ['H1', 'H2', 'h1', 'h2']);
  });
});
