import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { roleProject } from '../support/project.js';
import { inventory, useStage } from '../support/scenes.js';

const url = (name) => `https://files.lab.test/${name}`;

const FILES = {
  'modules/ping.js': `export default ({ fields, Type, sh }) => ({
    params: fields({ url: Type.String() }),
    probe: ({ url }, host) => host.query(sh\`curl -s \${url}\`),
    diff: () => ({}),
  });`,
  'modules/tell.js': `export default ({ fields, Type }) => ({
    params: fields({ url: Type.String() }),
    probe: async ({ url }) => (await fetch(url)).text(),
    diff: () => ({}),
  });`,
  'roles/pool/meta/main.yml': { drain: 'drain.yml' },
  'roles/pool/tasks/drain.yml': [{ serial: 1, block: [{ debug: { msg: 'out' } }, { meta: 'drained_block' }] }],
};

/** Every way in which a probe reaches a server. */
const REACHING_OUT = [
  { uri: { url: url('uri') } },
  { get_url: { url: url('file'), dest: '/t/listed', checksum: `sha256:${url('sum')}` } },
  { get_url: { url: url('file'), dest: '/t/forced', force: true } },
  { authorized_key: { user: 'ops', key: url('keys') } },
  { deb822_repository: { name: 'x', uris: url('repo'), suites: '/', signed_by: url('key') } },
  { kubernetes_manifest: { src: url('manifest') } },
  { tell: { url: url('controller') } },
  { ping: { url: url('own') } },
];

describe("a user's URL", function () {
  this.timeout(60_000);
  const lab = useStage({ hosts: 2 });
  before(async () => {
    for (const name of ['uri', 'file', 'own']) await lab.publish(url(name), 'x');
    await lab.publish(url('sum'), createHash('sha256').update('x').digest('hex'));
  });

  const project = (tasks, hosts = 1) => roleProject(lab, tasks, { files: FILES, hosts });
  /** The names that are asked for while `work` runs. */
  async function requestsOf(work) {
    const earlier = lab.downloads().length;
    await work();
    const lines = lab.downloads().slice(earlier);
    return lines.map((line) => line.split('/').at(-1));
  }

  it('is not asked for a task that is blocked or skipped', async () => {
    await lab.sh(1, 'printf x >/t/forced');
    const stat = { stat: { path: '/t/none' }, register: 'found' };
    const tasks = [
      stat,
      { block: REACHING_OUT, when: 'found.stat.exists' },
      { command: '/bin/false' },
      ...REACHING_OUT,
    ];
    assert.deepEqual(await requestsOf(() => project(tasks).apply({ status: 1 })), []);
  });

  it('is not a port that a blocked task connects to', async () => {
    const logins = () => lab.sh(2, 'journalctl --sync; journalctl -q -u ssh | wc -l');
    const earlier = await logins();
    await project([{ shell: 'sleep 0.3; false' }, { wait_for: { host: lab.address(2), port: 22 } }]).apply({
      status: 1,
    });
    assert.equal(await logins(), earlier);
  });

  it('is asked once by each task, in order, whatever changes around it', async () => {
    const [uri, listed] = REACHING_OUT;
    const own = REACHING_OUT.slice(-2);
    const missing = { uri: { url: url('missing') }, ignore_errors: true };
    const tasks = [{ command: 'true' }, uri, uri, { command: 'true' }, listed, ...own, missing];
    assert.deepEqual(await requestsOf(() => project(tasks).apply()), [
      'uri',
      'uri',
      'sum',
      'file',
      'controller',
      'own',
      'missing',
    ]);
  });

  it('is asked once under run_once, and once for each host that delegates it', async () => {
    const tasks = [
      { uri: { url: url('own') }, run_once: true },
      { uri: { url: url('uri') }, delegate_to: 'h1' },
    ];
    assert.deepEqual(await requestsOf(() => project(tasks, 2).apply()), ['own', 'uri', 'uri']);
  });

  it('is not told by a plan of work that the plan has not done', async () => {
    const tasks = [{ uri: { url: url('own') } }, { command: 'make-backup' }, { uri: { url: url('uri') } }];
    assert.deepEqual(await requestsOf(() => project(tasks).plan({ status: 0 })), ['own']);
  });

  it('is not asked ahead of a drain, and decides on one with a single request', async () => {
    const files = { ...FILES, ...inventory(lab, { roles: ['pool', 'test'], hosts: { h1: lab.address(1) } }) };
    const drained = (...block) => roleProject(lab, [{ drain: true, block }], { files });
    const [uri, listed] = REACHING_OUT;
    assert.deepEqual(await requestsOf(() => drained(uri, listed, { command: 'true' }).apply()), ['uri', 'sum', 'file']);

    const current = drained({ ...uri, register: 'answer' }, listed, { command: 'true', when: 'answer.status != 200' });
    const requests = await requestsOf(async () => assert.ok(!(await current.apply()).messages.includes('out')));
    assert.deepEqual(requests, ['uri', 'sum']);
  });
});
