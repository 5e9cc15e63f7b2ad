import assert from 'node:assert/strict';
import { roleProject } from '../support/project.js';
import { inventory, nowhere, statuses, useStage } from '../support/scenes.js';

describe('run_once, when the hosts that are left all skip it', () => {
  const lab = useStage({ hosts: 2 });
  const START = '{ name: start, debug: {} }';
  const migrate = (when) => `{ name: migrate, command: "true", run_once: true, when: '${when}' }`;
  const IN_DB = '"db" in group_names';
  const apply = (tasks, db = nowhere(lab), files = {}) => {
    const hosts = inventory(lab, { hosts: { h1: lab.address(1) }, groups: { db: { hosts: { db1: db } } } });
    return roleProject(lab, tasks, { files: { ...hosts, ...files } }).apply({ status: 1 });
  };

  it('blocks them if its only host is down, and names that host', async () => {
    const result = await apply(`[${migrate(IN_DB)}, ${START}]`);
    assert.deepEqual(statuses(result), { migrate: 'blocked', start: 'blocked' });
    assert.match(result.stdout, /blocks the other hosts: it could run only on db1/);
  });

  it('blocks them if that host failed before it had the result that decides', async () => {
    const check = `{ command: "false", register: check, when: '${IN_DB}' }`;
    const tasks = `
- { fail: {}, when: '${IN_DB}' }
- ${check}
- block: [${migrate(`${IN_DB} and check.changed`)}]
  rescue: [debug: {}]
- ${START}`;
    assert.equal(statuses(await apply(tasks, lab.address(2))).start, 'blocked');
  });

  it('blocks them if it is in a file that facts choose', async () => {
    const files = { 'roles/test/tasks/debian.yml': `- ${migrate(IN_DB)}` };
    const result = await apply(`[include_tasks: "{{ facts.os.family }}.yml", ${START}]`, undefined, files);
    assert.equal(statuses(result).start, 'blocked');
  });

  it('blocks them as needs does, for a task in such a file', async () => {
    const files = { 'roles/test/tasks/debian.yml': '- { id: migrate, command: "true" }' };
    const tasks = `
- { include_tasks: "{{ facts.os.family }}.yml", when: '${IN_DB}' }
- { name: start, debug: {}, needs: [{ task: migrate, hosts: db }] }`;
    assert.equal(statuses(await apply(tasks, undefined, files)).start, 'blocked');
  });

  it('lets them go on if the lost host would have skipped it too', async () => {
    const tasks = `
- { command: "true", changed_when: false, register: check }
- ${migrate('check.changed')}
- ${migrate('"web" in group_names')}
- { command: "true", run_once: true, loop: [1], when: item == 2 }
- ${START}`;
    assert.equal(statuses(await apply(tasks)).start, 'ok');
  });
});
