import assert from 'node:assert/strict';
import { Writable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import stringWidth from 'string-width';
import { diffLines } from '../../../src/report/diff-lines.ts';
import { nextSteps } from '../../../src/report/next-steps.ts';
import { HostNames } from '../../../src/report/host-names.ts';
import { LiveView } from '../../../src/report/terminal/live-view.ts';
import { terminalReporter } from '../../../src/report/terminal/reporter.ts';
import { TextFitter } from '../../../src/report/terminal/text-fitter.ts';
import { Screen } from '../../../src/report/terminal/screen.ts';
import { FoldedScrollback } from '../../../src/report/terminal/scrollback.ts';

const workers = (count) => Array.from({ length: count }, (_, i) => `w${i + 1}`);
const rosterOf = (names) => new HostNames(names.map((name, i) => ({ name, address: `10.0.0.${i + 1}` })));
const task = (host, name, status, more) => ({
  type: 'task',
  host,
  role: 'r',
  task: name,
  status,
  changes: [],
  ...more,
});
const summaryOf = (mode, counts) => ({
  ...{ type: 'summary', ok: 0, changed: 0, skipped: 0, failed: 0, unreachable: 0, blocked: 0 },
  ...{ mode, interrupted: false, seconds: 1, ...counts },
});

function collector() {
  const stream = new Writable({ write: (chunk, _, done) => done(null, (stream.text += chunk)) });
  return Object.assign(stream, { text: '' });
}

async function piped(mode, hosts, events, { verbose = false, title = 'Run' } = {}) {
  const stream = collector();
  const reporter = await terminalReporter(stream, { mode, title, hostNames: rosterOf(hosts), verbose });
  [...events, summaryOf(mode)].forEach(reporter.onEvent);
  return stream.text;
}

describe('lists of hosts', () => {
  const names = ['cp1', 'cp2', 'w8', 'w9', 'w10', 'w12', 'n08.lan', 'n09.lan', 'n10.lan', 'db'];

  it("have the inventory's order and ranges", () => {
    assert.equal(rosterOf(names).list(names.toReversed()), 'cp1, cp2, w[8:10], w12, n[08:10].lan, db');
  });

  it('count what does not fit', () => {
    assert.equal(rosterOf(names).list(names, 30), 'cp1, cp2, w[8:10] and 5 more');
  });
});

describe('a plan', () => {
  const writing = (host, line) =>
    task(host, 'Config', 'changed', { changes: [{ summary: 'update /c', diff: `@@ -1,1 +1,1 @@\n-old\n+${line}` }] });

  it('folds hosts that differ in nothing but their own name and address', async () => {
    const restart = { changes: [{ summary: 'restart app', disruption: 'restart' }] };
    const events = [
      writing('w1', 'w1 at 10.0.0.1, not w10'),
      task('w1', 'Restart', 'changed', restart),
      writing('w3', 'other'),
      writing('w2', 'w2 at 10.0.0.2, not w10'),
      task('w2', 'Restart', 'changed', restart),
    ];
    assert.equal(
      await piped('plan', workers(3), events),
      `change      w1, w2  Config
    update /c
      @@ -1,1 +1,1 @@
      -old
      +‹host› at ‹address›, not w10

change      w3      Config
    update /c
      @@ -1,1 +1,1 @@
      -old
      +other

change      w1, w2  Restart
    ! restart app

Restarts and drains
  w1, w2  restart app

Run: 0 to change (1.0 s)
`,
    );
  });

  it('keeps a name that all hosts say, and tells twice what happens twice', async () => {
    const text = await piped(
      'plan',
      workers(2),
      ['w1', 'w1', 'w2', 'w2'].map((host) => writing(host, 'join w1')),
    );
    assert.deepEqual(
      text.match(/^change.*|\+join.*/gm),
      Array(2).fill(['change      w1, w2  Config', '+join w1']).flat(),
    );
  });

  it("keeps every host's order, whichever host was faster", async () => {
    const steps = ['w1 first', 'w1 last', 'w2 first', 'w2 between', 'w2 last'];
    const text = await piped(
      'plan',
      workers(2),
      steps.map((step) => task(...step.split(' '), 'changed')),
    );
    assert.deepEqual(text.match(/first|between|last/g), ['first', 'between', 'last']);
  });

  it('only names many unknown tasks, but shows each command that would run', async () => {
    const open = [...'abcdefg'].map((name) => task('w1', name, 'unknown', { message: 'for now, no' }));
    const events = [...open, task('w1', 'Migrate', 'unknown', { message: 'would run migrate' })];
    const text = await piped('plan', ['w1'], events);
    assert.match(text, /Migrate\n +would run migrate\n\nUnknown until .*\n +w1 +a, b, c, d, e, f, g\n/);
    assert.equal((await piped('plan', ['w1'], events, { verbose: true })).match(/for now/g).length, 7);
  });

  it('marks the words in which a line differs from the one that it replaces', () => {
    const marked = (diff) => diffLines(diff).map(({ parts }) => parts[1]);
    assert.deepEqual(marked(' a\n-pods=110 x\n+pods=120 x'), ['', '110', '120']);
    assert.deepEqual(marked('-a=1\n-b=1\n+a=2'), ['', '', '']);
  });
});

describe('an apply in a pipe', () => {
  const failing = (host, words) =>
    task(host, 'Start', 'failed', {
      message: `${host} is stuck`,
      detail: `Jan 02 10:00:${host.length}0 d[${host.slice(1)}]: ${words}`,
    });

  it('tells the same failure once, another one too, and ends with all their hosts', async () => {
    const events = [...workers(199).map((host) => failing(host, 'no disk')), failing('w200', 'no memory')];
    const text = await piped('apply', workers(200), events);
    assert.deepEqual(text.match(/no \w+$/gm), ['no disk', 'no memory']);
    assert.match(text, /^Failed\n +w\[1:200\] +Start\n\nRun: .*\nNot finished on 200 hosts: w\[1:200\]\n$/m);
  });

  it('keeps a failure that the host went on from apart from one that stopped it', async () => {
    const rescued = (host) =>
      task(host, 'Try', 'failed', { message: `no ${host === 'w1'}`, ignored: true, rescued: true });
    const events = [rescued('w1'), rescued('w2'), task('w2', 'Stop', 'failed', { message: 'no' })];
    assert.match(await piped('apply', workers(2), events), /^Failed, and went on\n +w1, w2 +Try\nFailed\n +w2 +Stop/m);
    const headings = (await piped('plan', workers(2), events)).match(/^(ignored|failed) +w\d/gm);
    assert.deepEqual(headings, ['ignored     w1', 'failed      w2', 'failed      w2']);
  });

  it('shows diffs only with -v, and without them says once that a file was updated', async () => {
    const changes = ['+a', '+b'].map((diff) => ({ summary: 'update /c', diff }));
    const events = [task('w1', 'Lines', 'changed', { changes })];
    assert.match(await piped('apply', ['w1'], events), /^changed +w1 +Lines\n +update \/c\n\nChanged/);
    assert.match(await piped('apply', ['w1'], events, { verbose: true }), /\+a\n +update \/c\n +\+b/);
  });

  it('folds notices that come together', async () => {
    const events = workers(200).map((host) => ({ type: 'notice', host, message: `still runs on ${host}` }));
    assert.match(await piped('apply', workers(200), events), /^note +w\[1:200\] +still runs on ‹host›\n\nRun/);
  });
});

describe('the live view', () => {
  const boardOf = (hosts) =>
    new LiveView({ title: 'Apply', planned: false, hostNames: rosterOf(hosts), paint: (_, text) => text, began: 0 });
  const snapshotOf = (hosts, standing) => ({
    phase: 'converge',
    round: 1,
    hosts: hosts.map((host, i) => ({ host, done: 5, total: 10, state: 'working', seconds: i, ...standing(i) })),
  });

  it('has one row for the hosts that do the same, with the failed ones first', () => {
    const hosts = workers(200);
    const liveView = boardOf(hosts);
    liveView.note(task('w200', 'Join', 'failed', { message: 'refused' }));
    const standing = (i) => (i < 50 ? { task: 'Install' } : { state: i < 199 ? 'waiting' : 'ended', waitsFor: 'w1' });
    liveView.frame(snapshotOf(hosts, standing), { columns: 80, rows: 24 }, 1000);
    assert.deepEqual(liveView.frame(snapshotOf(hosts, standing), { columns: 80, rows: 24 }, 5000), [
      '⠋ Apply  ━━━━━━━━━━┄┄┄┄┄┄┄┄┄┄ 50%  5 s  1 host failed',
      '✗ w200                      ━━━━━━━━       Join: refused',
      '▸ w[1:50]                   ━━━━┄┄┄┄ 49 s  Install',
      '· w[51:199]                 ━━━━┄┄┄┄  4 s  waits for w1: Install',
    ]);
  });

  it("fits any window, and lets none of the hosts' control characters through", () => {
    for (const count of [3, 200]) {
      const hosts = workers(count);
      const snapshot = snapshotOf(hosts, (i) => ({ task: `${i}\x1b[2J\r\n\t\x9b${'漢字e\u0301'.repeat(80)}` }));
      for (const [columns, rows] of [
        [200, 50],
        [80, 24],
        [30, 6],
        [5, 3],
      ]) {
        const lines = boardOf(hosts).frame(snapshot, { columns, rows }, 0);
        assert.ok(lines.length < rows && lines.every((line) => stringWidth(line) < columns), lines.join('\n'));
        assert.doesNotMatch(lines.join(''), /\p{Cc}/u);
      }
    }
  });

  it('measures unusual text generously at first, and then exactly', async () => {
    const fitter = new TextFitter();
    assert.equal(fitter.width('é漢'), 4);
    while (fitter.width('é漢') === 4) await nextTurn();
    assert.equal(fitter.clipped('é漢字字', 6), 'é漢字…');
  });

  it("leaves each host's changes behind in their order, also where a task comes twice", () => {
    const trail = new FoldedScrollback({
      hostNames: rosterOf(workers(2)),
      entry: (one, hosts) => `${hosts} ${one.task}`,
    });
    for (const step of ['w1 restart', 'w1 undo', 'w2 restart', 'w1 restart'])
      trail.add(task(...step.split(' '), 'changed'), 0);
    assert.deepEqual(trail.release(), ['w1,w2 restart', 'w1 undo', 'w1 restart']);
  });

  it('writes nothing while a question is open, and loses nothing if it is never answered', () => {
    const stream = collector();
    const screen = new Screen(stream);
    void screen.whilePaused(() => new Promise(() => undefined));
    screen.draw(['frame']);
    screen.print(['line']);
    assert.equal(stream.text, '');
    screen.close();
    assert.equal(stream.text, '\nline\n');
  });
});

describe('what to do next', () => {
  const after = (command, counts, more) =>
    nextSteps({ command, inventory: 'my hosts.yml', roles: new Set(), summary: summaryOf(command, counts), ...more });

  it('follows from the command and how it ended', () => {
    assert.deepEqual(after('plan', { changed: 1 }), ["kprov apply 'my hosts.yml' makes these changes"]);
    assert.match(after('plan', { changed: 1 }, { narrowed: true })[0], /with the same options/);
    assert.match(after('apply', { failed: 1 }, { roles: new Set(['kubernetes']) })[1], /^kprov doctor/);
    assert.deepEqual([after('apply', { changed: 1 }), after('plan', {})], [[], []]);
  });
});
