// Writes a scenario as the files of a kprov project.
import { stringify } from 'yaml';
import { BASE, JOURNAL, TRAP } from './hosts.js';
import { flatten, handlersOf, referencesOf, SECTIONS } from './tasks.js';
import { labelOf } from './values.js';

/** A module of the user's own, which the engine's rules must hold for too. */
const SETTING = `export default ({ define, fields, Type, readTextFile, writeTextFile }) =>
  define({
    params: fields({ path: Type.String(), key: Type.String(), value: Type.String() }),
    probe: ({ path }, host) => readTextFile(host, path),
    diff({ key, value }, file) {
      const [text, line] = [file.text ?? '', key + '=' + value + '\\n'];
      return { changes: writeTextFile(file, text.includes(line) ? text : text + line) };
    },
  });
`;

const SCRIPTS = {
  print: ({ value }) => `echo ${value}`,
  fail: ({ value }) => `echo ${value} >&2; false`,
  create: ({ path, value }) => `echo port=${value} >${path}`,
  write: (params) => SCRIPTS.create(params),
  read: ({ path }) => `cat ${path} || true`,
  remove: ({ path }) => `rm -f ${path}`,
};

const yaml = (data) => stringify(data, { lineWidth: 0, aliasDuplicateObjects: false });

/** The role, and the module that it may use. */
export function roleFiles({ tasks, fault }) {
  const all = flatten(tasks);
  const handlers = handlersOf(tasks);
  const registered = [
    ...all.flatMap((task) => referencesOf({ ...task, needs: [] })),
    ...handlers.flatMap(({ id, notifiers }) => (id === 'restart' ? [] : notifiers)),
  ];
  const needed = all.flatMap(({ needs }) => referencesOf({ needs }));
  const trapOf = (task, item) => (task.id === fault?.task ? `${TRAP} ${labelOf(task, item)}` : undefined);

  function write(task) {
    const { id, module, params, when, block, rescue, always, ...keywords } = task;
    if (module === 'meta') return { meta: 'flush_handlers' };
    const sections = SECTIONS.filter((name) => task[name]?.length > 0).map((name) => [name, task[name].map(write)]);
    return {
      name: `${id} {{ instance }}`,
      ...(block ? Object.fromEntries(sections) : { [module]: paramsOf(task, trapOf(task)) }),
      ...keywords,
      when: when && conditionOf(when),
      id: needed.includes(id) ? id : undefined,
      register: registered.includes(id) ? id : undefined,
    };
  }

  function writeHandler(handler) {
    const { id, notifiers, loop } = handler;
    const item = '{{ item.item }}';
    const shell = [trapOf(handler, item), `echo ${labelOf(handler, item)} >>${JOURNAL}`].filter(Boolean).join(' && ');
    if (loop) return { name: id, shell, loop: `{{ ${notifiers[0]}.results }}`, when: 'item.changed' };
    const anyChanged = notifiers.map((task) => `(${task} is defined and ${task}.changed)`).join(' or ');
    return { name: id, shell, when: id === 'reload' ? anyChanged : undefined };
  }

  /** Every third task is moved to a file whose name only the run knows, which must make no difference. */
  const isDeferred = (task) =>
    /[0369]$/.test(task.id) && flatten([task]).every((one) => !one.run_once && !one.needs && !needed.includes(one.id));
  const main = tasks.map((task) => (isDeferred(task) ? { include_tasks: `{{ part }}-${task.id}.yml` } : write(task)));
  const parts = tasks.filter(isDeferred).map((task) => [`roles/app/tasks/part-${task.id}.yml`, yaml([write(task)])]);
  const templates = all.filter(({ module }) => module === 'template');
  return {
    'roles/app/tasks/main.yml': yaml([{ set_fact: { part: 'part' } }, ...main]),
    ...Object.fromEntries(parts),
    ...(handlers.length > 0 && { 'roles/app/handlers/main.yml': yaml(handlers.map(writeHandler)) }),
    ...Object.fromEntries(templates.map(({ id, params }) => [`roles/app/templates/${id}`, params.content])),
    ...(all.some(({ module }) => module === 'setting') && { 'modules/setting.js': SETTING }),
  };
}

function paramsOf(task, trap) {
  const params = { ...task.params };
  for (const key of ['path', 'dest', ...(params.remote_src ? ['src'] : [])]) params[key] &&= `${BASE}/${params[key]}`;
  if (task.module === 'uri') return { url: `http://files.lab.test/${labelOf(task)}`, status_code: [404] };
  if (task.module === 'shell') {
    const cmd = [`echo ${labelOf(task)} >>${JOURNAL}`, SCRIPTS[params.does](params), trap].filter(Boolean).join('; ');
    return { cmd, creates: params.does === 'create' ? params.path : undefined };
  }
  if (task.module === 'template') Object.assign(params, { src: task.id, content: undefined });
  return { ...params, validate: trap && `${trap} %s` };
}

function conditionOf({ host, item, changed, exists }) {
  if (host) return `inventory_hostname == "${host}"`;
  if (item) return `item != "${item}"`;
  return changed ? `${changed}.changed` : `${exists}.stat.exists`;
}

/** A host that is `down` is looked for at a port where nothing listens. */
export function inventory({ hosts, instances }, { ssh, addresses }, down = []) {
  const entryOf = (host) => ({ address: addresses[host], ssh: down.includes(host) ? { port: 1 } : undefined });
  const settings = {
    ssh,
    roles: instances.map((instance) => ({ role: 'app', vars: { instance } })),
    hosts: Object.fromEntries(hosts.map((host) => [host, entryOf(host)])),
  };
  return `${yaml(settings)}vars:\n  token: !env MODEL_TOKEN\n  login: !env MODEL_LOGIN\n`;
}
