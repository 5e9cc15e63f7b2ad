import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { addSshd, addUser, CLIENTS, makeKey } from './remote/accounts.js';
import { assertRoot, useController } from './remote/controller.js';

const PASSWORD = "pass 'word' ü";
const PORTS = { any: 2201, dialogue: 2202, twoFactors: 2203 };

describe('logging in over SSH', () => {
  const { lab, home, visit, visitAll } = useController({ hosts: 1 });
  const keys = {};
  let folder, agent, withAgent;

  before(async () => {
    folder = home();
    const kinds = {
      plain: [],
      locked: ['-N', 'phrase'],
      agent: ['-N', 'unknown'],
      rsa: ['-t', 'rsa', '-b', '2048', '-N', 'phrase'],
      pem: ['-t', 'ecdsa', '-m', 'PEM', '-N', 'phrase'],
      pkcs8: ['-t', 'ecdsa', '-m', 'PKCS8'],
    };
    for (const [name, flags] of Object.entries(kinds)) keys[name] = makeKey(folder, name, ...flags);
    const input = Object.values(keys)
      .map(({ publicKey }) => `${publicKey}\n`)
      .join('');
    await lab.sh(1, 'cat >>/home/ops/.ssh/authorized_keys', { input });
    for (const name of ['locked', 'pem']) rmSync(`${keys[name].path}.pub`);
    keys.stranger = makeKey(folder, 'stranger', '-N', 'phrase');
    keys.refused = makeKey(folder, 'refused');

    await addUser(lab, 'pat', { password: PASSWORD });
    await lab.sh(1, "sed -i 's/pam_unix.so/& nodelay/' /etc/pam.d/common-auth");
    await addSshd(lab, 1, PORTS.any, 'LogLevel=VERBOSE', 'KbdInteractiveAuthentication=yes');
    await addSshd(lab, 1, PORTS.dialogue, 'PasswordAuthentication=no', 'KbdInteractiveAuthentication=yes');
    await addSshd(lab, 1, PORTS.twoFactors, 'AuthenticationMethods=publickey,password');

    // The agent's good key comes after more bad ones than sshd will look at.
    withAgent = { SSH_AUTH_SOCK: join(folder, 'agent.sock') };
    agent = spawn('ssh-agent', ['-D', '-a', withAgent.SSH_AUTH_SOCK]);
    await once(agent.stdout, 'data');
    const decoys = Array.from({ length: 7 }, (_, i) => makeKey(folder, `decoy${i}`).path);
    const rekey = (from, to) =>
      execFileSync('ssh-keygen', ['-p', '-a', '1', '-P', from, '-N', to, '-f', keys.agent.path]);
    rekey('unknown', '');
    execFileSync('ssh-add', ['-q', ...decoys, keys.agent.path], { env: { ...process.env, ...withAgent } });
    rekey('', 'unknown');
  });
  after(() => agent?.kill());
  beforeEach(() => lab.sh(1, `: >/run/sshd-${PORTS.any}.log`));

  const failures = async () => (await lab.sh(1, `cat /run/sshd-${PORTS.any}.log`)).match(/^Failed \S+/gm) ?? [];

  for (const client of CLIENTS) {
    describe(`with the ${client} client`, () => {
      const to = (change) => ({ client, port: PORTS.any, ...change });
      const pat = (change) => to({ user: 'pat', key: keys.refused.path, ...change });

      it("offers the configured key before the agent's", async () => {
        assertRoot(await visit(to({ key: keys.plain.path }), { env: withAgent }));
        assert.deepEqual(await failures(), []);
      });

      it('has the agent sign for a configured key, without asking for its passphrase', async () => {
        const result = await visit(to({ key: keys.agent.path }), { env: withAgent, answers: {} });
        assertRoot(result);
        assert.deepEqual([result.asked, await failures()], [[], []]);
      });

      it('opens keys of every format with the configured passphrase', async () => {
        const changes = ['locked', 'rsa', 'pem', 'pkcs8'].map((name) =>
          to({ key: keys[name].path, passphrase: 'phrase' }),
        );
        (await visitAll(changes)).results.forEach(assertRoot);
      });

      it('asks for a passphrase once for all hosts', async () => {
        const change = to({ key: keys.locked.path });
        const { results, asked } = await visitAll([change, change, change], { answers: { Passphrase: 'phrase' } });
        results.forEach(assertRoot);
        assert.deepEqual(asked, [`Passphrase for ${keys.locked.path}`]);
      });

      it('does not ask for the passphrase of a key that the host will not take', async () => {
        const { asked } = await visit(to({ key: keys.stranger.path, port: PORTS.twoFactors }), { answers: {} });
        assert.deepEqual(asked, []);
      });

      it('names a key that it cannot open or find', async () => {
        assert.match((await visit(to({ key: keys.locked.path }))).error, /locked needs a passphrase/);
        assert.match((await visit(to({ key: join(folder, 'typo') }))).error, /refused the login as ops.*typo/);
      });

      it('sends a password by either method, also as a second factor', async () => {
        const changes = [{}, { port: PORTS.dialogue }, { port: PORTS.twoFactors, key: lab.key }];
        (await visitAll(changes.map((change) => pat({ password: PASSWORD, ...change })))).results.forEach(assertRoot);
      });

      it('asks for a password once for all hosts', async () => {
        const { results, asked } = await visitAll([pat(), pat({ port: PORTS.dialogue })], {
          answers: { SSH: PASSWORD },
        });
        results.forEach(assertRoot);
        assert.deepEqual(asked, ['SSH password for pat']);
      });

      it('tries a wrong password once', async () => {
        assert.match((await visit(pat({ password: 'wrong' }))).error, /refused the login as pat: tried .*a password/);
        assert.equal((await failures()).filter((line) => !/publickey|none/.test(line)).length, 1);
      });
    });
  }

  describe('by default', () => {
    const keyless = { key: undefined, port: PORTS.any };

    it('finds the usual key files', async () => {
      assertRoot(await visit(keyless, { env: { HOME: home({ id_ecdsa: keys.pkcs8.text }) } }));
    });

    it("offers the agent's key that matches an identity file before its others", async () => {
      const homes = [{ id_ed25519: keys.agent.text }, { 'id_ed25519.pub': keys.agent.publicKey }].map(home);
      for (const HOME of homes) assertRoot(await visit(keyless, { env: { ...withAgent, HOME } }));
      assert.deepEqual(await failures(), []);
    });

    it("connects once more for an identity file when the agent's keys have used up the tries", async () => {
      const HOME = home({ config: `IdentityFile ${keys.plain.path}` });
      assertRoot(await visit(keyless, { env: { ...withAgent, HOME } }));
    });

    it('uses only the methods that the configuration allows', async () => {
      const as = (config) =>
        visit(
          { ...keyless, user: 'pat' },
          { env: { ...withAgent, HOME: home({ config }) }, answers: { SSH: PASSWORD } },
        );
      assertRoot(await as('PubkeyAuthentication no'));
      assertRoot(await as('PreferredAuthentications password,publickey'));
      assert.deepEqual((await as('IdentitiesOnly yes\nBatchMode yes')).asked, []);
    });

    it('names the keys that it tried when sshd stops accepting attempts', async () => {
      const { error } = await visit(keyless, { env: withAgent });
      assert.match(error, /Too many authentication failures; tried the agent's key decoy0, /);
    });

    it('sends a configured password before the keys of the agent', async () => {
      assertRoot(await visit({ ...keyless, user: 'pat', password: PASSWORD }, { env: withAgent }));
    });

    it('follows IdentityAgent, and IdentityFile to a public key', async () => {
      const config = `IdentityAgent ${withAgent.SSH_AUTH_SOCK}\nIdentityFile ${keys.agent.path}.pub`;
      assertRoot(await visit(keyless, { env: { HOME: home({ config }) } }));
    });

    it('leaves the agent alone under IdentitiesOnly', async () => {
      const env = { ...withAgent, HOME: home({ config: 'IdentitiesOnly yes' }) };
      assert.match((await visit(keyless, { env })).error, /there was nothing to offer; it accepts publickey, password/);
    });

    it('goes on without an agent that has gone', async () => {
      const env = { SSH_AUTH_SOCK: join(folder, 'gone'), HOME: home({ id_ed25519: readFileSync(lab.key) }) };
      assertRoot(await visit(keyless, { env }));
    });

    it('names a key file that it cannot read', async () => {
      const key = join(home({ junk: 'not a key' }), '.ssh/junk');
      assert.match((await visit({ key, port: PORTS.any })).error, /Load key ".*junk"/);
      assert.match(
        (await visit({ key, port: PORTS.any, client: 'builtin' })).error,
        /junk is not a key that the built-in client reads/,
      );
    });
  });
});
