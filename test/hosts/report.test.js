import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { useLab } from '../lab/hooks.js';
import { CHROMIUM, launchBrowser, needs } from '../support/browser.js';
import { roleProject } from '../support/project.js';

const MARKUP = `</pre><img src="picture.png"><script>document.title='scripted'</script> & "so on"`;

describe('--report', () => {
  needs('chromium', CHROMIUM);
  const lab = useLab({ hosts: 2 });
  let browser;

  before(async () => (browser = await launchBrowser()));
  after(() => browser?.close());

  async function open(project) {
    const page = await browser.newPage();
    const requests = [];
    page.on('request', (request) => requests.push(request.url()));
    await page.goto(pathToFileURL(join(project.folder, 'run.html')).href);
    assert.deepEqual(requests, [page.url()]);
    return { page, section: (name) => page.getByRole('region', { name, exact: true }) };
  }

  it("shows a failed run's timeline, critical path, diffs and failures, with hosts' text as text", async () => {
    await Promise.all([1, 2].map((i) => lab.exec(i, 'cat >/tmp/text; echo size=1 >/tmp/conf', { input: MARKUP })));
    const tasks = `
- { name: Configure, copy: { dest: /tmp/conf, content: "size=2\\n" }, notify: restart }
- meta: flush_handlers
- { name: Confide, copy: { dest: /tmp/secret, content: "{{ secret }}" } }
- { name: Slow, id: slow, command: sleep 0.5, when: inventory_hostname == "h2" }
- { command: cat /tmp/text, register: text }
- name: "{{ text.stdout }}"
  shell: cat /tmp/text /tmp/secret; false
  no_log: false
  needs: [{ task: slow, hosts: h2 }]
`;
    const files = {
      'group_vars/all.yml': 'secret: !env SECRET',
      'roles/test/handlers/main.yml': [{ name: 'restart', systemd: { name: 'systemd-journald', state: 'restarted' } }],
      'run.html': 'an earlier report',
    };
    const project = roleProject(lab, tasks, { hosts: 2, files });
    await project.apply({ args: ['--report', 'run.html'], env: { SECRET: 'hunter2' }, status: 1 });
    const path = join(project.folder, 'run.html');
    assert.equal(statSync(path).mode & 0o777, 0o600);
    assert.doesNotMatch(readFileSync(path, 'utf8'), /hunter2/);

    const { page, section } = await open(project);
    assert.equal(await page.title(), 'Apply of inventory.yml: failed');
    assert.equal(await page.locator('img, script').count(), 0);
    assert.equal(await section('Failures').locator('h3').innerText(), `failed ${MARKUP} h1, h2`);
    assert.equal(await section('Failures').locator('pre').innerText(), `${MARKUP}********`);
    assert.deepEqual(await section('Changes').locator('.diff mark').allInnerTexts(), ['1', '2']);
    assert.match(await section('Restarts and drains').innerText(), /h1, h2\s+restart systemd-journald/);
    assert.match(await section('Critical path').innerText(), /h2\s+Slow\s/);
    assert.deepEqual(await page.locator('.host .name').allInnerTexts(), ['h1', 'h2']);
    await page.locator('.host .bar[title^="h2: Slow"]').click();
    assert.match(await page.locator(':target h3').innerText(), /changed Slow h2/);
  });

  it('is written when the run is interrupted, or the input is wrong', async () => {
    const project = roleProject(lab, [
      { name: 'Endless', shell: 'touch /tmp/in; until rm /tmp/go; do sleep 0.1; done' },
    ]);
    const child = project.start(['apply', 'inventory.yml', '--report', 'run.html']);
    await lab.sh(1, 'until [ -e /tmp/in ]; do sleep 0.05; done');
    child.kill('SIGINT');
    assert.equal((await child.result).status, 130);
    await lab.sh(1, 'touch /tmp/go');
    const { page, section } = await open(project);
    assert.match(await page.title(), /interrupted$/);
    assert.match(await section('Notes').innerText(), /h1\s+interrupted during "Endless"/);

    project.write({ 'roles/test/tasks/main.yml': '- debug: { msg: "{{ missing }}" }' });
    await project.apply({ args: ['--report', 'run.html'], status: 3 });
    assert.match(await (await open(project)).section('Error').innerText(), /main.yml:1.*missing/);
  });
});
