// Jobs that would be quadratic if written naively, each in two sizes that are ten times apart.
import { Project, roleProject } from '../../support/project.js';
import { compare, timeKprov, withLab } from '../measure.js';

const upTo = (length, make) => Array.from({ length }, (_, i) => make(i));
const defaults = (size) => Object.fromEntries(upTo(size, (i) => [`app_setting_${i}`, i]));

function inTwoSizes(work, size, rounds, run) {
  return compare(work, rounds, Object.fromEntries([size, 10 * size].map((each) => [each, () => run(each)])));
}

function growing(value) {
  const tasks = (size) => [
    { set_fact: { all: value }, loop: `{{ range ${size} }}` },
    { assert: { that: `all | length >= ${size}` } },
  ];
  const apply = (lab, size) => timeKprov(roleProject(lab, tasks(size)), ['apply', 'inventory.yml']);
  return (rounds) => withLab(1, (lab) => inTwoSizes(`set_fact: ${value}`, 10_000, rounds, (size) => apply(lab, size)));
}

function addingLines(lab, size, command, status) {
  const task = { lineinfile: { path: '/etc/list', line: 'server {{ item }}' }, loop: `{{ range ${size} }}` };
  const content = command === 'plan' ? '' : upTo(size, (i) => `server ${i}\n`).join('');
  return lab
    .sh(1, 'cat >/etc/list', { input: content })
    .then(() => timeKprov(roleProject(lab, [task]), [command, 'inventory.yml'], { status }));
}

const lines = (work, command, status) => (rounds) =>
  withLab(1, (lab) =>
    inTwoSizes(`lineinfile: ${work}`, 3000, rounds, (size) => addingLines(lab, size, command, status)),
  );

/** `make` gives the role's tasks, which have as many defaults. */
function validating(work, status, make) {
  const project = (size) =>
    new Project(undefined, {
      'inventory.yml': { roles: ['app'], hosts: { h1: '10.0.0.1' } },
      'roles/app/defaults/main.yml': defaults(size),
      'roles/app/tasks/main.yml': make(size),
    });
  const validate = (size) => timeKprov(project(size), ['validate', 'inventory.yml'], { status });
  return (rounds) => inTwoSizes(`validate: ${work}`, 3000, rounds, validate);
}

export default {
  'set_fact: a list': growing('{{ concat (default all []) (list item) }}'),
  'set_fact: a map': growing('{{ merge (default all (dict)) (dict (concat "k" item) item) }}'),
  'set_fact: a text': growing('{{ default all "" }}line {{ item }}\n'),
  'lineinfile: no change': lines('a loop whose lines are there', 'apply', 0),
  'lineinfile: plan': lines('a plan of a loop that adds each line', 'plan', 2),
  'undefined variables': validating('undefined variables', 3, (size) =>
    upTo(size, (i) => ({ debug: { msg: `{{ app_missing_${i} }}` } })),
  ),
  'misspelt variables': validating('misspelt variables in one template', 3, (size) => [
    { debug: { msg: upTo(size, (i) => `{{ app_settng_${i} }}\n`).join('') } },
  ]),
  blocks: validating('blocks in one template', 0, (size) => [
    { debug: { msg: upTo(size, (i) => `{{#with app_setting_${i}}}{{ this }}{{/with}}\n`).join('') } },
  ]),
};
