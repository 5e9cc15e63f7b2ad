import assert from 'node:assert/strict';
import { Resolved } from '../../../src/config/scope.ts';
import { Evaluator } from '../../../src/engine/evaluate/evaluator.ts';
import { Frames } from '../../../src/engine/evaluate/frame.ts';
import { Variables } from '../../../src/engine/evaluate/variables.ts';
import { ProgressSampler } from '../../../src/engine/run/progress/progress-sampler.ts';
import { validate } from '../../../src/engine/validate/validate.ts';
import { assertMistakes, itReports, load, projectOf, TASKS } from '../config/offline.js';

const ONE = 'roles/app/tasks/one.yml';
const SET = '- set_fact: { names: [a], name: one }\n';
const EACH = `${SET}- { include_tasks: one.yml, loop: "{{ names }}" }\n`;
const NAMED = `${SET}- include_tasks: "{{ name }}.yml"\n`;
const NOT_INSIDE =
  "cannot be inside an include that depends on a task's result (move it out of the include, or choose the include by variables, facts or an observation)";
const NEEDS_RESULT =
  "this is needed before any task runs, so it cannot depend on a task's result or set_fact (use variables and facts here; a when, a loop or an include can use results)";

describe('validating an include that depends on a result', () => {
  itReports({
    'knows what its tasks set': [
      { [TASKS]: `${NAMED}- debug: { msg: "{{ made }}" }`, [ONE]: '- { debug: {}, register: made }' },
    ],
    'allows for the results that its tasks register under a name that another task uses': [
      {
        [TASKS]: `- { stat: { path: /a }, register: r }\n${NAMED}- debug: { msg: "{{ r.stdout }}" }`,
        [ONE]: '- { command: id, register: r }',
      },
    ],
    'finds a mistake in its tasks': [
      { [TASKS]: EACH, [ONE]: '- debug: { msg: "{{ nothing }} {{ item }}" }' },
      `${ONE}:1:21 "nothing" is undefined (define it, or use "default")`,
    ],
    'only parses a file that its name might stand for': [
      { [TASKS]: NAMED, [ONE]: '- { debug: { msg: "{{ nothing }}" }, run_once: true }\n- debgu: {}' },
      `${ONE}:2:3 "debgu" is neither a module nor a keyword (did you mean "debug"?)`,
    ],
    'does not read a file that its name cannot stand for': [
      { [TASKS]: `${SET}- include_tasks: "on-{{ name }}.yml"`, [ONE]: '- debgu: {}' },
    ],
    'refuses run_once in it': [
      { [TASKS]: EACH, [ONE]: '- { debug: {}, run_once: true }' },
      `${ONE}:1:3 run_once ${NOT_INSIDE}`,
    ],
    'refuses drain in it': [
      { [TASKS]: EACH, [ONE]: '- { drain: true, block: [debug: {}] }' },
      `${ONE}:1:5 drain ${NOT_INSIDE}`,
    ],
    'refuses to read on other hosts what it sets': [
      { [TASKS]: EACH, [ONE]: '- { debug: {}, register: r }\n- debug: { var: hostvars.h2.r }' },
      `${ONE}:2:3 both setting r and reading it through hostvars ${NOT_INSIDE}`,
    ],
    'refuses a serial that depends on its item': [
      { [TASKS]: EACH, [ONE]: '- { serial: "{{ item }}", block: [debug: {}] }' },
      `${ONE}:1:13 ${NEEDS_RESULT}`,
    ],
    'keeps its ids to itself': [
      { [TASKS]: `${EACH}- { debug: {}, needs: [inner] }`, [ONE]: '- { id: inner, debug: {} }' },
      `${TASKS}:3:24 no task has the id "inner"`,
    ],
  });

  it('leaves it out with the task that sets its loop', () =>
    assertMistakes({ [TASKS]: `${EACH}- { debug: {}, tags: other }`, [ONE]: '- debug: {}' }, [], { tags: ['other'] }));

  it('draws it as one task', async () => {
    const { stdout } = await projectOf({ [TASKS]: EACH, [ONE]: '- debug: {}' }).run(['graph', 'inventory.yml']);
    assert.match(stdout, /set#95;fact<br>include#95;tasks \(compiled when it runs\)"/);
  });
});

describe('the progress of a host with such an include', () => {
  it('counts the included tasks once they are compiled', async () => {
    const project = await load({ [TASKS]: EACH, [ONE]: '- debug: {}' });
    const { chains } = validate(project, {});
    const [[host, chain]] = chains;
    let report;
    const sampler = new ProgressSampler((snapshot) => report(snapshot.hosts[0]));
    sampler.watchGraph('converge', 1, chains, new Map());
    const sample = () => new Promise((resolve) => (report = ({ done, total }) => resolve(`${done} of ${total}`)));
    assert.equal(await sample(), '0 of 2');

    const evaluator = new Evaluator(
      { project, variables: new Variables(project, new Frames(), () => undefined) },
      host,
    );
    evaluator.assign([['set_fact', 'names', new Resolved(['a', 'b', 'c'])]]);
    const [, step] = chain.steps;
    chain.insert(step.include.compile(evaluator), step);
    const last = chain.vertices.findIndex(({ label }) => label.step === chain.steps.at(-1));
    for (const vertex of chain.vertices.slice(0, last)) vertex.state = 'done';
    assert.equal(await sample().finally(() => sampler.stop()), '4 of 5');
  });
});
