import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { useLab } from '../lab/hooks.js';
import { Cluster, CLUSTER_TEST_MS, eventually } from '../support/cluster.js';

const FOLDER = '/etc/cluster-files';
const [POLICY, KEYS, DROP_IN] = ['policy.yml', 'keys.yml', 'kubelet/pods.conf'].map((name) => `${FOLDER}/${name}`);
const SECRETS = Object.fromEntries(['one', 'two', 'other'].map((name) => [name, randomBytes(32).toString('base64')]));

const policy = (level) =>
  JSON.stringify({
    apiVersion: 'audit.k8s.io/v1',
    kind: 'Policy',
    rules: [{ level, resources: [{ resources: ['podtemplates'] }] }],
  });
const dropIn = (maxPods) =>
  JSON.stringify({ apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration', maxPods });
const keys = (...names) =>
  JSON.stringify({
    apiVersion: 'apiserver.config.k8s.io/v1',
    kind: 'EncryptionConfiguration',
    resources: [
      {
        resources: ['secrets'],
        providers: [{ aescbc: { keys: names.map((name) => ({ name, secret: SECRETS[name] })) } }],
      },
    ],
  });

describe('the files that flags name', function () {
  this.timeout(CLUSTER_TEST_MS);
  const lab = useLab({ hosts: 2 });
  let files = { [POLICY]: policy('None'), [KEYS]: keys('one'), [DROP_IN]: dropIn(100) };
  let cluster;

  const onBoth = (script) => Promise.all([1, 2].map((i) => lab.sh(i, script)));
  const apiServers = () => onBoth('pgrep -x kube-apiserver || :');
  const restarts = ({ changes }) => changes.filter((summary) => summary.startsWith('restart'));

  /** Rewrites the user's role, which runs before `kubernetes`. */
  function writing(contents, lastTasks = []) {
    const copies = Object.entries(contents).map(([dest, content]) => ({ copy: { dest, content } }));
    const folder = { file: { path: `${FOLDER}/kubelet`, state: 'directory' } };
    return cluster.write({ 'roles/files/tasks/main.yml': [folder, ...copies, ...lastTasks] });
  }
  const changing = (changes) => writing((files = { ...files, ...changes }));

  function assertShowsNoKey({ stdout, stderr }) {
    for (const [name, secret] of Object.entries(SECRETS))
      assert.ok(!(stdout + stderr).includes(secret), `${name} shows`);
  }

  async function assertSecretsAreRead() {
    for (const on of [1, 2]) {
      await cluster.kubectl(`create secret generic ${on}-${Date.now()} --from-literal a=b`, { on });
      assert.ok((await cluster.items('secrets', { on: 3 - on })).length > 0);
    }
  }

  async function assertRefused(content, reason, command = 'apply') {
    const [before, processes] = [await onBoth(`cat ${KEYS}`), await apiServers()];
    const result = await writing({ ...files, [KEYS]: content })[command]({ status: 1 });
    assert.match(result.failure.message, reason);
    assertShowsNoKey(result);
    assert.deepEqual([await onBoth(`cat ${KEYS}`), await apiServers()], [before, processes]);
  }

  before('build it, with a Secret', async () => {
    const vars = {
      kubernetes_version: '1.34.3',
      kubernetes_pod_network: { cni: 'bridge' },
      kubernetes_kubelet_extra_args: { 'config-dir': `${FOLDER}/kubelet` },
      kubernetes_apiserver_extra_args: {
        'audit-policy-file': POLICY,
        'audit-log-path': `${FOLDER}/audit.log`,
        'encryption-provider-config': KEYS,
        // Otherwise open watches hold each of these many restarts up for 30 s.
        'shutdown-send-retry-after': true,
      },
      kubernetes_apiserver_extra_volumes: [{ name: 'files', hostPath: FOLDER, mountPath: FOLDER }],
    };
    cluster = new Cluster(lab, { masters: { cp1: 1, cp2: 2 }, roles: ['files', 'kubernetes'], vars });
    await changing({}).apply();
    await assertSecretsAreRead();
  });

  it('restart nothing when only their times change', async () => {
    await onBoth(`touch ${POLICY} ${KEYS} ${DROP_IN}`);
    await cluster.assertSettled();
  });

  it('come into effect in the apply that writes them, as the plan says', async () => {
    const plan = await changing({ [POLICY]: policy('Metadata'), [DROP_IN]: dropIn(120) }).plan({ status: 2 });
    const [apiServer, kubelet] = [`restart kube-apiserver with the new ${POLICY}`, 'restart kubelet.service'];
    const expected = [apiServer, apiServer, kubelet, kubelet];
    assert.deepEqual(restarts(plan).sort(), expected, plan.story);
    assert.deepEqual(restarts(await cluster.apply()).sort(), expected);
    for (const on of [1, 2]) {
      await cluster.kubectl(`get --raw /api/v1/namespaces/mark-${on}/podtemplates`, { on });
      const { kubeletconfig } = JSON.parse(await cluster.kubectl(`get --raw /api/v1/nodes/cp${on}/proxy/configz`));
      assert.equal(kubeletconfig.maxPods, 120);
    }
    for (const log of await onBoth(`cat ${FOLDER}/audit.log`)) assert.match(log, /podtemplates/);
    await cluster.assertSettled();
  });

  it('are not written if they lose the key in use, or write with one that a master lacks', async () => {
    await assertRefused(keys('two'), /lacks the aescbc key "one", with which the API server on cp\d writes/, 'plan');
    await assertRefused(keys('one').replace(SECRETS.one, SECRETS.other), /lacks the aescbc key "one"/);
    await assertRefused(keys('two', 'one'), /with the aescbc key "two", which the API server on cp\d cannot read yet/);
  });

  it('are put back if a command has dropped the key', async () => {
    await onBoth(`printf %s '${keys('two')}' >/root/keys`);
    const result = await writing(files, [{ command: `cp /root/keys ${KEYS}` }]).apply({ status: 1 });
    assert.match(result.failure.message, /lacks the aescbc key "one"/);
    assert.deepEqual(await onBoth(`cat ${KEYS}`), [keys('one'), keys('one')]);
  });

  it('reach every master after an apply that was killed half way', async () => {
    const before = await apiServers();
    const apply = changing({ [KEYS]: keys('one', 'two') }).start(['apply', 'inventory.yml']);
    await eventually('the first restart', async () => String(await apiServers()) !== String(before));
    apply.kill('SIGKILL');
    assertShowsNoKey(await apply.result);
    const { failure } = await writing({ ...files, [KEYS]: keys('two', 'one') }).apply({ status: 1 });
    assert.match(failure.message, /cannot read yet/);
    await changing({}).apply();
    assert.ok((await apiServers()).every((pid) => pid && !before.includes(pid)));
  });

  it('lose an old key only once nothing is stored with it', async () => {
    assertShowsNoKey(await changing({ [KEYS]: keys('two', 'one') }).apply());
    await assertRefused(keys('two'), /lacks the aescbc key "one", with which \/registry\/secrets\/\S+ is stored/);
    await cluster.kubectl('replace -f -', { input: await cluster.kubectl('get secrets -A -o json') });
    await changing({ [KEYS]: keys('two') }).apply();
    await assertSecretsAreRead();
  });

  it('are rolled back if the component does not start with them', async () => {
    const { failure } = await writing({ ...files, [POLICY]: policy('Nonsense') }).apply({ status: 1 });
    assert.match(failure.message, /^kube-apiserver was rolled back, .*Nonsense/);
    for (const on of [1, 2]) assert.equal(await lab.sh(on, 'curl -sk https://127.0.0.1:6443/readyz'), 'ok');
    assert.deepEqual(await onBoth(`cat ${POLICY}`), [files[POLICY], files[POLICY]]);
  });
});
