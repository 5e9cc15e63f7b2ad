import assert from 'node:assert/strict';
import { join } from 'node:path';
import { checkingRole } from '../support/checking-role.js';
import { roleProject, ROOT } from '../support/project.js';
import { inventory, statuses, useStage } from '../support/scenes.js';
import { slowLink } from '../support/slow-link.js';

const FILES = {
  'roles/test/handlers/main.yml': '- { name: restart, command: "true" }',
  'modules/holds.js': `export default ({ fields, Type, sh }) => ({
    params: fields({ path: Type.String() }),
    probe: async ({ path }, host) => (await host.query(sh\`cat \${path}\`)).stdout.toString(),
    diff: ({ path }, was) => ({ changes: was === 'good' ? [] : [{ summary: 'write', apply: sh\`printf good >\${path}\` }] }),
  });`,
};

const STAGE = `cd /t; mkdir d other; printf good >d/f; printf bad >other/f; ln -s d folder; ln -s d/f link
  touch -d 2020-01-01 d/f; touch -d 2021-01-01 built`;
const GOOD = '{ name: subject, copy: { dest: /t/d/f, content: good, mode: "0644" }, notify: restart }';
const BAD = '{ copy: { dest: /t/d/f, content: bad } }';
const marksIf = (condition) => `{ name: subject, copy: { dest: /t/mark, content: x }, when: '${condition}' }`;

/** In each, `subject` finds nothing to do on the host as it is, and apply changes it. */
const CASES = {
  'its folder is removed and made again': [
    '{ file: { path: /t/d, state: absent } }',
    '{ file: { path: /t/d, state: directory } }',
    GOOD,
  ],
  'a write through a link': ['{ copy: { dest: /t/link, content: bad } }', GOOD],
  'a write through a linked folder': ['{ copy: { dest: /t/folder/f, content: bad } }', GOOD],
  'a write to what its link leads to': [BAD, GOOD.replace('/t/d/f', '/t/link')],
  'its link is pointed elsewhere': [
    '{ file: { path: /t/folder, src: other, state: link } }',
    GOOD.replace('/d/', '/folder/'),
  ],
  'a write through a link that is yet to be made': [
    '{ file: { path: /t/new, src: d, state: link } }',
    '{ copy: { dest: /t/new/f, content: bad } }',
    GOOD,
  ],
  'a recursive chmod': ['{ file: { path: /t/d, recurse: true, mode: go-r } }', GOOD],
  'a command, even one that reports no change': ['{ shell: "printf bad >/t/d/f", changed_when: false }', GOOD],
  'a write as another user, or with an environment': [
    '{ copy: { dest: /t/theirs, content: x }, become_user: ops, environment: { A: b } }',
    '{ name: subject, file: { path: /t/theirs, state: absent } }',
  ],
  'a write that makes the folders above it': [
    '{ lineinfile: { path: /t/a/b/c, line: x, create: true } }',
    '{ name: subject, file: { path: /t/a, state: absent } }',
  ],
  'the file that it creates is removed': [
    '{ file: { path: /t/d/f, state: absent } }',
    '{ name: subject, command: { cmd: "true", creates: /t/d/f } }',
  ],
  "a write to what a user's script reads": [BAD, '{ name: subject, holds: { path: /t/d/f } }'],
  'a command that the plan runs too soon': [
    BAD,
    '{ command: cat /t/d/f, check_mode: false, changed_when: false, register: read }',
    marksIf('read.stdout == "bad"'),
  ],
  'a write that makes a file newer than another': [
    BAD,
    '{ stat: { path: /t/d/f }, register: source }',
    '{ stat: { path: /t/built }, register: built }',
    marksIf('source.stat.mtime > built.stat.mtime'),
  ],
  'a fetch of the file that it copies': [
    '{ fetch: { src: /t/other/f, dest: fetched, flat: true } }',
    '{ name: subject, copy: { src: fetched, dest: /t/d/f } }',
  ],
};

describe('a plan', function () {
  this.timeout(60_000);
  const lab = useStage({ hosts: 2 });
  beforeEach(() => lab.sh(1, STAGE));

  async function assertForetold(project, host = 'h1') {
    const planned = statuses(await project.plan(), host);
    const applied = statuses(await project.apply(), host);
    assert.equal(applied.subject, 'changed');
    for (const [task, status] of Object.entries(applied))
      if (status === 'changed') assert.match(`${task}: ${planned[task]}`, /: (changed|unknown)$/);
  }

  for (const [name, tasks] of Object.entries(CASES)) {
    it(`says the change or unknown after ${name}`, () =>
      assertForetold(roleProject(lab, `[${tasks.join()}]`, { files: { ...FILES, fetched: 'good' } })));
  }

  it('does so after a delegated task that it cannot render', async () => {
    const tasks = `
- { command: printf bad, register: said, when: inventory_hostname == "h2" }
- { id: spoil, copy: { dest: /t/d/f, content: "{{ said.stdout }}" }, delegate_to: h1, when: inventory_hostname == "h2" }
- { name: subject, copy: { dest: /t/d/f, content: good }, needs: [{ task: spoil, hosts: h2 }], when: inventory_hostname == "h1" }`;
    await assertForetold(roleProject(lab, tasks, { hosts: 2 }));
  });

  it('still says ok for what its changes cannot affect', async () => {
    const tasks = `
- { name: changed 1, file: { path: /t/other, state: absent } }
- { name: changed 2, file: { path: /t/d, state: directory, mode: "0700" } }
- { name: changed 3, copy: { dest: /t/d/new, content: x } }
- { name: changed 4, file: { path: /t/d/f, mode: "0600" } }
- { name: changed 5, get_url: { url: "https://files.lab.test/x", dest: /t/download } }
- { name: ok 1, copy: { dest: /t/d/f, content: good } }
- { name: ok 2, copy: { dest: /t/d/new, content: x } }
- { name: ok 3, file: { path: /t/link, src: d/f, state: link } }
- { name: ok 4, command: { cmd: "false", creates: /t/built } }
- { name: ok 5, systemd: { name: ssh, state: started } }
- { name: ok 6, package: { name: openssh-server } }
- { name: ok 7, user: { name: ops } }`;
    const planned = Object.entries(statuses(await roleProject(lab, tasks).plan({ status: 2 })));
    assert.deepEqual(
      planned.filter(([task, status]) => !task.startsWith(status)),
      [],
    );
  });

  it('takes no round trip for each task to tell so', async () => {
    const { tasks, preparation } = checkingRole(140);
    await lab.sh(1, preparation);
    const link = await slowLink(lab, 40);
    const all = [{ copy: { dest: '/t/new', content: 'x' } }, ...tasks];
    assert.equal((await roleProject(lab, all, { files: link.files(['test']) }).plan({ status: 2 })).summary.ok, 140);
    const count = await link.roundTrips();
    assert.ok(count <= 20, `${count} round trips`);
  });

  it('shows one edited file of the baseline role as that file and its restart, and nothing as unknown', async () => {
    const files = inventory(lab, { roles: [join(ROOT, 'test/bench/roles/baseline')], hosts: { h1: lab.address(1) } });
    const project = roleProject(lab, [], { files });
    await project.apply();
    await lab.sh(1, 'echo edited >/etc/app/app.conf');
    const plan = await project.plan({ status: 2 });
    assert.deepEqual(plan.withStatus('changed'), ['h1: Main config', 'h1: restart app']);
    assert.deepEqual(plan.withStatus('unknown'), []);
  });
});
