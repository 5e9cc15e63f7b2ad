import { fileStatus } from '../../modules/files/readers.ts';
import type { HostReader } from '../../modules/module.ts';
import { isStarted, unitStatus } from '../../modules/system/units.ts';
import { sh } from '../../remote/script.ts';
import type { NodeState } from '../model/node-state.ts';
import { outputOf, textOf } from './reads.ts';

type Platform = Pick<
  NodeState,
  'is32Bit' | 'cgroupV2' | 'memoryCgroup' | 'bootOptionsFile' | 'selinuxEnforces' | 'firewalls'
>;

/** The newest layout first, since an older path may hold only a note that the file has moved. */
const BOOT_OPTIONS_FILES = ['/boot/firmware/current/cmdline.txt', '/boot/firmware/cmdline.txt', '/boot/cmdline.txt'];

async function selinuxEnforces(host: HostReader): Promise<boolean> {
  const [mode, config = ''] = await Promise.all([outputOf(host, sh`getenforce`), textOf(host, '/etc/selinux/config')]);
  return mode === 'Enforcing' || (mode === 'Permissive' && /^SELINUX="?enforcing/im.test(config));
}

async function firewallsOf(host: HostReader): Promise<Platform['firewalls']> {
  const [firewalld, ufw, ufwConfig = ''] = await Promise.all([
    host.read(unitStatus, 'firewalld'),
    host.read(unitStatus, 'ufw'),
    textOf(host, '/etc/ufw/ufw.conf'),
  ]);
  const firewalls: Platform['firewalls'] = [];
  if (isStarted(firewalld) || firewalld.unitFile === 'enabled') firewalls.push('firewalld');
  // ufw's unit is active even while ufw is off, and its config outlasts its package.
  if (ufw.load === 'loaded' && /^ENABLED=yes/m.test(ufwConfig)) firewalls.push('ufw');
  return firewalls;
}

export async function observePlatform(host: HostReader): Promise<Platform> {
  const [bits, v2, v1 = '', bootFiles, enforces, firewalls] = await Promise.all([
    outputOf(host, sh`getconf LONG_BIT`),
    textOf(host, '/sys/fs/cgroup/cgroup.controllers'),
    textOf(host, '/proc/cgroups'),
    Promise.all(BOOT_OPTIONS_FILES.map((path) => host.read(fileStatus, path))),
    selinuxEnforces(host),
    firewallsOf(host),
  ]);
  return {
    is32Bit: bits === '32',
    cgroupV2: v2 !== undefined,
    // The last column of /proc/cgroups says whether a controller is enabled.
    memoryCgroup: v2 === undefined ? /^memory\s.*\s1$/m.test(v1) : /\bmemory\b/.test(v2),
    bootOptionsFile: BOOT_OPTIONS_FILES.find((_, index) => bootFiles[index]) ?? null,
    selinuxEnforces: enforces,
    firewalls,
  };
}
