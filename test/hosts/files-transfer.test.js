import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { useLab } from '../lab/hooks.js';
import { assertConverges, roleProject } from '../support/project.js';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

describe('file transfers', function () {
  this.timeout(60_000);
  const lab = useLab({ hosts: 1 });
  beforeEach(() => lab.sh(1, 'rm -rf /srv/t; mkdir /srv/t'));

  const inFolder = (script) => `cd /srv/t; ${script}`;
  const sh = (script) => lab.sh(1, inFolder(script));
  const converges = (project, { state, drift, expected }) =>
    assertConverges(project, { state: inFolder(state), drift: inFolder(drift), expected });
  const withFiles = (tasks, files) =>
    roleProject(lab, tasks, {
      files: Object.fromEntries(Object.entries(files).map(([name, content]) => [`roles/test/files/${name}`, content])),
    });

  describe('copy', () => {
    it('sends a large binary file into a folder, leaving nothing else there', () => {
      const big = randomBytes(9 * 2 ** 20 + 17);
      return converges(withFiles([{ copy: { src: 'big', dest: '/srv/t', mode: '0755' } }], { big }), {
        state: 'ls -A; stat -c %a big; sha256sum <big',
        expected: `big\n755\n${sha256(big)}  -`,
        drift: 'printf drift | dd of=big bs=1 seek=2000000 conv=notrunc status=none',
      });
    });

    it('copies a folder, or what it holds, with diffs', async () => {
      const project = withFiles(
        [
          { copy: { src: 'site', dest: '/srv/t/whole', owner: 'ops', directory_mode: '0750', local_follow: false } },
          { copy: { src: 'site/', dest: '/srv/t/inside' } },
        ],
        { 'site/a': 'one\n', 'site/sub/.b': 'two\n' },
      );
      symlinkSync('a', join(project.folder, 'roles/test/files/site/link'));
      const { plan } = await converges(project, {
        state: 'find whole/site inside -printf "%p %y %m %u\\n" | sort; cat inside/sub/.b',
        expected: [
          ...['inside d 755 root', 'inside/a f 644 root', 'inside/link f 644 root', 'inside/sub d 755 root'],
          ...[
            'inside/sub/.b f 644 root',
            'whole/site d 750 ops',
            'whole/site/a f 644 ops',
            'whole/site/link l 777 root',
          ],
          ...['whole/site/sub d 750 ops', 'whole/site/sub/.b f 644 ops', 'two'],
        ].join('\n'),
        drift: 'echo owt >inside/sub/.b; chmod 777 whole/site/sub; chown root whole/site/a',
      });
      assert.match(plan.stdout, /\+two/);
    });

    it('copies many files of any bytes together, and then only those that differ', async () => {
      const names = Array.from({ length: 1200 }, (_, i) => `d${i % 7}/-f ${String(i).padStart(4, '0')}'`).sort();
      const contents = names.map((_, i) => Buffer.concat([Buffer.from(i % 2 ? '-%s\\1' : ''), randomBytes(i)]));
      const files = Object.fromEntries(names.map((name, i) => [`many/${name}`, contents[i]]));
      const project = withFiles([{ copy: { src: 'many/', dest: '/srv/t' } }], files);
      await converges(project, {
        state: 'ls -A | wc -l; cat ./*/* | sha256sum',
        expected: `7\n${sha256(Buffer.concat(contents))}  -`,
        drift: 'chmod 600 d1/*; chown ops d1/*; truncate -s 0 d1/*',
      });
      assert.equal(await sh('stat -c "%a %U" d1/* | sort -u'), '600 ops');
      await sh(`rm "d3/-f 0003'"`);
      assert.deepEqual((await project.apply()).changes, ["create /srv/t/d3/-f 0003'"]);
    });

    it("copies the host's own files and folders, and a private one stays private", async () => {
      await sh(
        'mkdir -p src/sub; seq 20 | split -l 1 - src/sub/; ln -s sub src/link; seq 400000 >key; chmod 600 key; chmod 700 src/sub',
      );
      const tasks = [
        { copy: { src: '/srv/t/src/', dest: '/srv/t/to', remote_src: true } },
        { copy: { src: '/srv/t/key', dest: '/srv/t/new/', remote_src: true, directory_mode: '0750' } },
      ];
      await converges(roleProject(lab, tasks), {
        state: 'diff -r --no-dereference src to && cmp key new/key && stat -c %a to/sub new new/key',
        expected: '700\n750\n600',
        drift: 'echo 0 >src/sub/aa; echo 0 >>key',
      });
    });
  });

  describe('fetch', () => {
    it('brings files to the controller, as private as they were', async () => {
      await sh('head -c 2500000 /dev/urandom >private; chmod 640 private; echo a >public');
      const project = roleProject(lab, [
        { fetch: { src: '/../../srv/t/private', dest: 'out' } },
        { fetch: { src: '/srv/t/public', dest: 'out/', flat: true } },
        { fetch: { src: '/srv/t/none', dest: 'out', fail_on_missing: false } },
      ]);
      const local = (name) => join(project.folder, 'out', name);
      await project.plan({ status: 2 });
      assert.ok(!existsSync(local('')));

      assert.equal((await project.apply()).summary.changed, 2);
      assert.equal(`${sha256(readFileSync(local('h1/srv/t/private')))}  -`, await sh('sha256sum <private'));
      assert.equal(statSync(local('h1/srv/t/private')).mode & 0o777, 0o600);
      assert.equal((await project.apply()).summary.changed, 0);

      await sh('echo b >public');
      assert.equal((await project.apply()).summary.changed, 1);
      assert.equal(readFileSync(local('public'), 'utf8'), 'b\n');
    });

    it('keeps private a file that only its folder protects', async () => {
      await sh('mkdir -m 700 shut; echo a >shut/file; ln -s shut/file link');
      const project = roleProject(lab, [{ fetch: { src: '/srv/t/link', dest: 'copy', flat: true } }]);
      await project.apply();
      assert.equal(statSync(join(project.folder, 'copy')).mode & 0o777, 0o600);
    });
  });

  describe('unarchive', () => {
    const pack =
      'mkdir -p app/bin out; echo run >app/bin/tool; chmod 755 app/bin/tool; echo doc >app/README; ln -s bin/tool app/link';

    it("unpacks the controller's archive, and again when files or the archive change", async () => {
      const unarchive = {
        src: 'app.tgz',
        dest: '/srv/t',
        owner: 'ops',
        exclude: 'README',
        extra_opts: '--strip-components=1',
      };
      const project = withFiles([{ unarchive }], { '.keep': '' });
      const locally = (script) =>
        execFileSync('sh', ['-ec', script], { cwd: join(project.folder, 'roles/test/files') });
      locally(`${pack}; tar -czf app.tgz app`);
      await converges(project, {
        state: 'find . -printf "%p %m %u\\n" | sort; cat link',
        expected: '. 755 root\n./bin 755 ops\n./bin/tool 755 ops\n./link 777 ops\nrun',
        drift: 'cp -p bin/tool was; echo nur >bin/tool; touch -r was bin/tool; rm was',
      });
      locally('echo newer >app/bin/tool; tar -czf app.tgz app');
      await project.apply();
      assert.equal(await sh('cat link'), 'newer');
    });

    it('unpacks a zip on the host, once unzip is there', async () => {
      await sh(`${pack}; python3 -m zipfile -c app.zip app; chown ops out`);
      const unarchive = { src: '/srv/t/app.zip', dest: '/srv/t/out', remote_src: true };
      const project = roleProject(lab, [{ unarchive, become_user: 'ops' }]);
      assert.match((await project.apply({ status: 1 })).story, /unzip is not installed/);
      await sh('apt-get update -qq && apt-get install -qq unzip');
      await converges(project, {
        state: 'ls -A out; stat -c "%a %U" out/app/bin/tool',
        expected: 'app\n755 ops',
        drift: 'chmod 644 out/app/bin/tool',
      });
    });

    it('downloads an archive only when something is to change, and keeps a linked folder', async () => {
      const url = 'https://files.lab.test/app.tgz';
      await lab.publish(url, Buffer.from(await sh(`${pack}; tar -cz -C app bin | base64`), 'base64'));
      await sh('mkdir -p out/usr/bin; ln -s usr/bin out/bin');
      await converges(roleProject(lab, [{ unarchive: { src: url, dest: '/srv/t/out', remote_src: true } }]), {
        state: 'readlink out/bin; cat out/usr/bin/tool',
        expected: 'usr/bin\nrun',
        drift: 'rm out/bin/tool',
      });
      assert.equal(lab.downloads().filter((line) => line.includes('app.tgz')).length, 2);
    });

    it('brings read-only folders, new or not, for an account that is not root', async () => {
      await sh(`mkdir -p from/old/deep from/new/deep to/old; touch from/old/deep/a from/new/deep/b from/new/c
        chmod -R a=rX from; tar -cf all.tar -C from old new; chown -R ops to`);
      const task = { unarchive: { src: '/srv/t/all.tar', dest: '/srv/t/to', remote_src: true }, become: false };
      const project = roleProject(lab, [task]);
      await project.apply();
      assert.deepEqual((await sh('cd to; find . -mindepth 1 -printf "%P %m\\n" | sort')).split('\n'), [
        ...['new 555', 'new/c 444', 'new/deep 555', 'new/deep/b 444'],
        ...['old 755', 'old/deep 555', 'old/deep/a 444'],
      ]);
      assert.equal((await project.apply()).summary.changed, 0);
    });

    it('changes nothing when the archive is broken', async () => {
      await sh('mkdir out; seq 100000 >f; tar -cz f | head -c 50000 >cut.tgz');
      await roleProject(lab, [{ unarchive: { src: '/srv/t/cut.tgz', dest: '/srv/t/out', remote_src: true } }]).apply({
        status: 1,
      });
      assert.equal(await sh('ls -A out'), '');
    });
  });
});
