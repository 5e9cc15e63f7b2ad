// Draws a role from a seed. It knows nothing of what the tasks do: scenario.js drops those that cannot be run.
//
// Hosts run at their own pace, so no result may depend on who comes first. Each host therefore has a folder of its
// own on every machine, which only its tasks use. One file is shared by all, but each edit of it owns its lines.
import { LAYOUTS } from './layouts.js';
import { SECRETS } from './values.js';

const FOLDERS = ['etc', 'etc', 'etc/conf.d', 'opt'];
const FILES = ['etc/app.conf', 'etc/app.conf', 'current/app.conf', 'etc/conf.d/db.conf', 'opt/app.conf', 'alias'];
const SHARED_FILE = ['shared/backends', 'shared/backends', 'pool/backends'];
const LINKS = [
  { path: 'current', src: 'etc' },
  { path: 'current', src: 'opt' },
  { path: 'alias', src: 'etc/app.conf' },
];
const KEYS = ['port', 'user', 'auth'];

const own = (path) => `{{ inventory_hostname }}/${path}`;

/** `random(n)` gives a whole number below n. */
export function drawRole(random) {
  const pick = (list) => list[random(list.length)];
  const chance = (percent) => random(100) < percent;
  const sometimes = (percent, fields) => (chance(percent) ? fields : {});
  const several = (least, most, draw) => Array.from({ length: least + random(most - least + 1) }, draw).flat();
  const weighted = (...choices) => pick(choices.flatMap(([weight, draw]) => Array(weight).fill(draw)))();

  const hosts = chance(25) ? ['h1', 'h2', 'h3'] : ['h1', 'h2'];
  const instances = chance(25) ? ['a', 'b'] : ['a'];
  /** The tasks so far that are outside blocks, and so have a result whatever happened in those. */
  const earlier = [];
  let count = 0;

  const task = (module, params, keywords) => ({ id: `t${++count}`, module, params, ...keywords });
  const secret = () => pick(Object.keys(SECRETS));
  const value = () => (chance(25) ? secret() : pick(['1', '2', '{{ inventory_hostname }}', '{{ instance }}']));
  const file = () => own(chance(4) ? 'etc/{{ upper token }}.key' : pick(FILES));
  const text = () => `port=${value()}\nauth=${value()}\n`;
  const mode = () => sometimes(20, { mode: pick(['0644', '0600', '0755']) });
  const items = () => ({ loop: ['x', chance(15) ? '{{ upper token }}' : 'y', ...(chance(30) ? ['z'] : [])] });

  const line = (key) => ({ path: file(), regexp: `^${key}=`, line: `${key}=${value()}`, create: chance(60) });
  const copy = (dest) => task(pick(['copy', 'copy', 'template']), { dest, content: text(), ...mode() });
  const folder = (path, params) => task('file', { path: own(path), state: 'directory', ...params });
  const link = ({ path, src }) => task('file', { path: own(path), src, state: 'link', force: true });
  const remove = (path) => task('file', { path, state: 'absent' });
  const shell = (does, params, keywords) => task('shell', { does, value: value(), ...params }, keywords);

  const fileWork = () =>
    weighted(
      [4, () => copy(file())],
      [2, () => task('copy', { dest: own('etc/{{ item }}.conf'), content: text() }, items())],
      [1, () => task('copy', { dest: file(), src: file(), remote_src: true })],
      [5, () => task('lineinfile', { ...line(pick(KEYS)), ...mode() })],
      [2, () => task('lineinfile', line('{{ item }}'), items())],
      [1, () => task('lineinfile', { path: file(), regexp: `^${pick(KEYS)}=`, state: 'absent' })],
      [2, () => task('blockinfile', { path: file(), block: `peer=${value()}\n`, create: chance(60) })],
      [1, () => task('replace', { path: file(), regexp: '^port=.*$', replace: `port=${value()}` })],
      [1, () => folder(pick(FOLDERS), sometimes(70, { mode: pick(['0755', '0700']), recurse: chance(70) }))],
      [1, () => task('file', { path: file(), state: 'file', mode: pick(['0644', '0600']) })],
      [1, () => remove(chance(50) ? file() : own(pick(FOLDERS)))],
      [1, () => link(pick(LINKS))],
    );
  const otherWork = () =>
    weighted(
      [2, () => shell('print', {}, sometimes(30, items()))],
      [3, () => shell('create', { path: own(`made-by-${count + 1}-{{ instance }}`) })],
      [1, () => shell(pick(['write', 'remove']), { path: file() })],
      [2, () => task('stat', { path: file() })],
      [2, () => task('uri', {})],
    );

  const onOneHost = () => ({ host: pick(hosts) });
  function condition({ loop }) {
    const source = pick(earlier);
    if (loop && chance(50)) return { item: 'x' };
    if (!source || chance(40)) return onOneHost();
    const stat = earlier.findLast(({ module, when }) => module === 'stat' && !when);
    return stat && chance(60) ? { exists: stat.id } : { changed: source.id };
  }

  /** Adds the keywords that a task may have at any depth. */
  function dress(bare) {
    const handler = bare.loop && chance(70) ? `each-${bare.id}` : pick(['restart', 'reload', 'reload']);
    return {
      ...bare,
      ...sometimes(55, { notify: handler }),
      ...sometimes(18, { when: condition(bare) }),
      ...sometimes(10, { delegate_to: 'h1' }),
      ...sometimes(10, { ignore_errors: true }),
    };
  }
  const work = () => dress(chance(70) ? fileWork() : otherWork());
  const failure = (keywords) => shell('fail', {}, { ...sometimes(40, { when: onOneHost() }), ...keywords });

  function block(depth) {
    const steps = (most) => several(1, most, () => (depth < 2 && chance(10) ? block(depth + 1) : work()));
    const isRescued = chance(60);
    return {
      id: `t${++count}`,
      block: [...steps(2), ...(isRescued && chance(70) ? [failure(), work()] : [])],
      rescue: isRescued ? steps(2) : [],
      always: chance(50) ? steps(1) : [],
      ...sometimes(20, { when: condition({}) }),
    };
  }

  /** A task that undoes what the next ones make, which a plan has to see through. */
  function rebuild() {
    const undo = chance(60) ? remove(own('etc')) : folder('etc', { mode: '0700', recurse: true });
    const path = own(pick(['etc/app.conf', 'current/app.conf']));
    return [undo, folder('etc'), dress(task('copy', { dest: path, content: text(), mode: '0644' }))];
  }

  /** Reads back a file, which may hold a secret, and shows the result. */
  function showFile() {
    const read = shell('read', { path: file() });
    return [read, task('debug', { var: read.id })];
  }

  function sharedEdit(keywords) {
    const path = pick(SHARED_FILE);
    const key = `{{ inventory_hostname }}-{{ instance }}-${count + 1}`;
    const [module, params] = pick([
      ['lineinfile', { path, line: `${key}=${value()}`, create: true }],
      ['blockinfile', { path, block: `${key}=${value()}\n`, marker: `# {mark} ${key}`, create: true }],
      ['setting', { path, key, value: value() }],
    ]);
    return task(module, params, { ...sometimes(60, { delegate_to: 'h1' }), ...keywords });
  }

  /** Edits of the shared file that start together. */
  function race() {
    const needs = chance(50) && earlier.length > 0 ? [pick(earlier).id] : [];
    return several(2, 3, () => sharedEdit({ needs }));
  }

  function waitForOthers() {
    if (earlier.length === 0) return [];
    const need = { task: pick(earlier).id, hosts: pick(['all', ...hosts]) };
    return { ...work(), needs: [{ ...need, ...sometimes(40, { require: pick(['any', 'settled']) }) }] };
  }

  const tasks = several(5, 11, () => {
    const drawn = weighted(
      [14, work],
      [3, () => block(1)],
      [2, rebuild],
      [1, showFile],
      [1, sharedEdit],
      [1, race],
      [2, waitForOthers],
      [2, () => ({ ...work(), run_once: true, when: chance(50) ? onOneHost() : undefined })],
      [1, () => failure({ ignore_errors: true })],
      [1, () => (earlier.length > 0 ? task('debug', { var: pick(earlier).id }) : [])],
      [1, () => task('meta', {})],
    );
    earlier.push(...[drawn].flat().filter(({ module }) => module && module !== 'meta'));
    return drawn;
  });
  const layouts = Object.fromEntries(hosts.map((host) => [host, pick(Object.keys(LAYOUTS))]));
  return { hosts, instances, layouts, tasks };
}
