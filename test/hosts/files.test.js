import assert from 'node:assert/strict';
import { quote } from '../../src/remote/script.ts';
import { useLab } from '../lab/hooks.js';
import { assertConverges, roleProject } from '../support/project.js';

const ODD_NAME = `-it's a "naïve" $(name) \\ *\n`;

describe('file modules', function () {
  this.timeout(60_000);
  const lab = useLab({ hosts: 1 });
  beforeEach(() => lab.sh(1, 'rm -rf /srv/t; mkdir /srv/t'));

  const inFolder = (script) => `cd /srv/t; ${script}`;
  const sh = (script) => lab.sh(1, inFolder(script));
  const converges = (tasks, { state, drift, expected, files }) =>
    assertConverges(roleProject(lab, tasks, { files }), { state: inFolder(state), drift: inFolder(drift), expected });
  const failure = async (task) => JSON.stringify((await roleProject(lab, [task]).apply({ status: 1 })).failure);
  const holds = (...that) => ({ assert: { that } });

  describe('file', () => {
    it('makes folders, giving each new one the attributes', () =>
      converges([{ file: { path: '/srv/t/a/b/', state: 'directory', owner: 'ops', group: 'ops', mode: '0750' } }], {
        state: 'stat -c "%a %U:%G" . a a/b',
        expected: '755 root:root\n750 ops:ops\n750 ops:ops',
        drift: 'chmod 2777 a/b; chown root a/b',
      }));

    it('recurses with a symbolic mode, and not through links', async () => {
      await sh('mkdir -p d/e; touch d/e/f d/x outside; chmod 700 d/x; ln -s ../outside d/link');
      await converges([{ file: { path: '/srv/t/d', recurse: true, owner: 'ops', mode: 'u=rwX,g=rX,o=' } }], {
        state: 'stat -c "%a %U" d d/e d/e/f d/x d/link outside',
        expected: '750 ops\n750 ops\n640 ops\n750 ops\n777 ops\n644 root',
        drift: 'chmod 666 d/e/f',
      });
    });

    it('makes symbolic and hard links', async () => {
      await sh('echo x >real; mkdir other');
      const tasks = [
        { file: { path: '/srv/t/soft', src: 'real', state: 'link' } },
        { file: { path: '/srv/t/hard', src: '/srv/t/real', state: 'hard', force: true } },
        { file: { path: '/srv/t/loose', src: ODD_NAME, state: 'link', force: true, follow: false, owner: 'ops' } },
      ];
      await converges(tasks, {
        state: 'readlink soft; stat -c %h real; stat -c %U loose; ls -A other',
        expected: 'real\n2\nops',
        drift: 'ln -sfn other soft; rm hard; echo y >hard; chown -h root loose',
      });
    });

    it('removes files, folders and links, but not what a link leads to', async () => {
      const litter = `mkdir -p keep d/e; touch keep/f ./${quote(ODD_NAME)}; ln -s keep link; ln -s loop loop`;
      await sh(litter);
      const tasks = ['d', 'link/', 'loop', ODD_NAME].map((name) => ({
        file: { path: `/srv/t/${name}`, state: 'absent' },
      }));
      await converges(tasks, { state: 'find . | sort', expected: '.\n./keep\n./keep/f', drift: litter });
    });

    it("touches a file in the task user's home", () => {
      const file = {
        path: '~/touched',
        state: 'touch',
        mode: '0600',
        modification_time: 'preserve',
        access_time: 'preserve',
      };
      return converges([{ file, become_user: 'ops' }], {
        state: 'stat -c "%a %U" /home/ops/touched',
        expected: '600 ops',
        drift: 'rm /home/ops/touched',
      });
    });

    it('says why it cannot', async () => {
      await sh('touch plain; mkdir -m 700 closed');
      assert.match(await failure({ file: { path: '/srv/t/none', mode: '0600' } }), /none does not exist/);
      assert.match(
        await failure({ file: { path: '/srv/t/plain/d', state: 'directory' } }),
        /plain exists and is not a folder/,
      );
      assert.match(await failure({ file: { path: '/srv/t/plain', src: '/etc', state: 'link' } }), /force: true/);
      assert.match(
        await failure({ file: { path: '/srv/t/closed/f', state: 'absent' }, become: false }),
        /Permission denied/,
      );
    });
  });

  describe('writing', () => {
    it('copies content to any name', () =>
      converges([{ copy: { content: 'héllo\n', dest: `/srv/t/${ODD_NAME}`, mode: '4750', owner: 'ops' } }], {
        state: `ls -Aq | wc -l; stat -c "%a %U" ./${quote(ODD_NAME)}; cat ./${quote(ODD_NAME)}`,
        expected: '1\n4750 ops\nhéllo',
        drift: `echo hèllo >./${quote(ODD_NAME)}`,
      }));

    it('renders a template through a link, keeping owner and mode', async () => {
      await sh('echo old >real; chown ops:ops real; chmod 664 real; ln -s real link');
      const { plan } = await converges([{ template: { src: 'a.conf', dest: '/srv/t/link' } }], {
        files: { 'roles/test/templates/a.conf': 'host {{ inventory_hostname }}\n' },
        state: 'readlink link; stat -c "%a %U:%G" real; cat real',
        expected: 'real\n664 ops:ops\nhost h1',
        drift: 'echo more >>real',
      });
      assert.match(plan.tasks[0].changes[0].diff, /-old\n\+host h1/);
    });

    it('replaces a link when told not to follow it, and leaves what exists without force', async () => {
      await sh('echo old >real; ln -s real link');
      await roleProject(lab, [
        { copy: { content: 'new', dest: '/srv/t/link', follow: false } },
        { copy: { content: 'new', dest: '/srv/t/real', force: false, mode: '0600' } },
      ]).apply();
      assert.equal(
        await sh('stat -c "%F %a" link real; cat real link'),
        'regular file 644\nregular file 644\nold\nnew',
      );
    });

    it('rewrites a file that is a mount point', async () => {
      await sh('echo a >real; touch mounted; mount --bind real mounted');
      try {
        await roleProject(lab, [{ lineinfile: { path: '/srv/t/mounted', line: 'b', mode: '0640' } }]).apply();
        assert.equal(await sh('cat real; stat -c %a real; ls -A'), 'a\nb\n640\nmounted\nreal');
      } finally {
        await sh('umount mounted');
      }
    });

    it('validates before it replaces, and keeps a backup', async () => {
      await sh('echo old >f');
      const copy = { dest: '/srv/t/f', validate: "grep -q 'is good' %s", backup: true };
      assert.match(await failure({ copy: { ...copy, content: 'is bad' } }), /validation failed/);
      assert.equal(await sh('ls -A; cat f'), 'f\nold');
      await roleProject(lab, [
        { copy: { ...copy, content: 'is good' }, register: 'copied' },
        { copy: { src: '{{ copied.backup_file }}', dest: '/srv/t/saved', remote_src: true } },
      ]).apply();
      assert.equal(await sh('cat saved f'), 'old\nis good');
    });

    it('hides the diff of a private file', async () => {
      const plan = await roleProject(lab, [{ copy: { content: 'hush', dest: '/srv/t/f', mode: '0640' } }]).plan();
      assert.doesNotMatch(plan.stdout, /hush/);
    });

    it('names a missing folder', async () => {
      assert.match(
        await failure({ copy: { content: '', dest: '/srv/t/no/f' } }),
        /the folder \/srv\/t\/no\/ does not exist/,
      );
    });
  });

  describe('editing', () => {
    const original = String.raw`printf 'caf\351=1\r\nport=1\r\nswap on\r\nlast' >f`;
    const edits = {
      lineinfile: [{ regexp: '^port=', line: 'port=2' }, 'cafM-i=1^M\nport=2^M\nswap on^M\nlast'],
      blockinfile: [
        { block: 'x', marker: '#{mark}', insertafter: '^port' },
        'cafM-i=1^M\nport=1^M\n#BEGIN^M\nx^M\n#END^M\nswap on^M\nlast',
      ],
      replace: [{ regexp: '^(?P<line>swap.*)$', replace: '#\\g<line>' }, 'cafM-i=1^M\nport=1^M\n#swap on^M\nlast'],
    };
    for (const [module, [params, expected]] of Object.entries(edits)) {
      it(`${module} keeps Latin-1, CRLF and an unended last line`, async () => {
        await sh(original);
        const tasks = [{ [module]: { path: '/srv/t/f', ...params } }];
        await converges(tasks, { state: 'cat -v f; echo .', expected: `${expected}.`, drift: original });
      });
    }

    it('plans several tasks on one new file as apply runs them', async () => {
      const path = '/srv/t/d/f';
      const project = roleProject(lab, [
        { file: { path: '/srv/t/d', state: 'directory' } },
        { copy: { content: 'a\n', dest: path } },
        { lineinfile: { path, line: 'a' } },
        { lineinfile: { path, line: 'b' } },
        { copy: { content: 'a\nb\n', dest: path } },
        { file: { path, mode: '0600' } },
        { stat: { path }, register: 'f' },
        { file: { path, state: 'absent' }, when: 'f.stat.mode == "0600" and f.stat.size == 4' },
        { file: { path, state: 'absent' } },
      ]);
      const { changes } = await project.plan({ status: 2 });
      assert.equal(changes.length, 5);
      assert.deepEqual(changes, (await project.apply()).changes);
    });

    it('keeps no copy of a large file for each iteration of a loop', async () => {
      await sh("seq -f '%0400g' 10000 >f");
      const loop = Array.from({ length: 40 }, (_, i) => i);
      const project = roleProject(lab, [{ lineinfile: { path: '/srv/t/f', line: 'line {{ item }}' }, loop }]);
      const { changes } = await project.plan({ status: 2, env: { NODE_OPTIONS: '--max-old-space-size=128' } });
      assert.equal(changes.length, 40);
    });
  });

  describe('reading', () => {
    it('stat and slurp report without changing', async () => {
      await sh('printf abc >f; chmod 750 f; ln -s f link; mkfifo pipe');
      const project = roleProject(lab, [
        ...['f', 'link', 'pipe', 'none'].map((name) => ({ stat: { path: `/srv/t/${name}` }, register: name + '_' })),
        { slurp: { src: '/srv/t/link' }, register: 'read' },
        holds('f_.stat.isreg and f_.stat.executable and f_.stat.mode == "0750" and f_.stat.pw_name == "root"'),
        holds('f_.stat.checksum == "a9993e364706816aba3e25717850c26c9cd0d89d"', 'read.content == "YWJj"'),
        holds('link_.stat.islnk and link_.stat.lnk_target == "f" and link_.stat.lnk_source == "/srv/t/f"'),
        holds('pipe_.stat.isfifo', 'not none_.stat.exists'),
      ]);
      await project.plan({ status: 0 });
      assert.equal((await project.apply()).summary.changed, 0);
      assert.match(await failure({ slurp: { src: '/srv/t/none' } }), /does not exist/);
      assert.match(await failure({ slurp: { src: '/srv/t/pipe' } }), /not a regular file/);
    });
  });
});
