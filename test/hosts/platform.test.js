import assert from 'node:assert/strict';
import { useLab } from '../lab/hooks.js';
import { Cluster } from '../support/cluster.js';
import { stopBeforeKubeadm } from '../support/environment.js';
import { documentedRules, UFW_ON } from '../support/firewalls.js';

const CMDLINE = '/boot/firmware/cmdline.txt';

/** The lab has no SELinux or Pi, so these are stand-ins. The kernel's list is masked until the next boot. */
const STAND_INS = String.raw`set -e
mkdir -p /boot/firmware /etc/selinux
printf 'console=tty1 root=PARTUUID=1-02 rootwait\n' >${CMDLINE}
for list in /proc/cgroups /sys/fs/cgroup/cgroup.controllers; do [ ! -e $list ] || mount --bind /etc/hostname $list; done
printf '# SELINUX=enforcing\nSELINUX=enforcing\nSELINUXTYPE=targeted\n' >/etc/selinux/config
cd /usr/sbin
printf '#!/bin/sh\ngrep -qs 0 /etc/selinux/mode && echo Permissive || echo Enforcing\n' >getenforce
printf '#!/bin/sh\necho "$1" >/etc/selinux/mode\n' >setenforce
chmod +x getenforce setenforce`;

const STATE = `cat ${CMDLINE} /etc/selinux/config; getenforce
  systemctl is-active firewalld; systemctl is-enabled firewalld; true`;

function platformOnly(lab, layout) {
  const cluster = stopBeforeKubeadm(new Cluster(lab, { ...layout, vars: { kubernetes_version: '1.34.3' } }));
  return cluster.write({ 'roles/kubernetes/tasks/cluster.yml': [{ import_tasks: 'platform.yml' }] });
}

describe('a host with SELinux, firewalld and no memory cgroup', function () {
  this.timeout(120_000);
  const lab = useLab({ hosts: ['rocky9'] });
  let cluster;

  before(async () => {
    await lab.sh(1, STAND_INS);
    cluster = platformOnly(lab, { masters: { pi: 1 } });
  });

  it('is refused, with the variables that would allow each change', async () => {
    const { failure, summary } = await cluster.apply({ status: 1 });
    assert.match(failure.message, /kubernetes_allow_reboot[^]*kubernetes_selinux[^]*kubernetes_firewall/);
    assert.equal(summary.changed, 0);
  });

  it('is neither weakened nor rebooted for having its checks skipped', () =>
    cluster.withInventory(
      { vars: { kubernetes_skip_checks: ['memory-cgroup', 'selinux-enforcing', 'firewall-on'] } },
      () => cluster.assertSettled(),
    ));

  it('is changed and rebooted once they do', async () => {
    const vars = { kubernetes_allow_reboot: true, kubernetes_selinux: 'permissive', kubernetes_firewall: 'disabled' };
    const before = await lab.sh(1, STATE);
    assert.ok((await cluster.describe({ vars }).plan({ status: 2 })).changes.includes('reboot'));
    assert.equal(await lab.sh(1, STATE), before);
    await cluster.apply();
    assert.deepEqual((await lab.sh(1, STATE)).split('\n'), [
      'console=tty1 root=PARTUUID=1-02 rootwait cgroup_enable=memory',
      ...['# SELINUX=enforcing', 'SELINUX=permissive', 'SELINUXTYPE=targeted', 'Permissive'],
      ...['inactive', 'disabled'],
    ]);
    await cluster.assertSettled();
  });
});

describe('hosts with ufw and firewalld', function () {
  this.timeout(120_000);
  const lab = useLab({ hosts: ['ubuntu', 'rocky9'] });
  let cluster;

  const apply = (choice, status) => cluster.describe({ vars: { kubernetes_firewall: choice } }).apply({ status });
  const firewalls = () =>
    Promise.all([lab.sh(1, 'ufw status | head -n 1'), lab.sh(2, 'systemctl is-active firewalld; true')]);

  before(async () => {
    await lab.sh(1, UFW_ON);
    cluster = platformOnly(lab, { masters: { cp1: 1 }, workers: { w1: 2 } });
  });

  it('are refused by default', async () => {
    const { failure, summary } = await apply(undefined, 1);
    assert.match(failure.message, /cp1: ufw would block[^]*w1: firewalld would block/);
    assert.equal(summary.changed, 0);
  });

  it('are refused with `keep` until they have the documented rules', async () => {
    const { message } = (await apply('keep', 1)).failure;
    assert.match(message, /w1 cannot reach cp1 at \S+ on TCP port 6443/);
    assert.match(message, /cp1 cannot reach w1 at \S+ on UDP port 8472/);
    await Promise.all([lab.sh(1, documentedRules('ufw')), lab.sh(2, documentedRules('firewall-cmd'))]);
    await apply('keep', 0);
    assert.deepEqual(await firewalls(), ['Status: active', 'active']);
  });

  it('have them off with `disabled`, also after a reboot', async () => {
    await apply('disabled', 0);
    assert.deepEqual(await firewalls(), ['Status: inactive', 'inactive']);
    await Promise.all([lab.reboot(1), lab.reboot(2)]);
    assert.deepEqual(await firewalls(), ['Status: inactive', 'inactive']);
  });
});
