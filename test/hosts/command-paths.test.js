import assert from 'node:assert/strict';
import { roleProject } from '../support/project.js';
import { useStage } from '../support/scenes.js';

describe("a command's paths and output", () => {
  const lab = useStage({ hosts: 1 });

  it('expands variables and homes in creates, removes and chdir, and nothing else', async () => {
    await lab.sh(1, "mkdir '/t/a b'; touch /root/x /home/ops/y '/t/a b/z' '/t/$UNSET' '/t/$(id)'");
    const environment = { PLACE: '/t/a b' };
    const skipped = [
      { creates: '$HOME/x' },
      { creates: '${HOME}/x', chdir: '/missing' },
      { creates: '~ops/y' },
      { creates: '$PLACE/[z]' },
      { creates: 'z', chdir: '$PLACE' },
      { creates: '/t/$UNSET' },
      { creates: '/t/$(id)' },
      { removes: '/t/$OTHER' },
      { removes: 'x', chdir: '/missing' },
    ].map((args) => ({ name: JSON.stringify(args), command: 'false', args, environment }));
    const tasks = [
      ...skipped,
      { command: 'false', args: { creates: '$HOME/y' }, become_user: 'ops' },
      { command: 'rm z', args: { removes: '$PLACE/z', chdir: '$PLACE' }, environment },
    ];
    assert.deepEqual((await roleProject(lab, tasks).apply()).changes, ['run rm z']);
  });

  it('passes output that is not UTF-8 on unchanged, or refuses it', async () => {
    const tasks = [
      { shell: String.raw`printf 'a\377\303\251\200' | tee /t/original`, register: 'r' },
      { copy: { dest: '/t/copied', content: '{{ r.stdout }}' } },
      { template: { dest: '/t/rendered', src: 'bytes' } },
      { shell: { cmd: 'cat >/t/piped', stdin: '{{ r.stdout }}', stdin_add_newline: false } },
      { shell: 'echo {{ r.stdout }}', ignore_errors: true },
      { debug: { msg: '{{ base64 r.stdout }}' }, ignore_errors: true },
    ];
    const { messages } = await roleProject(lab, tasks, {
      files: { 'roles/test/templates/bytes': '{{ r.stdout }}' },
    }).apply();
    await lab.sh(1, 'for file in copied rendered piped; do cmp /t/original /t/$file || exit; done');
    assert.deepEqual(
      messages,
      ['the command', 'the text'].map((what) => `${what} holds bytes that are not UTF-8`),
    );
  });

  it('runs nothing in the folder above when a variable in chdir is empty', async () => {
    const tasks = [{ command: 'touch ran', args: { chdir: '/t/$APP' }, environment: { APP: '' } }];
    assert.match((await roleProject(lab, tasks).apply({ status: 1 })).failure.detail, /\/t\/\$APP/);
    assert.equal(await lab.sh(1, 'ls /t'), '');
  });
});
