import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { fromAddresses } from '../../../src/init/addresses.ts';
import { withNodeNames } from '../../../src/init/draft.ts';
import { fromVagrant } from '../../../src/init/vagrant.ts';
import { DEFAULT_MINOR, minorOf } from '../../../src/kubernetes/model/versions.ts';
import { onDay } from '../../support/clock.js';
import { Project } from '../../support/project.js';
import { init } from './init.js';

const roster = ({ hosts }) => hosts.map(({ name, address, groups }) => `${name} ${address} ${groups}`);

describe('kprov init', function () {
  this.timeout(120_000);
  it('says when the version is past its end of life, and still succeeds', async () => {
    const said = async (today) => {
      const args = ['init', '--masters', '10.0.0.1', '--kubernetes-version', '1.35.2'];
      const { status, stdout } = await new Project().run(args, { env: onDay(today) });
      assert.equal(status, 0);
      return /.*end of life.*/.exec(stdout)?.[0];
    };
    assert.equal(await said('2027-02-28'), undefined);
    assert.equal(
      await said('2027-03-01'),
      'Kubernetes 1.35 reached its end of life on 2027-02-28, and gets no security fixes. Maintained: 1.36, 1.37.',
    );
  });

  it('writes a valid inventory with a name of its own, a version and a schema that is there', async () => {
    const { project, inventory, text, stdout } = await init(
      '--user ops --masters 10.0.0.11 --workers 10.0.0.21,10.0.0.22 10.0.0.23'.split(' '),
    );
    const { name, ...rest } = inventory;
    assert.match(name, /^kprov-project-[a-z0-9]+-[0-9a-f]{4}$/);
    assert.deepEqual(rest, {
      ssh: { user: 'ops' },
      roles: [{ role: 'kubernetes', vars: { kubernetes_version: '1.34.3' } }],
      groups: {
        masters: { hosts: { cp1: '10.0.0.11' } },
        workers: { hosts: { w1: '10.0.0.21', w2: '10.0.0.22', w3: '10.0.0.23' } },
      },
    });
    assert.equal(minorOf(rest.roles[0].vars.kubernetes_version), DEFAULT_MINOR);
    const schema = fileURLToPath(/^# yaml-language-server: \$schema=(.*)/.exec(text)[1]);
    assert.equal(JSON.parse(readFileSync(schema, 'utf8')).title, 'kprov inventory');
    assert.match(stdout, /1 master \(cp1\) and 3 workers \(w1, w2, w3\)[^]*kprov plan inventory.yml/);
    assert.equal((await project.run(['validate', 'inventory.yml'])).status, 0);
  });

  it('never replaces a file', async () => {
    const { text, stderr } = await init(['--masters', 'a'], { files: { 'inventory.yml': 'mine' }, status: 3 });
    assert.deepEqual([text, stderr.split('\n')[0]], ['mine', 'error: inventory.yml already exists']);
  });

  it('writes nothing that is not valid', async () => {
    const { project, stderr } = await init(['--masters', 'a=10.0.0.1', 'b=10.0.0.1'], { status: 3 });
    assert.match(stderr, /was not written[^]*b has the same address as a/);
    assert.deepEqual(readdirSync(project.folder), []);
  });

  it("writes nothing where it would take Ansible's role for its own", async () => {
    const files = { 'roles/kubernetes/tasks/main.yml': '- include_vars: x.yml' };
    const { text, stderr } = await init(['--masters', 'a'], { files, status: 3 });
    assert.equal(text, undefined);
    assert.match(stderr, /--output kprov\/inventory.yml[^]*include_vars/);
  });

  it('takes names, users, ports, ranges and IPv6 addresses', () => {
    const draft = fromAddresses(
      {
        masters: ['10.0.0.[1:2]', 'cp1=root@[fd00::1]:2222'],
        workers: ['10.0.0.1', 'Node_A.example.com', 'gpu[1:2]=10.0.1.[8:9]', 'fd00::2'],
      },
      'ops',
    );
    assert.deepEqual(roster(withNodeNames(draft)), [
      'cp2 10.0.0.1 masters,workers',
      'cp3 10.0.0.2 masters',
      'cp1 fd00::1 masters',
      'node-a.example.com Node_A.example.com workers',
      'gpu1 10.0.1.8 workers',
      'gpu2 10.0.1.9 workers',
      'w1 fd00::2 workers',
    ]);
    assert.deepEqual(draft.hosts[2].ssh, { user: 'root', port: 2222 });
  });

  it('refuses what is no host, without repeating it', () => {
    assert.throws(() => fromAddresses({ masters: ['ops:hunter2@a'] }), { message: 'one of --masters is not a host' });
    assert.throws(() => fromAddresses({ workers: ['a'] }), { message: 'init needs at least one master' });
  });
});

describe('kprov init from Vagrant', () => {
  const machine = (name, port, key = `/vms/.vagrant/machines/${name}/virtualbox/private_key`) => `Host ${name}
  HostName 127.0.0.1
  User vagrant
  Port ${port}
  UserKnownHostsFile /dev/null
  StrictHostKeyChecking no
  PasswordAuthentication no
  IdentityFile ${key}
  IdentitiesOnly yes
  LogLevel FATAL
  PubkeyAcceptedKeyTypes +ssh-rsa

`;

  it('keeps each forwarded port and key, and records no host key', async () => {
    const input = `==> vagrant: A new version is available!\n${machine('node', 2222)}${machine('control', 2200, '"/my vms/key"')}`;
    const { inventory, notes } = await init(['--from', '-'], { input: input.replaceAll('\n', '\r') });
    assert.deepEqual(inventory.ssh, { user: 'vagrant', known_hosts: '/dev/null', host_keys: 'accept-new' });
    const key = '/vms/.vagrant/machines/node/virtualbox/private_key';
    assert.deepEqual(inventory.groups, {
      masters: { hosts: { control: { address: '127.0.0.1', ssh: { port: 2200, key: '/my vms/key' } } } },
      workers: { hosts: { node: { address: '127.0.0.1', ssh: { port: 2222, key } } } },
    });
    assert.match(notes.join(), /private_network/);
  });

  it('takes the first machine for the master, unless told', () => {
    const file = { path: 'config', text: ['a', 'b', 'c'].map((name, i) => machine(name, 2200 + i)).join('') };
    const roles = (choice) => fromVagrant(file, choice).hosts.map(({ name, groups }) => `${name} ${groups}`);
    assert.deepEqual(roles({}), ['a masters', 'b workers', 'c workers']);
    assert.deepEqual(roles({ masters: ['b'] }), ['a workers', 'b masters', 'c workers']);
    assert.deepEqual(roles({ masters: ['b'], workers: ['c'] }), ['b masters', 'c workers']);
    assert.throws(() => roles({ masters: ['d'] }), { message: 'there is no host or group "d"' });
  });
});
