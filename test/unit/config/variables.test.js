import assert from 'node:assert/strict';
import { Resolved } from '../../../src/config/scope.ts';
import { Frames } from '../../../src/engine/evaluate/frame.ts';
import { Variables } from '../../../src/engine/evaluate/variables.ts';
import { assertMistakes, CLUSTER, itReports, load, ONE_HOST, reader, TASKS } from './offline.js';

const DEFAULTS = 'roles/app/defaults/main.yml';
const META = 'roles/app/meta/main.yml';

describe('variables', () => {
  it('lets each level win over all before it', async () => {
    const levels = [
      'defaults',
      'inventory',
      'entry',
      'parent',
      'child',
      'host',
      'role_vars',
      'task',
      'set_fact',
      'flag',
    ];
    // Each level sets its own variable and those of all higher levels, which must not keep its value.
    const set = (level) => Object.fromEntries(levels.slice(levels.indexOf(level)).map((name) => [`v_${name}`, level]));
    const project = await load(
      {
        'inventory.yml': {
          roles: [{ role: 'app', vars: set('entry') }],
          groups: {
            child: { hosts: { h1: null } },
            parent: { vars: set('parent'), children: ['child'] },
          },
        },
        'group_vars/all.yml': set('inventory'),
        'group_vars/parent/one.yaml': set('parent'),
        'group_vars/child': set('child'),
        'host_vars/h1.json': JSON.stringify(set('host')),
        [DEFAULTS]: set('defaults'),
        'roles/app/vars/main.yml': set('role_vars'),
        [TASKS]: [{ command: 'id', vars: set('task') }],
      },
      { overrides: ['v_flag=earlier', 'v_flag=flag'] },
    );
    const [frames, host] = [new Frames(), project.inventory.hosts.get('h1')];
    const variables = new Variables(project, frames, () => undefined);
    for (const [name, value] of Object.entries(set('set_fact')))
      variables.set(host, 'set_fact', name, new Resolved(value));
    const [role] = variables.listedRoles(host);
    const scope = variables.scope(host, frames.of(project.library.mainTasks(role.roles[0])[0], role));
    assert.deepEqual(
      levels.map((level) => scope.get([`v_${level}`])),
      levels,
    );
  });

  it('merges maps, deletes with null, and replaces lists and scalars', async () => {
    const read = reader(
      await load({
        [DEFAULTS]: 'm: { keep: 1, drop: 2, list: [1, 2], deep: { a: 1, b: 2 }, flat: { a: 1 } }\nn: 1',
        'inventory.yml': `${ONE_HOST}vars: { m: { drop: null, list: [3], deep: "{{ more }}", flat: x }, more: { b: ~, c: 3 }, n: }`,
      }),
    );
    assert.deepEqual(read('m'), { keep: 1, list: [3], deep: { a: 1, c: 3 }, flat: 'x' });
    assert.equal(read('n'), null);
  });

  it('keeps 1.30 and 0644 as written, also in --var', async () => {
    const read = reader(
      await load(
        `${ONE_HOST}vars: { a: [1.30, "1.30", 0644, 1.5, 12, yes, Off, "no", v1.34.3, 12:30, 1e3, 12345678901234567890] }`,
        {
          overrides: [
            'v=1.30',
            'mode=0644',
            'n=3',
            'flag=no',
            'empty=',
            'm={a: [1]}',
            'text=a: b #c',
            'copy={{ n }}',
            'args=--a=1 --b=2',
          ],
        },
      ),
    );
    assert.deepEqual(read('a'), [
      '1.30',
      '1.30',
      '0644',
      1.5,
      12,
      true,
      false,
      'no',
      'v1.34.3',
      '12:30',
      '1e3',
      '12345678901234567890',
    ]);
    assert.deepEqual(
      ['v', 'mode', 'n', 'flag', 'empty', 'm', 'text', 'copy', 'args'].map((name) => read(name)),
      ['1.30', '0644', 3, false, '', { a: [1] }, 'a: b #c', 3, '--a=1 --b=2'],
    );
  });

  it('refuses --var in the forms that only Ansible reads', () =>
    assertMistakes(
      ONE_HOST,
      [
        "--var:1:3 one --var sets one variable (repeat --var for each; if this is one value, write a=!unsafe 'TEXT')",
        '--var takes KEY=VALUE or @FILE (for part of a map, write KEY={a: 1})',
      ],
      { overrides: ['a=1 b=2', '{"a": 1}'] },
    ));

  describe('of two unrelated groups', () => {
    const groups = (a, b, more = '') =>
      `roles: [app]\ngroups:\n  a: { hosts: { h1: }, ${a} }\n  b: { hosts: { h1: }, ${b} }\n${more}`;
    const [ONE, TWO] = ['vars: { m: { x: 1 } }', 'vars: { m: { x: 2 } }'];
    itReports({
      'may not disagree': [
        groups(ONE, TWO),
        'inventory.yml:4:40 group a and group b disagree about m.x [inventory.yml:3:40 the other value] (both apply to h1: set it once on that host, or make one group a child of the other)',
      ],
      'may not disagree about ssh': [
        groups('ssh: { user: a }', 'ssh: { user: b }'),
        'inventory.yml:4:37 group a and group b disagree about ssh.user [inventory.yml:3:37 the other value] (both apply to h1: set it once on that host, or make one group a child of the other)',
      ],
      'may agree, or set different keys': [
        groups('vars: { m: { x: 1, y: "{{ z }}" } }', 'vars: { m: { y: "{{ z }}", w: 2 } }'),
      ],
      'may be overruled by the host': [{ 'inventory.yml': groups(ONE, TWO), 'host_vars/h1.yml': 'm: { x: 3 }' }],
      'may agree once a parent is overridden': [groups(TWO, TWO, `  p: { children: [a], ${ONE} }`)],
      'may agree once group_vars is counted': [
        { 'inventory.yml': groups('', TWO), 'group_vars/a/1.yml': 'm: { x: 1 }', 'group_vars/a/2.yml': 'm: { x: 2 }' },
      ],
    });
  });

  itReports({
    'refuses an unused look-alike, and no other unused variable': [
      { [DEFAULTS]: 'app_port: 80', 'inventory.yml': `${ONE_HOST}vars: { app_prot: 1, notes: x }` },
      'inventory.yml:3:9 nothing uses the variable "app_prot" (did you mean "app_port"?)',
    ],
    'accepts a look-alike that something reads': [
      {
        [DEFAULTS]: 'app_port: 80',
        [TASKS]: '- debug: { msg: "{{ app_ports }}" }',
        'inventory.yml':
          'hosts: { h1: }\nroles: [{ role: app, when: app_sort }]\nvars: { app_ports: [1], app_sort: true }',
      },
    ],
    'refuses to set a built-in variable': [
      `${ONE_HOST}vars: { groups: [adm] }`,
      'inventory.yml:3:9 groups is built in and cannot be set',
    ],
    'shows a cycle hop by hop': [
      { [DEFAULTS]: 'a: "{{ b }}"\nb: "{{ c }}"\nc: "x{{ a }}"', [TASKS]: '- debug: { msg: "{{ a }}" }' },
      'roles/app/defaults/main.yml:1:4 this value is defined in terms of itself [roles/app/defaults/main.yml:2:4 which reads this value] [roles/app/defaults/main.yml:3:4 which reads this value]',
    ],
    'holds a variable against its schema once, where it is written': [
      {
        [META]: 'variables: { port: { type: integer } }',
        [TASKS]: '- wait_for: { port: "{{ port }}" }',
        'host_vars/h1.yml': 'port: http',
      },
      'host_vars/h1.yml:1:7 port must be a whole number',
    ],
    'does so for an included role too': [
      {
        'roles/b/meta/main.yml': 'variables: { port: { type: integer } }',
        'roles/b/tasks/main.yml': '- command: id',
        [TASKS]: '- { include_role: { name: b }, vars: { port: http } }',
      },
      'roles/app/tasks/main.yml:1:46 port must be a whole number',
    ],
    'refuses a schema that is none': [
      { [META]: 'variables: { port: { type: integer, choices: [1] } }' },
      'roles/app/meta/main.yml:1:1 a variable\'s schema is not valid: unknown keyword: "choices" (these are JSON Schemas, as in "port: { type: integer, minimum: 1 }")',
    ],
  });

  describe('of the kubernetes role', () =>
    itReports({
      'may be written loosely': [
        `${CLUSTER}vars: { kubernetes_version: v1.34.3, kubernetes_cert_sans: a.example, kubernetes_max_unavailable: 2 }`,
      ],
      'are checked for names and values': [
        `${CLUSTER}vars:\n  kubernetes_verison: 1.34\n  kubernetes_pod_network: { cni: flanel }\n  kubernetes_node_labels: { "a b": c }`,
        'inventory.yml:5:3 nothing uses the variable "kubernetes_verison" (did you mean "kubernetes_version"?)',
        'inventory.yml:6:34 kubernetes_pod_network.cni must be flannel, calico, cilium, bridge, none or { manifest: PATH_OR_URL } (did you mean "flannel"?)',
        'inventory.yml:7:29 kubernetes_node_labels cannot have the key "a b"',
      ],
      'cannot differ by host if they are cluster-wide': [
        `${CLUSTER}  workers: { hosts: { w1: { vars: { kubernetes_version: 1.33 } } } }\nvars: { kubernetes_version: 1.34 }`,
        "inventory.yml:4:57 kubernetes_version must be the same on every host, but differs between cp1 and w1 [inventory.yml:5:29 its value on cp1] (set it once, in the inventory's vars or on the role entry)",
      ],
      'are blamed where they are written when a module refuses them': [
        `${CLUSTER}vars:
  kubernetes_service_cidr: 10.244.0.1/24
  kubernetes_kubelet_extra_args: { v: 2, node-ip: 10.0.0.1 }
  kubernetes_etcd_extra_args: --a 1 2
  kubernetes_config_cluster_configuration: { networking: { podSubnet: x } }`,
        'inventory.yml:5:28 the pod range 10.244.0.0/16 overlaps the service range 10.244.0.1/24',
        'inventory.yml:5:28 10.244.0.1/24 does not start a range (did you mean 10.244.0.0/24?)',
        'inventory.yml:6:51 kubernetes_kubelet_extra_args cannot set node-ip (set kubernetes_node_ip)',
        'inventory.yml:7:31 kubernetes_etcd_extra_args: "2" is not a flag (write --name=value)',
        'inventory.yml:8:71 kubernetes_config_cluster_configuration cannot set networking.podSubnet (set kubernetes_pod_network)',
      ],
      'are checked on each host that has its own': [
        `${CLUSTER}  workers:\n    hosts:\n      w1: { vars: { kubernetes_kubelet_extra_args: --v=1 } }\n      w2: { vars: { kubernetes_kubelet_extra_args: v=1 } }`,
        'inventory.yml:7:52 kubernetes_kubelet_extra_args: "v=1" is not a flag (write --name=value)',
      ],
      'cannot be null where the role needs a value': [
        `${CLUSTER}vars: { kubernetes_dns_domain: }`,
        'inventory.yml:4:32 kubernetes_dns_domain must be a DNS name',
      ],
      "blame a host's name, and a missing group, on the inventory": [
        'roles: [kubernetes]\ngroups: { workers: { hosts: { W_1: } } }',
        'inventory.yml:1:1 the kubernetes role needs a group "masters" with at least one host',
        'inventory.yml:2:31 "W_1" cannot name a Kubernetes node (use up to 63 lower-case letters, digits, dashes and dots)',
      ],
    }));
});
