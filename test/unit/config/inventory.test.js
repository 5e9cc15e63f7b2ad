import assert from 'node:assert/strict';
import { selectHosts, TagFilter } from '../../../src/engine/compile/selection.ts';
import { assertMistakes, itReports, load, ONE_HOST, reader, TASKS } from './offline.js';

const hosts = (entries) => `roles: [app]\nhosts:\n  ${entries}\n`;
const addresses = ({ inventory }) => [...inventory.hosts.values()].map(({ name, address }) => `${name} ${address}`);

describe('inventory', () => {
  it('is named kubernetes unless it says otherwise', async () => {
    assert.equal((await load(ONE_HOST)).inventory.name, 'kubernetes');
    assert.equal((await load(`${ONE_HOST}name: 1.30`)).inventory.name, '1.30');
  });

  it('takes addresses in every form, and pairs ranges', async () => {
    const project = await load(
      hosts('w[09:10]: 10.0.0.[21:22]\n  r[a:b]:\n  six: "[fd00::1]"\n  nœud: { address: n.example }'),
    );
    assert.deepEqual(addresses(project), [
      'w09 10.0.0.21',
      'w10 10.0.0.22',
      'ra ra',
      'rb rb',
      'six fd00::1',
      'nœud n.example',
    ]);
  });

  it('nests groups, and leaves absent hosts out of them', async () => {
    const read = reader(
      await load(`roles: [app]
groups:
  eu: { children: [paris, empty] }
  paris: { hosts: { h1: 10.0.0.1, h2: { address: 10.0.0.2, state: absent } } }
  empty:
`),
    );
    assert.deepEqual(read('groups'), { all: ['h1'], eu: ['h1'], paris: ['h1'], empty: [] });
    assert.deepEqual(read('group_names'), ['eu', 'paris']);
  });

  it('runs roles in the order inventory, group, host, and prefers its own to those that ship', async () => {
    const { inventory, library } = await load({
      'inventory.yml': 'groups: { g: { hosts: { h1: { roles: [kubernetes] } }, roles: [b] } }\nroles: [app]',
      'roles/b/tasks/main.yml': '',
      'roles/kubernetes/tasks/main.yml': '',
    });
    assert.deepEqual(
      inventory.hosts.get('h1').roles.map(({ role }) => role.text),
      ['app', 'b', 'kubernetes'],
    );
    assert.ok(library.loadedRoles.every(({ folder }) => folder.startsWith(inventory.folder)));
  });

  it('treats __proto__ and constructor as any other name', async () => {
    const read = reader(
      await load({
        'inventory.yml': `roles: [app]
vars: { __proto__: { a: 1 }, m: { __proto__: { x: 1 }, constructor: 2 } }
groups: { __proto__: { hosts: { constructor: { vars: { m: { __proto__: { y: 2 } } } } } } }`,
        [TASKS]: '- { command: id, register: __proto__ }\n- debug: { msg: "{{ __proto__.rc }}" }',
      }),
      'constructor',
    );
    assert.equal(JSON.stringify(read('m')), '{"__proto__":{"x":1,"y":2},"constructor":2}');
    assert.deepEqual(read('groups', '__proto__'), ['constructor']);
    assert.deepEqual([read('a'), read('toString'), {}.x], [undefined, undefined, undefined]);
  });

  itReports({
    'refuses unknown keys, odd ones included': [
      `${ONE_HOST}ssh: { usr: ops, constructor: 1, host_keys: accept_new, port: 70000 }`,
      'inventory.yml:3:8 ssh has no key "usr" (did you mean "user"?)',
      'inventory.yml:3:18 ssh has no key "constructor" (the keys are user, port, key, passphrase, password, sudo_password, known_hosts, host_keys, jump, client)',
      'inventory.yml:3:45 ssh.host_keys must be strict or accept-new (did you mean "accept-new"?)',
      'inventory.yml:3:63 ssh.port must be <= 65535',
    ],
    'refuses addresses that would reach another machine or none': [
      hosts(
        'a: 10.0.0.010\n  b: 10.0.0.2:22\n  c: ops@c\n  d: "{{ ip }}"\n  e[1:3]: 10.0.0.[1:2]\n  f[3:1]:\n  g[1-3]:\n  h i:',
      ),
      'inventory.yml:3:6 10.0.0.010 is not an IP address',
      'inventory.yml:4:6 an address has no port (set ssh.port on the host)',
      'inventory.yml:5:6 hosts.c must be an IP address or a host name (a user goes in ssh.user)',
      'inventory.yml:6:6 an address cannot be a template or a secret',
      'inventory.yml:7:11 names and addresses must pair up, but there are 3 and 2',
      'inventory.yml:8:3 the range [3:1] runs backwards',
      'inventory.yml:9:3 this is not a range (write [FIRST:LAST], as in w[01:20])',
      'inventory.yml:10:3 "h i" cannot name a host (use letters, digits, dots, dashes and underscores)',
    ],
    'refuses one address for two hosts, and two for one': [
      `${hosts('a: 10.0.0.1\n  b: 10.0.0.1\n  c: 10.0.0.1')}groups: { g: { hosts: { a: 10.0.0.9 } } }`,
      'inventory.yml:4:3 b has the same address as a [inventory.yml:3:3 the other one]',
      'inventory.yml:5:3 c has the same address as a [inventory.yml:3:3 the other one]',
      'inventory.yml:6:28 host a has two addresses [inventory.yml:3:6 the other address]',
    ],
    'shows a cycle of groups once, hop by hop': [
      `${ONE_HOST}groups:\n  a: { children: [b] }\n  b: { children: [c, workrs] }\n  c: { children: [a] }\n  workers:`,
      'inventory.yml:5:22 there is no group "workrs" (did you mean "workers"?)',
      'inventory.yml:6:19 group a contains itself [inventory.yml:4:19 by way of b] [inventory.yml:5:19 by way of c]',
    ],
    'refuses templates where no variable has a value yet': [
      `${ONE_HOST}ssh: { user: "{{ admin }}" }\ngroups: { g: "{{ g }}" }`,
      'inventory.yml:3:14 ssh.user cannot be a template (write the value, a YAML alias, or a secret such as !env NAME)',
      'inventory.yml:4:14 a group cannot be a template or a secret',
    ],
    'survives every part having the wrong shape': [
      'roles: [app, [x], { rol: x }]\nvars: [a]\nssh: 1\nhosts: { h1: [1], h2: { vars: 1 } }\ngroups: { a: [h1], b: { hosts: [h1] }, all: {} }',
      'inventory.yml:1:14 roles.1 must be text or a map',
      'inventory.yml:1:21 roles.2 has no key "rol" (did you mean "role"?)',
      'inventory.yml:2:7 vars must be a map',
      'inventory.yml:3:6 ssh must be a map',
      'inventory.yml:4:14 hosts.h1 must be an address or a map',
      'inventory.yml:4:31 hosts.h2.vars must be a map',
      'inventory.yml:5:14 groups.a must be a map or empty',
      'inventory.yml:5:32 groups.b.hosts must be a map of names to addresses, as in "w1: 10.0.0.21"',
      'inventory.yml:5:40 the group "all" is built in (move its keys to the top level)',
    ],
    'refuses an empty file': ['# nothing\n', 'inventory.yml:1:1 the inventory is empty'],
    'refuses to have no hosts': ['roles: [app]\ngroups: { a: }', 'inventory.yml:1:1 the inventory lists no hosts'],
    'refuses to have no roles': [
      'hosts: { h1: }',
      'inventory.yml:1:1 no host has a role (for a cluster, add "roles: [kubernetes]")',
    ],
    'suggests a role': [
      'roles: [kubernets]\nhosts: { h1: }',
      'inventory.yml:1:9 there is no role "kubernets" (did you mean "kubernetes"?)',
    ],
    'suggests a group for a file in group_vars': [
      {
        'inventory.yml': `${ONE_HOST}groups: { workers: }`,
        'group_vars/worker.yml': 'a: 1',
        'group_vars/other.yml': '',
      },
      'group_vars/worker.yml names no group (did you mean "workers"?)',
    ],
  });
});

describe('selection', () => {
  const FLEET = `roles: [app]
groups:
  masters: { hosts: { "cp[1:2]": } }
  workers: { hosts: { "w[1:3]": , old: { state: absent } } }
  gpu: { hosts: { w3: , cp2: } }`;

  it('reads names, groups, globs, & and !', async () => {
    const { inventory } = await load(FLEET);
    const cases = {
      all: 'cp1 cp2 w1 w2 w3',
      'w2,cp1': 'cp1 w2',
      'masters:gpu': 'cp1 cp2 w3',
      'w?': 'w1 w2 w3',
      'mast*': 'cp1 cp2',
      'workers,&gpu': 'w3',
      '!gpu': 'cp1 w1 w2',
    };
    for (const [limit, names] of Object.entries(cases))
      assert.equal(
        selectHosts(inventory, limit)
          .map(({ name }) => name)
          .join(' '),
        names,
        limit,
      );
  });

  it('refuses a limit, or one term of it, that matches nothing', async () => {
    await assertMistakes(FLEET, ['"wrokers" matches no host or group (did you mean "workers"?)'], {
      limit: 'cp1,!wrokers',
    });
    for (const limit of ['masters,&workers', ''])
      await assertMistakes(FLEET, [`"${limit}" matches no host`], { limit });
    await assertMistakes(FLEET, ['"old" matches only absent hosts (add a master, which removes them)'], {
      limit: 'old',
    });
  });

  it('refuses tags that no task has', async () => {
    const expected = ['no task has the tag "confg" (did you mean "config"?)', 'no task has the tag "zzz"'];
    await assertMistakes({ [TASKS]: '- { command: id, tags: config }' }, expected, {
      tags: ['confg'],
      skipTags: ['zzz'],
    });
  });

  it('honours always and never', () => {
    const wanted = (selection) => ['a', 'b', 'always', 'never'].filter((tag) => new TagFilter(selection).wants([tag]));
    assert.deepEqual(wanted({}), ['a', 'b', 'always']);
    assert.deepEqual(wanted({ tags: ['a', 'never'] }), ['a', 'always', 'never']);
    assert.deepEqual(wanted({ skipTags: ['a', 'always'] }), ['b']);
  });
});
