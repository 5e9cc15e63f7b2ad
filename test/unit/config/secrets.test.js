import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Frames } from '../../../src/engine/evaluate/frame.ts';
import { Variables } from '../../../src/engine/evaluate/variables.ts';
import { load, ONE_HOST, reader, report, TASKS } from './offline.js';

const fixture = (name) => join(import.meta.dirname, 'fixtures', name);
/** The age program wrote this, with a line break at its end. */
const CIPHERTEXT = JSON.stringify(readFileSync(fixture('written-by-age.txt'), 'utf8'));

describe('secrets', () => {
  const environment = { KPROV_TEST_SECRET: 'from env', KPROV_AGE_KEY: '', KPROV_AGE_KEY_FILE: fixture('test-age.key') };
  const original = process.env;
  before(() => (process.env = { ...original, ...environment }));
  after(() => (process.env = original));

  it('come from the environment, files, commands and age, relative to the file that names them', async () => {
    const project = await load({
      'group_vars/all.yml': `s: [!env KPROV_TEST_SECRET, !file .line, !file .key, !cmd cat .line, !age ${CIPHERTEXT}]`,
      'group_vars/.line': '{{ one }}\r\n',
      'group_vars/.key': 'a\nb\n',
    });
    await project.secrets.fetch();
    assert.deepEqual(reader(project)('s'), ['from env', '{{ one }}', 'a\nb\n', '{{ one }}', 'correct horse ü']);
  });

  it('are all given to a second run, which has to mask them too', async () => {
    const { secrets } = await load(`${ONE_HOST}vars: { a: !env KPROV_TEST_SECRET }`);
    assert.deepEqual([await secrets.fetch(), await secrets.fetch()], [['from env'], ['from env']]);
  });

  it('pass their secrecy to what is derived from them, and to nothing else', async () => {
    const project = await load(
      `${ONE_HOST}vars: { db: { user: app, pw: !env KPROV_TEST_SECRET }, url: "x:{{ db.pw }}" }`,
    );
    await project.secrets.fetch();
    const scope = new Variables(project, new Frames(), () => undefined).scope(project.inventory.hosts.get('h1'));
    const isSecret = (path) => scope.watch(() => scope.get(path)).secret;
    assert.deepEqual([['url'], ['url'], ['db'], ['db', 'user']].map(isSecret), [true, true, true, false]);
  });

  it('are not fetched by validate, and report all their failures together', async () => {
    const { secrets } = await load(`${ONE_HOST}vars:
  a: !env KPROV_TEST_UNSET
  b: !file /dev/null
  c: !cmd echo hunter2; exit 4
  d: !cmd head -c 2000000 /dev/zero`);
    const message = `the environment variable KPROV_TEST_UNSET is not set
!file gives an empty value
the command exited with 4
the command printed more than 1 MiB`;
    await assert.rejects(secrets.fetch(), { message });
  });

  describe('written as plain passwords stay out of errors:', () => {
    const ssh = (text) => [`${ONE_HOST}ssh:${text}`];
    const cases = {
      'beside a mistake': ssh(' { password: hunter2, usr: ops }'),
      'with a comma': ssh(' { password: "a, b: hunter2", sudo_password: hunter2, usr: ops }'),
      'under a misspelt key': ssh('\n  pasword: hunter2'),
      'far along a line': ssh(` { password: ${'hunter2'.repeat(30)}, usr: ops }`),
      'read as a tag': ssh('\n  password: !hunter2'),
      'read as an alias': ssh('\n  password: *hunter2'),
      'read as a block': ssh('\n  password: |hunter2'),
      'read as a template': ssh('\n  password: a{{hunter2 x}}'),
      'with an open quote': ssh('\n  password: "hunter2'),
      'written twice': ssh('\n  password: hunter2\n  password: hunter2'),
      "under Ansible's name": [{ 'group_vars/all.yml': 'ansible_become_pass: hunter2' }],
      'in an INI inventory': ['h1 ansible_ssh_pass=hunter2'],
      'in key=value parameters': [{ [TASKS]: '- user: name=a password=hunter2' }],
      'in --var': [{ 'roles/app/defaults/main.yml': 'db_password: x' }, { overrides: ['db_pasword=hunter2'] }],
    };
    for (const [title, [files, options]] of Object.entries(cases)) {
      it(title, async () => {
        const shown = await report(files, options);
        assert.match(shown, /error: /);
        assert.doesNotMatch(shown, /hunter/);
      });
    }

    it('while the rest of the line still shows', async () => {
      assert.match(
        await report(...cases['beside a mistake']),
        /\| ssh: \{ password: \*{7}, usr: ops \}\n +\| {27}\^\^\^\n/,
      );
    });
  });
});
