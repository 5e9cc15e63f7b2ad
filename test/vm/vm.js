// A Debian VM with a real kernel and cgroup v2, in software emulation, as one more host on a lab's bridge.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { before } from 'mocha';
import { quote } from 'shlex';
import { useLab } from '../lab/hooks.js';
import { eventually } from '../support/cluster.js';

/** Its number among the lab's hosts. */
export const VM = 241;

const BOOT_SECONDS = 600;
const BOOT_ID = 'cat /proc/sys/kernel/random/boot_id';

/**
 * Like `useLab`, but the lab's `exec`, `sh`, `reboot`, `start` and `reimage` also take the host `VM`.
 * It ends with the lab, and so do its writes.
 */
export function useVm({ hosts, cpus, megabytes }) {
  const lab = useLab({ hosts });
  let image, qemu, bootId;

  function exec(script, { input } = {}) {
    const settings = [`UserKnownHostsFile=${lab.knownHosts}`, 'BatchMode=yes', 'ConnectTimeout=60'];
    const login = ['-F', 'none', '-i', lab.key, ...settings.flatMap((setting) => ['-o', setting])];
    return lab.run('ssh', [...login, `ops@${lab.address(VM)}`, `sudo sh -c ${quote(script)}`], { input });
  }

  async function sh(script, options) {
    const { status, stdout, stderr } = await exec(script, options);
    assert.equal(status, 0, `vm: ${script}\n${stderr}`);
    return stdout.trim();
  }

  async function awaitNextBoot() {
    const hasBooted = async () => {
      assert.equal(qemu.exitCode, null, 'QEMU has ended');
      const { status, stdout } = await exec(`systemctl is-system-running --wait >/dev/null; ${BOOT_ID}`);
      if (status !== 0 || stdout === bootId) return false;
      bootId = stdout;
      return true;
    };
    await eventually('the VM to boot', hasBooted, BOOT_SECONDS).catch((error) => {
      throw new Error(`${error.message}\n${readFileSync(join(lab.folder, 'console.log'), 'utf8').slice(-2000)}`);
    });
  }

  async function reboot() {
    await sh('systemd-run --quiet --on-active=1 --timer-property=AccuracySec=1 systemctl reboot');
    await awaitNextBoot();
  }

  /** A reset loses what the kernel has not written to disk, as a power cut does. */
  async function start() {
    qemu.stdin.write('system_reset\n');
    await awaitNextBoot();
  }

  async function reimage() {
    if (qemu?.kill()) await once(qemu, 'exit');
    const options = [
      ['-nodefaults', '-display', 'none', '-monitor', 'stdio', '-serial', `file:${join(lab.folder, 'console.log')}`],
      ['-accel', 'tcg', '-smp', cpus, '-m', megabytes],
      ['-kernel', join(image, 'kernel'), '-initrd', join(image, 'initrd')],
      // QEMU 7.2 can panic a kernel that boots on two CPUs. It then boots again.
      ['-append', 'root=/dev/vda rw console=ttyS0 quiet mitigations=off panic=1'],
      ['disk', 'swap'].flatMap((name) => ['-drive', `file=${join(image, name)},format=raw,if=virtio,snapshot=on`]),
      ['-nic', 'tap,model=virtio-net-pci,ifname=vm,script=no,downscript=no'],
      ['-device', 'virtio-rng-pci'],
    ];
    qemu = lab.spawn('qemu-system-x86_64', options.flat(), { stdio: ['pipe', 'ignore', 'inherit'] });
    await awaitNextBoot();
  }

  before('start the VM', async () => {
    const stdio = ['ignore', 'pipe', 'inherit'];
    const build = join(import.meta.dirname, 'build.sh');
    image = execFileSync(build, [join(lab.folder, 'build')], { encoding: 'utf8', stdio }).trim();
    appendFileSync(lab.knownHosts, `${lab.address(VM)} ${readFileSync(join(image, 'host-key.pub'), 'utf8')}`);
    const input = 'tuntap add vm mode tap vnet_hdr\nlink set vm master br0 up\n';
    const tap = await lab.run('ip', ['-batch', '-'], { input });
    assert.equal(tap.status, 0, tap.stderr);
    await reimage();

    for (const [name, ofVm] of Object.entries({ exec, sh, reboot, start, reimage })) {
      const ofOthers = lab[name];
      lab[name] = (i, ...args) => (i === VM ? ofVm(...args) : ofOthers(i, ...args));
    }
  });

  return lab;
}
