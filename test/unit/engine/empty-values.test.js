import assert from 'node:assert/strict';
import { Project } from '../../support/project.js';

const vars = {
  app: '',
  blank: ' ',
  dot: '.',
  up: '..',
  slash: '/',
  nothing: null,
  none: [],
  name: 'web',
  base: '/srv/',
  dir: '/srv/apps/{{ app }}',
  again: '{{ dir }}',
  dirs: ['/srv/apps/a', '/srv/apps/{{ app }}'],
  listed: '{{#each dirs}}- {{ this }}\n{{/each}}',
  site: { root: '/srv/apps/{{ app }}' },
};

const MODULES = {
  'modules/purge.js': `export default ({ fields, Type }) => ({
    params: fields({ path: Type.Optional(Type.String()), what: Type.Optional(Type.String()) }), probe() {}, diff: () => ({}) });`,
  'modules/uninstall.js': `export default ({ fields, Type }) => ({
    params: fields({ app: Type.String(), path: Type.String() }), selectors: () => ({ app: 'tree' }), probe() {}, diff: () => ({}) });`,
};

const remove = (path, more) => ({ file: { path, state: 'absent' }, ...more });
const removeLines = (regexp) => ({ lineinfile: { path: '/etc/a', regexp, state: 'absent' } });

const REFUSED = [
  ...['app', 'blank', 'dot', 'up', 'slash'].map((name) => remove(`/srv/apps/{{ ${name} }}`)),
  remove('/srv/{{ app }}/cache'),
  remove('/srv/apps/.{{ app }}'),
  remove('/srv/apps/{{ app }}{{ app }}/'),
  remove('/srv{{ app }}'),
  remove('{{ base }}{{ app }}'),
  remove('{{ app }}/data'),
  remove('{{ app }}/var/log'),
  remove('~{{ app }}/cache'),
  remove('apps/{{ app }}'),
  remove('{{ again }}'),
  remove('{{ dir }}/cache'),
  remove('{{ site.root }}'),
  remove('{{ hostvars.h1.dir }}'),
  remove('{{ last dirs }}'),
  remove('/srv/apps/{{ item }}', { loop: ['a', ''] }),
  remove('{{ item }}', { loop: '{{ dirs }}' }),
  remove('{{ item.root }}', { loop: ['{{ site }}'] }),
  remove('{{ item }}', { loop: '{{ list (concat "/srv/apps/" app) }}' }),
  remove('{{ item }}', { loop: '{{ fromYaml listed }}' }),
  remove('{{ item }}', { loop: '{{ split (concat dir ",/srv/b") "," }}' }),
  remove('/srv/apps/{{ default nothing "" }}'),
  remove('/srv/apps/{{ default missing "" }}'),
  remove('/srv/apps/{{ join none "/" }}'),
  remove('/srv/apps/{{ replace name "web" "" }}'),
  remove('/srv/apps/{{#if app}}{{ app }}{{/if}}'),
  remove('{{ concat "/srv/apps/" app }}'),
  remove('{{ join (list "/srv/apps" app) "/" }}'),
  remove('{{ lower (trim dir) }}'),
  remove('{{ dirname dir }}'),
  remove('{{ ternary true dir "/x/y" }}'),
  remove('{{ replace "/srv/apps/NAME" "NAME" app }}'),
  { file: { path: '{{ dir }}', recurse: true, owner: 'root' } },
  { copy: { src: 'tree/', dest: '{{ dir }}' } },
  { copy: { src: 'tree/{{ app }}', dest: '/srv/a' } },
  { copy: { src: '{{ dir }}', dest: '/srv/a', remote_src: true } },
  { unarchive: { src: '/a.tar', remote_src: true, dest: '{{ dir }}' } },
  { unarchive: { src: '/a.tar', remote_src: true, dest: '{{ app }}/' } },
  { unarchive: { src: '/a.tar', remote_src: true, dest: '/srv', include: ['apps/{{ app }}'] } },
  { mount: { path: '/mnt/{{ app }}', state: 'absent' } },
  { mount: { path: '/mnt/{{ app }}', state: 'mounted', src: 'none', fstype: 'tmpfs' } },
  { user: { name: 'a', home: '/home/{{ app }}' } },
  { package: { name: '{{ app }}*', state: 'latest' } },
  { package: { name: ['a={{ app }}*'], state: 'absent' } },
  ...['^{{ app }}', '^server {{ app }}', '^server-{{ app }}.*', '{{ app }}=', '{{ dot }}'].map(removeLines),
  { lineinfile: { path: '/etc/a', regexp: '^#?\\s*{{ app }}', line: 'a' } },
  { lineinfile: { path: '/etc/a', search_string: '{{ blank }}', state: 'absent' } },
  { lineinfile: { path: '/etc/a', line: '{{ app }}', state: 'absent' } },
  { replace: { path: '/etc/a', regexp: '^{{ app }}.*' } },
  { replace: { path: '/etc/a', regexp: 'a', after: '{{ app }}' } },
  { command: 'rm -rf {{ dir }}' },
  { command: { argv: ['chown', '-R', 'a', '{{ dir }}'] } },
  { command: 'chmod -R 700 {{ slash }}' },
  { command: { cmd: 'rm -r cache', chdir: '{{ dir }}' } },
  { shell: 'true && sudo /bin/rm -fr "{{ app }}"/*' },
  { shell: 'rm -rf /srv/apps/{{ quote app }}' },
  { shell: 'rm -f /srv/apps/log-{{ app }}*' },
  { shell: 'cd {{ app }}; rm -rf *' },
  { shell: 'D={{ dir }}\nrm -rf "${D}"' },
  { shell: 'find {{ app }} -mtime +7 -delete' },
  { shell: 'rsync -a --delete /new/ {{ dir }}' },
  { purge: { path: '{{ dir }}' } },
  { purge: { path: '{{ app }}' } },
  { purge: { what: '{{ dir }}' } },
  { uninstall: { app: '{{ app }}', path: '/srv' } },
];

const ACCEPTED = [
  remove('/srv/apps/{{ name }}'),
  remove('/srv/apps/'),
  remove('{{ base }}{{ name }}/'),
  remove('{{ app }}/etc/web'),
  remove('{{ slash }}/etc/web'),
  remove('{{ dot }}/cache'),
  remove('/srv/web{{ app }}'),
  remove('/data{{ app }}'),
  remove('/srv/{{ app }}web/cache'),
  remove('/srv/web-{{ app }}.old'),
  remove('/srv{{ slash }}web'),
  remove('/srv/web{{#if app}}/{{ app }}{{/if}}'),
  remove('/srv/{{ default app "web" true }}'),
  remove('{{ concat app "/etc/web" }}'),
  remove('{{ first dirs }}'),
  remove('{{ first (fromYaml listed) }}'),
  remove('{{ dir }}', { when: 'app != ""' }),
  remove('/srv/apps/{{ item }}', { loop: ['a', ''], when: 'item' }),
  { file: { path: '/srv/web/{{ item }}', state: 'directory' }, loop: ['', 'a'] },
  { copy: { src: 'tree/a', dest: '/srv/{{ app }}' } },
  { unarchive: { src: '/a.tar', remote_src: true, dest: '{{ slash }}' } },
  { unarchive: { src: '/a.tar', remote_src: true, dest: '{{ app }}/opt' } },
  { mount: { path: '{{ slash }}', state: 'present', src: '/dev/a', fstype: 'ext4' } },
  ...['^{{ blank }}port=', '^port{{ app }}=', '^a={{ app }}$', '^{{ name }}'].map(removeLines),
  { lineinfile: { path: '/etc/a', regexp: '^OPTIONS={{ app }}', line: 'OPTIONS={{ app }}' } },
  { lineinfile: { path: '/etc/a', line: 'OPTIONS={{ app }}', state: 'absent' } },
  { replace: { path: '/etc/a', regexp: 'a', replace: '{{ app }}' } },
  { command: { cmd: 'ls {{ dir }}', chdir: '{{ dir }}' } },
  { command: 'rm -rf {{ app }} /srv/web{{ app }}' },
  { shell: 'ls {{ dir }}; rm -rf /srv/web' },
  { purge: { path: '{{ app }}/etc/web', what: '{{ app }}' } },
  { uninstall: { app: 'web', path: '{{ dir }}' } },
];

/** Each task is on the line of its number. */
function validate(tasks) {
  return new Project(undefined, {
    'inventory.yml': { roles: ['test'], hosts: { h1: 'h1.test' } },
    'roles/test/defaults/main.yml': vars,
    'roles/test/tasks/main.yml': tasks.map((task) => `- ${JSON.stringify(task)}\n`).join(''),
    'roles/test/files/tree/a': 'a',
    ...MODULES,
  }).run(['validate', 'inventory.yml', '--json']);
}

describe('validating empty values', function () {
  this.timeout(60_000);

  it('refuses each that widens what is removed or changed recursively', async () => {
    const { events } = await validate(REFUSED);
    const refusals = events.filter(({ message }) => /^refusing .*, because /.test(message));
    const lines = new Set(refusals.map(({ line }) => line));
    assert.deepEqual(
      REFUSED.filter((_, index) => !lines.has(index + 1)),
      [],
    );
  });

  it('names the variable, however far from the task it is', async () => {
    const { status, events } = await validate([remove('{{ again }}')]);
    assert.equal(status, 3);
    assert.equal(events[0].message, 'refusing path "/srv/apps/", because app is empty');
  });

  it('accepts those that widen nothing', async () => {
    const { status, stdout } = await validate(ACCEPTED);
    assert.equal(status, 0, stdout);
  });
});
