import assert from 'node:assert/strict';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { roleProject } from '../support/project.js';
import { useStage } from '../support/scenes.js';

const base64 = (text) => Buffer.from(text).toString('base64');
const PASSWORD = 'Vq83kzWp1x';
const env = { LOGIN: JSON.stringify({ user: 'admin', password: PASSWORD }), ODD: 'Kx7q//Zr.9w é' };
const VARS = `login: !env LOGIN
odd: !env ODD
password: '{{ lookup (fromJson login) "password" }}'`;
/** The password, its start after `replace`, its base64, which the header has too, and the parts of the odd one. */
const LEAK = new RegExp(`83kzWp|Vq_3kz|${base64(PASSWORD).slice(0, 8)}|Kx7q|Zr.?9w`, 'i');

const WRITE = `
- name: write
  tags: [write]
  copy:
    dest: /t/conf
    mode: "0644"
    content: |
      password={{ password }}
      header=Basic {{ base64 (concat "admin:" password) }}
      other={{ replace password "8" "_" }}
`;
const EDIT = '- { name: edit, tags: [edit], lineinfile: { path: /t/conf, line: port=80 } }\n';

describe('what is derived from a secret', () => {
  const lab = useStage({ hosts: 1 });
  beforeEach(() => lab.sh(1, 'rm -f /var/lib/kprov/secret-files-v1'));
  const project = (tasks, files) => roleProject(lab, tasks, { files: { 'group_vars/all.yml': VARS, ...files } });
  const diffs = ({ tasks }) => Object.fromEntries(tasks.map(({ task, changes }) => [task, changes.at(-1)?.diff]));

  /** Plans and applies, and looks for leaks in the events, the report and the log. Returns both results. */
  async function runClean(target, options = {}) {
    const args = ['--report', 'run.html', ...(options.args ?? [])];
    const results = [await target.plan({ env, ...options, args })];
    results.push(await target.apply({ env, ...options, args }));
    const logs = join(target.folder, '.local/state/kprov/logs');
    const files = [join(target.folder, 'run.html'), ...readdirSync(logs).map((name) => join(logs, name))];
    const texts = [...results.map(({ stdout, stderr }) => stdout + stderr), ...files.map((file) => readFileSync(file))];
    for (const line of texts.join('\n').split('\n')) assert.doesNotMatch(line, LEAK);
    return results;
  }

  it('is not in the diff of a later task, while other files keep theirs', async () => {
    const other = '- { name: other, lineinfile: { path: /t/other, line: a, create: true } }';
    for (const result of await runClean(project(WRITE + EDIT + other))) {
      assert.match(diffs(result).edit, /the file holds a secret/);
      assert.match(diffs(result).other, /^\+a$/m);
    }
    assert.match(await lab.sh(1, 'cat /t/conf'), /^password=Vq83kzWp1x\n.*\nother=Vq_3kzWp1x\nport=80$/);
  });

  it('stays hidden in a later run that neither writes the file nor knows the secret', async () => {
    await project(`${WRITE}- shell: echo {{ replace password "8" "_" }} >/t/echoed`).apply({ env });
    await lab.sh(1, 'ln -s conf /t/link; ln -s /t /t/folder');
    const tasks = `
- { lineinfile: { path: /t/conf, line: port=80, backup: true }, diff: true }
- lineinfile: { path: /t/link, line: port=81, insertbefore: BOF }
- replace: { path: /t/folder/conf, regexp: ^password, replace: pass }
- lineinfile: { path: /t/echoed, line: a }
- { lineinfile: { path: /t/conf, line: b, validate: "sh -c 'grep ^pass $0 >&2; false' %s" }, ignore_errors: true, register: bad }
- debug: { var: bad }
- copy: { src: /t/conf, dest: /t/copy, remote_src: true }
- lineinfile: { path: /t/copy, regexp: ^other, state: absent }
- { slurp: { src: /t/link }, register: slurped }
- debug: { msg: "{{ b64decode slurped.content }}" }
- { shell: "grep ^pass /t/conf | cut -d= -f2", register: printed, check_mode: false }
- debug: { msg: "{{ upper printed.stdout }}" }
- { shell: "cat /t/conf; false", ignore_errors: true }
- command: cp /t/conf /t/saved
- lineinfile: { path: /t/saved, regexp: ^pass, line: none }
- copy: { dest: /t/conf, content: none }
`;
    const [plan] = await runClean(roleProject(lab, tasks));
    assert.ok(plan.messages.includes('would run cat /t/conf; false'), plan.story);
    assert.equal(await lab.sh(1, 'stat -c %a /var/lib/kprov/secret-files-v1'), '600');
  });

  it('is hidden in a file that kprov has no note of, and the next whole run notes it', async () => {
    await lab.sh(1, `printf 'password=%s\\nheader=Basic %s\\n' ${PASSWORD} ${base64(`admin:${PASSWORD}`)} >/t/conf`);
    const write = WRITE.replace(/ +other=.*\n/, '');
    const reading = `
- { name: shown, lineinfile: { path: /t/conf, line: first, insertbefore: BOF }, no_log: false, tags: [edit] }
- { command: "dd if=/t/conf status=none", register: read, tags: [edit] }
- { debug: { msg: "{{ replace read.stdout '8' '_' }}" }, tags: [edit] }`;
    const [plan] = await runClean(project(write + EDIT + reading), { args: ['--tags', 'edit'] });
    assert.match(diffs(plan).edit, /the file holds a secret/);
    assert.match(diffs(plan).shown, /^ password=\*+\n header=Basic \*+$/m);

    await lab.sh(1, 'sed -i /^port/d\\;/^first/d /t/conf');
    assert.equal((await project(write).apply({ env })).summary.changed, 0);
    await runClean(roleProject(lab, EDIT));
  });

  it("is not in normalised paths, URLs, generated names, keys or a module's errors", async () => {
    const named = `export default ({ fields, Type, sh }) => ({
      params: fields({ of: Type.String(), crash: Type.Boolean({ default: false }) }),
      prepare(given) { if (given.crash) throw new Error(given.of.toLowerCase().replaceAll('/', '')); return given; },
      probe() {},
      diff: ({ of }) => ({ changes: [{ summary: 'make ' + Buffer.from(of).toString('base64url'), apply: sh\`true\` }] }),
    });`;
    const tasks = `
- set_fact: { map: "{{ dict odd 1 }}" }
- debug: { msg: "{{ replace (first (keys map)) '/' '' }}" }
- { name: folder, file: { path: "/t/{{ odd }}", state: directory } }
- named: { of: "{{ replace password 'x' 'y' }}" }
- ignore_errors: true
  block:
    - named: { of: "{{ odd }}", crash: true }
    - lineinfile: { path: "/t/{{ odd }}/none", line: a }
    - get_url: { url: "http://127.0.0.1:1/{{ odd }}", dest: /t/ }
      timeout: 1
    - { apt_repository: { repo: "deb http://127.0.0.1:1/{{ first (split odd) }} a b" }, check_mode: true }
`;
    const [plan] = await runClean(project(tasks, { 'modules/named.js': named }));
    assert.match(plan.tasks.find(({ task }) => task === 'folder').changes[0].summary, /\/t\/\*{8}/);
  });

  it('hides the diff of a public file that is below a private folder, or copied from a private file', async () => {
    await lab.sh(1, 'mkdir -m 700 /t/shut; mkdir /t/shut/in; echo a | tee /t/shut/in/f /t/key; chmod 600 /t/key');
    await lab.sh(1, 'ln -s shut/in/f /t/link');
    const tasks = `
- { name: below, lineinfile: { path: /t/shut/in/f, line: b } }
- { name: link, lineinfile: { path: /t/link, line: c } }
- { name: copied, copy: { src: /t/key, dest: /t/copy, remote_src: true, mode: "0644" } }
- file: { path: /t/new, state: directory, mode: "0700" }
- { name: new, copy: { dest: /t/new/f, content: a, mode: "0644" } }
- { name: keys, copy: { dest: /t/keys, content: "kind: EncryptionConfiguration", mode: "0644" } }
- { name: tree, copy: { src: tree/, dest: /t/tree, mode: preserve } }
- { name: wanted, lineinfile: { path: /t/shut/in/f, line: d }, diff: true }
`;
    const target = roleProject(lab, tasks, {
      files: { 'roles/test/files/tree/a': 'a', 'roles/test/files/tree/b': 'b' },
    });
    chmodSync(join(target.folder, 'roles/test/files/tree/a'), 0o600);
    for (const result of await runClean(target)) {
      assert.match(diffs(result).tree, /^\+b$/m);
      for (const name of ['below', 'link', 'copied', 'new', 'keys'])
        assert.match(diffs(result)[name], /the content is private/, name);
      assert.match(diffs(result).wanted, /^\+d$/m);
    }
  });
});
