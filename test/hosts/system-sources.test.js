import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { useLab } from '../lab/hooks.js';
import { Project, roleProject } from '../support/project.js';

describe('what is mounted, and what boot reads', function () {
  this.timeout(60_000);
  const lab = useLab({ hosts: 1 });
  const sh = (script, options) => lab.sh(1, `set -e; cd /srv; ${script}`, options);

  describe('mount', () => {
    const mounts = (...all) =>
      roleProject(
        lab,
        all.map((params) => ({ mount: { state: 'mounted', ...params } })),
      );
    const bind = (src, path) => ({ src, path, fstype: 'none', opts: 'bind' });

    it('replaces another folder, whether fstab has no entry or already the new one', async () => {
      await sh(`mkdir old new unlisted listed; touch old/was new/is; mount --bind old unlisted; mount --bind old listed
        echo '/srv/new /srv/listed none bind 0 0' >>/etc/fstab`);
      const project = mounts(bind('/srv/new', '/srv/unlisted'), bind('/srv/new', '/srv/listed'));
      await project.apply();
      assert.equal(await sh('ls unlisted; ls listed; grep -c listed /proc/mounts'), 'is\nis\n2');
      await project.plan({ status: 0 });
    });

    it('keeps the old mount and entry if the new source cannot be mounted', async () => {
      await mounts(bind('/srv/missing', '/srv/listed')).apply({ status: 1 });
      assert.equal(await sh('ls listed; ! grep missing /etc/fstab'), 'is');
    });

    it('knows a device by any of its names, and replaces another', async () => {
      await sh('mknod /dev/loop-control c 10 237; for n in $(seq 0 31); do mknod /dev/loop$n b 7 $n; done');
      const label = `second${process.pid}`;
      for (const name of ['first', label]) {
        const image = join(new Project().folder, name);
        execFileSync('mkfs.ext4', ['-q', '-L', name, image, '4M']);
        await sh(`gzip -d >${name}; mkdir on-${name}; mount ${name} on-${name}; touch on-${name}/${name}`, {
          input: gzipSync(readFileSync(image)),
        });
      }
      const device = await sh(`findmnt -no SOURCE on-${label}`);
      await sh(`ln -s ${device} /dev/alias; mkdir disk; mount $(findmnt -no SOURCE on-first) disk`);
      const names = [device, '/dev/alias', `LABEL=${label}`, `/srv/${label}`];
      const { changes } = await mounts(...names.map((src) => ({ src, path: '/srv/disk', fstype: 'ext4' }))).apply();
      assert.equal(changes.filter((summary) => summary.includes('mount ')).length, 1, changes.join('\n'));
      assert.equal(await sh('ls disk | grep -v lost'), label);
    });

    it('loses no files that exist only in memory', async () => {
      await sh('mkdir memory shm; mount -t tmpfs one memory; mount -t tmpfs none shm; touch memory/f shm/f');
      const { failure } = await mounts(
        { src: 'tmpfs', path: '/srv/shm', fstype: 'tmpfs' },
        { src: 'two', path: '/srv/memory', fstype: 'tmpfs' },
      ).apply({ status: 1 });
      assert.equal(failure.message, '/srv/memory has the tmpfs "one" mounted, not two');
      await sh('ls memory/f shm/f');
    });
  });

  describe('sysctl', () => {
    const keys = ['net.ipv4.tcp_keepalive_time', 'net.ipv4.tcp_keepalive_intvl', 'net.ipv4.tcp_fin_timeout'];
    const project = (params) =>
      roleProject(lab, [
        { sysctl: { name: keys[0], ...params } },
        { sysctl: { name: keys[1], ...params } },
        { sysctl: { name: keys[2], sysctl_file: '/etc/sysctl.conf', ...params } },
      ]);

    it('keeps values across a reboot where /etc/sysctl.conf is not read, also those that were put there', async () => {
      await sh(`printf '${keys[0]}=41\\nnet.ipv4.tcp_keepalive_probes=3\\n' >/etc/sysctl.conf; : >/etc/fstab`);
      assert.deepEqual((await project({ value: 42 }).apply()).messages, []);
      await lab.reboot(1);
      assert.equal(await sh(`sysctl -n ${keys.join(' ')} net.ipv4.tcp_keepalive_probes | xargs`), '42 42 42 9');
      assert.equal(await sh('grep -c =42 /etc/sysctl.conf'), '2');
      await project({ value: 42 }).plan({ status: 0 });
      await project({ state: 'absent' }).apply();
      assert.equal(await sh('cat /etc/sysctl.conf /etc/sysctl.d/99-*'), 'net.ipv4.tcp_keepalive_probes=3');
    });

    it('writes only /etc/sysctl.conf where boot reads it', async () => {
      await sh('rm -f /etc/sysctl.d/99-*; ln -s ../sysctl.conf /etc/sysctl.d/99-sysctl.conf');
      await project({ value: 43 }).apply();
      assert.equal(await sh('grep -c =43 /etc/sysctl.conf; ls /etc/sysctl.d/99-*'), '3\n/etc/sysctl.d/99-sysctl.conf');
    });
  });
});
