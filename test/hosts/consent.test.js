import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { kprovPath, roleProject } from '../support/project.js';

describe('what cannot be undone', () => {
  const lab = useLab({ hosts: 1 });
  let project;

  beforeEach(async () => {
    await lab.sh(1, 'rm -f /etc/burnt');
    project = roleProject(lab, [{ copy: { dest: '/etc/burnt', content: 'yes' } }], {
      files: {
        'roles/test/meta/main.yml': { observe: 'observe.yml' },
        'roles/test/tasks/observe.yml': [{ warn: null }],
        'modules/warn.js': `export default (kprov) => ({ params: kprov.fields({}), probe() {}, diff: () => ({ irreversible: 'burn it' }) });`,
        'package.json': '{ "type": "module" }',
      },
    });
  });

  const isBurnt = async () => (await lab.exec(1, 'test -e /etc/burnt')).status === 0;

  /** Runs apply on a terminal, and types `answer` at the question. */
  function answering(answer) {
    const command = `${process.execPath} ${kprovPath()} apply inventory.yml`;
    const child = lab.spawn('script', ['-qec', command, '/dev/null'], {
      cwd: project.folder,
      env: { HOME: project.folder, NO_COLOR: '1' },
    });
    let screen = '';
    child.stdout.on('data', (text) => {
      if (!screen.includes('[y/N]') && (screen += text).includes('[y/N]')) child.stdin.write(`${answer}\r`);
    });
    return new Promise((resolve) => child.on('close', (status) => resolve({ status, screen })));
  }

  it('is refused without a terminal, unless --yes is given', async () => {
    assert.match((await project.apply({ status: 1 })).stderr, /not confirmed: burn it/);
    assert.equal(await isBurnt(), false);
    await project.apply({ args: ['--yes'] });
    assert.equal(await isBurnt(), true);
  });

  it('is asked about on a terminal, after the plan', async () => {
    const { status, screen } = await answering('');
    assert.match(screen, /create \/etc\/burnt.*This cannot be undone: burn it\?/s);
    assert.doesNotMatch(screen, /is changing these hosts|will ask/);
    assert.deepEqual([status, await isBurnt()], [1, false]);
    assert.deepEqual([(await answering('y')).status, await isBurnt()], [0, true]);
  });
});
