import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { useLab } from '../lab/hooks.js';
import { Project, roleProject } from '../support/project.js';

/** The hosts have neither getfacl nor getfattr. `acl KIND PATH...` lets nobody read; `show` prints all attributes. */
const TOOL = `#!/usr/bin/python3
import os, struct, sys
verb, *paths = sys.argv[1:]
if verb == 'acl':
    entries = [(1, 7, -1), (2, 4, 65534), (4, 0, -1), (16, 5, -1), (32, 0, -1)]
    value = struct.pack('<I', 2) + b''.join(struct.pack('<HHi', *entry) for entry in entries)
    for path in paths[1:]: os.setxattr(path, 'system.posix_acl_' + paths[0], value)
for path in paths if verb == 'note' else []: os.setxattr(path, 'user.note', b'kept')
for path in paths if verb == 'show' else []:
    s = os.stat(path)
    print(path, oct(s.st_mode), s.st_uid, s.st_gid, s.st_nlink, *sorted(n + '=' + os.getxattr(path, n).hex() for n in os.listxattr(path)))
`;
const HOSTS = [1, 2];
const FILLERS = Array.from({ length: 20 }, (_, i) => `filler${i}`);

describe("writing files, with GNU's coreutils and with uutils", function () {
  this.timeout(120_000);
  const lab = useLab({ hosts: ['debian13', 'ubuntu'] });
  const onEach = (script, options) => Promise.all(HOSTS.map((i) => lab.sh(i, `set -e; cd /srv; ${script}`, options)));
  const assertPrints = async (script, expected) => assert.deepEqual(await onEach(script), [expected, expected]);
  const project = (tasks, files = {}) =>
    roleProject(lab, tasks, {
      hosts: 2,
      files: Object.fromEntries(Object.entries(files).map(([name, text]) => [`roles/test/files/${name}`, text])),
    });
  const failures = async (run) =>
    (await run.apply({ status: 1 })).tasks
      .filter(({ status }) => status === 'failed')
      .map(({ message, detail, hint }) => [message, detail, hint].join('\n'));
  const assertFails = async (run, pattern) =>
    assert.deepEqual(
      (await failures(run)).map((text) => pattern.test(text) || text),
      [true, true],
    );

  before(() => onEach('cat >/usr/local/bin/attrs; chmod +x /usr/local/bin/attrs', { input: TOOL }));

  describe('over files that exist', () => {
    const names = ['acl', 'capable', 'linked', 'mounted', 'plain'];
    const ways = {
      content: names.map((name) => ({
        copy: { content: 'new\n', dest: `/srv/content/${name}`, validate: 'test -s %s' },
      })),
      edit: names.map((name) => ({ replace: { path: `/srv/edit/${name}`, regexp: 'older', replace: 'new' } })),
      download: names.map((name) => ({
        get_url: { url: 'file:///srv/new', dest: `/srv/download/${name}`, force: true },
      })),
      large: names.map((name) => ({ copy: { src: 'large', dest: `/srv/large/${name}` } })),
      folder: [{ copy: { src: 'folder/', dest: '/srv/folder' } }],
      archive: [{ unarchive: { src: '/srv/new.tar', dest: '/srv/archive', remote_src: true } }],
    };
    const files = {
      large: `new\n${'-'.repeat(2 ** 20)}`,
      ...Object.fromEntries([...names, ...FILLERS].map((name) => [`folder/${name}`, 'new\n'])),
    };
    const attributes = (way) => onEach(`cd ${way}; attrs show ${names.join(' ')}`);
    const original = {};
    let story;

    before(async () => {
      await onEach(`echo new >new; for way in ${Object.keys(ways).join(' ')}; do (mkdir $way; cd $way
        for name in ${names.join(' ')} real; do echo older >$name; done
        mount --bind real mounted; ln linked other; chown ops:ops ./*; chmod 640 plain; chmod 4750 capable linked
        attrs acl access acl linked mounted; attrs note ${names.join(' ')}
        for name in capable linked mounted; do setcap cap_net_raw+p $name; done
        attrs acl default .); done
        mkdir packed; for name in ${names.join(' ')}; do cp new packed/$name; chown ops:ops packed/$name
          chmod --reference=archive/$name packed/$name; done; tar -cf new.tar -C packed ${names.join(' ')}`);
      for (const way of Object.keys(ways)) original[way] = await attributes(way);
      const tasks = Object.values(ways).flatMap((some) => some.map((task) => ({ ...task, ignore_errors: true })));
      const result = await project(tasks, files).apply();
      story = result.story;
    });

    for (const way of Object.keys(ways)) {
      it(`${way}: keeps capabilities, extended attributes, the ACL or its absence, and hard links`, async () => {
        assert.deepEqual(await attributes(way), original[way]);
        const heads = await onEach(
          `cd ${way}; head -qn1 ${names.join(' ')} other real | uniq; ls -A | sed -n /kprov/p`,
        );
        assert.deepEqual(heads, ['new', 'new'], story);
      });
    }

    it('keeps the ACL under a new mode, and gives a backup no access that the file lacked', async () => {
      await project([
        { copy: { content: 'newer', dest: '/srv/content/acl', mode: '0740' } },
        { copy: { content: 'newer', dest: '/srv/content/plain', backup: true } },
      ]).apply();
      for (const shown of await onEach('cd content; attrs show acl plain.*~')) {
        assert.match(shown, /^acl 0o100740 .*posix_acl_access=.*\nplain\S+ 0o100640 \d+ \d+ 1 user.note=\w+$/);
      }
    });

    it('refuses to give two names of one file different content', async () => {
      await onEach('mkdir twins; echo a >twins/a; ln twins/a twins/b');
      const run = project([{ copy: { src: 'twins', dest: '/srv' } }], { 'twins/a': 'a\n', 'twins/b': 'b\n' });
      await assertFails(run, /are one file, but their sources differ/);
    });
  });

  it("gives new files their own folder's group and default ACL", async () => {
    await onEach(
      'mkdir -p tree/shared tree/closed; chgrp ops tree/shared; chmod g+s tree/shared; attrs acl default tree',
    );
    const files = Object.fromEntries(['shared/f', 'closed/f', 'f', ...FILLERS].map((name) => [`tree/${name}`, 'new']));
    const tasks = [{ copy: { src: 'tree', dest: '/srv' } }, { copy: { content: '', dest: '/srv/tree/shared/g' } }];
    await project(tasks, files).apply();
    await assertPrints(
      'cd tree; stat -c %G shared/f shared/g closed/f; attrs show f shared/f closed/f | grep posix_acl | cut -c1',
      'ops\nops\nroot\nf',
    );
  });

  it('leaves a mount point as it was when the disk is full', async () => {
    await onEach(`mkdir small; mount -t tmpfs -o size=64k tmpfs small; seq 1000 >small/real; touch mounted
      mount --bind small/real mounted; setcap cap_net_raw+p mounted; cat /dev/zero >small/ballast 2>/dev/null || :`);
    const state = () => onEach('attrs show mounted; stat -c %y mounted; cksum <mounted; ls -A');
    const before = await state();
    const blockinfile = { path: '/srv/mounted', block: 'x'.repeat(20_000), insertbefore: 'BOF', mode: '0600' };
    await assertFails(project([{ blockinfile }]), /No space left on device[^]*keeps its old content/);
    assert.deepEqual(await state(), before);
  });

  it('edits again when another program has written to the file meanwhile', async () => {
    await onEach('echo first >shared');
    const validate = `sh -c 'grep -q second /srv/shared || echo second >>/srv/shared' %s`;
    await project([{ lineinfile: { path: '/srv/shared', line: 'third', validate } }]).apply();
    await assertPrints('cat shared', 'first\nsecond\nthird');
  });

  it('does not edit what an interrupted write in place may have left', async () => {
    await onEach('echo half >torn; echo whole >.torn.kprov-undo');
    await assertFails(project([{ lineinfile: { path: '/srv/torn', line: 'x' } }]), /old content is in \/srv\/.torn/);
  });

  it('refuses a file that is too large without reading it, and reads the others', async () => {
    await onEach('truncate -s 1800M huge; truncate -s 180M big; touch -a -d @1 huge big');
    const edit = (path) => ({ lineinfile: { path, line: 'x', create: true }, ignore_errors: true });
    const { tasks } = await project(['/srv/huge', '/srv/big', '/srv/little'].map(edit)).apply();
    assert.equal(tasks.filter(({ message }) => /larger than 32 MiB/.test(message)).length, 4);
    await assertPrints('stat -c %X huge big; cat little', '1\n1\nx');
  });

  it('names a file of a copied folder whose name is not UTF-8', async () => {
    const run = project([{ copy: { src: 'site', dest: '/srv' } }], { 'site/a': '' });
    writeFileSync(Buffer.from(join(run.folder, 'roles/test/files/site/caf\xe9'), 'latin1'), '');
    const { status, stdout, stderr } = await run.run(['validate', 'inventory.yml']);
    assert.notEqual(status, 0);
    assert.match(stdout + stderr, /site holds the name "caf\\xe9", which is not valid UTF-8/);
  });

  it('has each change on disk when its task ends, and syncs no other file', async () => {
    // A copy of a mounted disk's image holds what the disk would after a power cut.
    const image = join(new Project().folder, 'disk.img');
    execFileSync('mkfs.ext4', ['-q', image, '8M']);
    await onEach(
      `gzip -d >disk.img; mknod /dev/loop-control c 10 237; for n in $(seq 0 31); do mknod /dev/loop$n b 7 $n; done
      mkdir disk cut unpacked; mount -o loop,commit=300 disk.img disk; mkdir disk/sub unpacked/sub unpacked/fresh
      cd disk; echo old | tee edited linked gone >private; ln linked other; sync -f .; cd ..
      echo new | tee unpacked/sub/f >unpacked/fresh/f; tar -cf unpacked.tar -C unpacked sub fresh
      mkdir -p across/sub; mount --bind disk/sub across/sub`,
      { input: gzipSync(readFileSync(image)) },
    );
    const steps = [
      [{ copy: { content: 'new', dest: '/srv/disk/created' } }, 'cat created', 'new'],
      [{ lineinfile: { path: '/srv/disk/edited', line: 'new' } }, 'tail -n1 edited', 'new'],
      [{ lineinfile: { path: '/srv/disk/linked', line: 'new' } }, 'tail -n1 other; ls -A | sed -n /undo/p', 'new'],
      [{ file: { path: '/srv/disk/private', mode: '0600' } }, 'stat -c %a private', '600'],
      [{ file: { path: '/srv/disk/gone', state: 'absent' } }, '[ -e gone ] || echo gone', 'gone'],
      [{ file: { path: '/srv/disk/a/b', state: 'directory' } }, 'ls a', 'b'],
      [{ file: { path: '/srv/disk/link', src: 'a', state: 'link' } }, 'readlink link', 'a'],
      [{ copy: { src: 'many', dest: '/srv/disk' } }, 'cat many/* | wc -l', '20'],
      [{ unarchive: { src: '/srv/unpacked.tar', dest: '/srv/across', remote_src: true } }, 'cat sub/f', 'new'],
      [{ unarchive: { src: '/srv/unpacked.tar', dest: '/srv/disk', remote_src: true } }, 'cat fresh/f', 'new'],
    ];
    const tasks = steps.flatMap(([task], i) => [
      { shell: `echo unsynced >/srv/disk/bystander${i}` },
      task,
      { command: `cp /srv/disk.img /srv/cut${i}.img` },
    ]);
    await project(tasks, Object.fromEntries(FILLERS.map((name) => [`many/${name}`, 'new\n']))).apply();
    const looks = steps.map(
      ([, look], i) =>
        `mount -o loop cut${i}.img cut; (cd cut; ${look}; echo; cat bystander${i}) 2>/dev/null | xargs; umount cut`,
    );
    await assertPrints(looks.join('\n'), steps.map(([, , expected]) => expected).join('\n'));
  });
});
