// The modules on large inputs. Each workload is applied to one host, and then again with nothing to change.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { startLab } from '../../lab/lab.js';
import { roleProject } from '../../support/project.js';
import { compare, report, timeAnsible, timeApply, timeScript } from '../measure.js';

const upTo = (length, make = (i) => i) => Array.from({ length }, (_, i) => make(i));
const looped = (length, task) => [{ ...task, loop: upTo(length) }];
const bigText = (path) => `seq -f 'key%g = a value of some length' 500000 >${path}`;
const publicKey = (i) => `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${randomBytes(33).toString('base64').slice(1)} key${i}`;
const publicKeys = upTo(2000, publicKey).join('\n');

const REPOSITORY = 'https://files.lab.test/{{ item }}';
const RPM_REPOSITORY = String.raw`set -e; apt-get -qq update
  DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends install dnf rpm createrepo-c
  for i in $(seq 0 19); do
    printf 'Name: p%s\nVersion: 1\nRelease: 1\nSummary: p\nLicense: MIT\nBuildArch: noarch\n%%description\n%%files\n' $i >/t/spec
    rpmbuild --quiet -bb --define '_rpmdir /t/rpm' /t/spec
  done
  createrepo_c -q /t/rpm; mkdir -p /etc/dnf/vars /etc/yum.repos.d; echo 1 >/etc/dnf/vars/releasever
  printf '[local]\nname=local\nbaseurl=file:///t/rpm\ngpgcheck=0\n' >/etc/yum.repos.d/local.repo`;

/** `before` and `after` run on the host. A workload that is `readOnly` or `alwaysChanges` is applied once. */
const WORKLOADS = {
  'file: 100 folders': { tasks: looped(100, { file: { path: '/t/d{{ item }}', state: 'directory', mode: '0750' } }) },
  'file: 20,000 files, with recurse': {
    before: 'mkdir /t/tree; cd /t/tree; seq 20000 | xargs touch',
    tasks: [{ file: { path: '/t/tree', recurse: true, owner: 'ops' } }],
  },
  'copy: 100 texts': { tasks: looped(100, { copy: { dest: '/t/c{{ item }}', content: '{{ item }}' } }) },
  'copy: 5,000 files within the host': {
    before: 'mkdir /t/from; cd /t/from; seq 5000 | split -a 3 -l 1',
    tasks: [{ copy: { src: '/t/from/', dest: '/t/to', remote_src: true } }],
  },
  'template: 100,000 lines': {
    files: {
      'roles/test/templates/big': '{{#each rows}}\n{{#each ../rows}}\n{{ this }} {{ ../this }}\n{{/each}}\n{{/each}}\n',
    },
    vars: { rows: upTo(316) },
    tasks: [{ template: { src: 'big', dest: '/t/rendered' } }],
  },
  'lineinfile: 100 lines of one file': {
    tasks: looped(100, {
      lineinfile: { path: '/t/lines', regexp: '^k{{ item }}=', line: 'k{{ item }}=1', create: true },
    }),
  },
  'lineinfile, blockinfile: 17 MB': {
    before: bigText('/t/big'),
    tasks: [
      { lineinfile: { path: '/t/big', regexp: '^key250000 ', line: 'key250000 = new' } },
      { blockinfile: { path: '/t/big', block: 'one\ntwo', insertafter: '^key1000 ' } },
    ],
  },
  'replace: every line of 17 MB': {
    before: bigText('/t/replaced'),
    tasks: [{ replace: { path: '/t/replaced', regexp: '^key(\\d+) = ', replace: 'k\\1: ' } }],
  },
  'slurp: 17 MB': { before: bigText('/t/slurped'), readOnly: true, tasks: [{ slurp: { src: '/t/slurped' } }] },
  'stat: 2,000 paths': { readOnly: true, tasks: looped(2000, { stat: { path: '/proc/{{ item }}' } }) },
  'fetch: 100 MB': {
    before: 'head -c 100000000 /dev/urandom >/t/fetched',
    tasks: [{ fetch: { src: '/t/fetched', dest: 'fetched' } }],
  },
  'unarchive: 5,000 files in 500 folders': {
    before: `mkdir -p /t/packed /t/unpacked; cd /t/packed; seq 500 | xargs mkdir
      for d in *; do for f in $(seq 10); do echo $d $f >$d/$f; done; done; tar -czf /t/packed.tgz .`,
    tasks: [{ unarchive: { src: '/t/packed.tgz', dest: '/t/unpacked', remote_src: true } }],
  },
  'get_url: 20 files': {
    tasks: looped(20, { get_url: { url: 'https://files.lab.test/small', dest: '/t/url{{ item }}' } }),
  },
  'uri: 50 requests': {
    readOnly: true,
    tasks: looped(50, { uri: { url: 'https://files.lab.test/small?{{ item }}' } }),
  },
  'wait_for: 50 ports': { readOnly: true, tasks: looped(50, { wait_for: { port: '1{{ item }}', state: 'stopped' } }) },
  'command: 100 runs': { alwaysChanges: true, tasks: looped(100, { command: 'echo {{ item }}' }) },
  'shell: 500,000 lines of output': { alwaysChanges: true, tasks: [{ shell: 'seq 500000', register: 'printed' }] },
  'set_fact, assert, debug: 2,000 turns each': {
    readOnly: true,
    tasks: [
      { set_fact: { last: '{{ item }}' } },
      { assert: { that: 'item < 2000' } },
      { debug: { msg: '{{ item }}' } },
    ].flatMap((task) => looped(2000, task)),
  },
  'package: 3 to install, 500 to keep out': {
    tasks: [
      { package: { name: ['tree', 'jq', 'cron'] } },
      ...looped(500, { package: { name: 'unwanted{{ item }}', state: 'absent' } }),
    ],
  },
  'group, user: 30 of each': {
    tasks: [{ group: { name: 'g{{ item }}' } }, { user: { name: 'u{{ item }}', groups: 'g{{ item }}' } }].flatMap(
      (task) => looped(30, task),
    ),
  },
  'authorized_key: 2,000 keys, and 30 users': {
    before: 'for i in $(seq 0 29); do useradd -m k$i; done',
    tasks: [
      { authorized_key: { user: 'k0', key: publicKeys } },
      ...looped(30, { authorized_key: { user: 'k{{ item }}', key: publicKey(0) } }),
    ],
  },
  'sysctl: 100 keys': {
    tasks: looped(100, {
      sysctl: { name: 'net.k{{ item }}', value: '1', reload: false, sysctl_file: '/etc/sysctl.d/k.conf' },
    }),
  },
  'cron: 100 jobs': {
    tasks: looped(100, {
      cron: { name: 'j{{ item }}', job: 'true', special_time: 'yearly', cron_file: '/t/jobs', user: 'root' },
    }),
  },
  'mount: 30 file systems': {
    tasks: looped(30, { mount: { path: '/t/m{{ item }}', src: 'tmpfs', fstype: 'tmpfs', state: 'mounted' } }),
  },
  'script: 50 runs': {
    alwaysChanges: true,
    files: { 'roles/test/files/greet.sh': '#!/bin/sh\necho "$1"\n' },
    tasks: looped(50, { script: 'greet.sh {{ item }}' }),
  },
  'deb822, apt and yum_repository: 30 each': {
    before: 'mkdir -p /etc/yum.repos.d',
    after: 'rm /etc/apt/sources.list.d/r[0-9]*',
    tasks: [
      { deb822_repository: { name: 'r{{ item }}', uris: `${REPOSITORY}/a`, suites: '/' } },
      { apt_repository: { repo: `deb ${REPOSITORY}/b /`, filename: 'r{{ item }}', update_cache: false } },
      { yum_repository: { name: 'r{{ item }}', description: 'r', baseurl: REPOSITORY, enabled: false } },
    ].flatMap((task) => looped(30, task)),
  },
  'dnf: 20 to install, 500 to keep out': {
    before: RPM_REPOSITORY,
    tasks: [
      { dnf: { name: upTo(20, (i) => `p${i}`) } },
      ...looped(500, { dnf: { name: 'unwanted{{ item }}', state: 'absent' } }),
    ],
  },
  'hostname, modprobe, swap': {
    before: "echo '/swapfile none swap sw 0 0' >>/etc/fstab",
    tasks: [
      { hostname: { name: 'renamed' } },
      { modprobe: { name: '{{ item }}', persistent: 'present' }, loop: ['overlay', 'br_netfilter'] },
      { swap: { state: 'absent' } },
    ],
  },
  'systemd: 30 units': {
    before: `printf '[Service]\nExecStart=sleep infinity\n' >/etc/systemd/system/idle@.service`,
    tasks: looped(30, { systemd: { name: 'idle@{{ item }}', state: 'started' } }),
  },
};

/** The host numbers its processes in order. */
async function countingForks(lab, run) {
  const lastPid = async () => Number(await lab.sh(1, 'echo $$'));
  const before = await lastPid();
  return { ...(await run()), forks: (await lastPid()) - before - 1 };
}

async function measure(lab, title, { before = '', after = '', tasks, readOnly, alwaysChanges, ...more }) {
  await lab.sh(1, `mkdir -p /t; ${before}`);
  const project = roleProject(lab, tasks, more);
  const apply = async (changes) => [await countingForks(lab, () => timeApply(project, { changes }))];
  report(title, {
    'log in and sudo': [await timeScript(lab, 'ssh-floor.sh', 1)],
    ...(!readOnly && { 'kprov, changing': await apply(true) }),
    ...(!alwaysChanges && { 'kprov, nothing to change': await apply(false) }),
  });
  await lab.sh(1, after);
}

let shared;
/** The cases share one host, which ends with this process. */
function onSharedHost(work) {
  return async () => {
    shared ??= await startLab({ hosts: 1 });
    await shared.publish('https://files.lab.test/small', 'small\n');
    await work(shared);
  };
}

async function againstMitogen(lab) {
  const project = roleProject(lab, looped(50, { copy: { dest: '/srv/c{{ item }}', content: 'n = {{ item }}' } }));
  const mitogen = { strategy: 'mitogen', hosts: 1, roles: join(project.folder, 'roles'), role: 'test', changes: true };
  const afresh = (run) => () => lab.sh(1, 'rm -f /srv/c*').then(run);
  await compare('copy: 50 texts, all new', 1, {
    kprov: afresh(() => timeApply(project, { changes: true })),
    Mitogen: afresh(() => timeAnsible(lab, mitogen)),
  });
}

function rebooting(lab) {
  const project = roleProject(lab, [{ reboot: {} }]);
  async function byLab() {
    const began = performance.now();
    await lab.reboot(1);
    return { seconds: (performance.now() - began) / 1000 };
  }
  return compare('reboot', 3, { 'until sshd listens': byLab, kprov: () => timeApply(project, { changes: true }) });
}

export default {
  ...Object.fromEntries(
    Object.entries(WORKLOADS).map(([title, workload]) => [title, onSharedHost((lab) => measure(lab, title, workload))]),
  ),
  'a loop against Mitogen': onSharedHost(againstMitogen),
  reboot: onSharedHost(rebooting),
};
