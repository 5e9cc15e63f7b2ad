import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { labSsh, roleProject } from '../support/project.js';
import { useStage } from '../support/scenes.js';
import { Terminal } from '../support/terminal.js';

/** A user's module that never gives the event loop back. Its sign of life comes late enough for kprov to be listening. */
const stuck = (how) => `import { writeFileSync } from 'node:fs';
  import { execSync } from 'node:child_process';
  export default (kprov) => ({
    params: kprov.fields({}),
    async probe() { await new Promise((go) => setTimeout(go, 500)); writeFileSync('begun', 'yes'); ${how} },
    diff: () => ({}),
  });`;

async function begun({ folder }) {
  const path = join(folder, 'begun');
  while (!existsSync(path) || readFileSync(path, 'utf8') === '') await sleep(50);
  return readFileSync(path, 'utf8').trim();
}

describe('Ctrl-C and SIGTERM end kprov', function () {
  this.timeout(60_000);
  const lab = useStage({ hosts: 1 });
  const children = [];
  afterEach(() => children.splice(0).forEach((child) => child.kill('SIGKILL')));

  async function interrupt(project, signal, args = ['plan', 'inventory.yml', '--json']) {
    const child = project.start(args);
    children.push(child);
    const sign = await begun(project);
    child.kill(signal);
    return { ...(await child.result), signal: child.signalCode, sign };
  }

  it("in a user's module that loops or blocks", async () => {
    const cases = [
      ['SIGINT', 'for (;;) await 0;'],
      ['SIGTERM', "execSync('while kill -0 $PPID; do sleep 0.2; done');"],
    ];
    const ends = cases.map(([signal, how]) =>
      interrupt(roleProject(lab, [{ stuck: {} }], { files: { 'modules/stuck.js': stuck(how) } }), signal),
    );
    for (const { signal, stderr } of await Promise.all(ends)) {
      assert.equal(signal, 'SIGINT');
      assert.match(stderr, /^kprov: interrupted while busy/);
    }
  });

  it('in a long loop that waits for no host, with a summary', async () => {
    const busy = `import { writeFileSync } from 'node:fs';
      export default (kprov) => ({
        params: kprov.fields({}),
        probe() { writeFileSync('begun', 'yes', { flag: 'a' }); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50); },
        diff: () => ({}),
        touchesNoHost: true,
      });`;
    const project = roleProject(lab, [{ busy: {}, loop: '{{ range 5000 }}' }], { files: { 'modules/busy.js': busy } });
    const { status, summary } = await interrupt(project, 'SIGTERM');
    assert.deepEqual([status, summary.interrupted], [130, true]);
  });

  const withSecret = (command) => {
    const inventory = `${JSON.stringify({ ssh: labSsh(lab), roles: ['test'], hosts: { h1: lab.address(1) } }).slice(0, -1)},
      vars: { token: !cmd ${JSON.stringify(command)} } }`;
    return roleProject(lab, [{ debug: {} }], { files: { 'inventory.yml': inventory } });
  };

  for (const args of [['apply'], ['exec', 'h1', 'true']]) {
    it(`in a !cmd of ${args[0]}, which ends too`, async () => {
      const project = withSecret("trap '' TERM; sleep 30 & echo $! >begun; wait");
      const { status, sign: pid } = await interrupt(project, 'SIGTERM', args.toSpliced(1, 0, 'inventory.yml'));
      assert.equal(status, 130);
      assert.match(spawnSync('ps', ['-o', 'stat=', '-p', pid]).stdout.toString(), /^(Z.*\n)?$/);
    });
  }

  describe('and leave the terminal as it was', () => {
    let terminal;
    before(function () {
      if (spawnSync('tmux', ['-V']).error) this.skip();
    });
    afterEach(() => terminal?.close());

    /** An interactive shell would restore the modes itself, so a script compares them. */
    async function assertRestored(project, isReady) {
      const script = `trap : INT; before=$(stty -g); kprov plan inventory.yml
        status=$?; [ "$(stty -g)" = "$before" ] && echo "ended $status, restored" || echo "ended $status, changed"`;
      terminal = await Terminal.open(project.write({ 'try.sh': script }));
      terminal.type('sh try.sh');
      await isReady();
      terminal.press('C-c');
      assert.match(await terminal.shows(/ended \d+/), /ended 130, restored/);
    }

    it('at a prompt', () => {
      const inventory = {
        ssh: { ...labSsh(lab), known_hosts: './known' },
        roles: ['test'],
        hosts: { h1: lab.address(1) },
      };
      const project = roleProject(lab, [{ debug: {} }], { files: { 'inventory.yml': inventory } });
      return assertRestored(project, () => terminal.shows(/\[y\/N\]$/));
    });

    it('at the prompt of a !cmd', () => {
      const project = withSecret('stty -echo </dev/tty; echo yes >begun; read password </dev/tty');
      return assertRestored(project, () => begun(project));
    });

    it('when they have to end it by force', () => {
      const files = { 'modules/stuck.js': stuck("execSync('stty -echo </dev/tty; echo off >off'); for (;;);") };
      const project = roleProject(lab, [{ stuck: {} }], { files });
      return assertRestored(project, async () => {
        while (!existsSync(join(project.folder, 'off'))) await sleep(50);
      });
    });
  });
});
