import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { releaseDeb } from '../support/debs.js';
import { labSsh, Project } from '../support/project.js';

const say = (msg) => ({ debug: { msg: `${msg} {{ inventory_hostname }}` } });

/** A role that knows how to drain, as the kubernetes role does. */
const POOL = {
  'roles/pool/meta/main.yml': { drain: 'drain.yml' },
  'roles/pool/tasks/drain.yml': [{ serial: 1, block: [say('out'), { meta: 'drained_block' }, say('in')] }],
};

describe('drain: true', function () {
  this.timeout(90_000);
  const lab = useLab({ hosts: 2 });
  const projectOf = (role, tasks, { files, vars } = {}) =>
    new Project(lab, {
      'inventory.yml': {
        ssh: labSsh(lab),
        roles: ['pool', role],
        vars,
        hosts: { h1: lab.address(1), h2: lab.address(2) },
      },
      ...(tasks && { [`roles/${role}/tasks/main.yml`]: tasks }),
      ...POOL,
      ...files,
    });

  it('drains only the hosts that the block would change, and runs its handlers meanwhile', async () => {
    await lab.sh(1, 'echo tuned >/etc/a');
    const block = [
      { copy: { dest: '/etc/a', content: 'tuned\n' }, register: 'a', notify: 'restart' },
      { command: 'true', when: 'a is changed' },
    ];
    const files = { 'roles/app/handlers/main.yml': [{ name: 'restart', ...say('restart') }] };
    const project = projectOf('app', [{ drain: true, block }], { files });
    assert.ok((await project.plan({ status: 2 })).messages.includes('out h2'));
    assert.deepEqual((await project.apply()).messages, ['out h2', 'restart h2', 'in h2']);
    assert.deepEqual((await project.apply()).messages, []);
  });

  it('drains for an include that depends on a result only where that has items', async () => {
    const tasks = [
      { set_fact: { items: '{{ difference (list "h2") (list inventory_hostname) }}' } },
      { drain: true, include_tasks: 'one.yml', loop: '{{ items }}' },
    ];
    const project = projectOf('app', tasks, { files: { 'roles/app/tasks/one.yml': [say('tune')] } });
    assert.deepEqual((await project.apply()).messages, ['out h1', 'tune h1', 'in h1']);
  });

  it('drains for a handler that an earlier run left pending', async () => {
    const tasks = [{ drain: true, block: [{ copy: { dest: '/etc/b', content: 'b' }, notify: 'restart' }] }];
    const files = { 'roles/app/handlers/main.yml': [{ name: 'restart', command: 'test -e /run/fixed' }] };
    const project = projectOf('app', tasks, { files });
    await project.apply({ status: 1, args: ['--limit', 'h1'] });
    await lab.sh(1, 'touch /run/fixed');
    assert.deepEqual((await project.apply({ args: ['--limit', 'h1'] })).messages, ['out h1', 'in h1']);
  });

  it('finishes the tasks after the block in the next run, on the host where they failed and no other', async () => {
    const gate = { command: 'test ! -e /run/gate-fails' };
    const files = {
      'roles/pool/tasks/drain.yml': [{ serial: 1, block: [say('out'), { meta: 'drained_block' }, gate, say('in')] }],
    };
    const project = projectOf('app', [{ drain: true, block: [{ copy: { dest: '/etc/c', content: 'c' } }] }], { files });
    await lab.sh(2, 'touch /run/gate-fails');
    assert.deepEqual((await project.apply({ status: 1 })).messages, [
      'out h1',
      'in h1',
      'out h2',
      'the command exited with 1',
    ]);
    await lab.sh(2, 'rm /run/gate-fails');
    assert.equal((await project.plan({ status: null })).messages[0], 'out h2');
    assert.deepEqual((await project.apply()).messages, ['out h2', 'in h2']);
    assert.deepEqual((await project.apply()).messages, []);
  });

  it("keeps the block's tags and settings from the tasks around it", async () => {
    const block = [{ command: 'true', tags: 'chosen' }];
    const project = projectOf('app', [
      { drain: true, when: 'inventory_hostname == "h1"', no_log: true, block },
      { ...say('other'), tags: 'other' },
    ]);
    const { messages } = await project.apply({ args: ['--tags', 'chosen'] });
    assert.deepEqual(
      messages.filter((message) => /^(out|in) /.test(message)),
      ['out h1', 'in h1'],
    );
    assert.deepEqual((await project.apply({ args: ['--tags', 'other'] })).messages.sort(), ['other h1', 'other h2']);
  });

  it('refuses a change that turns up on a host which was not drained', async () => {
    const tasks = [
      { id: 'late', needs: [], shell: 'sleep 1; rm /etc/a' },
      { needs: [], drain: true, block: [{ copy: { dest: '/etc/a', content: 'tuned\n' } }] },
    ];
    const { failure } = await projectOf('app', tasks).apply({ status: 1, args: ['--limit', 'h1'] });
    assert.match(failure.message, /^refusing to .* without a drain$/);
  });

  describe('in the role os_patch', () => {
    const versions = () => lab.sh(1, "dpkg-query -W -f '${Version} ' tool kept");
    const patch = (vars) => projectOf('os_patch', undefined, { vars });

    it('upgrades what is not held, and only tells of the reboot', async () => {
      await releaseDeb(lab, 1, { needsReboot: true });
      await releaseDeb(lab, 1, { name: 'kept' });
      await lab.sh(1, 'apt-mark hold kept');
      const result = await patch().apply();
      assert.deepEqual([result.changes, await versions()], [['upgrade 1 package'], '1 2']);
      assert.match(result.messages.join(), /^out h1,in h1,\/run\/reboot-required exists; with os_patch_reboot/);
    });

    it('reboots once when it may, also for a new kernel', async () => {
      await lab.sh(2, 'mkdir -p /boot; touch -d 2020-01-01 /boot/vmlinuz-9.9');
      const project = patch({ os_patch_reboot: true });
      assert.deepEqual((await project.apply()).withStatus('changed'), ['h1: Reboot', 'h2: Reboot']);
      const again = await project.apply();
      assert.deepEqual([again.changes, again.messages], [[], []]);
    });
  });
});
