import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { needs, onPath } from '../support/browser.js';
import { labSsh, roleProject } from '../support/project.js';
import { Terminal } from '../support/terminal.js';

const GATE = 'until [ -e /tmp/go ]; do sleep 0.1; done';
/** What only the live view draws. */
const LIVE = /[━┄]/;

describe('a run on a terminal', () => {
  needs('tmux', onPath('tmux'));
  const lab = useLab({ hosts: 2 });
  const everywhere = (script) => Promise.all([1, 2].map((i) => lab.sh(i, script)));
  let terminal;

  beforeEach(() => everywhere('rm -f /tmp/go /tmp/made'));
  afterEach(() => terminal?.close());

  it('shows what each host does or waits for, through resizes, and leaves only what matters', async () => {
    const name = `Slow ${'and wordy '.repeat(12)}`;
    const tasks = [
      { name: 'Quick', copy: { dest: '/tmp/made', content: '' } },
      { name, id: 'slow', shell: GATE, when: 'inventory_hostname == "h1"' },
      {
        name: 'Broken',
        needs: [{ task: 'slow', hosts: 'h1' }],
        shell: String.raw`printf 'no \033[2J%s\n' luck; false`,
      },
    ];
    terminal = await Terminal.open(roleProject(lab, tasks, { hosts: 2 }), { columns: 200, env: { NO_COLOR: '1' } });
    // What narrowing pushes off the window's top is out of any program's reach.
    terminal.type('seq 12; kprov apply inventory.yml');
    await terminal.shows(/^changed +h1, h2 +Quick\n[^]*^▸ h1 .* \d s +Slow and .*\n· h2 .* \d s +waits for h1: Slow/m);
    for (const columns of [80, 50, 120]) {
      terminal.resize(columns, 24);
      await terminal.shows(new RegExp(`^(?=.{${columns - 1}}$)▸ h1 .*…\n· h2 .*…$`, 'm'));
    }
    assert.ok(!terminal.text({ colours: true }).includes('\x1b'), 'there is colour in spite of NO_COLOR');
    await everywhere('touch /tmp/go');
    const text = await terminal.finished();
    assert.doesNotMatch(text, LIVE);
    assert.match(text, /\n11\n12\nchanged /);
    assert.equal(text.match(/^ +\| no .*luck$/gm).length, 1);
    assert.match(text, /^failed +h1, h2 +Broken\n[^]*^Apply: 3 changed.*\n.*h1, h2\nFull log: ~\/.*\nNext: fix/m);
  });

  it('makes room for a question, and ends tidily at Ctrl-C', async () => {
    const hosts = { h1: lab.address(1), h2: lab.address(2) };
    const inventory = { ssh: { ...labSsh(lab), known_hosts: './known' }, roles: ['test'], hosts };
    const project = roleProject(lab, [{ name: 'Slow', shell: GATE }], { files: { 'inventory.yml': inventory } });
    terminal = await Terminal.open(project);
    terminal.type('kprov apply inventory.yml');
    for (let text = ''; !/▸ h1 .*Slow\b.*\n▸ h2 .*Slow\b/.test(text);) {
      text = await terminal.shows(/\[y\/N\]$|▸ h1 .*Slow\b.*\n▸ h2 .*Slow\b/);
      if (!text.endsWith('[y/N]')) continue;
      assert.doesNotMatch(text, LIVE);
      terminal.type('y');
    }
    terminal.press('C-c');
    const text = await terminal.finished();
    await everywhere('touch /tmp/go');
    assert.doesNotMatch(text, LIVE);
    assert.match(text, /\[y\/N\] y\n[^]*interrupted during "Slow"[^]*^Interrupted: 0 changed[^]*^Next: run the same/m);
  });
});
