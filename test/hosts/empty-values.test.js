import assert from 'node:assert/strict';
import { roleProject } from '../support/project.js';
import { useStage } from '../support/scenes.js';

const PURGE = `export default ({ fields, Type, sh }) => ({
  params: fields({ path: Type.String() }),
  probe() {},
  diff: ({ path }) => ({ changes: [{ summary: 'purge', apply: sh\`rm -rf -- \${path}\` }] }),
});`;

describe('empty values that only a run knows', () => {
  const lab = useStage({ hosts: 1 });

  it('widen nothing, whether they come from a result, a fact that was set, or a path that was registered', async () => {
    await lab.sh(1, 'mkdir -p /t/apps/a /t/apps/old; touch /t/apps/a/data');
    const tasks = `
- { command: "true", register: found, check_mode: false }
- set_fact: { dir: "/t/apps/{{ found.stdout }}", dirs: [] }
- { set_fact: { dirs: "{{ concat dirs (list (concat '/t/apps/' item)) }}" }, loop: [gone, "{{ found.stdout }}"] }
- { file: { path: "{{ dir }}", state: directory }, register: made }
- { command: "echo {{ dir }}", register: echoed, check_mode: false }
- { stat: { path: "{{ item }}" }, loop: ["{{ dir }}"], register: seen }
- ignore_errors: true
  block:
    - { name: result, file: { path: "/t/apps/{{ found.stdout }}", state: absent } }
    - { name: fact, file: { path: "{{ dir }}", recurse: true, owner: nobody } }
    - { name: list, file: { path: "{{ item }}", state: absent }, loop: "{{ dirs }}" }
    - { name: path, file: { path: "{{ made.path }}", state: absent } }
    - { name: output, file: { path: "{{ echoed.stdout }}", state: absent } }
    - { name: item, file: { path: "{{ item.stat.path }}", state: absent }, loop: "{{ seen.results }}" }
    - { name: shell, shell: "rm -rf {{ dir }}" }
    - { name: module, purge: { path: "{{ dir }}" } }
- file: { path: "{{ found.stdout }}/t/apps/old{{ found.stdout }}", state: absent }
`;
    const project = roleProject(lab, tasks, { files: { 'modules/purge.js': PURGE } });
    for (const { tasks: events } of [await project.plan(), await project.apply()]) {
      const refused = events.filter(({ message }) => /refusing .*, because .* is empty/.test(message));
      assert.deepEqual(
        refused.map(({ task }) => task),
        ['result', 'fact', 'list', 'path', 'output', 'item', 'shell', 'module'],
      );
    }
    assert.equal(await lab.sh(1, 'cd /t; find apps -user root | xargs'), 'apps apps/a apps/a/data');
  });
});
